"""A run's folder while it is being made: what to resume, and what must not be overwritten."""

import shutil
from pathlib import Path

from ..core.errors import refuse_any
from ..runs import RunRecord
from ..runs.run import CALIBRATION_FILE, RECORD_FILE
from .pseudo_labels import LABELS_FILE

PLAN_FILE = "unfinished.json"
CHECKPOINT_FILE = "checkpoint.safetensors"
TEACHER_FOLDER = "teacher"
LAST_FOLDER = "last"


def is_finished(folder: Path, plan: RunRecord, *, overwrite: bool) -> bool:
    """Whether `folder` holds this very run already. If not, get it ready to make or resume it."""
    finished, unfinished, checkpoint = folder / RECORD_FILE, folder / PLAN_FILE, folder / CHECKPOINT_FILE
    resumes = unfinished.exists() and not _differences(unfinished, plan)
    if not overwrite:
        advice = "Choose another --out, or pass --overwrite. It has"
        if finished.exists():
            refuse_any(f"{folder} holds another finished run. {advice}", _differences(finished, plan))
            if resumes:
                tidy(folder)
            return True
        if unfinished.exists() and checkpoint.exists():
            refuse_any(f"{folder} holds another unfinished run. {advice}", _differences(unfinished, plan))
    if not resumes:
        checkpoint.unlink(missing_ok=True)
        plan.save(unfinished)
    return False


def clear_old_run(folder: Path, *, keep_teacher: bool) -> None:
    """Done only when its replacement is ready to be written."""
    for name in (RECORD_FILE, CALIBRATION_FILE, LABELS_FILE):
        (folder / name).unlink(missing_ok=True)
    for name in [LAST_FOLDER] if keep_teacher else [LAST_FOLDER, TEACHER_FOLDER]:
        if (folder / name / RECORD_FILE).exists():
            shutil.rmtree(folder / name)


def tidy(folder: Path) -> None:
    for name in (CHECKPOINT_FILE, PLAN_FILE):
        (folder / name).unlink(missing_ok=True)


def _differences(path: Path, plan: RunRecord) -> list[str]:
    other = RunRecord.load(path)
    lines = other.training.differences(plan.training)
    lines += [
        f"other {name}"
        for name in ("videos", "labels", "recipes", "model_settings")
        if getattr(other, name) != getattr(plan, name)
    ]
    return lines + [
        line for line in other.differences(plan) if line.startswith(("model:", "seed:", "features:", "teacher:"))
    ]
