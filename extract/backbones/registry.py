"""Every backbone's preprocessing and weights. It does not import torch, so a finished job is skipped quickly."""

from typing import Any

from ...core import plugins
from ...core.download import HubFile, WebFile
from ...core.errors import VadError
from ...core.timeline import SNIPPET_FRAMES
from .backbone import TIMM, Backbone

CLIP_COLOURS: dict[str, Any] = {
    "mean": (0.48145466, 0.4578275, 0.40821073),
    "std": (0.26862954, 0.26130258, 0.27577711),
}
BACKBONES = {
    backbone.name: backbone
    for backbone in [
        Backbone(
            "clip",
            f"{__package__}.clip:build",
            width=512,
            gflop=35.1,
            weights=HubFile(
                "timm/vit_base_patch16_clip_224.openai",
                "open_clip_model.safetensors",
                revision="977e3dd0ec55ab8da155f2fbeb6b5f54948b6e3d",
                sha256="4b8699299b1e8997753c64b052ba32031449d5d853f55a039148560ee02b820f",
            ),
            **CLIP_COLOURS,
        ),
        Backbone(
            "clip-b32",
            f"{__package__}.clip:build",
            width=512,
            gflop=8.8,
            weights=HubFile(
                "timm/vit_base_patch32_clip_224.openai",
                "open_clip_model.safetensors",
                revision="a6f597a30f7b82c51704746581f9a4e41421e878",
                sha256="e6d1bd7789aa45192b3bf90570a789b478bae1b74ebcce7eddd908e83a2b7c31",
            ),
            **CLIP_COLOURS,
        ),
        Backbone("motion", build="", width=21, weights=None),  # No network: the decoder finds it.
        Backbone(
            "i3d",
            f"{__package__}.inception_i3d:build",
            width=1024,
            gflop=55.6,
            weights=WebFile(
                "https://github.com/hassony2/kinetics_i3d_pytorch/raw/"
                "786fbae06a6fd5df419e1961cd32e32fbe8b396d/model/model_rgb.pth",
                git_blob="2a7c22e23e6c74f50a0166ce61110bccd2ab48bb",
            ),
            mean=(0.5, 0.5, 0.5),
            std=(0.5, 0.5, 0.5),
            places=tuple(range(SNIPPET_FRAMES)),
        ),
        Backbone(
            "i3d-r50",
            f"{__package__}.resnet_i3d:build",
            width=2048,
            gflop=56.8,
            weights=WebFile("https://dl.fbaipublicfiles.com/pytorchvideo/model_zoo/kinetics/I3D_8x8_R50.pyth"),
            mean=(0.45, 0.45, 0.45),
            std=(0.225, 0.225, 0.225),
            places=tuple(range(0, SNIPPET_FRAMES, 2)),
        ),
        Backbone(
            "hotr",
            f"{__package__}.detr:build_hotr",
            width=256,
            weights=WebFile(
                "https://arena.kakaocdn.net/brainrepo/hotr/hico_q16.pth",
                mirrors=("https://twg.kakaocdn.net/brainrepo/hotr/hico_q16.pth",),
            ),
            gflop=37.0,
            size=448,
            resizable=True,
        ),
        Backbone(
            "detr",
            f"{__package__}.detr:build_detr",
            width=256,
            weights=HubFile(
                "facebook/detr-resnet-50",
                "model.safetensors",
                revision="1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
                sha256="830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81",
            ),
            gflop=37.0,
            size=448,
            resizable=True,
        ),
    ]
}


def find_backbone(name: str) -> Backbone:
    if name.startswith(TIMM):
        from .timm import describe

        return describe(name)
    found = plugins.find("backbone", name, BACKBONES | {f"{TIMM}NAME": BACKBONES["clip"]})
    if isinstance(found, Backbone):
        return found
    if not isinstance(found, type):
        raise VadError(f"{name} is not a class.")
    from . import own

    return own.describe(name, found)
