"""A user's own network as a backbone: a module that is built with no arguments, and loads its own weights."""

import hashlib
from collections.abc import Iterator
from functools import cache
from typing import Annotated

import numpy as np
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
    if not (code := code_hash(kind)):  # type: ignore[arg-type]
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
    for array in _arrays([network.state_dict(), _loose_weights(network)]):
        digest.update(array)
    return Backbone(name, f"{__name__}:build", width=shape[1], weights=None, identity=digest.hexdigest(), **settings)


def _loose_weights(network: nn.Module) -> list[object]:
    """Those that `state_dict` lacks. They may be computed, and so differ between machines in their last bits."""
    saved = network.state_dict().keys()
    held = [each for name, each in network.named_buffers() if name not in saved]
    held += [each for module in network.modules() for each in vars(module).values()]
    return [torch.as_tensor(each).bfloat16() for each in held if _is_plain(each)]


def _is_plain(held: object) -> bool:
    return (isinstance(held, torch.Tensor) and not held.is_quantized) or (
        isinstance(held, np.ndarray) and held.dtype.kind in "fiub"
    )


def _arrays(held: object) -> Iterator[bytes]:
    if isinstance(held, torch.Tensor):
        plain = held.dequantize() if held.is_quantized else held.detach()
        yield plain.contiguous().flatten().view(torch.uint8).numpy().tobytes()
    elif isinstance(held, dict | list | tuple):
        for each in held.values() if isinstance(held, dict) else held:
            yield from _arrays(each)


def build(backbone: Backbone, state: State | None) -> nn.Module:
    network: nn.Module = plugins.find("backbone", backbone.name, {})()
    if state:
        load_strictly(network, state)
    return network
