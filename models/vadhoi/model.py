"""VADHOI: two encoded streams, joined, then RTFM's temporal network and classifier."""

from collections.abc import Sequence
from typing import Annotated, ClassVar, Literal

import torch
from pydantic import Field, NonNegativeFloat, PositiveInt
from torch import Tensor, nn

from ...core.errors import VadError
from ...core.records import Record
from ..base import Batch, Model, Output, Presets
from ..layers import Dropout, rows_at, start_quiet
from ..losses import smoothness_loss, sparsity_loss
from ..mtn import DROPOUT, Classifier, Mtn, Selection
from .encoders import WIDTH, CrossDomainLayer, stream_encoder
from .losses import contrastive_loss, focal_loss, magnitudes

JOINT_WIDTH = 2048
PAPER_TRAINING = {
    "steps": 1500,
    "average": 0,
    "all_crops": True,
    "fit_segments": False,
    "scaling": "length",
    "window": None,
}


class VadhoiSettings(Record):
    action_encoder: bool = True
    hoi_encoder: bool = True
    """A stream without its encoder is left out. With neither there is no HOIAL: actions go straight to the MLP."""
    cross_encoder: bool = True
    """It needs both streams."""
    layers: PositiveInt = 2
    """Of each of the three encoders."""
    temporal: Literal["mtn", "linear"] = "mtn"
    top_k: PositiveInt = 3

    contrastive_weight: NonNegativeFloat = 1e-5
    """The paper's value is not in its text. At MGFN's 1e-3 the term drowns the classification loss."""
    inter_share: NonNegativeFloat = 0.1
    """Of that weight, for the term across classes, which starts near the margin squared."""
    margin: NonNegativeFloat = 200.0
    focal_weight: NonNegativeFloat = 1.0
    focal_alpha: Annotated[float, Field(ge=0, le=1)] = 0.25
    focal_gamma: NonNegativeFloat = 2.0
    sparsity_weight: NonNegativeFloat = 8e-3
    smoothness_weight: NonNegativeFloat = 8e-4


class Vadhoi(Model):
    Settings = VadhoiSettings
    PRESETS: ClassVar[Presets] = {
        "default": {
            "training": {
                "segments": 32,
                "batch": 32,
                "learning_rate": 1e-4,
                "weight_decay": 5e-4,
                "passes": 5,
                "min_steps": 100,
                "average": 0.99,
                "max_steps": 1500,
            }
        },
        "paper": {"training": PAPER_TRAINING | {"learning_rate": 1e-3}},
        # At the paper's rate, our reading of its transformers collapses and the training loss stays at chance.
        "steady": {"training": PAPER_TRAINING},
    }

    def __init__(self, widths: Sequence[int], settings: VadhoiSettings) -> None:
        super().__init__(widths, settings)
        if len(widths) != 2:
            raise VadError(f"vadhoi takes two feature sets, not {len(widths)}: --features ACTION --features HOI.")
        self.widths, self.settings = list(widths), settings
        self.action_encoder = stream_encoder(widths[0], settings.layers) if settings.action_encoder else None
        self.hoi_encoder = stream_encoder(widths[1], settings.layers) if settings.hoi_encoder else None
        streams = settings.action_encoder + settings.hoi_encoder
        crossings = settings.layers if settings.cross_encoder and streams == 2 else 0
        self.cross_encoder = nn.ModuleList(CrossDomainLayer() for _ in range(crossings))
        self.mlp = nn.Sequential(
            nn.Linear(streams * WIDTH or widths[0], WIDTH), nn.ReLU(), nn.Linear(WIDTH, JOINT_WIDTH)
        )
        self.temporal = Mtn(JOINT_WIDTH) if settings.temporal == "mtn" else nn.Linear(JOINT_WIDTH, JOINT_WIDTH)
        self.dropout, self.classifier = Dropout(DROPOUT), Classifier(JOINT_WIDTH)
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
        action, hoi = features.split(self.widths, dim=-1)
        pairs = [(self.action_encoder, action), (self.hoi_encoder, hoi)]
        streams = [encoder(stream) for encoder, stream in pairs if encoder is not None]  # Eqs. 1 and 2
        for layer in self.cross_encoder:
            streams = layer(*streams)  # Eqs. 3 to 6
        joined = torch.cat(streams or [action], dim=-1)  # Eq. 7
        return [self.temporal(self.mlp(joined)), *streams]  # Eq. 8

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """Eq. 20."""
        settings = self.settings
        domains = [x.unflatten(0, batch.features.shape[:2]) for x in self._encode(batch.features.flatten(0, 1))]
        logits = self.classifier(self.dropout(domains[0]))
        selection = Selection.by_magnitude(domains[0], settings.top_k)
        _, abnormal_scores = logits.float().sigmoid().mean(dim=1).chunk(2)
        terms = {
            "classification": selection.classification_loss(logits, batch.labels),  # Eq. 11
            "sparsity": settings.sparsity_weight * sparsity_loss(abnormal_scores),  # Eq. 18
            "smoothness": settings.smoothness_weight * smoothness_loss(abnormal_scores),  # Eq. 19
        }
        if settings.contrastive_weight:
            sizes = [magnitudes(rows_at(domain, selection.times)) for domain in domains]
            terms["contrastive"] = settings.contrastive_weight * self._cross_domain_loss(sizes, batch.labels)
        if settings.focal_weight:
            assert batch.pseudo_labels is not None
            focal = focal_loss(logits, batch.pseudo_labels, settings.focal_alpha, settings.focal_gamma)
            terms["focal"] = settings.focal_weight * focal
        return terms

    def _cross_domain_loss(self, sizes: list[Tensor], labels: Tensor) -> Tensor:
        """Eq. 12, over each domain with itself, and actions with interactions."""
        pairings = [(size, size) for size in sizes] + ([(sizes[1], sizes[2])] if len(sizes) == 3 else [])
        terms = [contrastive_loss(u, v, labels, self.settings.margin) for u, v in pairings]
        return torch.stack([intra + self.settings.inter_share * inter for intra, inter in terms]).sum()
