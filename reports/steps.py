"""Scores, thinned to what a timeline can show."""

import numpy as np
from numpy.typing import NDArray

Steps = list[tuple[float, float, float]]
"""Each is a start, an end and a score. The time between them has no pictures."""


def steps_of(
    starts: NDArray[np.float64], ends: NDArray[np.float64], scores: NDArray[np.floating], least: float
) -> Steps:
    """Rows within `least` seconds become one step, of their highest score, so that no peak is lost."""
    if not len(starts):
        return []
    reached = np.maximum.accumulate(ends)
    after_gap = starts[1:] - reached[:-1] > max(least / 2, 1e-3)
    firsts = np.flatnonzero(np.append(True, after_gap | (np.diff(starts // least) > 0)))
    times = (np.round(each, 3).tolist() for each in (starts[firsts], np.maximum.reduceat(ends, firsts)))
    return list(zip(*times, (float(f"{peak:.5g}") for peak in np.maximum.reduceat(scores, firsts)), strict=True))
