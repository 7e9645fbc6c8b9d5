"""A user's own network as a backbone: a module that is built with no arguments, and loads its own weights."""

import hashlib
from functools import cache
from typing import Annotated

import torch
from pydantic import Field, PositiveFloat
from torch import nn

from ...core import plugins
from ...core.code import code_hash
from ...core.errors import VadError, refuse_any
from ...core.records import Record
from ...core.timeline import SNIPPET_FRAMES
from ...models.checkpoints import State, load_strictly
from .backbone import Backbone

THREE = Field(min_length=3, max_length=3)


class Input(Record):
    """What the class may say of the pictures that it takes."""

    size: Annotated[int, Field(strict=True, ge=16, le=4096)] = Backbone.size
    mean: Annotated[tuple[float, ...], THREE] = Backbone.mean
    std: Annotated[tuple[PositiveFloat, ...], THREE] = Backbone.std
    places: Annotated[tuple[Annotated[int, Field(ge=0, lt=SNIPPET_FRAMES)], ...], Field(min_length=1)] | None = None


@cache
def describe(name: str, kind: type) -> Backbone:
    if not issubclass(kind, nn.Module):
        raise VadError(f"{name} is not a subclass of torch.nn.Module.")
    if not (code := code_hash(kind)):
        raise VadError(f"{name} is in no file, so its features could not be told from an edited one's. Put it in one.")
    settings = dict(Input.parse({key: getattr(kind, key) for key in Input.model_fields if hasattr(kind, key)}, name))
    with torch.random.fork_rng(devices=[]), torch.inference_mode():
        torch.default_generator.manual_seed(0)  # As when it is built for use.
        network, time = kind().eval(), [len(settings["places"])] if settings["places"] else []
        refuse_any(
            f"{name} sets these in __init__, where they are not read. Set them on the class, or rename them:",
            vars(network).keys() & settings.keys(),
        )
        shape = tuple(network(torch.zeros(2, 3, *time, settings["size"], settings["size"])).shape)
    if len(shape) != 2 or shape[0] != 2:
        raise VadError(f"{name} must give (batch, width), but for a batch of 2 it gives {shape}.")
    digest = hashlib.sha256(code.encode())
    for tensor in network.state_dict().values():
        digest.update(tensor.contiguous().flatten().view(torch.uint8).numpy())
    return Backbone(name, f"{__name__}:build", width=shape[1], weights=None, identity=digest.hexdigest(), **settings)


def build(backbone: Backbone, state: State | None) -> nn.Module:
    network: nn.Module = plugins.find("backbone", backbone.name, {})()
    if state:
        load_strictly(network, state)
    return network
