"""From scores to events."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np
from numpy.typing import NDArray
from pydantic import NonNegativeFloat

from ..core.boxes import Box
from ..core.records import Record
from ..core.timeline import Timeline
from .scores import Scores

LULL_ODDS = 3
"""A score whose odds are at most this many times under the threshold's is a lull in an event, not its end."""
LEAD_SECONDS, TAIL_SECONDS, LULL_SECONDS = 1.1, 2.2, 60.0
"""How much of a lull an event takes in: before it, after it, and inside it."""


class EventRule(Record):
    threshold: float = 0.5
    smoothing: NonNegativeFloat = 2.0
    """Seconds that scores are averaged over."""
    gap: NonNegativeFloat = 2.0
    """Events no more than this many seconds apart are one."""
    lulls: bool = False
    """For the untrained scorer, whose scores waver. A trained model's may rest in a lull all day."""

    @property
    def lull(self) -> float:
        """The lowest score of one."""
        score = self.threshold
        return score / (score + LULL_ODDS * (1 - score)) if self.lulls and 0 < score < 1 else score


UNTRAINED_RULE = EventRule(gap=10, lulls=True)


@dataclass(frozen=True)
class Event:
    video: str
    start_seconds: float
    end_seconds: float
    """Past the video's own end, if the event goes on in the recorder's next files."""
    peak_score: float
    peak_seconds: float
    start_frame: int
    end_frame: int
    guess: str | None = None
    """The best-matching description, or the category that a trained model takes it for."""
    id: str | None = None
    """Given when it is saved, and kept from then on."""
    camera: str | None = None
    start_time: datetime | None = None
    end_time: datetime | None = None
    box: Box | None = None
    """Around what moved at the peak."""
    verdict: str | None = None

    def from_origin(self, seconds: float, frames: int) -> "Event":
        """With its times counted from there."""
        times = {name: getattr(self, name) - seconds for name in ("start_seconds", "end_seconds", "peak_seconds")}
        return replace(self, start_frame=self.start_frame - frames, end_frame=self.end_frame - frames, **times)


class EventTracker:
    """Finds events as the scores come. It looks `smoothing / 2` seconds ahead, and holds at most a lull's rows."""

    def __init__(
        self, name: str, rule: EventRule, guess: Callable[[NDArray[np.float64]], str | None] | None = None
    ) -> None:
        """`guess` names an event from the sum of its rows' readings."""
        self._name, self._rule, self._guess = name, rule, guess
        self._held: Scores | None = None
        self._smoothed = np.zeros(0)
        """Of the first held rows, for which it is final."""
        self._first = 0
        """The held rows before this one are only there to be smoothed over."""
        self._open: Event | None = None
        """The part of an event that came before that row."""
        self._readings = np.zeros(1)
        self.ongoing: Event | None = None
        """An event that has started, as far as it has got."""

    def push(self, scores: Scores) -> list[Event]:
        """The events that these scores end."""
        held = self._held = Scores.join([self._held, scores]) if self._held else scores
        reach = (held.timeline.starts + held.timeline.ends + self._rule.smoothing) / 2
        ready = int(reach.searchsorted(held.timeline.duration))
        return self._judge(held, ready, now=held.timeline.ends[ready - 1]) if ready > len(self._smoothed) else []

    def finish(self, last: Scores | None = None) -> list[Event]:
        held = Scores.join([self._held, last]) if self._held and last else self._held or last
        return self._judge(held, len(held.values), now=np.inf) if held else []

    def _judge(self, held: Scores, ready: int, now: float) -> list[Event]:
        rule, timeline, ended, self.ongoing = self._rule, held.timeline, [], None
        smoothed = np.append(self._smoothed, smooth(held, rule.smoothing)[len(self._smoothed) : ready])
        levels = np.where(np.arange(ready) < self._first, -np.inf, smoothed)
        first = max(int(timeline.starts.searchsorted(now - LEAD_SECONDS - rule.gap)), self._first)
        for start, stop in spans(levels, timeline[:ready], rule).tolist():
            last = int(np.flatnonzero(levels[:stop] > rule.threshold)[-1])
            lull_end = timeline.ends[np.flatnonzero(levels > rule.lull)[-1]]
            unbroken = len(_runs(np.flatnonzero(levels[last:] > rule.lull) + last, timeline, rule.gap)) == 1
            if unbroken and now - lull_end <= rule.gap and now - timeline.ends[last] <= max(LULL_SECONDS, rule.gap):
                first = last  # It may go on, and will be found again from there.
                self.ongoing = self._named(*self._extended(held[start:stop], smoothed[start:stop]))
                if start < last:
                    self._open, self._readings = self._extended(held[start:last], smoothed[start:last])
            else:
                ended.append(self._named(*self._extended(held[start:stop], smoothed[start:stop])))
                self._open, self._readings = None, np.zeros(1)
                first = max(first, stop)
        first = min(first, ready)
        kept = min(int(timeline.ends.searchsorted(now - rule.smoothing)), first, ready - 1)
        self._held, self._smoothed, self._first = held[kept:], smoothed[kept:], first - kept
        return ended

    def _extended(self, rows: Scores, smoothed: NDArray[np.float64]) -> tuple[Event, NDArray[np.float64]]:
        heights = np.maximum(rows.values, smoothed)  # So that no event peaks under its threshold.
        timeline, peak = rows.timeline, int(heights.argmax())
        highest, when = float(heights[peak]), float(timeline.starts[peak] + timeline.ends[peak]) / 2
        event = self._open or Event(self._name, float(timeline.starts[0]), 0, highest, when, int(timeline.frames[0]), 0)
        if highest > event.peak_score:
            event = replace(event, peak_score=highest, peak_seconds=when)
        more = 0 if rows.readings is None else rows.readings.sum(axis=0, dtype=np.float64)
        return replace(event, end_seconds=timeline.duration, end_frame=timeline.frame_count), self._readings + more

    def _named(self, event: Event, readings: NDArray[np.float64]) -> Event:
        return replace(event, guess=self._guess(readings)) if self._guess else event


def find_events(name: str, scores: Scores, rule: EventRule) -> list[Event]:
    return EventTracker(name, rule).finish(scores) if scores.values.max() > rule.threshold else []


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


def spans(smoothed: NDArray[np.float64], timeline: Timeline, rule: EventRule) -> NDArray[np.intp]:
    """The event rule. (events, 2): the first row of each, and the one after its last."""
    above, raised = np.flatnonzero(smoothed > rule.threshold), np.flatnonzero(smoothed > rule.lull)
    if not above.size:
        return np.zeros((0, 2), np.intp)
    lulls = _runs(raised, timeline, rule.gap)
    own = lulls[lulls[:, 0].searchsorted(above, "right") - 1]
    pauses = timeline.starts[above[1:]] - timeline.ends[above[:-1]]
    apart = (own[1:, 0] != own[:-1, 0]) | (pauses > max(LULL_SECONDS, rule.gap))
    firsts, lasts = np.append(True, apart), np.append(apart, True)
    earliest = timeline.starts.searchsorted(timeline.starts[above[firsts]] - LEAD_SECONDS).clip(own[firsts, 0])
    latest = (timeline.ends.searchsorted(timeline.ends[above[lasts]] + TAIL_SECONDS, "right") - 1).clip(
        None, own[lasts, 1]
    )
    return np.stack(
        [raised[raised.searchsorted(earliest)], raised[raised.searchsorted(latest, "right") - 1] + 1], axis=1
    )


def _runs(rows: NDArray[np.intp], timeline: Timeline, gap: float) -> NDArray[np.intp]:
    """(runs, 2): the first and the last of those rows that follow each other within `gap` seconds."""
    apart = timeline.starts[rows[1:]] - timeline.ends[rows[:-1]] > gap
    return np.stack([rows[np.append(True, apart)], rows[np.append(apart, True)]], axis=1)
