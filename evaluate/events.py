"""From scores to events, and from a rate of false alarms to a threshold."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pydantic import NonNegativeFloat

from ..core.errors import VadError
from ..core.progress import clock, log
from ..core.records import Record
from .scores import Scores

MOST_FLAGGED = 0.1
"""The share of normal time that a calibrated threshold may flag: one endless alarm is not a rare one."""
FEW_ALARMS = 3
MOST_ALARMS_AN_HOUR = 3600
THRESHOLDS_TRIED = 400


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


def smooth(scores: Scores, seconds: float) -> NDArray[np.float64]:
    """The mean score over `seconds` around each row, up to any gap. A longer row keeps its own score."""
    means, timeline = scores.values.copy(), scores.timeline
    for rows in timeline.stretches:
        edges, values = np.append(timeline.starts[rows], timeline.ends[rows][-1]), scores.values[rows]
        middles, lengths = (edges[:-1] + edges[1:]) / 2, np.diff(edges)
        starts, ends = np.maximum(middles - seconds / 2, edges[0]), np.minimum(middles + seconds / 2, edges[-1])
        area = np.append(0, np.cumsum(values * lengths))
        totals = np.interp(ends, edges, area) - np.interp(starts, edges, area)
        np.divide(totals, ends - starts, out=means[rows], where=lengths < seconds)
    return np.asarray(means.clip(scores.values.min(), scores.values.max()))


def find_events(name: str, scores: Scores, rule: EventRule) -> list[Event]:
    """Spans whose smoothed score is above the threshold, with short pauses joined."""
    timeline, events = scores.timeline, []
    starts, ends, frames = timeline.starts.tolist(), timeline.ends.tolist(), timeline.frames.tolist()
    for start, end in _spans(smooth(scores, rule.smoothing) > rule.threshold, scores, rule.gap).tolist():
        peak = start + int(scores.values[start:end].argmax())
        when = (starts[peak] + ends[peak]) / 2
        events.append(
            Event(name, starts[start], ends[end - 1], float(scores.values[peak]), when, frames[start], frames[end])
        )
    return events


def _spans(flagged: NDArray[np.bool_], scores: Scores, gap: float) -> NDArray[np.intp]:
    """(events, 2): the first row and the one after the last."""
    rows = np.flatnonzero(flagged)
    apart = scores.timeline.starts[rows[1:]] - scores.timeline.ends[rows[:-1]] > gap
    return np.stack([np.append(rows[:1], rows[1:][apart]), np.append(rows[:-1][apart], rows[-1:]) + 1], axis=1)


def check_rate(per_hour: float) -> None:
    if not 0 < per_hour <= MOST_ALARMS_AN_HOUR:
        raise VadError(f"--false-alarms-per-hour {per_hour:g}: give a rate above 0, up to {MOST_ALARMS_AN_HOUR:,}.")


def calibrate(normal: Collection[Scores], false_alarms_per_hour: float, rule: EventRule) -> EventRule:
    """`rule` with the lowest threshold that keeps to that rate on `normal` footage, as all higher ones do."""
    check_rate(false_alarms_per_hour)
    seconds = sum(each.timeline.footage for each in normal)
    allowed = false_alarms_per_hour * seconds / 3600
    if allowed < 1:
        raise VadError(
            f"Too little normal footage for {false_alarms_per_hour:g} false alarms an hour: there is {clock(seconds)}, "
            f"and it takes at least {clock(3600 / false_alarms_per_hour)}. "
            "Give more with --calibrate, or allow more alarms."
        )
    if allowed < FEW_ALARMS:
        log.warning("%s of normal footage is little for that rate: the threshold is a rough one.", clock(seconds))
    smoothed = [smooth(each, rule.smoothing) for each in normal]
    falling = -np.sort(-np.concatenate(smoothed))
    places = np.unique(np.geomspace(1, max(MOST_FLAGGED * len(falling), 1), THRESHOLDS_TRIED).astype(int)) - 1
    threshold = falling[0]
    for lower in falling[places]:
        if (
            sum(len(_spans(values > lower, each, rule.gap)) for values, each in zip(smoothed, normal, strict=True))
            > allowed
        ):
            break
        threshold = lower
    return rule.model_copy(update={"threshold": float(threshold)})
