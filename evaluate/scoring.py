"""Scoring stored features with a trained model."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np
import torch
from numpy.typing import NDArray

from ..core.errors import VadError, refuse_any
from ..core.progress import progress_bar
from ..data_manifests import Video
from ..runs import Run
from ..store import Streams
from .scores import Scores

ROWS_A_BATCH = 4096
SAMPLED_ROWS = 8


class Scored(NamedTuple):
    scores: Scores
    samples: dict[int, NDArray[np.float32]]
    """What the scorer made of a few evenly spread rows, for plotting."""


class Scorer(Protocol):
    def check(self, streams: Streams) -> None:
        """Refuse features that it cannot score rightly."""

    def score(self, streams: Streams, video_id: str) -> Scored: ...


def score_videos(scorer: Scorer, streams: Streams, videos: Sequence[Video]) -> dict[str, Scores]:
    scores = {}
    with progress_bar("Scoring", len(videos), "videos") as progress:
        for video in videos:
            scores[video.video_id] = scorer.score(streams, video.video_id).scores
            progress.update()
    return scores


def sampled_rows(length: int) -> list[int]:
    return sorted({(2 * i + 1) * length // (2 * SAMPLED_ROWS) for i in range(SAMPLED_ROWS)})


def windows(length: int, size: int | None) -> Iterator[tuple[slice, slice]]:
    """Spans to run a model on, each with the part of it to keep. Kept parts tile the video."""
    if size is None or length <= size:
        yield slice(0, length), slice(0, length)
        return
    margin = size // 8
    for start in range(0, length, size - 2 * margin):
        first = min(max(start - margin, 0), length - size)
        yield slice(first, first + size), slice(start, min(start + size - 2 * margin, length))


class ModelScorer:
    """It works in float32 on every device, and one video at a time, so scores depend on neither."""

    def __init__(self, run: Run, device: torch.device, *, trust_recipe: bool = False) -> None:
        self.run, self._device, self._trusts = run, device, trust_recipe
        run.model.to(device)

    def check(self, streams: Streams) -> None:
        record = self.run.record
        if not record and not self._trusts:
            raise VadError(
                f"{self.run.path} is a published checkpoint, with no recipe to check the features against. "
                "If they are the kind that it learnt from, pass --trust-recipe."
            )
        widths = [recipe.width for recipe in record.recipes] if record else [len(self.run.scaling.scale)]
        if widths != (streams.widths if record else [sum(streams.widths)]):
            raise VadError(f"The model takes features of width {widths}, not {streams.widths}.")
        if record and not self._trusts:
            refuse_any(
                "The model learnt from features of another recipe, so its scores would mean nothing. The store has",
                [
                    f"{each.name}: {difference}"
                    for each, recipe in zip(streams.sets, record.recipes, strict=True)
                    for difference in each.recipe.differences(recipe)
                ],
            )

    @torch.inference_mode()
    def score(self, streams: Streams, video_id: str) -> Scored:
        """The mean over crops of each row's score."""
        timeline, record = streams.timeline(video_id), self.run.record
        totals, wanted = np.zeros(len(timeline)), sampled_rows(len(timeline))
        samples: dict[int, NDArray[np.float32]] = {}
        for span, kept in windows(len(timeline), record.training.window if record else None):
            together = max(ROWS_A_BATCH // (span.stop - span.start), 1)
            for first in range(0, streams.crops, together):
                crops = range(first, min(first + together, streams.crops))
                features = np.stack([streams.read(video_id, crop, span.start, span.stop) for crop in crops])
                logits, embedding = self.run.model(self.run.scaling(torch.from_numpy(features).to(self._device)))
                # In float32 a sigmoid reaches 1 at a logit of 17, and confident scores would tie.
                scores = logits.cpu().double().sigmoid().sum(dim=0).numpy()
                totals[kept] += scores[kept.start - span.start : kept.stop - span.start]
                here = [row for row in wanted if kept.start <= row < kept.stop and row not in samples]
                samples |= {row: embedding[0, row - span.start].cpu().numpy().copy() for row in here}
        if not np.isfinite(totals).all():
            raise VadError(f"The scores of {video_id} are not finite. The model or its features are damaged.")
        return Scored(Scores(timeline, totals / streams.crops), samples)
