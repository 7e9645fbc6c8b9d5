"""From a manifest and a store to a finished run."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from ..core.device import Compute
from ..core.errors import VadError, refuse_any
from ..core.identity import sha256
from ..core.progress import log, pass_over
from ..core.versions import versions
from ..data_manifests import Video, in_split
from ..detect import ModelScorer, safe_threshold
from ..evaluate import refuse_leaks, score_videos, write_scores
from ..models import DEFAULT_MODEL, Model, code_of, model_name
from ..models.registry import outline
from ..runs import Run, RunFolder, RunRecord, resolve_settings
from ..store import Inventory, Streams
from .board import board, require_board
from .categories import fit_categories
from .data import TrainingData
from .held_out import cross_validated_scores
from .loop import Trainer
from .pseudo_labels import label_videos, teacher_file, teacher_scores, write_labels
from .selection import Judge


@dataclass(frozen=True)
class TrainOptions:
    model: str | type[Model] = DEFAULT_MODEL
    """A name, a `module:Class`, or the class."""
    preset: str | None = None
    config: Mapping[str, Any] | None = None
    """`model` and `training` tables."""
    seed: int = 0
    teacher: Path | str | None = None
    """A run or a score file. A model that needs one and is given none trains its own."""
    device: str = "auto"
    precision: str = "auto"
    overwrite: bool = False
    tensorboard: Path | str | None = None
    """A folder to log to."""


def train_model(
    videos: Sequence[Video], store: Path | str, features: Sequence[str], out: Path | str, **options: Any
) -> Run:
    """Learn from the video labels of the training split, and save the run in `out`. See `TrainOptions`.

    An interrupted run resumes, and a finished one is returned.
    """
    return Training(videos, Streams(store, features), RunFolder(Path(out)), TrainOptions(**options)).run()


class Training:
    """Checks everything and plans a run when it is made. `run` carries the plan out."""

    _teaches = False
    """A teacher finds no events, so it needs no threshold or categories."""

    def __init__(self, videos: Sequence[Video], streams: Streams, folder: RunFolder, options: TrainOptions) -> None:
        self._videos, self._streams, self._folder, self._options = videos, streams, folder, options
        self._compute = Compute.choose(options.device, options.precision)
        self._model = model_name(options.model)
        if options.tensorboard:
            require_board()
        self._teacher_file = teacher_file(Path(options.teacher)) if options.teacher else None
        self._held_out = [*in_split(videos, "val"), *in_split(videos, "test")]
        self._training = _training_videos(videos, streams)
        self._calibration = streams.inventory([video for video in in_split(videos, "val") if not video.label])
        pass_over(self._calibration.failed | self._calibration.absent)
        refuse_leaks(self._training.fingerprints, self._held_out, streams.inventory(self._held_out).fingerprints)
        model_settings, self._settings = resolve_settings(self._model, options.preset, options.config or {})
        self._plan = self._make_plan(model_settings.model_dump())
        widths = [recipe.width for recipe in streams.recipes]
        self._needs_teacher = outline(self._model, widths, model_settings, self._settings.segments).needs_teacher
        if options.teacher and not self._needs_teacher:
            raise VadError(f"--teacher has no use: with these settings {self._model} takes no pseudo labels.")

    def run(self) -> Run:
        folder, settings = self._folder, self._settings
        with folder.training(
            self._plan, filter(None, [self._teacher_file]), overwrite=self._options.overwrite
        ) as needed:
            if not needed:
                log.info("%s holds this run already.", folder.path)
                return Run.load(folder.path)
            judge = None if settings.select == "last" else Judge(self._videos, self._streams, settings)
            data = TrainingData(self._streams, self._training, settings, folder.path)
            if self._needs_teacher:
                ready = self._training.ready
                scores = teacher_scores(
                    self._teacher(), ready, self._held_out, self._streams.store, self._compute.device
                )
                data.pseudo_labels = label_videos(scores, ready, self._streams, data.segments, settings)
            trainer = Trainer(self._plan, self._compute)
            made_with = {**self._compute.describe(), **versions("vad-pipeline", "torch")}
            record = self._plan.model_copy(update={"kept_step": data.steps, "made_with": made_with})
            run = Run(record.model, trainer.kept, data.scaling, record, path=folder.path)
            with board(self._options.tensorboard) as logger:
                rate = partial(judge.rate, run, self._compute.device) if judge else None
                trainer.fit(data, folder.checkpoint, rate, logger)
            return self._publish(replace(run, log=trainer.log), trainer, data)

    def _make_plan(self, model_settings: dict[str, Any]) -> RunRecord:
        options, training, settings = self._options, self._training, self._settings
        selection = self._streams.inventory(
            [] if settings.select == "last" else in_split(self._videos, settings.select)
        )
        lengths = [
            (v.video_id, each.rows[v.video_id], v.fps, v.group, v.category)
            for each in (training, self._calibration)
            for v in each.ready
        ]
        truth = [(v.video_id, v.label, v.fps, v.anomaly_frames, v.anomaly_seconds) for v in selection.ready]
        return RunRecord(
            model=self._model,
            code=code_of(self._model),
            model_settings=model_settings,
            training=settings,
            seed=options.seed,
            features=[each.name for each in self._streams.sets],
            recipes=self._streams.recipes,
            teacher=sha256(self._teacher_file) if self._teacher_file else None,
            videos=training.fingerprints,
            labels=hashlib.sha256(bytes(video.label or 0 for video in training.ready)).hexdigest(),
            calibrated_on=self._calibration.fingerprints,
            selected_on=selection.fingerprints,
            context=hashlib.sha256(repr([sorted(lengths), sorted(truth)]).encode()).hexdigest(),
        )

    def _teacher(self) -> Path:
        """The one that was given, or the default model on the same features."""
        if self._options.teacher:
            return Path(self._options.teacher)
        options = replace(
            self._options, model=DEFAULT_MODEL, preset=None, config=None, overwrite=False, tensorboard=None
        )
        teacher = Training(self._videos, self._streams, RunFolder(self._folder.new_teacher), options)
        teacher._teaches = True
        teacher.run()
        return self._folder.new_teacher

    def _publish(self, run: Run, trainer: Trainer, data: TrainingData) -> Run:
        record, videos, device = run.record, self._training.ready, self._compute.device
        assert record
        facts: dict[str, Any] = {"kept_step": trainer.best_step or data.steps}
        with self._folder.replacement() as new:
            if trainer.best:
                unselected = self._settings.model_copy(update={"select": "last"})
                replace(run, record=record.model_copy(update={"training": unselected})).write(new.last)
                trainer.kept.load_state_dict(trainer.best)
            if data.pseudo_labels is not None:
                write_labels(new.pseudo_labels, videos, data.pseudo_labels)
            if unseen := score_videos(ModelScorer(run, device), self._streams, self._calibration.ready):
                write_scores(new.calibration, unseen)
            if not self._teaches:
                folds = cross_validated_scores(self._plan, data, videos, self._streams, self._compute)
                run = replace(run, categories=fit_categories(trainer.kept, data, videos, device))
                facts |= {"threshold": safe_threshold([*unseen.values(), *folds]), "categories": list(run.categories)}
            run = replace(run, record=record.model_copy(update=facts))
            run.write(new.path)
        return run


def _training_videos(videos: Sequence[Video], streams: Streams) -> Inventory:
    inventory = streams.inventory(sorted(in_split(videos, "train"), key=lambda video: video.video_id))
    refuse_any(
        "These training videos have no usable features. Run vad-extract or vad-import first:",
        [f"{name}: {cause}" for name, cause in inventory.absent.items()],
    )
    pass_over(inventory.failed | {video.video_id: "it has no label" for video in videos if video.label is None})
    abnormal = sum(video.label == 1 for video in inventory.ready)
    if abnormal in (0, len(inventory.ready)):
        raise VadError(
            f"Training needs both classes, but the train split has {len(inventory.ready) - abnormal} normal and "
            f"{abnormal} abnormal videos. Check the manifest's label and split columns."
        )
    return inventory
