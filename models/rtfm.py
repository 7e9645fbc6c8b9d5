"""RTFM (Tian et al., 2021): the baseline."""

from collections.abc import Sequence
from typing import Annotated, ClassVar

import torch
from pydantic import Field, NonNegativeFloat, PositiveInt
from torch import Tensor, nn

from ..core.records import Record
from .base import Batch, Model, Output, Presets
from .layers import Dropout, rows_at
from .losses import RTFM_SMOOTHNESS, RTFM_SPARSITY, smoothness_loss, sparsity_loss
from .mtn import DROPOUT, Classifier, Mtn, Selection


class RtfmSettings(Record):
    top_k: PositiveInt = 3
    selection_dropout: Annotated[float, Field(ge=0, lt=1)] = 0.7
    """The authors' code keeps this share of the segments out of the top k, at random."""
    margin: NonNegativeFloat = 100.0
    magnitude_weight: NonNegativeFloat = 1e-4
    sparsity_weight: NonNegativeFloat = RTFM_SPARSITY
    smoothness_weight: NonNegativeFloat = RTFM_SMOOTHNESS


def magnitude_loss(selected: Tensor, margin: float) -> Tensor:
    """Pull the mean selected feature of an abnormal video to the length `margin`, and of a normal one to 0.

    `selected` is (videos, crops, k, channels), the normal half first.
    """
    normal, abnormal = torch.linalg.vector_norm(selected.float().mean(dim=2), dim=-1).chunk(2)
    loss: Tensor = ((margin - abnormal).abs() + normal).square().mean()
    return loss


class Rtfm(Model):
    Settings = RtfmSettings
    PRESETS: ClassVar[Presets] = {
        "default": {
            "training": {
                "segments": 32,
                "batch": 32,
                "learning_rate": 1e-3,
                "weight_decay": 5e-3,
                "average": 0.99,
                "passes": 10,
                "min_steps": 200,
                "max_steps": 1500,
            }
        },
        "paper": {
            "training": {
                "steps": 1500,
                "average": 0,
                "all_crops": True,
                "fit_segments": False,
                "scaling": "length",
                "window": None,
            }
        },
    }

    def __init__(self, widths: Sequence[int], settings: RtfmSettings) -> None:
        super().__init__(widths, settings)
        self.settings = settings
        self.mtn, self.dropout, self.classifier = Mtn(sum(widths)), Dropout(DROPOUT), Classifier(sum(widths))
        self.selection_dropout = nn.Dropout(settings.selection_dropout)

    def forward(self, features: Tensor) -> Output:
        embedding = self.dropout(self.mtn(features))
        return Output(self.classifier(embedding), embedding)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        settings = self.settings
        logits, embedding = (x.unflatten(0, batch.features.shape[:2]) for x in self(batch.features.flatten(0, 1)))
        selection = Selection.by_magnitude(embedding, settings.top_k, self.selection_dropout)
        _, abnormal_scores = logits.float().sigmoid().mean(dim=1).chunk(2)
        return {
            "classification": selection.classification_loss(logits, batch.labels),
            "magnitude": settings.magnitude_weight
            * magnitude_loss(rows_at(embedding, selection.times), settings.margin),
            "sparsity": settings.sparsity_weight * sparsity_loss(abnormal_scores),
            "smoothness": settings.smoothness_weight * smoothness_loss(abnormal_scores),
        }
