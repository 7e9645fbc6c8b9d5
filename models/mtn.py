"""RTFM's multi-scale temporal network and classifier (Tian et al., 2021), which VADHOI builds on."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from .layers import Dropout, TimeBatchNorm, TimeConv
from .losses import mean_score_loss

DILATIONS = (1, 2, 4)
DROPOUT = 0.7


class NonLocal(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        inner = max(width // 2, 1)
        self.theta, self.phi, self.g = (nn.Linear(width, inner) for _ in range(3))
        self.out, self.norm = nn.Linear(inner, width, bias=False), TimeBatchNorm(width)
        nn.init.zeros_(self.norm.weight)

    def forward(self, x: Tensor) -> Tensor:
        # There is no softmax, so (θφᵀ)g is also θ(φᵀg), which is linear in time. Take the cheaper.
        theta, phi, g = self.theta(x), self.phi(x).transpose(1, 2) / x.shape[1], self.g(x)
        attended = (theta @ phi) @ g if g.shape[1] < g.shape[2] else theta @ (phi @ g)
        output: Tensor = x + self.norm(self.out(attended))
        return output


class Mtn(nn.Module):
    """Three dilated convolutions for the short range, and attention for the long."""

    def __init__(self, width: int) -> None:
        super().__init__()
        part = max(width // 4, 1)
        self.branches = nn.ModuleList(
            nn.Sequential(TimeConv(width, part, 3, dilation), nn.ReLU(), TimeBatchNorm(part)) for dilation in DILATIONS
        )
        self.branches.append(nn.Sequential(nn.Linear(width, part, bias=False), nn.ReLU(), NonLocal(part)))
        self.join = nn.Sequential(TimeConv(4 * part, width, 3, bias=False), nn.ReLU(), TimeBatchNorm(width))
        xavier_initialise(self)

    def forward(self, x: Tensor) -> Tensor:
        output: Tensor = x + self.join(torch.cat([branch(x) for branch in self.branches], dim=-1))
        return output


class Classifier(nn.Sequential):
    def __init__(self, width: int) -> None:
        hidden = [nn.Linear(width, 512), nn.ReLU(), Dropout(DROPOUT), nn.Linear(512, 128), nn.ReLU(), Dropout(DROPOUT)]
        super().__init__(*hidden, nn.Linear(128, 1), nn.Flatten(-2))
        xavier_initialise(self)


def xavier_initialise(network: nn.Module) -> None:
    for layer in network.modules():
        if isinstance(layer, nn.Linear | nn.Conv1d):
            nn.init.xavier_uniform_(layer.weight)
            if layer.bias is not None:
                nn.init.zeros_(layer.bias)


class Selection(NamedTuple):
    """The segments of each video that stand for it."""

    times: Tensor
    """(videos, 1, k): the same for every crop."""

    @classmethod
    def by_magnitude(cls, features: Tensor, k: int, dropout: nn.Module | None = None) -> "Selection":
        """`features` is (videos, crops, time, channels). `dropout` keeps segments out of the contest."""
        magnitudes = torch.linalg.vector_norm(features.detach(), dim=-1, dtype=torch.float32).mean(1, keepdim=True)
        magnitudes = dropout(magnitudes) if dropout else magnitudes
        return cls(magnitudes.topk(min(k, magnitudes.shape[-1]), dim=-1).indices)

    @classmethod
    def by_score(cls, logits: Tensor, k: int) -> "Selection":
        """`logits` is (videos, crops, time)."""
        return cls(logits.detach().mean(1, keepdim=True).topk(min(k, logits.shape[-1]), dim=-1).indices)

    def classification_loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        """Their mean score over `logits` (videos, crops, time) against the video's label."""
        return mean_score_loss(torch.take_along_dim(logits, self.times, dim=-1).flatten(1), labels)
