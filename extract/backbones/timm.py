"""Any timm image model, at its own input size and normalisation."""

import difflib
from typing import Any

import timm
import torch
from torch import Tensor, nn

from ...core.download import HubFile
from ...core.errors import VadError
from ...models.checkpoints import State
from ..crops import ReadsPatches
from .backbone import TIMM, Backbone


class PatchModel(ReadsPatches):
    def __init__(self, model: nn.Module, patches: nn.Conv2d) -> None:
        super().__init__()
        self.model, self.patches = model, patches

    def forward(self, pictures: Tensor) -> Tensor:
        features: Tensor = self.model(pictures)
        return features


def describe(name: str) -> Backbone:
    model = name.removeprefix(TIMM)
    try:
        config: Any = timm.models.get_pretrained_cfg(model, allow_unregistered=False)
    except RuntimeError:
        config = None
    if not config or not config.hf_hub_id:
        near = difflib.get_close_matches(model, timm.list_pretrained(), 5, cutoff=0.4)
        raise VadError(f"timm has no pretrained model {model!r}. Near it: {', '.join(TIMM + n for n in near)}.")
    network: Any = timm.create_model(model, num_classes=0).eval()
    with torch.inference_mode():
        width = network(torch.zeros(1, *config.input_size)).shape[1]
    repository, _, revision = config.hf_hub_id.partition("@")
    return Backbone(
        f"{TIMM}{config.architecture}.{config.tag}".rstrip("."),
        f"{__name__}:build",
        width=width,
        weights=HubFile(repository, config.hf_hub_filename or "model.safetensors", revision or "main"),
        size=config.input_size[-1],
        mean=tuple(config.mean),
        std=tuple(config.std),
    )


def build(backbone: Backbone, state: State | None) -> nn.Module:
    try:
        # Loaded with its classifier, since timm is strict only then.
        network: Any = timm.create_model(
            backbone.name.removeprefix(TIMM),
            pretrained=state is not None,
            pretrained_cfg_overlay={"state_dict": state, "custom_load": False},
        )
    except (RuntimeError, KeyError) as error:
        raise VadError(f"The weights are not this network's: {str(error)[:300]}") from None
    network.reset_classifier(0)
    first = network.pretrained_cfg.get("first_conv")
    layer = dict(network.named_modules()).get(first) if isinstance(first, str) else None
    # Subclasses of Conv2d pad as they go, or standardise their weights.
    if type(layer) is nn.Conv2d and layer.in_channels == 3 and layer.padding == (0, 0):
        return PatchModel(network, layer)
    return nn.Sequential(network)
