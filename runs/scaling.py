"""Input scaling, so that features of any magnitude work."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

I3D_CHANNEL_SIZE = 20 / 1024**0.5
"""The root mean square of a channel of I3D's features, for which the papers' settings were chosen."""
LEAST_SPREAD = 0.05
"""Of a set's usual spread. A channel that barely moved in training must not be magnified without limit."""


@dataclass(frozen=True)
class Scaling:
    offset: Tensor
    scale: Tensor

    @classmethod
    def identity(cls, width: int) -> Self:
        return cls(torch.zeros(width), torch.ones(width))

    @classmethod
    def fit(cls, videos: Iterable[NDArray[np.float16]], widths: Sequence[int], kind: str) -> Self:
        """Each video is (crops, segments, width), and all count the same."""
        count, moments = 0, torch.zeros(2, sum(widths), dtype=torch.float64)
        for video in videos:
            rows = torch.tensor(video).flatten(0, 1).double()
            moments += torch.stack([rows.mean(dim=0), rows.square().mean(dim=0)])
            count += 1
        mean, square = moments / count
        offset = mean if kind == "standard" else torch.zeros_like(mean)
        scales = []
        for variance in (square - offset.square()).clamp_min(0).split(list(widths)):
            usual = float(variance.mean().sqrt()) or 1.0
            each = variance.sqrt().clamp_min(LEAST_SPREAD * usual)
            scales.append(each if kind == "standard" else torch.full_like(each, usual / I3D_CHANNEL_SIZE))
        return cls(offset.float(), torch.cat(scales).float())

    def __call__(self, features: Tensor) -> Tensor:
        return (features.float() - self.offset.to(features.device)) / self.scale.to(features.device)
