"""From scores to events."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from pydantic import NonNegativeFloat

from ..core.records import Record
from ..core.timeline import Timeline
from .scores import Scores


class EventRule(Record):
    threshold: float = 0.5
    smoothing: NonNegativeFloat = 2.0
    """Seconds that scores are averaged over."""
    gap: NonNegativeFloat = 2.0
    """Events no more than this many seconds apart are one."""


@dataclass(frozen=True)
class Event:
    video: str
    start_seconds: float
    end_seconds: float
    peak_score: float
    peak_seconds: float
    start_frame: int
    end_frame: int
    guess: str | None = None
    """The untrained scorer's best-matching description."""


class EventTracker:
    """Spans whose smoothed score is above the threshold, with short pauses joined, found as the scores come.

    It looks `smoothing / 2` seconds ahead, and gives an event once `gap` more have passed without one.
    """

    def __init__(self, name: str, rule: EventRule, guess: Callable[[NDArray[np.float64]], str] | None = None) -> None:
        """`guess` names an event from the sum of its rows' readings."""
        self._name, self._rule, self._guess = name, rule, guess
        self._held: Scores | None = None
        self._judged = 0
        """How many of the held rows are only there to be smoothed over, or to be the pause in an event."""
        self._open: Event | None = None
        self._readings = np.zeros(1)

    def push(self, scores: Scores) -> list[Event]:
        """The events that these scores end."""
        held = self._held = Scores.join([self._held, scores]) if self._held else scores
        reach = (held.timeline.starts + held.timeline.ends + self._rule.smoothing) / 2
        return self._judge(held, int(reach.searchsorted(held.timeline.duration)))

    def finish(self) -> list[Event]:
        return (self._judge(self._held, len(self._held.timeline)) if self._held else []) + self._close()

    def _judge(self, held: Scores, ready: int) -> list[Event]:
        if ready <= self._judged:
            return []
        timeline, flagged, ended = held.timeline, smooth(held, self._rule.smoothing) > self._rule.threshold, []
        flagged[: self._judged] = flagged[ready:] = False
        for start, stop in spans(flagged, timeline, self._rule.gap).tolist():
            if self._open and timeline.starts[start] - self._open.end_seconds > self._rule.gap:
                ended += self._close()
            self._extend(
                held[int(timeline.starts.searchsorted(self._open.end_seconds)) if self._open else start : stop]
            )
        now = timeline.starts[ready] if ready < len(timeline) else timeline.duration
        if self._open and now - self._open.end_seconds > self._rule.gap:
            ended += self._close()
        needed = min(now - self._rule.smoothing / 2, self._open.end_seconds if self._open else now)
        first = min(int(timeline.ends.searchsorted(needed)), ready - 1)
        self._held, self._judged = held[first:], ready - first
        return ended

    def _extend(self, rows: Scores) -> None:
        timeline, peak = rows.timeline, int(rows.values.argmax())
        highest, when = float(rows.values[peak]), float(timeline.starts[peak] + timeline.ends[peak]) / 2
        event = self._open or Event(self._name, float(timeline.starts[0]), 0, highest, when, int(timeline.frames[0]), 0)
        if highest > event.peak_score:
            event = replace(event, peak_score=highest, peak_seconds=when)
        self._open = replace(event, end_seconds=timeline.duration, end_frame=timeline.frame_count)
        if self._guess and rows.readings is not None:
            self._readings = self._readings + rows.readings.sum(axis=0, dtype=np.float64)

    def _close(self) -> list[Event]:
        events = [replace(self._open, guess=self._guess(self._readings) if self._guess else None)] if self._open else []
        self._open, self._readings = None, np.zeros(1)
        return events


def find_events(name: str, scores: Scores, rule: EventRule) -> list[Event]:
    tracker = EventTracker(name, rule)
    return tracker.push(scores) + tracker.finish()


def smooth(scores: Scores, seconds: float) -> NDArray[np.float64]:
    """The mean score over `seconds` around each row, up to any gap. A longer row keeps its own score.

    Each mean is summed from its own neighbours alone, so that it is the same wherever the scores were cut.
    """
    starts, ends, values = scores.timeline.starts, scores.timeline.ends, scores.values
    stretch = np.cumsum(np.append(False, starts[1:] > ends[:-1]))
    low, high = (starts + ends - seconds) / 2, (starts + ends + seconds) / 2
    rows, shift, weight = np.arange(len(values)), np.zeros(len(values)), np.zeros(len(values))
    reach = max((rows - ends.searchsorted(low)).max(), (starts.searchsorted(high) - rows).max())
    for offset in range(-reach, reach + 1):
        other = (rows + offset).clip(0, len(values) - 1)
        shared = (np.minimum(ends[other], high) - np.maximum(starts[other], low)).clip(0)
        shared *= (other == rows + offset) & (stretch[other] == stretch)
        shift, weight = shift + shared * (values[other] - values), weight + shared
    return np.asarray(values + shift / np.where(weight > 0, weight, 1))


def spans(flagged: NDArray[np.bool_], timeline: Timeline, gap: float) -> NDArray[np.intp]:
    """(events, 2): the first row and the one after the last."""
    rows = np.flatnonzero(flagged)
    apart = timeline.starts[rows[1:]] - timeline.ends[rows[:-1]] > gap
    return np.stack([np.append(rows[:1], rows[1:][apart]), np.append(rows[:-1][apart], rows[-1:]) + 1], axis=1)
