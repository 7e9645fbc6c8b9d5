"""pytorchvideo's ResNet-50 I3D. It is not the network behind RTFM's published features."""

import warnings
from typing import Any

from torch import nn

from ...models.checkpoints import State, load_strictly
from .backbone import Backbone

with warnings.catch_warnings(action="ignore", category=FutureWarning):  # It scripts a function that we never call.
    from pytorchvideo.models.hub import i3d_r50


def load_classifier(state: State | None) -> Any:
    """The whole network, as pytorchvideo has it."""
    network = i3d_r50()
    if state is not None:
        load_strictly(network, state)
        return network
    for module in network.modules():
        if isinstance(module, nn.BatchNorm3d):  # They start at zero, which would hide every residual branch.
            nn.init.constant_(module.weight, 0.7)
    return network


def build(_: Backbone, state: State | None) -> nn.Module:
    """(batch, 3, 8, 224, 224) to (batch, 2048), the input of the classifier."""
    *stages, _head = load_classifier(state).blocks
    network = nn.Sequential(*stages, nn.AdaptiveAvgPool3d(1), nn.Flatten())
    for layer in network.modules():
        if isinstance(layer, nn.Conv3d):  # Some strides are NumPy's integers, on which torch.compile fails.
            layer.stride = tuple(map(int, layer.stride))
    return network
