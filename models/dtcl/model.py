"""DTCL: multi-scale perception, global-local fusion, two memories and a classifier."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from ..base import Batch, Model, Output, Presets
from ..losses import top_k_loss
from .global_local import GlobalLocal
from .losses import Samples, dual_triplet_loss, memory_loss, mine
from .memory import Memory, Recall
from .multi_scale import MultiScale, stem
from .settings import PRINTED, DtclSettings

AUTHORS_TRAINING = {
    "steps": 3000,
    "average": 0,
    "fit_segments": False,
    "scaling": "length",
    "window": None,
    "select_every": 10,
}


class Encoding(NamedTuple):
    x: Tensor
    """(sequences, time, channels), from the fusion."""
    normal: Recall
    abnormal: Recall


class Dtcl(Model):
    Settings = DtclSettings
    PRESETS: ClassVar[Presets] = {
        "released": {
            "training": {
                "segments": 200,
                "batch": 64,
                "learning_rate": 1e-4,
                "weight_decay": 5e-5,
                "average": 0.99,
                "passes": 10,
                "min_steps": 100,
                "max_steps": 3000,
            }
        },
        "authors": {"training": AUTHORS_TRAINING},
        "paper": {"model": PRINTED, "training": AUTHORS_TRAINING},
    }

    def __init__(self, widths: Sequence[int], settings: DtclSettings) -> None:
        super().__init__(widths, settings)
        self.settings, width = settings, settings.width
        self.multi_scale = MultiScale(sum(widths), settings) if settings.multi_scale else stem(sum(widths), width, 1)
        self.global_local = GlobalLocal(settings)
        self.normal_memory, self.abnormal_memory = (
            Memory(width, settings.addressing),
            Memory(width, settings.addressing),
        )
        self.readout_mean, self.readout_log_variance = nn.Linear(width, width), nn.Linear(width, width)
        self.classifier = nn.Sequential(nn.Linear(2 * width, 128), nn.ReLU(), nn.Linear(128, 1))
        self.miner = nn.Linear(width, 1) if settings.miner == "classifier" else None

    def forward(self, features: Tensor) -> Output:
        encoding = self._encode(features)
        return Output(self._classify(encoding), encoding.x)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """Each crop is a sample of its own."""
        encoding = self._encode(batch.features.flatten(0, 1))
        labels, k = batch.labels.repeat_interleave(batch.features.shape[1]), self._top_k(encoding)
        terms = {
            "classification": top_k_loss(self._classify(encoding, self._noise(encoding)), labels, k),
            "dual_triplet": dual_triplet_loss(self._mine(encoding), self.settings),
        }
        if weight := self.settings.memory_weight:
            terms["memory"] = weight * memory_loss(encoding.normal.match, encoding.abnormal.match, k)
        if self.miner:  # Mining gives it no gradient, so it needs a loss of its own.
            terms["miner"] = top_k_loss(self.miner(encoding.x).squeeze(-1), labels, k)
        return terms

    def diagnose(self, batch: Batch) -> dict[str, Tensor]:
        distances = self._mine(self._encode(batch.features.flatten(0, 1))).distances()
        return {f"distance.{name}": distance.mean() for name, distance in distances.items()}

    def _encode(self, features: Tensor) -> Encoding:
        x = self.global_local(self.multi_scale(features))
        return Encoding(x, self.normal_memory(x), self.abnormal_memory(x))

    def _classify(self, encoding: Encoding, noise: Tensor | float = 0.0) -> Tensor:
        recalled = self.readout_mean(encoding.normal.readout) + self.readout_mean(encoding.abnormal.readout)
        logits: Tensor = self.classifier(torch.cat([encoding.x, recalled + noise], dim=-1))
        return logits.squeeze(-1)

    def _noise(self, encoding: Encoding) -> Tensor:
        """UR-DMU's uncertainty, which the released code keeps for the normal half of a batch."""
        spread = torch.exp(self.readout_log_variance(encoding.normal.readout.chunk(2)[0]) / 2)
        return torch.cat([spread * torch.randn_like(spread), torch.zeros_like(spread)])

    def _mine(self, encoding: Encoding) -> Samples:
        normality, abnormality = encoding.normal.match, encoding.abnormal.match
        if self.miner:
            abnormality = self.miner(encoding.x).squeeze(-1)
            normality = -abnormality
        return mine(encoding.x, normality, abnormality, self._top_k(encoding))

    def _top_k(self, encoding: Encoding) -> int:
        time = encoding.x.shape[1]
        return min(self.settings.top_k or time // 16 + 1, time)
