"""Which true events were found, and which alarms were false."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..detect import Event, EventRule
from ..detect.events import smooth, spans
from .results import Result

USUAL_THRESHOLDS = (0.1, 0.3, 0.5, 0.7, 0.9)


class Error(NamedTuple):
    kind: Literal["miss", "false alarm"]
    video: str
    start_seconds: float
    end_seconds: float
    peak_score: float
    label: int
    """The video's."""
    is_timed: bool = True
    """False for an abnormal video without times, in which nothing was found."""


def errors_of(result: Result) -> list[Error]:
    """An event is found by any alarm that overlaps it, and an alarm is false if it overlaps none."""
    name, timeline, values, label = (
        result.video.video_id,
        result.scores.timeline,
        result.scores.values,
        result.video.label or 0,
    )
    if not result.truth:
        return [] if result.events else [Error("miss", name, 0, timeline.duration, float(values.max()), label, False)]
    alarms = [(event.start_seconds, event.end_seconds) for event in result.events]
    misses = [
        Error(
            "miss",
            name,
            start,
            end,
            float(values[(timeline.ends > start) & (timeline.starts < end)].max(initial=values.min())),
            label,
        )
        for start, end in result.truth.events
        if not _overlaps((start, end), alarms)
    ]
    return misses + [
        Error("false alarm", name, *span, event.peak_score, label)
        for span, event in zip(alarms, result.events, strict=True)
        if not _overlaps(span, result.truth.events)
    ]


def tally(results: Sequence[Result]) -> dict[str, Any]:
    """`flagged` is the share of normal frames inside alarms: one endless alarm would find every event."""
    timed, errors = [(r, r.truth) for r in results if r.truth], [error for r in results for error in errors_of(r)]
    events, untimed = sum(len(truth.events) for _, truth in timed), len(results) - len(timed)
    normal = sum(int(truth.normal.sum()) for _, truth in timed)
    flagged = sum(
        int(
            truth.normal[
                (r.scores.timeline.starts >= e.start_seconds) & (r.scores.timeline.starts < e.end_seconds)
            ].sum()
        )
        for r, truth in timed
        for e in r.events
    )
    return {
        "videos": len(results),
        "events": events,
        "found": events - sum(error.kind == "miss" and error.is_timed for error in errors),
        "false_alarms": sum(error.kind == "false alarm" for error in errors),
        "flagged": flagged / normal if normal else None,
        "untimed": untimed,
        "untimed_found": untimed - sum(not error.is_timed for error in errors),
    }


def tallies(results: Sequence[Result], rule: EventRule) -> dict[str, Any]:
    def by(key: Callable[[Result], str | None]) -> dict[str, dict[str, Any]]:
        groups = defaultdict(list)
        for result in results:
            groups[key(result) or ""].append(result)
        return (
            {name: tally(groups[name]) for name in sorted(groups, key=lambda name: (not name, name))}
            if any(groups)
            else {}
        )

    def at(threshold: float) -> dict[str, Any]:
        other = rule.model_copy(update={"threshold": threshold})
        own = results if other == rule else [_under(other, *each) for each in zip(results, smoothed, strict=True)]
        return {"threshold": threshold} | tally(own)

    smoothed = [smooth(result.scores, rule.smoothing) for result in results]
    low, high = score_range(results)
    digits = 2 - int(np.floor(np.log10(high - low)))
    thresholds = {rule.threshold, *(round(low + share * (high - low), digits) for share in USUAL_THRESHOLDS)}
    return tally(results) | {
        "by_threshold": [at(threshold) for threshold in sorted(thresholds)],
        "by_camera": by(lambda result: result.video.group),
        "by_category": by(lambda result: result.video.category),
    }


def score_range(results: Sequence[Result]) -> tuple[float, float]:
    """0 to 1, unless the scores go outside it, or fill too little of it to be seen."""
    low, high = (float(pick([pick(r.scores.values) for r in results])) for pick in (np.min, np.max))
    return (low, high) if 0 < high - low < 0.4 else (min(low, 0.0), max(high, 1.0))


def _under(rule: EventRule, result: Result, smoothed: NDArray[np.float64]) -> Result:
    """With that rule's events, of which only the times are filled in."""
    timeline = result.scores.timeline
    rows = spans(smoothed, timeline, rule).tolist() if smoothed.max() > rule.threshold else []
    events = [Event("", timeline.starts[first], timeline.ends[stop - 1], 0, 0, 0, 0) for first, stop in rows]
    return Result(result.video, result.scores, result.truth, events)


def _overlaps(span: tuple[float, float], others: Iterable[tuple[float, float]]) -> bool:
    return any(min(span[1], end) - max(span[0], start) > 1e-6 for start, end in others)
