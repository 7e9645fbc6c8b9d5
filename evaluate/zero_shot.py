"""The untrained scorer: how much more a snippet is like the descriptions of anomalies than of normal scenes."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import median_filter
from scipy.special import expit, logsumexp

from ..core.checkpoints import read_checkpoint
from ..core.errors import VadError, refuse_any
from ..extract import BACKBONES
from ..extract.backbones.clip import MOST_TOKENS, embed_texts, is_too_long
from ..extract.backbones.weights import resolve_weights
from ..store import Streams
from .prompts import ANOMALIES, NORMAL_SCENES, TEMPLATES
from .scores import Scores
from .scoring import Scored, sampled_rows

SHARPNESS = 50
"""Cosines times this are logits. CLIP's own 100 lets one stray description decide."""
USUAL_EVIDENCE = 0.8
"""What normal surveillance footage gets, since CLIP links any such picture with crime."""
MARGIN = 0.4
SLOPE = 4
BACKGROUND_ROWS = 601
"""About five minutes, so that the background follows the light."""


class PromptScorer:
    def __init__(self, prompts: Sequence[str] = (), weights: Path | str | None = None) -> None:
        """`prompts` describe more anomalies. `weights` is a local CLIP file."""
        if not all(prompt.strip() for prompt in prompts):
            raise VadError("A --prompt is empty. Describe what to look for.")
        refuse_any(
            f"CLIP reads {MOST_TOKENS} tokens, or about 50 words. Shorten:",
            [f"--prompt {text!r:.80}" for text in prompts if any(is_too_long(t.format(text)) for t in TEMPLATES)],
        )
        self._anomalies = list(dict.fromkeys([*ANOMALIES, *prompts]))
        self._weights = resolve_weights(BACKBONES["clip"], weights)
        texts = [template.format(text) for text in [*self._anomalies, *NORMAL_SCENES] for template in TEMPLATES]
        embedded = embed_texts(texts, read_checkpoint(self._weights.path) if self._weights.path else None).numpy()
        self._texts = _unit(embedded.reshape(-1, len(TEMPLATES), embedded.shape[1]).mean(axis=1))

    def check(self, streams: Streams) -> None:
        if [(recipe.backbone, recipe.weights) for recipe in streams.recipes] != [("clip", self._weights.digest)]:
            found = "; ".join(f"backbone: {recipe.backbone}, weights: {recipe.weights}" for recipe in streams.recipes)
            raise VadError(
                f"Prompts need one set of clip features from the weights {self._weights.digest}, not {found}."
            )

    def score(self, streams: Streams, video_id: str) -> Scored:
        logits = self._logits(streams, video_id)
        anomalous, normal = np.split(logits, [len(self._anomalies)], axis=1)
        evidence = logsumexp(anomalous, axis=1) - logsumexp(normal, axis=1)
        # Some scenes look suspect all day, so half of the baseline is the video's own. The other half is
        # fixed, so that a video which is abnormal throughout can still be found.
        short = len(evidence) <= BACKGROUND_ROWS
        background = np.median(evidence) if short else median_filter(evidence, BACKGROUND_ROWS)
        values = expit(SLOPE * (evidence - (background + USUAL_EVIDENCE) / 2 - MARGIN))
        samples = {row: logits[row].astype(np.float32) for row in sampled_rows(len(values))}
        return Scored(Scores(streams.timeline(video_id), values), samples)

    def describe(self, streams: Streams, video_id: str, start: int, stop: int) -> str:
        """The anomaly that best matches those rows."""
        fit = self._logits(streams, video_id, start, stop).mean(axis=0)
        return self._anomalies[int(fit[: len(self._anomalies)].argmax())]

    def _logits(self, streams: Streams, video_id: str, start: int = 0, stop: int | None = None) -> NDArray[np.float64]:
        """(rows, descriptions), as the mean over crops."""
        crops = (_unit(streams.read(video_id, crop, start, stop)) @ self._texts.T for crop in range(streams.crops))
        return np.asarray(SHARPNESS * sum(crops) / streams.crops, np.float64)


def _unit(vectors: NDArray[np.floating]) -> NDArray[np.float32]:
    vectors = vectors.astype(np.float32)
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True), np.float32)
