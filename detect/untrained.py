"""The untrained scorer: how much more a snippet is like the descriptions of anomalies than of normal scenes."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import median_filter
from scipy.special import expit, logsumexp

from ..core.errors import VadError
from .prompts import ANOMALIES, NORMAL_SCENES, TEMPLATES
from .stream import MARGINS_A_WINDOW, Features

SHARPNESS = 50
"""Cosines times this are logits. CLIP's own 100 lets one stray description decide."""
USUAL_EVIDENCE = 0.8
"""What normal surveillance footage gets, since CLIP links any such picture with crime."""
MARGIN = 0.4
SLOPE = 4
BACKGROUND_ROWS = 601
"""About five minutes, so that the background follows the light."""


class PromptScorer:
    window: int | None = MARGINS_A_WINDOW * (BACKGROUND_ROWS // 2)

    def __init__(self, embed: Callable[[Sequence[str]], NDArray[np.float32]], prompts: Sequence[str] = ()) -> None:
        """`embed` puts texts in the space of the features. `prompts` describe more anomalies."""
        if not all(prompt.strip() for prompt in prompts):
            raise VadError("A --prompt is empty. Describe what to look for.")
        self._anomalies = list(dict.fromkeys([*ANOMALIES, *prompts]))
        embedded = embed(
            [template.format(text) for text in [*self._anomalies, *NORMAL_SCENES] for template in TEMPLATES]
        )
        self._texts = _unit(embedded.reshape(-1, len(TEMPLATES), embedded.shape[1]).mean(axis=1))

    def score(self, features: Features) -> tuple[NDArray[np.float64], NDArray[np.float32]]:
        """A row's readings are its logit for each description, as the mean over crops."""
        logits = SHARPNESS * _unit(features).mean(axis=1) @ self._texts.T
        anomalous, normal = np.split(logits.astype(np.float64), [len(self._anomalies)], axis=1)
        evidence = logsumexp(anomalous, axis=1) - logsumexp(normal, axis=1)
        # Some scenes look suspect all day, so half of the baseline is the video's own. The other half is
        # fixed, so that a video which is abnormal throughout can still be found.
        short = len(evidence) <= BACKGROUND_ROWS
        background = np.median(evidence) if short else median_filter(evidence, BACKGROUND_ROWS)
        return expit(SLOPE * (evidence - (background + USUAL_EVIDENCE) / 2 - MARGIN)), logits

    def guess(self, readings: NDArray[np.float64]) -> str:
        """The anomaly that best matches rows with that sum of readings."""
        return f"possibly {self._anomalies[int(readings[: len(self._anomalies)].argmax())]}"


def _unit(vectors: NDArray[np.floating]) -> NDArray[np.float32]:
    vectors = vectors.astype(np.float32)
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True), np.float32)
