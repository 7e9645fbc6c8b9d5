"""Multi-scale feature perception (eqs. 1 to 4)."""

import torch
from torch import Tensor, nn

from ..layers import Dropout, TimeBatchNorm, TimeConv
from .settings import DtclSettings

KERNELS = (1, 5, 7)


def stem(inputs: int, outputs: int, depth: int) -> nn.Module:
    widths = [inputs] + [outputs] * (depth - 1)
    return nn.Sequential(*(layer for width in widths for layer in (TimeConv(width, outputs, 3), nn.ReLU())))


def branch(inputs: int, kernel: int, settings: DtclSettings) -> nn.Module:
    layers = nn.Sequential()
    for width in [inputs] + [settings.width] * (settings.depth - 1):
        activation = nn.ReLU() if settings.branch_activation == "relu" else nn.Sigmoid()
        layers.extend(
            [
                TimeConv(width, settings.width, kernel, bias=False),
                TimeBatchNorm(settings.width),
                activation,
                Dropout(0.4),
            ]
        )
    return layers


class MultiScale(nn.Module):
    def __init__(self, inputs: int, settings: DtclSettings) -> None:
        super().__init__()
        self.mix, self.reads_stem = settings.mix, settings.branch_input == "stem"
        self.stem = stem(inputs, settings.width, settings.depth)
        self.branches = nn.ModuleList(
            branch(settings.width if self.reads_stem else inputs, k, settings) for k in KERNELS
        )
        self.branch_weights = nn.Parameter(torch.ones(len(KERNELS)))

    def forward(self, features: Tensor) -> Tensor:
        base: Tensor = self.stem(features)
        source = base if self.reads_stem else features
        weights = self.branch_weights.softmax(dim=0)
        first, *others = (weight * layers(source) for weight, layers in zip(weights, self.branches, strict=True))
        scales: Tensor = sum(others, first)
        if self.mix == "sum":  # Eq. 4
            return base + scales
        gated = base * scales.sigmoid()
        return gated if self.mix == "gate" else base + gated
