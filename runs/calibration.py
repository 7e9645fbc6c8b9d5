"""A threshold that was set by a rate of false alarms, kept with the detector that it is for."""

from pathlib import Path
from typing import Self

from ..core.outputs import Output
from ..core.records import StoredRecord

FILE = "threshold.json"
OUTPUT = Output("calibration", {FILE: rb'{\n  "format": 1,\n  "scorer"'})


class Calibration(StoredRecord):
    scorer: str
    """A hash of its weights or its prompts. The threshold means nothing for another."""
    false_alarms_per_hour: float
    threshold: float
    smoothing: float
    gap: float

    @property
    def rule(self) -> dict[str, float]:
        return {"threshold": self.threshold, "smoothing": self.smoothing, "gap": self.gap}

    @classmethod
    def find(cls, folder: Path, scorer: str) -> Self | None:
        saved = cls.load(folder / FILE) if (folder / FILE).exists() else None
        return saved if saved and saved.scorer == scorer else None

    def keep(self, folder: Path) -> None:
        with OUTPUT.replace(folder) as stage:
            self.save(stage / FILE)
