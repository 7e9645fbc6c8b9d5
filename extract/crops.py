"""From uint8 frames to features on the device: normalise, mirror, crop, and run the backbone."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn

from ..store import Recipe
from ..store.recipe import CENTRE, CORNERS, MIRRORED
from .backbones.backbone import Backbone
from .geometry import window


@dataclass(frozen=True)
class Reach:
    """How far the zero padding at a crop's edge reaches into a map."""

    stride: int
    first: int
    last: int
    """How many rows of the map it changes, at the start and at the end."""
    strip: int
    """How many rows of pixels it takes to compute those."""


class SharesCrops(nn.Module):
    """A network whose `early` layers are convolutions, so that crops which overlap can share their work."""

    reach: Reach
    early: nn.Module
    late: nn.Module

    def forward(self, crops: Tensor) -> Tensor:
        features: Tensor = self.late(self.early(crops))
        return features


class ReadsPatches(nn.Module):
    """A network whose pictures go to one convolution without padding, and nowhere else."""

    patches: nn.Conv2d

    @torch.no_grad()
    def absorb(self, mean: Tensor, std: Tensor) -> None:
        """Do `(pictures - mean) / std` in that convolution from now on."""
        weight = self.patches.weight / std[:, None, None]
        shift = -weight.sum(dim=(2, 3)) @ mean
        bias = shift if self.patches.bias is None else self.patches.bias + shift
        self.patches.weight, self.patches.bias = (nn.Parameter(each, requires_grad=False) for each in (weight, bias))


class CropNetwork(nn.Module):
    """uint8 (snippets, frames, height, width, 3) to float32 (snippets, crops, width). It may alter `network`."""

    mean: Tensor
    std: Tensor

    def __init__(self, network: nn.Module, backbone: Backbone, recipe: Recipe) -> None:
        super().__init__()
        assert recipe.size
        self.network, self.crops, self.size = network, recipe.crops, recipe.size
        self.reads_video = backbone.places is not None
        mean, std = 255 * torch.tensor(backbone.mean), 255 * torch.tensor(backbone.std)
        if isinstance(network, ReadsPatches):
            # Whole numbers are exact in half precision. Normalised pixels are not, and CLIP sees the difference:
            # rounding them takes some features to a cosine of 0.985.
            network.absorb(mean - mean.round(), std)
            mean, std = mean.round(), torch.ones(3)
        self.register_buffer("mean", mean)
        self.register_buffer("std", std)

    def forward(self, frames: Tensor) -> Tensor:
        snippets, places, height, width, _ = map(int, frames.shape)
        mirrors = any(crop.endswith(MIRRORED) for crop in self.crops)
        windows = [crop for crop in self.crops if not crop.endswith(MIRRORED)]
        pictures = (torch.cat([frames, frames.flip(3)]) if mirrors else frames).float()
        pictures = (pictures - self.mean) / self.std
        # Channels stay last in memory, which is the faster layout for convolutions.
        pictures = pictures.movedim(-1, 1) if self.reads_video else pictures.flatten(0, 1).movedim(-1, 1)

        def cut(crop: str) -> Tensor:
            return pictures[..., *window(crop, height, width, self.size)]

        if isinstance(self.network, SharesCrops) and windows == [*CORNERS, CENTRE]:
            # The centre's offset does not fall on the early layers' stride.
            maps = [corner_maps(self.network, pictures, self.size), self.network.early(cut(CENTRE))]
            features = self.network.late(torch.cat(maps))
        else:
            features = self.network(torch.cat([cut(crop) for crop in windows]))
        features = features.float().view(len(windows), 1 + mirrors, snippets, 1 if self.reads_video else places, -1)
        features = features.mean(dim=3)
        # A left corner of the mirrored frame is the mirror of a right corner.
        sides = [features[:, 0], features[[1, 0, 3, 2, 4], 1]] if mirrors else [features[:, 0]]
        return torch.cat(sides).transpose(0, 1)


def corner_maps(network: SharesCrops, frames: Tensor, size: int) -> Tensor:
    """`network.early` of the four corner crops, exactly, for little more than one pass over the frame."""
    left_and_right = partial(_both_ends, network.early, size=size, reach=network.reach, dim=-1)
    return _both_ends(left_and_right, frames, size, network.reach, dim=-2, groups=2)


def _both_ends(
    layers: Callable[[Tensor], Tensor], frames: Tensor, size: int, reach: Reach, dim: int, groups: int = 1
) -> Tensor:
    """`layers` of the first and the last `size` pixels along `dim`, one after the other in the batch.

    A crop's map is the whole frame's, except near the cut, where padding has replaced the neighbouring
    pixels. That part is computed again from a thin strip. `layers` returns `groups` maps for each frame.
    """
    start, rows = int(frames.shape[dim]) - size, size // reach.stride
    whole = layers(frames)
    strips = torch.cat([frames.narrow(dim, size - reach.strip, reach.strip), frames.narrow(dim, start, reach.strip)])
    ending, starting = (maps.flatten(0, 1) for maps in layers(strips).unflatten(0, (groups, 2, -1)).unbind(1))
    first = [
        whole.narrow(dim, 0, rows - reach.last),
        ending.narrow(dim, reach.strip // reach.stride - reach.last, reach.last),
    ]
    last = [
        starting.narrow(dim, 0, reach.first),
        whole.narrow(dim, start // reach.stride + reach.first, rows - reach.first),
    ]
    return torch.cat([torch.cat(first, dim), torch.cat(last, dim)])
