"""The scores of a video, or of a piece of one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ..core.timeline import Timeline


@dataclass(frozen=True, eq=False)
class Scores:
    timeline: Timeline
    values: NDArray[np.float64]
    """One for each row of the timeline."""
    readings: NDArray[np.float32] | None = None
    """(rows, channels): what the scorer made of each row."""

    def __post_init__(self) -> None:
        if self.values.shape != (len(self.timeline),):
            raise ValueError(f"{self.values.shape} scores do not fit a timeline of {len(self.timeline)} rows")

    def __getitem__(self, rows: slice) -> "Scores":
        return Scores(self.timeline[rows], self.values[rows], None if self.readings is None else self.readings[rows])

    @classmethod
    def join(cls, pieces: Sequence["Scores"]) -> Self:
        readings = [piece.readings for piece in pieces if piece.readings is not None]
        return cls(
            Timeline.join([piece.timeline for piece in pieces]),
            np.concatenate([piece.values for piece in pieces]),
            np.concatenate(readings) if readings else None,
        )
