"""Where crops lie. They are the same windows of the picture for every backbone, whatever its input size."""

from ..store import Recipe
from ..store.recipe import CENTRE, CORNERS, MIRRORED, MOTION, MOTION_CROPS, WHOLE_FRAME
from .decode.snippets import View

FRAME_HEIGHT, FRAME_WIDTH, CROP_SIDE = 256, 340, 224


def view_of(recipe: Recipe) -> View:
    """The frame size at which each crop has the network's input size."""
    if recipe.backbone == MOTION:
        return View((), 0, 0, "motion")
    assert recipe.size
    if recipe.crops == MOTION_CROPS:
        return View(recipe.places, recipe.size, recipe.size, "crop around motion")
    if recipe.crops == (WHOLE_FRAME,):
        return View(recipe.places, recipe.size, recipe.size)
    # The margins are even, so that the centre crop is the same from the left and from the right.
    down, across = (2 * round((side - CROP_SIDE) / 2 * recipe.size / CROP_SIDE) for side in (FRAME_HEIGHT, FRAME_WIDTH))
    return View(recipe.places, recipe.size + down, recipe.size + across)


def window(crop: str, height: int, width: int, size: int) -> tuple[slice, slice]:
    """The crop's rows and columns in a frame, before any mirroring."""
    down, across = height - size, width - size
    origins = dict(zip(CORNERS, [(0, 0), (0, across), (down, 0), (down, across)], strict=True))
    top, left = (origins | {CENTRE: (down // 2, across // 2), WHOLE_FRAME: (0, 0)})[crop.removesuffix(MIRRORED)]
    return slice(top, top + size), slice(left, left + size)
