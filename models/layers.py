"""Layers over (sequences, time, channels) that several models use."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class TimeConv(nn.Conv1d):
    """A convolution along time that keeps the length."""

    def __init__(self, inputs: int, outputs: int, kernel: int, dilation: int = 1, bias: bool = True) -> None:
        super().__init__(inputs, outputs, kernel, padding=dilation * (kernel // 2), dilation=dilation, bias=bias)

    def forward(self, x: Tensor) -> Tensor:
        # As a picture one row high, the channels can stay last in memory, which is faster and needs no copy.
        picture, weight = x.transpose(1, 2).unsqueeze(2), self.weight.unsqueeze(2)
        output = F.conv2d(picture, weight, self.bias, padding=(0, int(self.padding[0])), dilation=(1, self.dilation[0]))
        return output.squeeze(2).transpose(1, 2)


class TimeBatchNorm(nn.BatchNorm1d):
    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.flatten(0, 1)).unflatten(0, x.shape[:2])


class Dropout(nn.Dropout):
    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x)


class Attention(nn.Module):
    """Multi-head attention. Unlike `nn.MultiheadAttention`, it never builds a time × time matrix."""

    def __init__(self, width: int, heads: int, bias: bool = True) -> None:
        super().__init__()
        self.heads = heads
        self.query = nn.Linear(width, width, bias=bias)
        self.key_value = nn.Linear(width, 2 * width, bias=bias)
        self.out = nn.Linear(width, width, bias=bias)

    def forward(self, x: Tensor, context: Tensor) -> Tensor:
        projected = self.query(x), *self.key_value(context).chunk(2, dim=-1)
        output: Tensor = self.out(attend(*projected, heads=self.heads).flatten(2))
        return output


def attend(query: Tensor, key: Tensor, value: Tensor, heads: int) -> Tensor:
    """softmax(QKᵀ/√d) V for each head: (sequences, time, heads, channels)."""
    query, key, value = (each.unflatten(2, (heads, -1)).transpose(1, 2) for each in (query, key, value))
    return F.scaled_dot_product_attention(query, key, value).transpose(1, 2)


def rows_at(x: Tensor, times: Tensor) -> Tensor:
    """The rows of `x` (..., time, channels) at `times` (..., k)."""
    return torch.take_along_dim(x, times.unsqueeze(-1), dim=-2)
