"""From scores to events, and from a rate of false alarms to a threshold."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..core.errors import VadError
from ..core.progress import clock, log
from ..core.records import Record
from .scores import Scores

MOST_FLAGGED = 0.1
"""The share of normal time that a calibrated threshold may flag: one endless alarm is not a rare one."""
FEW_ALARMS = 3
THRESHOLDS_TRIED = 400


class EventRule(Record):
    threshold: float = 0.5
    smoothing: float = 2.0
    """Seconds that scores are averaged over."""
    gap: float = 2.0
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
    """The mean score over `seconds` around each row. A longer row keeps its own score."""
    edges, values = scores.timeline.seconds, scores.values
    middles, lengths = (edges[:-1] + edges[1:]) / 2, np.diff(edges)
    starts, ends = np.maximum(middles - seconds / 2, 0), np.minimum(middles + seconds / 2, edges[-1])
    area = np.append(0, np.cumsum(values * lengths))
    totals = np.interp(ends, edges, area) - np.interp(starts, edges, area)
    means = np.divide(totals, ends - starts, out=values.copy(), where=lengths < seconds)
    return np.asarray(means.clip(values.min(), values.max()))


def find_events(name: str, scores: Scores, rule: EventRule) -> list[Event]:
    """Spans whose smoothed score is above the threshold, with short gaps joined."""
    seconds, frames = scores.timeline.seconds.tolist(), scores.timeline.frames.tolist()
    events = []
    for start, end in _spans(smooth(scores, rule.smoothing) > rule.threshold, scores, rule.gap).tolist():
        peak = start + int(scores.values[start:end].argmax())
        when = (seconds[peak] + seconds[peak + 1]) / 2
        events.append(
            Event(name, seconds[start], seconds[end], float(scores.values[peak]), when, frames[start], frames[end])
        )
    return events


def _spans(flagged: NDArray[np.bool_], scores: Scores, gap: float) -> NDArray[np.intp]:
    """(events, 2): the first row and the one after the last."""
    edges = np.flatnonzero(np.diff(flagged, prepend=False, append=False))
    pauses = np.diff(scores.timeline.seconds[edges[1:-1]].reshape(-1, 2), axis=1)[:, 0]
    kept = np.ones(len(edges), bool)
    kept[1:-1] = np.repeat(pauses > gap, 2)
    return edges[kept].reshape(-1, 2)


def calibrate(normal: Collection[Scores], false_alarms_per_hour: float, rule: EventRule) -> EventRule:
    """`rule` with the lowest threshold that keeps to that rate on `normal` footage, as all higher ones do."""
    if not false_alarms_per_hour > 0:
        raise VadError(f"--false-alarms-per-hour {false_alarms_per_hour:g}: give a rate above 0.")
    seconds = sum(each.timeline.duration for each in normal)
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
