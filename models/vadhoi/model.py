"""VADHOI: two encoded streams, joined, then RTFM's temporal network and classifier."""

from collections.abc import Sequence
from typing import ClassVar

import torch
from torch import Tensor, nn

from ...core.errors import VadError
from ..base import Batch, Model, Output, Presets
from ..layers import Dropout, drop_channels, rows_at, start_quiet
from ..losses import smoothness_loss, sparsity_loss
from ..mtn import DROPOUT, Classifier, Mtn, Selection
from .encoders import CrossDomainLayer, stream_encoder
from .losses import contrastive_loss, focal_loss, magnitudes
from .settings import WIDTH, VadhoiSettings

PAPER_MODEL = {"choose_by": "magnitude"}
PAPER_TRAINING = {"steps": 1500, "all_crops": True, "fit_segments": False, "window": None}


class Vadhoi(Model):
    Settings = VadhoiSettings
    PRESETS: ClassVar[Presets] = {
        "default": {
            "training": {
                "segments": 32,
                "batch": 32,
                "learning_rate": 1e-3,
                "warm_up": 30,
                "clip_norm": 1.0,
                "weight_decay": 5e-4,
                "average": 0.99,
                "passes": 10,
                "min_steps": 200,
                "max_steps": 1500,
            }
        },
        "paper": {"model": PAPER_MODEL, "training": PAPER_TRAINING},
        "steady": {"model": PAPER_MODEL, "training": PAPER_TRAINING | {"learning_rate": 1e-4}},
    }

    def __init__(self, widths: Sequence[int], settings: VadhoiSettings) -> None:
        super().__init__(widths, settings)
        if len(widths) != 2 and (settings.hoi_encoder or len(widths) != 1):
            raise VadError(
                f"vadhoi takes two feature sets, not {len(widths)}: --features ACTION --features HOI. "
                "For actions alone, pass --set model.hoi_encoder=false."
            )
        self.widths, self.settings = list(widths), settings
        self.action_encoder = stream_encoder(widths[0], settings) if settings.action_encoder else None
        self.hoi_encoder = stream_encoder(widths[1], settings) if settings.hoi_encoder else None
        streams, width, joint = settings.action_encoder + settings.hoi_encoder, settings.width, 4 * settings.width
        crossings = settings.layers if settings.cross_encoder and streams == 2 else 0
        self.cross_encoder = nn.ModuleList(CrossDomainLayer(settings) for _ in range(crossings))
        self.mlp = nn.Sequential(nn.Linear(streams * width or widths[0], width), nn.ReLU(), nn.Linear(width, joint))
        self.temporal = Mtn(joint) if settings.temporal == "mtn" else nn.Linear(joint, joint)
        self.dropout, self.classifier = Dropout(DROPOUT), Classifier(joint)
        start_quiet(self.classifier[-2])
        if isinstance(self.temporal, Mtn):
            start_quiet(self.temporal.join[-1])

    @property
    def needs_teacher(self) -> bool:
        return self.settings.focal_weight > 0

    def forward(self, features: Tensor) -> Output:
        joint, *_ = self._encode(features)
        return Output(self.classifier(self.dropout(joint)), joint)

    def _encode(self, features: Tensor) -> list[Tensor]:
        """The joint features Y, then those of each stream in use, X and H."""
        inputs = features.split(self.widths, dim=-1)
        pairs = zip([self.action_encoder, self.hoi_encoder], inputs, strict=False)
        streams = [encoder(stream) for encoder, stream in pairs if encoder is not None]  # Eqs. 1 and 2
        for layer in self.cross_encoder:
            streams = layer(*streams)  # Eqs. 3 to 6
        joined = torch.cat(streams or inputs[:1], dim=-1)  # Eq. 7
        return [self.temporal(self.mlp(joined)), *streams]  # Eq. 8

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """Eq. 20."""
        settings = self.settings
        features = drop_channels(batch.features.flatten(0, 1), settings.channel_dropout)
        domains = [x.unflatten(0, batch.features.shape[:2]) for x in self._encode(features)]
        logits = self.classifier(self.dropout(domains[0]))
        if settings.choose_by == "magnitude":
            selection = Selection.by_magnitude(domains[0], settings.top_k)
        else:
            selection = Selection.by_score(logits, settings.top_k)
        _, abnormal_scores = logits.float().sigmoid().mean(dim=1).chunk(2)
        terms = {
            "classification": selection.classification_loss(logits, batch.labels),  # Eq. 11
            "sparsity": settings.sparsity_weight * sparsity_loss(abnormal_scores),  # Eq. 18
            "smoothness": settings.smoothness_weight * smoothness_loss(abnormal_scores),  # Eq. 19
        }
        if settings.contrastive_weight:
            # As at the full width, for which the margin is meant.
            sizes = [magnitudes(rows_at(domain, selection.times)) * WIDTH / settings.width for domain in domains]
            terms["contrastive"] = settings.contrastive_weight * self._cross_domain_loss(sizes, batch.labels)
        if settings.focal_weight:
            assert batch.pseudo_labels is not None
            focal = focal_loss(logits, batch.pseudo_labels, settings.focal_alpha, settings.focal_gamma)
            terms["focal"] = settings.focal_weight * focal
        return terms

    def _cross_domain_loss(self, sizes: list[Tensor], labels: Tensor) -> Tensor:
        """Eq. 12, over each domain with itself, and actions with interactions."""
        pairings = [(size, size) for size in sizes] + ([(sizes[1], sizes[2])] if len(sizes) == 3 else [])
        terms = [
            contrastive_loss(u, v, labels, self.settings.margin, signed=self.settings.signed_margin)
            for u, v in pairings
        ]
        return torch.stack([intra + self.settings.inter_share * inter for intra, inter in terms]).sum()
