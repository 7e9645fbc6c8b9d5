"""From a rate of false alarms to a threshold."""

from collections.abc import Collection

import numpy as np

from ..core.errors import VadError
from ..core.progress import clock, log
from .events import EventRule, smooth, spans
from .scores import Scores

MOST_FLAGGED = 0.1
"""The share of normal time that a calibrated threshold may flag: one endless alarm is not a rare one."""
FEW_ALARMS = 3
MOST_ALARMS_AN_HOUR = 3600
THRESHOLDS_TRIED = 400
USUALLY_FLAGGED = 0.02
"""The share of unseen normal snippets that pass a run's own threshold."""


def safe_threshold(normal: Collection[Scores]) -> float:
    """One half, or higher if more of those snippets would pass it."""
    values = np.concatenate([[0.0], *(each.values for each in normal)])
    return max(float(np.quantile(values, 1 - USUALLY_FLAGGED)), EventRule().threshold)


def count_events(scores: Scores, rule: EventRule, thresholds: Collection[float]) -> list[int]:
    smoothed = smooth(scores, rule.smoothing)
    return [len(spans(smoothed, scores.timeline, rule.model_copy(update={"threshold": each}))) for each in thresholds]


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
        found = [
            (spans(values, each.timeline, rule.model_copy(update={"threshold": lower})), each.timeline)
            for values, each in zip(smoothed, normal, strict=True)
        ]
        flagged = sum((timeline.ends[rows[:, 1] - 1] - timeline.starts[rows[:, 0]]).sum() for rows, timeline in found)
        if sum(len(rows) for rows, _ in found) > allowed or flagged > MOST_FLAGGED * seconds:
            break
        threshold = lower
    return rule.model_copy(update={"threshold": float(threshold)})
