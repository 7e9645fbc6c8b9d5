"""The untrained scorer: is a snippet more like the anomalies than the normal scenes, for this camera, and does it move?

docs/detection.md says how the constants were chosen.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from ..core.errors import VadError
from .prompts import ANOMALIES, NORMAL_SCENES, TEMPLATES
from .stream import MARGINS_A_WINDOW, Features

SHARPNESS = 50
"""Cosines times this are logits. CLIP's own 100 lets one stray description decide."""
OWN_LOOK = 0.4
"""The share of the camera's usual logits that is taken away. Not all, so that a video abnormal throughout is found."""
MOTION_WEIGHT, OWN_MOTION = 0.25, 0.75
"""Of the amount of motion, less that share of what is usual when something moves."""
STILL = 0.25
"""An amount of motion that counts for a quarter as much as none in the camera's usual look."""
NEAR_ROWS, FAR_ROWS, FAR_WEIGHT = 300, 2400, 0.05
"""The usual look follows the light over minutes. Through a long event, it rests on still rows up to 21 minutes away."""
SMOOTHED_ROWS = 3
"""On each side. For looks the span starts at the row itself, since what happened shows best just afterwards."""
EVIDENCE_OF_ONE_HALF, SLOPE = 0.9, 2
FEWER_PROMPTS = 0.85
"""Evidence is a sum over descriptions. The user's own are few, and get this share of the missing logarithm back."""

Logits = NDArray[np.float64]


class PromptScorer:
    """It reads CLIP's features, and then those of the `motion` backbone if there are any."""

    window: int | None = MARGINS_A_WINDOW * (FAR_ROWS + 2 * SMOOTHED_ROWS)
    memory = FAR_ROWS

    def __init__(
        self,
        embed: Callable[[Sequence[str]], NDArray[np.float32]],
        prompts: Sequence[str] = (),
        normal_prompts: Sequence[str] = (),
        *,
        only_prompts: bool = False,
    ) -> None:
        """`embed` puts texts in the space of the features. The prompts describe more anomalies and normal scenes."""
        if not all(prompt.strip() for prompt in [*prompts, *normal_prompts]):
            raise VadError("A --prompt is empty. Describe what to look for.")
        if only_prompts and not prompts:
            raise VadError("--only-prompts needs a --prompt.")
        if both := set(prompts) & set(normal_prompts):
            raise VadError(f"{both.pop()!r} is given as both a --prompt and a --normal-prompt.")
        built_in = [] if only_prompts else [text for text in ANOMALIES if text not in normal_prompts]
        self._anomalies, self._built_in = [*built_in, *dict.fromkeys(prompts)], len(built_in)
        normal = dict.fromkeys([*(text for text in NORMAL_SCENES if text not in prompts), *normal_prompts])
        self.descriptions = [*self._anomalies, *normal]
        self.meanings = meanings_of(embed, self.descriptions)

    def score(self, features: Features, newest: int | None = None) -> tuple[NDArray[np.float64], NDArray[np.float32]]:
        """A row's readings are its logit for each description, as the mean over crops, less the camera's own."""
        width = self.meanings.shape[1]
        logits = (SHARPNESS * _unit(features[..., :width]).mean(axis=1) @ self.meanings.T).astype(np.float64)
        motion = features[:, 0, width : width + 1].astype(np.float64).sum(axis=1, keepdims=True)
        logits -= OWN_LOOK * _usual(logits, weights=(STILL / (STILL + np.expm1(motion))) ** 2)
        built_in, own, normal = np.split(logits, [self._built_in, len(self._anomalies)], axis=1)
        usual_kinds, own_kinds = (np.logaddexp.reduce(each, axis=1, keepdims=True) for each in (built_in, own))
        own_kinds += FEWER_PROMPTS * math.log(max(len(ANOMALIES) / max(own.shape[1], 1), 1))
        evidence = np.maximum(usual_kinds, own_kinds) - np.logaddexp.reduce(normal, axis=1, keepdims=True)
        own += SHARPNESS * (own_kinds > usual_kinds)  # Where they decide, they also name the event.
        unusual = motion - OWN_MOTION * _usual(motion, weights=motion + 1e-3)
        evidence = window_means(evidence, 0, 2 * SMOOTHED_ROWS) + MOTION_WEIGHT * window_means(
            unusual, SMOOTHED_ROWS, SMOOTHED_ROWS
        )
        return expit(SLOPE * (evidence[:, 0] - EVIDENCE_OF_ONE_HALF)), logits.astype(np.float32)

    def guess(self, readings: NDArray[np.float64]) -> str:
        """The anomaly that best matches rows with that sum of readings."""
        return f"possibly {self._anomalies[int(readings[: len(self._anomalies)].argmax())]}"


def meanings_of(embed: Callable[[Sequence[str]], NDArray[np.float32]], texts: Sequence[str]) -> NDArray[np.float32]:
    """(texts, width): each is the mean of its wordings."""
    embedded = embed([template.format(text) for text in texts for template in TEMPLATES])
    return _unit(embedded.reshape(-1, len(TEMPLATES), embedded.shape[1]).mean(axis=1))


def _usual(values: Logits, weights: Logits) -> Logits:
    near, far = ([_sums(each, rows, rows) for each in (values * weights, weights)] for rows in (NEAR_ROWS, FAR_ROWS))
    return np.asarray((near[0] + FAR_WEIGHT * far[0]) / (near[1] + FAR_WEIGHT * far[1]))


def window_means(values: Logits, before: int, after: int) -> Logits:
    return np.asarray(_sums(values, before, after) / _sums(np.ones_like(values), before, after))


def _sums(values: Logits, before: int, after: int) -> Logits:
    """For each row, over so many rows around it."""
    running, rows = np.pad(values.cumsum(axis=0), [(1, 0), (0, 0)]), np.arange(len(values))
    return np.asarray(running[np.minimum(rows + after + 1, len(values))] - running[np.maximum(rows - before, 0)])


def _unit(vectors: NDArray[np.floating]) -> NDArray[np.float32]:
    vectors = vectors.astype(np.float32)
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True), np.float32)
