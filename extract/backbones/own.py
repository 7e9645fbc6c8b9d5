"""A user's own network as a backbone: a module that is built with no arguments, and loads its own weights."""

import hashlib
from functools import cache

import torch
from torch import nn

from ...core import plugins
from ...core.errors import VadError
from ...models.checkpoints import State, load_strictly
from .backbone import Backbone

SETTINGS = ("size", "mean", "std", "places")


@cache
def describe(name: str, kind: type) -> Backbone:
    if not issubclass(kind, nn.Module):
        raise VadError(f"{name} is not a subclass of torch.nn.Module.")
    settings = {key: getattr(kind, key, getattr(Backbone, key)) for key in SETTINGS}
    settings = {key: value if value is None or key == "size" else tuple(value) for key, value in settings.items()}
    with torch.random.fork_rng(devices=[]), torch.inference_mode():
        torch.default_generator.manual_seed(0)  # As when it is built for use.
        network, time = kind().eval(), [len(settings["places"])] if settings["places"] else []
        shape = tuple(network(torch.zeros(2, 3, *time, settings["size"], settings["size"])).shape)
    if len(shape) != 2 or shape[0] != 2:
        raise VadError(f"{name} must give (batch, width), but for a batch of 2 it gives {shape}.")
    digest = hashlib.sha256(plugins.code_hash(kind).encode())
    for tensor in network.state_dict().values():
        digest.update(tensor.contiguous().flatten().view(torch.uint8).numpy())
    return Backbone(name, f"{__name__}:build", width=shape[1], weights=None, identity=digest.hexdigest(), **settings)


def build(backbone: Backbone, state: State | None) -> nn.Module:
    network: nn.Module = plugins.find("backbone", backbone.name, {})()
    if state:
        load_strictly(network, state)
    return network
