"""Human-object interaction and action learning, HOIAL (eqs. 1 to 6). The layers are LXMERT's."""

import torch
from torch import Tensor, nn

from ..layers import QUIET_START, Attention, Dropout
from .settings import VadhoiSettings

HEADS = 8
DROPOUT = 0.1


class Residual(nn.Module):
    """A branch with its residual connection and layer norm, whose order the paper leaves open."""

    def __init__(self, settings: VadhoiSettings) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(settings.width)
        self.gate = nn.Parameter(torch.full([settings.width], QUIET_START)) if settings.norm == "pre" else None

    def entering(self, x: Tensor) -> Tensor:
        return x if self.gate is None else self.norm.forward(x)

    def joined(self, x: Tensor, branch: Tensor) -> Tensor:
        return self.norm.forward(x + branch) if self.gate is None else x + self.gate.to(branch.dtype) * branch


class AttentionStep(Residual):
    def __init__(self, settings: VadhoiSettings) -> None:
        super().__init__(settings)
        self.attention, self.dropout = Attention(settings.width, HEADS), Dropout(DROPOUT)

    def forward(self, x: Tensor, context: Tensor | None = None) -> Tensor:
        query = self.entering(x)
        return self.joined(x, self.dropout(self.attention(query, query if context is None else self.entering(context))))


class EncoderLayer(Residual):
    """Self-attention, then a feed-forward layer. There is no position code, since lengths differ at test time."""

    def __init__(self, settings: VadhoiSettings) -> None:
        super().__init__(settings)
        self.attend, width = AttentionStep(settings), settings.width
        self.feed_forward = nn.Sequential(
            nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width), Dropout(DROPOUT)
        )

    def forward(self, x: Tensor) -> Tensor:
        x = self.attend(x)
        return self.joined(x, self.feed_forward(self.entering(x)))


def stream_encoder(inputs: int, settings: VadhoiSettings) -> nn.Module:
    """Eqs. 1 and 2. CLIP's features have the working width already, and enter as they are."""
    projection = nn.Identity() if inputs == settings.width else nn.Linear(inputs, settings.width)
    return nn.Sequential(projection, *(EncoderLayer(settings) for _ in range(settings.layers)))


class CrossDomainLayer(nn.Module):
    def __init__(self, settings: VadhoiSettings) -> None:
        super().__init__()
        self.cross = AttentionStep(settings)
        self.action, self.hoi = EncoderLayer(settings), EncoderLayer(settings)

    def forward(self, action: Tensor, hoi: Tensor) -> tuple[Tensor, Tensor]:
        action, hoi = self.cross(action, hoi), self.cross(hoi, action)  # Eqs. 3 and 4: one module, both ways.
        return self.action(action), self.hoi(hoi)  # Eqs. 5 and 6
