"""What to extract: a feature set's name and recipe, with the backbone and the weights that make it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ..core.errors import VadError, refuse_any
from ..core.plugins import admit
from ..core.timeline import DEFAULT_FPS, SNIPPET_FRAMES
from ..store import Recipe
from ..store.recipe import MOTION, MOTION_CROPS, WHOLE_FRAME, named_crops
from .backbones.backbone import Backbone
from .backbones.registry import find_backbone
from .backbones.weights import Weights, resolve_weights

WeightFiles = Mapping[str, Path | str]

SIZES = range(64, 1334)


@dataclass(frozen=True)
class Target:
    name: str
    recipe: Recipe
    backbone: Backbone
    weights: Weights


def plan_targets(
    backbones: Sequence[str],
    *,
    names: Sequence[str] = (),
    crops: int | str = 10,
    every_snippet: bool = False,
    fps: float | Literal["native"] = DEFAULT_FPS,
    frames_per_snippet: int = 1,
    size: int | None = None,
    weights: WeightFiles | None = None,
) -> list[Target]:
    """Check the options, then find or download all the weights.

    `frames_per_snippet` applies to image networks, and `size` to those that take any size.
    With `crops="motion"`, still footage is skipped, unless `every_snippet`.
    """
    backbones, weights = list(map(admit, backbones)), {admit(name): file for name, file in (weights or {}).items()}
    names = names or backbones
    if not backbones or len(set(names)) != len(backbones) or len(names) != len(backbones):
        raise VadError("Give each --backbone once, and either no --name or a different one for each.")
    refuse_any("--weights names a backbone that is not in use:", sorted(set(weights) - set(backbones)))
    crop_names = named_crops(crops)
    if fps != "native" and not 0.1 <= fps <= 1000:
        raise VadError(f"--fps {fps}: give a rate from 0.1 to 1000, or native.")
    if not 1 <= frames_per_snippet <= SNIPPET_FRAMES:
        raise VadError(f"--frames-per-snippet {frames_per_snippet}: give 1 to {SNIPPET_FRAMES}.")
    found = [find_backbone(name) for name in backbones]
    if size is not None and (size not in SIZES or not any(backbone.resizable for backbone in found)):
        raise VadError(f"--size {size}: it is for hotr and detr, and runs from {SIZES[0]} to {SIZES[-1]}.")
    spread = tuple((2 * i + 1) * SNIPPET_FRAMES // (2 * frames_per_snippet) for i in range(frames_per_snippet))

    targets = []
    for name, typed, backbone in zip(names, backbones, found, strict=True):
        resolved = resolve_weights(backbone, weights.get(typed))
        recipe = Recipe(
            backbone=backbone.name,
            weights=resolved.digest,
            width=backbone.width,
            crops=crop_names,
            rate=fps,
            size=size if size and backbone.resizable else backbone.size,
            places=backbone.places or spread,
            skips_still=crop_names == MOTION_CROPS and not every_snippet,
        )
        if backbone.name == MOTION:
            recipe = recipe.model_copy(update={"crops": (WHOLE_FRAME,), "size": None, "places": ()})
        targets.append(Target(name, recipe, backbone, resolved))
    return targets


def target_for(name: str, recipe: Recipe, weights: WeightFiles | None = None) -> Target:
    """The target that makes more features of `recipe`."""
    if not recipe.backbone:
        raise VadError(
            f"The features {recipe.source!r} were imported, so they cannot be made from video. "
            "Train on features from vad-extract."
        )
    backbone = find_backbone(recipe.backbone)
    resolved = resolve_weights(backbone, (weights or {}).get(backbone.name))
    refuse_any(
        f"The model learnt from other {backbone.name} weights. Pass them with --weights {backbone.name}=FILE. It has",
        recipe.differences(recipe.model_copy(update={"weights": resolved.digest})),
    )
    return Target(name, recipe, backbone, resolved)
