"""Layers of video networks that CUDA runs slowly, rewritten as others that give the same result."""

import math

import torch.nn.functional as F
from torch import Tensor, nn

LARGEST_QUICK_POOL = 25
"""Inputs to one maximum. torch.compile unrolls a pool up to this size."""


def suit_to_cuda(network: nn.Module) -> None:
    for parent in list(network.modules()):
        for name, layer in parent.named_children():
            if type(layer) is nn.Conv3d and _is_strided_stem(layer):
                setattr(parent, name, FoldedConvolution(layer))
            elif type(layer) is nn.MaxPool3d and math.prod(_triple(layer.kernel_size)) > LARGEST_QUICK_POOL:
                setattr(parent, name, _in_two_passes(layer))


class FoldedConvolution(nn.Module):
    """Tensor cores need more than three channels, so the pixels of each stride become channels.

    Image networks gain nothing from this.
    """

    def __init__(self, layer: nn.Conv3d) -> None:
        super().__init__()
        self.axes = list(zip(layer.kernel_size, layer.stride, map(int, layer.padding), strict=True))
        self.spare = int(math.prod(layer.stride) % 8 != 0)  # A fourth colour, to make the channels a multiple of 8.
        weight = self._fold(layer.weight.detach(), [(0, -kernel % stride) for kernel, stride, _ in self.axes])
        self.weight, self.bias = nn.Parameter(weight, requires_grad=False), layer.bias

    def forward(self, pictures: Tensor) -> Tensor:
        margins = []
        for size, (kernel, stride, padding) in zip(pictures.shape[2:], self.axes, strict=True):
            strides = (size + 2 * padding - kernel) // stride + math.ceil(kernel / stride)
            margins.append((padding, strides * stride - size - padding))
        return F.conv3d(self._fold(pictures, margins), self.weight, self.bias)

    def _fold(self, x: Tensor, margins: list[tuple[int, int]]) -> Tensor:
        """Pad `x` (batch, 3, time, height, width), and fold its strides into channels, which stay last in memory."""
        x = F.pad(x.movedim(1, -1), [0, self.spare, *(side for margin in reversed(margins) for side in margin)])
        for axis, (_, stride, _) in enumerate(self.axes, start=1):
            x = x.unflatten(axis, (-1, stride)).movedim(axis + 1, -2)
        return x.flatten(4).movedim(-1, 1)


def _is_strided_stem(layer: nn.Conv3d) -> bool:
    plain = layer.groups == 1 and set(layer.dilation) == {1} and layer.padding_mode == "zeros"
    return plain and layer.in_channels == 3 and max(layer.stride) > 1


def _in_two_passes(pool: nn.MaxPool3d) -> nn.Module:
    """Over space, then over time."""
    kernel, stride, padding = map(_triple, (pool.kernel_size, pool.stride, pool.padding))
    return nn.Sequential(
        nn.MaxPool3d((1, *kernel[1:]), (1, *stride[1:]), (0, *padding[1:]), ceil_mode=pool.ceil_mode),
        nn.MaxPool3d((kernel[0], 1, 1), (stride[0], 1, 1), (padding[0], 0, 0), ceil_mode=pool.ceil_mode),
    )


def _triple(value: int | tuple[int, ...]) -> tuple[int, ...]:
    return (value,) * 3 if isinstance(value, int) else tuple(value)
