"""From a manifest and a store to a finished run."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from ..core.device import Compute
from ..core.errors import VadError, listing, refuse_any
from ..core.files import locked, prepare_folder, sha256
from ..core.progress import log
from ..core.versions import versions
from ..data_manifests import Video, in_split
from ..evaluate import ModelScorer, refuse_leaks, score_videos, write_scores
from ..models import DEFAULT_MODEL
from ..runs import Run, RunRecord, resolve_settings
from ..runs.run import CALIBRATION_FILE, WEIGHTS_FILE
from ..store import Inventory, Streams
from . import folder as run_folder
from .data import TrainingData
from .loop import Trainer
from .pseudo_labels import label_videos, teacher_scores, write_labels
from .selection import Judge

TEACHER_MODEL = "rtfm"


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
    plan = RunRecord(
        model=model,
        model_settings=model_settings.model_dump(),
        training=settings,
        seed=seed,
        features=list(features),
        recipes=streams.recipes,
        teacher=_identity(Path(teacher)) if teacher else None,
        videos=training.fingerprints,
        labels=hashlib.sha256(bytes(video.label or 0 for video in training.ready)).hexdigest(),
    )
    with torch.device("meta"):
        needs_teacher = plan.build_model().needs_teacher
    if teacher and not needs_teacher:
        raise VadError(f"--teacher has no use: with these settings {model} takes no pseudo labels.")

    with locked(prepare_folder(out), wait=False):
        if run_folder.is_finished(out, plan, overwrite=overwrite):
            log.info("%s holds this run already. Pass --overwrite to train it again.", out)
            return Run.load(out)
        judge = None if settings.select == "last" else Judge(videos, streams, settings)
        data = TrainingData(streams, training, settings, out)
        if needs_teacher:
            source = Path(teacher or out / run_folder.TEACHER_FOLDER)
            if not teacher:
                # The teacher reads the actions alone, and trains as long as its student if that was set.
                shared = {"training": {"steps": settings.steps, "all_crops": settings.all_crops}}
                train_model(
                    videos,
                    store,
                    features[:1],
                    source,
                    model=TEACHER_MODEL,
                    config=shared,
                    seed=seed,
                    device=device,
                    precision=precision,
                    overwrite=overwrite,
                )
            scores = teacher_scores(source, training.ready, held_out, store, compute.device)
            data.pseudo_labels = label_videos(scores, training.ready, streams, data.segments, settings)

        trainer = Trainer(plan, compute)
        made_with = {"device": str(compute), **versions("vad-pipeline", "torch")}
        record = plan.model_copy(update={"kept_step": data.steps, "made_with": made_with})
        run = Run(model, trainer.kept, data.scaling, record, path=out)
        trainer.fit(
            data, out / run_folder.CHECKPOINT_FILE, (lambda: judge.rate(run, compute.device)) if judge else None
        )
        run = replace(run, log=trainer.log)

        run_folder.clear_old_run(out, keep_teacher=needs_teacher)
        if judge:
            unselected = record.model_copy(update={"training": settings.model_copy(update={"select": "last"})})
            replace(run, record=unselected).save(out / run_folder.LAST_FOLDER)
            run.model.load_state_dict(trainer.best)
            run = replace(run, record=record.model_copy(update={"kept_step": trainer.best_step}))
        if data.pseudo_labels is not None:
            write_labels(out, training.ready, data.pseudo_labels)
        if normal := streams.inventory([video for video in in_split(videos, "val") if not video.label]).ready:
            write_scores(out / CALIBRATION_FILE, score_videos(ModelScorer(run, compute.device), streams, normal))
        run.save(out)
        run_folder.tidy(out)
    return run


def _training_videos(videos: Sequence[Video], streams: Streams) -> Inventory:
    inventory = streams.inventory(sorted(in_split(videos, "train"), key=lambda video: video.video_id))
    refuse_any(
        "These training videos have no usable features. Run vad-extract or vad-import first:",
        [f"{name}: {cause}" for name, cause in inventory.absent.items()],
    )
    if inventory.failed:
        log.warning(
            listing("Skipped, since they failed:", [f"{name}: {why}" for name, why in inventory.failed.items()])
        )
    abnormal = sum(video.label == 1 for video in inventory.ready)
    if abnormal in (0, len(inventory.ready)):
        raise VadError(
            f"Training needs both classes, but the train split has {len(inventory.ready) - abnormal} normal and "
            f"{abnormal} abnormal videos. Check the manifest's label and split columns."
        )
    return inventory


def _identity(teacher: Path) -> str:
    file = teacher / WEIGHTS_FILE if teacher.is_dir() else teacher
    if not file.is_file():
        raise VadError(f"--teacher {teacher} is neither a finished run nor a score file.")
    return sha256(file)
