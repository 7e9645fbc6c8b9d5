"""A scorer, corrected by what verdicts have taught."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.special import expit, logit

from .scores import Scores
from .sights import Sights
from .stream import Detects, Features
from .untrained import SMOOTHED_ROWS, window_means

if TYPE_CHECKING:
    from ..runs import Lessons

BEFORE, AFTER = SMOOTHED_ROWS, 2 * SMOOTHED_ROWS
"""The rows around it whose pictures bear on a row's score."""
FADE = 0.4
"""Past a memory's radius, its effect fades to nothing over this share of the radius."""
MOST_LOGIT = 30.0
ROWS_AT_ONCE = 2048


class TaughtScorer:
    def __init__(self, scorer: Detects, lessons: "Lessons", sights: Callable[[Features], Sights]) -> None:
        self.scorer, self._lessons, self._sights = scorer, lessons, sights
        self.window, self.memory = scorer.window, scorer.memory

    def score(self, features: Features, newest: int | None = None) -> tuple[NDArray[np.float64], NDArray[np.float32]]:
        """The readings gain a last channel: the logit before the correction."""
        values, readings = self.scorer.score(features, newest)
        untaught = logits_of(values)
        logits, wanted = untaught.copy(), slice(-newest - BEFORE if newest else None, None)
        logits[wanted] += correction(self._lessons, self._sights(features[wanted]))
        return expit(logits), np.column_stack([readings, untaught.astype(np.float32)])

    def guess(self, readings: NDArray[np.float64]) -> str | None:
        return self.scorer.guess(readings[:-1])


def logits_of(scores: NDArray[np.floating]) -> NDArray[np.float64]:
    return np.asarray(logit(scores.astype(np.float64)).clip(-MOST_LOGIT, MOST_LOGIT))


def untaught_logits(scorer: Detects, scores: Scores) -> NDArray[np.float32]:
    """What later lessons start from."""
    taught = isinstance(scorer, TaughtScorer)
    return (scores.readings[:, -1] if taught and scores.readings is not None else logits_of(scores.values)).astype(
        np.float32
    )


def cues(sights: Sights, weights: NDArray[np.float32] | None = None) -> NDArray[np.float64]:
    """(rows, channels) for `Lessons.weights` to weigh; or, given those, their weighted sum (rows, 1)."""
    looks, rest = sights.looks, np.column_stack([sights.motion, np.ones(len(sights))])
    if weights is None:
        return window_means(np.column_stack([looks[sights.views[:, 0]], rest]), BEFORE, AFTER)
    of_looks, of_rest = np.split(weights, [looks.shape[1]])
    return window_means(((looks @ of_looks)[sights.views[:, 0]] + rest @ of_rest)[:, None], BEFORE, AFTER)


def correction(lessons: "Lessons", sights: Sights) -> NDArray[np.float64]:
    """For each row's logit."""
    down, up = np.zeros((2, len(sights)))
    for start in range(0, len(sights), ROWS_AT_ONCE):
        rows = slice(start, start + ROWS_AT_ONCE)
        _, firsts, places = np.unique(sights.views[rows] @ [len(sights.looks), 1], True, True)
        distances = sights[start + firsts].distances(lessons.memories)
        shifts = lessons.shifts * (1 - (distances / lessons.radii - 1) / FADE).clip(0, 1)
        down[rows], up[rows] = shifts.min(axis=1, initial=0)[places], shifts.max(axis=1, initial=0)[places]
    size = BEFORE + 1 + AFTER
    down = ndimage.minimum_filter1d(down, size, mode="nearest", origin=BEFORE - size // 2)
    return np.asarray(cues(sights, lessons.weights)[:, 0] + down + up)
