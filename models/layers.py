"""Layers over (sequences, time, channels) that several models use."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

QUIET_START = 0.1


class TimeConv(nn.Conv1d):
    """A convolution along time that keeps the length."""

    def __init__(self, inputs: int, outputs: int, kernel: int, dilation: int = 1, bias: bool = True) -> None:
        super().__init__(inputs, outputs, kernel, padding=dilation * (kernel // 2), dilation=dilation, bias=bias)

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return super().forward(x.transpose(1, 2)).transpose(1, 2)
        # As one matrix product over shifted copies, which takes more memory and is up to four times as fast to train.
        padded = F.pad(x, [0, 0, int(self.padding[0]), int(self.padding[0])])
        shifts = [padded.narrow(1, tap * self.dilation[0], x.shape[1]) for tap in range(self.kernel_size[0])]
        return F.linear(torch.cat(shifts, dim=-1), self.weight.transpose(1, 2).flatten(1), self.bias)


class TimeBatchNorm(nn.BatchNorm1d):
    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.flatten(0, 1)).view(x.shape)


class Dropout(nn.Dropout):
    """On a CPU, torch's own spends a sixth of a step on random numbers. This cuts four from each draw."""

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or not x.is_cpu:
            return super().forward(x)
        draws = torch.empty(-(-x.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
        uniform = draws.view(torch.int16)[: x.numel()].view(x.shape)
        return x * (uniform >= int(self.p * 2**16) - 2**15).to(x.dtype) / (1 - self.p)


class Attention(nn.Module):
    """Multi-head attention. Unlike `nn.MultiheadAttention`, it builds no time × time matrix when scoring."""

    def __init__(self, width: int, heads: int, bias: bool = True) -> None:
        super().__init__()
        self.heads = heads
        self.query = nn.Linear(width, width, bias=bias)
        self.key_value = nn.Linear(width, 2 * width, bias=bias)
        self.out = nn.Linear(width, width, bias=bias)

    def forward(self, x: Tensor, context: Tensor) -> Tensor:
        key, value = self.key_value(context).chunk(2, dim=-1)
        output: Tensor = self.out(attend(self.query(x), key, value, self.heads).flatten(2))
        return output


def attend(query: Tensor, key: Tensor, value: Tensor, heads: int) -> Tensor:
    """softmax(QKᵀ/√d) V for each head: (sequences, time, heads, channels)."""
    query, key, value = (each.unflatten(2, (heads, -1)).transpose(1, 2) for each in (query, key, value))
    if query.requires_grad and query.is_cpu:  # Training sequences are short, and the fused backward is slow there.
        return ((query / math.sqrt(query.shape[-1]) @ key.mT).softmax(dim=-1) @ value).transpose(1, 2)
    return F.scaled_dot_product_attention(query, key, value).transpose(1, 2)


@torch.no_grad()
def start_quiet(layer: nn.Module) -> None:
    """Shrink a new layer that ends a branch, so that at first the branch adds little noise to what passes by it."""
    for parameter in layer.parameters():
        parameter.mul_(QUIET_START)


def drop_channels(features: Tensor, share: float) -> Tensor:
    """Dropout with one mask for a whole sequence, since a mask that flickered would look like an event."""
    return features * F.dropout(torch.ones_like(features[:, :1]), share)


def rows_at(x: Tensor, times: Tensor) -> Tensor:
    """The rows of `x` (..., time, channels) at `times` (..., k)."""
    return torch.take_along_dim(x, times.unsqueeze(-1), dim=-2)
