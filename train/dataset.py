"""A store's features as a torch data set, for a training loop of the user's own."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from ..core.errors import VadError, refuse_any
from ..core.progress import pass_over
from ..data_manifests import Video, in_split
from ..store import Streams
from .data import pool_segments


class Sample(NamedTuple):
    features: Tensor
    """(crops, time, width) in float32, as stored: the sets' channels side by side."""
    label: int
    video_id: str


class FeatureDataset(Dataset[Sample]):
    """The labelled videos of a split. With `segments`, each is pooled to so many rows, and samples can be batched."""

    def __init__(
        self,
        videos: Sequence[Video],
        store: Path | str,
        features: Sequence[str],
        split: str = "train",
        segments: int | None = None,
    ) -> None:
        self.streams, self._segments = Streams(store, features), segments
        inventory = self.streams.inventory(in_split(videos, split))
        refuse_any("These videos have no usable features:", [f"{k}: {v}" for k, v in inventory.absent.items()])
        pass_over(inventory.failed)
        if not inventory.ready:
            raise VadError(f"There are no labelled videos in the split {split!r}.")
        self.videos = inventory.ready

    def __len__(self) -> int:
        return len(self.videos)

    def __getitem__(self, index: int) -> Sample:
        video = self.videos[index]
        rows = self.streams.read(video.video_id)
        pooled = pool_segments(rows, self._segments) if self._segments else rows.astype(np.float32)
        return Sample(torch.from_numpy(pooled).transpose(0, 1).contiguous(), video.label or 0, video.video_id)
