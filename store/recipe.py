"""The recipe: all that changes what a feature means."""

from typing import ClassVar, Literal

from ..core.errors import look_up
from ..core.records import StoredRecord

WHOLE_FRAME = "whole"
CORNERS = ("top-left", "top-right", "bottom-left", "bottom-right")
CENTRE = "centre"
MIRRORED = "-mirrored"


def with_mirrors(crops: tuple[str, ...]) -> tuple[str, ...]:
    return (*crops, *(crop + MIRRORED for crop in crops))


CROP_SETS = {1: (WHOLE_FRAME,), 5: (*CORNERS, CENTRE), 10: with_mirrors((*CORNERS, CENTRE))}


MOTION = "motion"
MOTION_CROPS = (MOTION, WHOLE_FRAME)
"""A square around what moves, and the whole frame for its setting."""


def named_crops(count: int | str) -> tuple[str, ...]:
    choices = {str(each): names for each, names in CROP_SETS.items()} | {MOTION: MOTION_CROPS}
    return look_up("number of crops", str(count).lower(), choices)


class Recipe(StoredRecord):
    """Device, half precision and decoder are left out, so that a model trained on a GPU runs on a laptop."""

    FORMAT: ClassVar[int] = 2

    width: int
    crops: tuple[str, ...]
    rate: float | Literal["native"] = "native"
    """Frames a second at which a snippet's 16 places are filled."""
    rows: Literal["snippets", "segments"] = "snippets"
    source: str | None = None
    """Where imported features came from. Extracted ones have the fields below instead."""
    backbone: str | None = None
    weights: str | None = None
    """The SHA-256 of the weights file."""
    quantisation: Literal["none"] = "none"
    size: int | None = None
    """The side of a crop as the network sees it, in pixels."""
    places: tuple[int, ...] = ()
    """Which of a snippet's 16 frames the network reads."""
    pooling: Literal["mean"] = "mean"
    """Over those frames, for a network that reads one at a time; and over a detector's queries."""
    skips_still: bool = False
    """Still footage is decoded in part, and a snippet that is not looked at repeats the last features."""
