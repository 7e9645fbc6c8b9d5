"""A run's folder: the name of every file in it, what may be resumed, and what must not be replaced."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import VadError, listing
from ..core.files import OWN_PREFIX
from ..core.outputs import Output, table_mark
from ..data_manifests.tables import read_table
from .record import RunRecord

_MARKS = {
    "run.json": rb'{\n  "format": \d+,\n  "model"',
    "weights.safetensors": rb'.{8}{"',
    "log.csv": table_mark(r"step(,[\w.]+)*"),
    "calibration.csv": table_mark(r"video,start_frame,\S*,score"),
    "pseudo_labels.csv": table_mark(r"video(,s\d+)*"),
}
RUN = Output(
    "vad-train", {f"{part}{name}": mark for part in ("", "last/", "teacher/") for name, mark in _MARKS.items()}
)

TAUGHT_RUN = Output("vad-review", dict.fromkeys(_MARKS, rb"(?!)"))
"""No such run is without a ledger."""


class OtherRunError(VadError):
    """The folder holds a run other than the one asked for."""

    def __init__(self, folder: Path, differences: list[str], advice: str) -> None:
        super().__init__(listing(f"{folder} holds another run. {advice} It has", differences))
        self.folder, self.differences, self.advice = folder, differences, advice

    def __reduce__(self) -> tuple[type, tuple[Path, list[str], str]]:
        return type(self), (self.folder, self.differences, self.advice)


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def record(self) -> Path:
        """A folder that has it holds a whole run."""
        return self.path / "run.json"

    @property
    def weights(self) -> Path:
        return self.path / "weights.safetensors"

    @property
    def log(self) -> Path:
        return self.path / "log.csv"

    @property
    def calibration(self) -> Path:
        return self.path / "calibration.csv"

    @property
    def pseudo_labels(self) -> Path:
        return self.path / "pseudo_labels.csv"

    @property
    def last(self) -> Path:
        return self.path / "last"

    @property
    def teacher(self) -> Path:
        return self.path / "teacher"

    @property
    def plan(self) -> Path:
        return self.path / "unfinished.json"

    @property
    def checkpoint(self) -> Path:
        return self.path / "checkpoint.safetensors"

    @property
    def new_teacher(self) -> Path:
        """Where a teacher is trained, so that the old run keeps its own until the new one is whole."""
        return self.path / f"{OWN_PREFIX}teacher"

    def started(self) -> RunRecord | None:
        """What it holds, or is being made to hold."""
        return next((RunRecord.load(path) for path in (self.record, self.plan) if path.exists()), None)

    @contextmanager
    def training(self, plan: RunRecord, inputs: Iterable[Path], *, overwrite: bool) -> Iterator[bool]:
        """Hold the folder for that run, ready to make or resume it. Gives False if it is there already."""
        with RUN.reserve(self.path, inputs):
            if self.checkpoint.exists() and not self.plan.exists():
                raise VadError(f"vad-train did not write {self.checkpoint}. Move it, or choose another --out.")
            under_way = self._differences(self.plan, plan)
            finished = self._differences(self.record, plan)
            if not overwrite and (other := finished or (finished is None and self.checkpoint.exists() and under_way)):
                raise OtherRunError(self.path, other, "Choose another --out, or pass --overwrite.")
            needed = overwrite or finished is None
            if needed and under_way != []:
                self._tidy()
                plan.save(self.plan)
            yield needed
            if needed or under_way == []:
                self._tidy()

    @contextmanager
    def replacement(self) -> Iterator["RunFolder"]:
        """Where to write the new run, which takes the old one's place once it is whole."""
        with RUN.replace(self.path) as stage:
            if self.new_teacher.exists():
                shutil.copytree(self.new_teacher, RunFolder(stage).teacher, ignore=shutil.ignore_patterns(".*"))
            yield RunFolder(stage)

    def _tidy(self) -> None:
        shutil.rmtree(self.new_teacher, ignore_errors=True)
        self.checkpoint.unlink(missing_ok=True)
        self.plan.unlink(missing_ok=True)

    def _differences(self, path: Path, plan: RunRecord) -> list[str] | None:
        if not path.exists():
            return None
        other = RunRecord.load(path)
        lines = other.differences(plan)
        if other.context is None and path == self.record:  # Of format 1: only its calibration tells of its val videos.
            table = read_table(self.calibration, ["video"]) if self.calibration.exists() else None
            names = set(table.parse(lambda cells: cells["video"]).values() if table else ())
            lines += ["other normal val videos"] * (names != set(plan.calibrated_on))
        return lines
