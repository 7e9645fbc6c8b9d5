"""Inception-I3D (Carreira and Zisserman, 2017)."""

from collections import OrderedDict

import torch
from torch import Tensor, nn

from ...models.checkpoints import State, load_strictly, rename
from ..crops import Reach, SharesCrops
from .backbone import Backbone

# From the key names of both ports, hassony2's and piergiaj's.
PUBLISHED_NAMES = {
    r"^(conv3d_0c_1x1|logits)\.": None,
    r"(?i)^conv3d_(\d\w)_\dx\d": r"early.unit_\1",
    r"(?i)^mixed_": "late.mixed_",
    r"\.(branch_0|b0)\.": ".paths.0.",
    r"\.(branch_1\.0|b1a)\.": ".paths.1.0.",
    r"\.(branch_1\.1|b1b)\.": ".paths.1.1.",
    r"\.(branch_2\.0|b2a)\.": ".paths.2.0.",
    r"\.(branch_2\.1|b2b)\.": ".paths.2.1.",
    r"\.(branch_3\.1|b3b)\.": ".paths.3.1.",
    r"\.batch3d\.": ".bn.",
}


def unit(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Module:
    convolution = nn.Conv3d(inputs, outputs, kernel, stride, padding=kernel // 2 if stride == 1 else 0, bias=False)
    nn.init.kaiming_normal_(convolution.weight)
    # TensorFlow's epsilon. Some copies use PyTorch's 1e-5, and get other features from the same weights.
    return nn.Sequential(OrderedDict(conv3d=convolution, bn=nn.BatchNorm3d(outputs, eps=1e-3), relu=nn.ReLU(True)))


def pool(kernel: tuple[int, int, int], stride: tuple[int, int, int]) -> nn.Module:
    """After a ReLU, rounding the size up is the same as TensorFlow's padding with zeros at the end."""
    return nn.MaxPool3d(kernel, stride, ceil_mode=True)


class Mixed(nn.Module):
    def __init__(self, inputs: int, a: int, b: int, c: int, d: int, e: int, f: int) -> None:
        super().__init__()
        self.paths = nn.ModuleList(
            [
                unit(inputs, a, 1),
                nn.Sequential(unit(inputs, b, 1), unit(b, c, 3)),
                nn.Sequential(unit(inputs, d, 1), unit(d, e, 3)),
                nn.Sequential(nn.MaxPool3d(3, stride=1, padding=1), unit(inputs, f, 1)),
            ]
        )

    def forward(self, maps: Tensor) -> Tensor:
        return torch.cat([path(maps) for path in self.paths], dim=1)


class InceptionI3d(SharesCrops):
    """(batch, 3, 16, 224, 224) in [-1, 1] to (batch, 1024)."""

    reach = Reach(stride=4, first=2, last=3, strip=20)

    def __init__(self) -> None:
        super().__init__()
        self.early = nn.Sequential(
            OrderedDict(
                pad=nn.ZeroPad3d((2, 3, 2, 3, 2, 3)),
                unit_1a=unit(3, 64, 7, stride=2),
                pool_2a=pool((1, 3, 3), (1, 2, 2)),
                unit_2b=unit(64, 64, 1),
                unit_2c=unit(64, 192, 3),
            )
        )
        self.late = nn.Sequential(
            OrderedDict(
                pool_3a=pool((1, 3, 3), (1, 2, 2)),
                mixed_3b=Mixed(192, 64, 96, 128, 16, 32, 32),
                mixed_3c=Mixed(256, 128, 128, 192, 32, 96, 64),
                pool_4a=pool((3, 3, 3), (2, 2, 2)),
                mixed_4b=Mixed(480, 192, 96, 208, 16, 48, 64),
                mixed_4c=Mixed(512, 160, 112, 224, 24, 64, 64),
                mixed_4d=Mixed(512, 128, 128, 256, 24, 64, 64),
                mixed_4e=Mixed(512, 112, 144, 288, 32, 64, 64),
                mixed_4f=Mixed(528, 256, 160, 320, 32, 128, 128),
                pool_5a=pool((2, 2, 2), (2, 2, 2)),
                mixed_5b=Mixed(832, 256, 160, 320, 32, 128, 128),
                mixed_5c=Mixed(832, 384, 192, 384, 48, 128, 128),
                mean=nn.AdaptiveAvgPool3d(1),
                flatten=nn.Flatten(),
            )
        )


def build(_: Backbone, state: State | None) -> nn.Module:
    network = InceptionI3d()
    if state is not None:
        load_strictly(network, rename(state, PUBLISHED_NAMES))
    return network
