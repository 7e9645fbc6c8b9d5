"""Finding a backbone's weights, and building its network from them."""

import pkgutil
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ...core.errors import VadError
from ...core.identity import sha256
from ...core.plugins import admit
from .backbone import NO_WEIGHTS, Backbone
from .registry import find_backbone

if TYPE_CHECKING:
    from torch import nn

    from ...models.checkpoints import State

STAND_IN = "stand-in"
"""Given as the weights, it asks for seeded random ones. They serve tests and timing, and mean nothing."""


@dataclass(frozen=True)
class Weights:
    path: Path | None
    digest: str
    """Their identity in a recipe."""


def resolve_weights(backbone: Backbone, file: Path | str | None = None) -> Weights:
    """`file`, or else the official weights, downloaded if need be."""
    if file == STAND_IN:
        return Weights(None, STAND_IN)
    if file:
        if not Path(file).is_file():
            raise VadError(f"--weights {backbone.name}={file}: no such file.")
        code = "" if backbone.identity == NO_WEIGHTS else f"+{backbone.identity}"
        return Weights(Path(file).absolute(), sha256(Path(file)) + code)
    if not backbone.weights:
        return Weights(None, backbone.identity)
    path = backbone.weights.fetch(f"pass --weights {backbone.name}=FILE", read_weights)
    return Weights(path, backbone.weights.sha256 or sha256(path))


def read_weights(path: Path) -> "State":
    from ...models.checkpoints import read_checkpoint

    return read_checkpoint(path)


def create_backbone(name: str, weights: Path | str | None = None) -> "nn.Module":
    """A float32 network from normalised pictures to features (batch, width), on the official weights."""
    backbone = find_backbone(admit(name))
    return build_network(backbone, resolve_weights(backbone, weights))


def build_network(backbone: Backbone, weights: Weights) -> "nn.Module":
    if not backbone.build:
        raise VadError(f"{backbone.name} is not a network. Its features come from extract_rows or vad-extract.")
    import torch

    state = read_weights(weights.path) if weights.path else None
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        try:
            network: nn.Module = pkgutil.resolve_name(backbone.build)(backbone, state)
        except VadError as error:
            raise VadError(f"{weights.path} cannot serve as {backbone.name}. {error}") from None
    return network.eval().requires_grad_(False)
