"""Adaptive global-local fusion (eqs. 5 to 11)."""

import math
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..layers import Attention, Dropout, attend
from .settings import DtclSettings

HEADS = 4
BLOCK_ROWS = 256
NEGLIGIBLE_AFTER = 17.5
"""Decay lengths, after which the decay is below float32's precision."""


def decay_product(
    values: Tensor, length: Tensor | float = math.e, through: Callable[[Tensor], Tensor] = torch.positive
) -> Tensor:
    """`through`(A) · values, with A_ij = exp(−|i − j| / length) (eq. 5).

    A is banded, so it is built a block of rows at a time, and the cost grows in proportion to time.
    """
    times = torch.arange(values.shape[1], device=values.device)
    reach = math.ceil(NEGLIGIBLE_AFTER * float(length)) if len(times) > BLOCK_ROWS else BLOCK_ROWS
    blocks = []
    for start in range(0, len(times), BLOCK_ROWS):
        near = slice(max(start - reach, 0), start + BLOCK_ROWS + reach)
        distances = (times[start : start + BLOCK_ROWS, None] - times[near]).abs()
        blocks.append(through(torch.exp(-distances / length)) @ values[:, near])
    return torch.cat(blocks, dim=1)


def distance_attention(values: Tensor, kind: str) -> Tensor:
    """Eq. 8: a mean of `values` whose weights depend on distance in time alone."""
    ones = values.new_ones(1, values.shape[1], 1)
    if kind == "columns":
        return decay_product(values / decay_product(ones))
    if kind == "rows":
        return decay_product(values) / decay_product(ones)
    # exp(A) is 1 + expm1(A), and only the second term is banded.
    total, count = (x.sum(1, keepdim=True) + decay_product(x, through=torch.expm1) for x in (values, ones))
    return total / count


class GraphConvolution(nn.Module):
    """The local branch (eq. 6)."""

    def __init__(self, width: int, printed: bool) -> None:
        super().__init__()
        self.weight = nn.Parameter(nn.init.xavier_uniform_(torch.empty(width, width)))
        self.bias = nn.Parameter(torch.zeros(width)) if printed else None
        self.log_length = nn.Parameter(torch.ones(())) if printed else None
        self.out = nn.Linear(width, width) if printed else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        neighbours = decay_product(x, math.e if self.log_length is None else self.log_length.exp())
        output: Tensor = self.out(F.gelu(F.linear(neighbours, self.weight.T, self.bias) + x))
        return output


class AttentionBlock(nn.Module):
    """The global branch (eqs. 7 to 9): each head attends by content and by distance."""

    def __init__(self, width: int, distance: str) -> None:
        super().__init__()
        self.distance = distance
        self.norm = nn.LayerNorm(width)
        self.project = nn.Linear(width, 4 * width, bias=False)
        self.out = nn.Sequential(nn.Linear(2 * width, width), Dropout(0.5))
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, width), nn.GELU(), Dropout(0.5), nn.Linear(width, width), Dropout(0.5)
        )

    def forward(self, x: Tensor) -> Tensor:
        query, key, value, nearby = self.project(self.norm(x)).chunk(4, dim=-1)
        by_content = attend(query, key, value, HEADS)
        by_distance = distance_attention(nearby, self.distance).unflatten(2, (HEADS, -1))
        x = x + self.out(torch.cat([by_content, by_distance], dim=-1).flatten(2))
        output: Tensor = x + self.feed_forward(x)
        return output


class GlobalLocal(nn.Module):
    def __init__(self, settings: DtclSettings) -> None:
        super().__init__()
        self.fusion, width = settings.fusion, settings.width
        if self.fusion != "global":
            self.graph = GraphConvolution(width, settings.printed_graph)
        if self.fusion != "local":
            blocks = (AttentionBlock(width, settings.distance_attention) for _ in range(settings.attention_blocks))
            self.attention = nn.Sequential(*blocks)
        if self.fusion == "gate":
            self.gate = nn.Linear(2 * width, width)
        if self.fusion == "cross-attention":
            self.cross = Attention(width, heads=8, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        if self.fusion in ("local", "global"):
            alone: Tensor = self.graph(x) if self.fusion == "local" else self.attention(x)
            return alone
        wide: Tensor = self.attention(x)
        local: Tensor = self.graph(x)
        if self.fusion == "sum":
            return wide + local
        if self.fusion == "product":
            return wide * local
        if self.fusion == "cross-attention":
            return self.cross.forward(wide, local)
        gate = torch.sigmoid(self.gate(torch.cat([wide, local], dim=-1)))  # Eq. 10
        return gate * wide + (1 - gate) * local  # Eq. 11
