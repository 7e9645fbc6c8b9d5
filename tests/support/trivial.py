"""Backbones that cost nothing, so that tests of memory, crashes and scale take seconds."""

import os
from contextlib import suppress
from pathlib import Path

import torch.nn.functional as F
from torch import nn

from vad.extract import BACKBONES, Backbone


class Colours(nn.Module):
    """The mean colour of each quarter of the picture."""

    def forward(self, pictures):
        pictures = pictures.mean(dim=2) if pictures.ndim == 5 else pictures
        return F.adaptive_avg_pool2d(pictures, 2).flatten(1)


class Mortal(Colours):
    """Kills its process in mid-video, the first time that any process meets a red picture."""

    def forward(self, pictures):
        if (pictures[:, 0] - pictures[:, 1]).max() > 2:
            with suppress(FileNotFoundError):
                Path(os.environ["VAD_TEST_DEATH_FLAG"]).unlink()
                os.kill(os.getpid(), 9)
        return super().forward(pictures)


class Weighted(Colours):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(12, 12)

    def forward(self, pictures):
        return self.linear(super().forward(pictures))


def build(backbone, state):
    from vad.models.checkpoints import load_strictly

    network = {"mortal": Mortal, "weighted": Weighted}.get(backbone.name, Colours)()
    if state:
        load_strictly(network, state)
    return network


for name in ("trivial", "trivial-video", "mortal", "weighted"):
    places = tuple(range(16)) if name == "trivial-video" else None
    BACKBONES[name] = Backbone(name, f"{__name__}:build", width=12, weights=None, size=56, places=places)
