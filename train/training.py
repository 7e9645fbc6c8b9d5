"""From a manifest and a store to a finished run."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from ..core.device import Compute
from ..core.errors import VadError, refuse_any
from ..core.identity import sha256
from ..core.progress import log, pass_over
from ..core.versions import versions
from ..data_manifests import Video, in_split
from ..evaluate import ModelScorer, refuse_leaks, score_videos, write_scores
from ..models import DEFAULT_MODEL
from ..runs import Run, RunFolder, RunRecord, resolve_settings
from ..store import Inventory, Streams
from .data import TrainingData
from .loop import Trainer
from .pseudo_labels import label_videos, teacher_scores, write_labels
from .selection import Judge

TEACHER_MODEL = "contrast"


def train_model(
    videos: Sequence[Video],
    store: Path | str,
    features: Sequence[str],
    out: Path | str,
    *,
    model: str = DEFAULT_MODEL,
    preset: str | None = None,
    config: Mapping[str, Any] | None = None,
    seed: int = 0,
    teacher: Path | str | None = None,
    device: str = "auto",
    precision: str = "auto",
    overwrite: bool = False,
) -> Run:
    """Learn from the video labels of the training split, and save the run in `out`.

    `config` holds `model` and `training` tables. An interrupted run resumes, and a finished one is returned.
    `teacher` is a run or a score file; a model that needs one and is given none trains its own.
    """
    store, out, compute = Path(store), Path(out), Compute.choose(device, precision)
    model_settings, settings = resolve_settings(model, preset, config or {})
    streams = Streams(store, features)
    training = _training_videos(videos, streams)
    held_out = [*in_split(videos, "val"), *in_split(videos, "test")]
    refuse_leaks(training.fingerprints, held_out, streams.inventory(held_out).fingerprints)
    normal = streams.inventory([video for video in in_split(videos, "val") if not video.label])
    pass_over(normal.failed | normal.absent)
    selection = streams.inventory([] if settings.select == "last" else in_split(videos, settings.select))
    context: list[list[Any]] = [
        [(video.video_id, each.rows[video.video_id], video.fps) for each in (training, normal) for video in each.ready],
        [(v.video_id, v.label, v.fps, v.anomaly_frames, v.anomaly_seconds) for v in selection.ready],
    ]
    teacher_file = _file_of(Path(teacher)) if teacher else None
    plan = RunRecord(
        model=model,
        model_settings=model_settings.model_dump(),
        training=settings,
        seed=seed,
        features=list(features),
        recipes=streams.recipes,
        teacher=sha256(teacher_file) if teacher_file else None,
        videos=training.fingerprints,
        labels=hashlib.sha256(bytes(video.label or 0 for video in training.ready)).hexdigest(),
        calibrated_on=normal.fingerprints,
        selected_on=selection.fingerprints,
        context=hashlib.sha256(repr([sorted(part) for part in context]).encode()).hexdigest(),
    )
    with torch.device("meta"):
        needs_teacher = plan.build_model().needs_teacher
    if teacher and not needs_teacher:
        raise VadError(f"--teacher has no use: with these settings {model} takes no pseudo labels.")

    folder = RunFolder(out)
    with folder.training(plan, filter(None, [teacher_file]), overwrite=overwrite) as needed:
        if not needed:
            log.info("%s holds this run already.", out)
            return Run.load(out)
        judge = None if settings.select == "last" else Judge(videos, streams, settings)
        data = TrainingData(streams, training, settings, out)
        if needs_teacher:
            source = Path(teacher or folder.new_teacher)
            if not teacher:
                train_model(
                    videos, store, features, source, model=TEACHER_MODEL, seed=seed, device=device, precision=precision
                )
            scores = teacher_scores(source, training.ready, held_out, store, compute.device)
            data.pseudo_labels = label_videos(scores, training.ready, streams, data.segments, settings)

        trainer = Trainer(plan, compute)
        made_with = {**compute.describe(), **versions("vad-pipeline", "torch")}
        record = plan.model_copy(update={"kept_step": data.steps, "made_with": made_with})
        run = Run(model, trainer.kept, data.scaling, record, path=out)
        trainer.fit(data, folder.checkpoint, (lambda: judge.rate(run, compute.device)) if judge else None)
        run = replace(run, log=trainer.log)

        with folder.replacement() as new:
            if judge:
                unselected = record.model_copy(update={"training": settings.model_copy(update={"select": "last"})})
                replace(run, record=unselected).write(new.last)
                run.model.load_state_dict(trainer.best)
                run = replace(run, record=record.model_copy(update={"kept_step": trainer.best_step}))
            if data.pseudo_labels is not None:
                write_labels(new.pseudo_labels, training.ready, data.pseudo_labels)
            if normal.ready:
                write_scores(new.calibration, score_videos(ModelScorer(run, compute.device), streams, normal.ready))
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


def _file_of(teacher: Path) -> Path:
    file = RunFolder(teacher).weights if teacher.is_dir() else teacher
    if not file.is_file():
        raise VadError(f"--teacher {teacher} is neither a finished run nor a score file.")
    return file
