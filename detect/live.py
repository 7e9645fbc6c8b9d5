"""Scoring without the future."""

from collections import deque
from collections.abc import Iterable

import numpy as np

from ..core.timeline import Span, Timeline
from .scores import Scores
from .stream import Features, Scorer

AHEAD_SECONDS = 1.1
SETTLED_ROWS = 16
"""After so many rows that are all the same, the score is too."""


class LiveScores:
    """A row is scored as one of the newest in a sliding window, once `AHEAD_SECONDS` more have come."""

    def __init__(self, scorer: Scorer, background: Iterable[Features] = ()) -> None:
        self._scorer, self._waiting = scorer, list[Span]()
        self._rows: deque[Features] = deque(maxlen=scorer.memory)
        self._repeats = 0
        self._last: Scores | None = None
        for row in background:
            self._append(row)

    @property
    def background(self) -> Features:
        """The window, from which a later one can go on."""
        return np.array(self._rows)

    def add(self, span: Span, row: Features) -> None:
        """`row` is (crops, width)."""
        self._append(row)
        self._waiting.append(span)

    def take(self, *, everything: bool = False) -> Scores | None:
        """The scores of the rows that are due: those for which one more row would be too far ahead."""
        if not (waiting := self._waiting):
            return None
        horizon = 2 * waiting[-1].end - waiting[-1].start - AHEAD_SECONDS
        if not (due := [span for span in waiting if everything or span.end < horizon]):
            return None
        self._waiting, timeline = waiting[len(due) :], Timeline.of_spans(due)
        if (last := self._last) and last.readings is not None and self._repeats > SETTLED_ROWS + len(waiting):
            return Scores(timeline, last.values[-1:].repeat(len(due)), last.readings[-1:].repeat(len(due), axis=0))
        values, readings = self._scorer.score(np.array(self._rows), len(waiting))
        own = np.arange(len(due)) - len(waiting)
        self._last = Scores(timeline, values[own], readings[own])
        return self._last

    def _append(self, row: Features) -> None:
        same = bool(self._rows) and np.array_equal(row, self._rows[-1])
        self._repeats = self._repeats + 1 if same else 0
        self._rows.append(self._rows[-1] if same else row)
