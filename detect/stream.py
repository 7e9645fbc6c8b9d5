"""Scoring rows as they come."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ..core.timeline import Timeline
from .scores import Scores

Features = NDArray[np.floating]
"""(rows, crops, width)."""
MARGINS_A_WINDOW = 8
"""A window's first and last eighth serve only as context for the rows between them."""


class Scorer(Protocol):
    window: int | None
    """The most rows that it reads together, and so the furthest that it looks ahead. None is a whole video."""
    memory: int
    """How many rows of the past it reads when it scores live."""

    def score(self, features: Features, newest: int | None = None) -> tuple[NDArray[np.float64], NDArray[np.float32]]:
        """Each row's score, and what the scorer made of it. With `newest`, only so many last rows need be right."""


class Detects(Scorer, Protocol):
    def guess(self, readings: NDArray[np.float64]) -> str | None:
        """What happens in rows with that sum of readings."""


class ScoreStream:
    """One video's rows, scored in overlapping windows. How the rows are cut into pieces changes no score."""

    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer
        self._held: list[tuple[Timeline, Features]] = []
        self._first = self._scored = self._count = 0
        """The first row that is still held, the first without a score, and how many have come."""

    def push(self, timeline: Timeline, features: Features) -> list[Scores]:
        """The scores that these rows make final."""
        self._held.append((timeline, features))
        self._count += len(timeline)
        pieces = []
        while size := self._scorer.window:
            margin = size // MARGINS_A_WINDOW
            if self._count <= (start := max(self._scored - margin, 0)) + size:
                break
            pieces.append(self._score(start, start + size, until=self._scored + size - 2 * margin))
        return pieces

    def finish(self) -> list[Scores]:
        """The rest. The last window ends with the video."""
        start = max(self._count - (self._scorer.window or self._count), 0)
        return [self._score(start, self._count, until=self._count)] if self._scored < self._count else []

    def _score(self, start: int, stop: int, until: int) -> Scores:
        timelines, arrays = zip(*self._held, strict=True)
        kept = slice(start - self._first, None)
        timeline, features = Timeline.join(timelines)[kept], (np.concatenate(arrays) if arrays[1:] else arrays[0])[kept]
        scores = Scores(timeline[: stop - start], *self._scorer.score(features[: stop - start]))
        new = scores[self._scored - start : until - start]
        self._held, self._first, self._scored = [(timeline, features)], start, until
        return new
