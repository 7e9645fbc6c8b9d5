"""VADHOI's switches. docs/models.md says which of them the paper states."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, PositiveInt

from ...core.records import Record
from ..losses import RTFM_SMOOTHNESS, RTFM_SPARSITY

WIDTH = 512


class VadhoiSettings(Record):
    action_encoder: bool = True
    hoi_encoder: bool = True
    """A stream without its encoder is left out. With neither there is no HOIAL: actions go straight to the MLP."""
    cross_encoder: bool = True
    """It needs both streams."""
    width: Annotated[int, Field(gt=0, multiple_of=8)] = WIDTH
    """Of each stream. The joint features are four times as wide."""
    layers: PositiveInt = 2
    """Of each of the three encoders."""
    norm: Literal["pre", "post"] = "pre"
    """Before each branch, which is then gated; or after each sum, which erases the magnitudes that eq. 11 reads."""
    channel_dropout: Annotated[float, Field(ge=0, lt=1)] = 0.5
    """Of the input, with one mask for a whole video, so that its scene is harder to learn by heart."""
    temporal: Literal["mtn", "linear"] = "mtn"
    top_k: PositiveInt = 3
    choose_by: Literal["score", "magnitude"] = "score"
    """What picks the top k. The paper says magnitude, which locates events less well."""

    contrastive_weight: NonNegativeFloat = 1e-5
    """At MGFN's 1e-3 the term drowns the classification loss."""
    inter_share: NonNegativeFloat = 0.1
    """Of that weight, for the term across classes, which starts near the margin squared."""
    margin: NonNegativeFloat = 200.0
    signed_margin: bool = True
    """Abnormal features must be the larger by the margin. Unsigned, nothing makes the top k the abnormal ones."""
    focal_weight: NonNegativeFloat = 10.0
    """It makes the term about as large as the classification loss, as the paper says that its terms are."""
    focal_alpha: Annotated[float, Field(ge=0, le=1)] = 0.25
    focal_gamma: NonNegativeFloat = 2.0
    sparsity_weight: NonNegativeFloat = RTFM_SPARSITY
    smoothness_weight: NonNegativeFloat = RTFM_SMOOTHNESS


FORMAT_1 = {"norm": "post", "channel_dropout": 0.0, "choose_by": "magnitude", "signed_margin": False}
"""What runs of that format were made with, and do not record."""
