"""Extraction the stock way: decord, torchvision's TenCrop, and the plain float32 network."""

from collections.abc import Sequence

import torch
from torchvision import transforms

from vad.data_manifests import Video
from vad.extract import Target
from vad.extract.backbones.clip import load_clip
from vad.extract.backbones.weights import build_network
from vad.extract.geometry import view_of
from vad.models.checkpoints import read_checkpoint

OUR_ORDER = [0, 1, 2, 3, 4, 6, 5, 8, 7, 9]
"""TenCrop mirrors the frame and then cuts it, so its mirrored corners swap sides."""


class Stock:
    def __init__(self, target: Target, device: torch.device) -> None:
        self.target, self.device, self.view = target, device, view_of(target.recipe)
        network = build_network(target.backbone, target.weights)
        if target.backbone.name == "clip":  # open_clip's own forward pass, on the same weights.
            network = (
                load_clip(target.backbone, read_checkpoint(target.weights.path)).visual
                if target.weights.path
                else network.visual
            )
        self.network = network.to(device)
        self.prepare = transforms.Compose(
            [
                transforms.ConvertImageDtype(torch.float32),
                transforms.Resize((self.view.height, self.view.width)),
                transforms.Normalize(target.backbone.mean, target.backbone.std),
                transforms.TenCrop(target.recipe.size),
            ]
        )

    @torch.inference_mode()
    def features(self, frames: torch.Tensor) -> torch.Tensor:
        """uint8 (frames, height, width, 3) to (10, width). On a GPU the transforms run there too."""
        crops = torch.stack(self.prepare(frames.to(self.device).permute(0, 3, 1, 2)))
        crops = crops.transpose(1, 2) if self.target.backbone.places else crops[:, 0]
        return self.network(crops.contiguous())[OUR_ORDER].cpu()

    def extract(self, videos: Sequence[Video], most_snippets: int) -> int:
        """Returns how many snippets it did."""
        import decord

        done = 0
        for video in videos:
            reader = decord.VideoReader(str(video.path))
            for start in range(0, len(reader), 16):
                places = [min(start + place, len(reader) - 1) for place in self.view.places]
                self.features(torch.from_numpy(reader.get_batch(places).asnumpy()))
                if (done := done + 1) == most_snippets:
                    return done
        return done
