"""Deciding where and when a network looks, from what moves."""

import math
from collections.abc import Sequence

import av
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ...core.boxes import Box
from .frames import Frame
from .motion import HEIGHT, WIDTH, Grey, Motion, MotionFinder, blurred, crop_around
from .snippets import Orientation, Renderer, View

Looks = dict[int, NDArray[np.uint8]]
"""The pictures of each crop that is looked at anew. The others keep their last features."""

CROP, WHOLE = 0, 1
FRESH_SNIPPETS = 112
"""A minute. A crop is looked at this often though nothing moves, so that slow changes are seen."""
SAVED_LOOKS, LOOKS_A_SNIPPET = 24, 0.3
"""Looks are earned at this rate and saved up, so what starts to move is watched closely, and what goes on, less so."""
RESERVED_LOOKS, SURGE = 6, 2
"""The last few are kept for when that many times as much moves as of late."""
LONGEST_SIDE = 1280


class Watcher:
    """Follows one video, snippet by snippet."""

    def __init__(self, orientation: Orientation, ignore: Sequence[Box], skips: bool) -> None:
        self._orientation, self._ignore, self._skips = orientation, ignore, skips
        self._small = Renderer(View((), HEIGHT, WIDTH), ignore, orientation)
        self._large: Renderer | None = None
        self._finder = MotionFinder()
        self._last: av.VideoFrame | None = None
        self._saved, self._recent_area = float(SAVED_LOOKS), 0.0
        self._count, self._changed_at = 0, 0
        self._looked_at = {CROP: -math.inf, WHOLE: -math.inf}

    def grey(self, picture: av.VideoFrame) -> Grey:
        """For any thread."""
        return blurred(Renderer(View((), HEIGHT, WIDTH), self._ignore, self._orientation).upright(picture, grey=True))

    def watch(self, snippet: list[Frame]) -> tuple[Motion, list[int]]:
        """What moved, and which crops are due a look."""
        greys = []
        for picture in (snippet[place].picture for place in ((7, 15) if self._last else (0, 7, 15))):
            if picture is not self._last:
                greys.append(blurred(self._small.upright(picture, grey=True)))
            self._last = picture
        motion = self._finder.find(greys)
        return motion, self._due(motion) if self._skips else [CROP, WHOLE]

    def render(self, snippet: list[Frame], view: View, box: Box, crops: Sequence[int]) -> Looks:
        """Each is (frames, height, width, 3)."""
        if not crops:
            return {}
        self._large = self._large or Renderer(
            View.fitted(snippet[0].picture, self._orientation, LONGEST_SIDE), self._ignore, self._orientation
        )
        images = [Image.fromarray(self._large.upright(snippet[place].picture)) for place in view.places]
        windows = {CROP: crop_around(box, images[0].height, images[0].width), WHOLE: None}
        size, method = (view.width, view.height), Image.Resampling.BICUBIC
        return {
            crop: np.stack([np.asarray(image.resize(size, method, windows[crop])) for image in images])
            for crop in crops
        }

    def _due(self, motion: Motion) -> list[int]:
        self._count += 1
        self._saved = min(self._saved + LOOKS_A_SNIPPET, SAVED_LOOKS)
        self._changed_at = self._count if motion.changed else self._changed_at
        floor = 0 if motion.area > SURGE * self._recent_area else RESERVED_LOOKS
        self._recent_area += (motion.area - self._recent_area) / 8
        due: list[int] = []
        for crop, last in sorted(self._looked_at.items(), key=lambda item: item[1]):
            # A look is at the middle of its snippet, and so may have missed that snippet's change.
            wanted = last <= self._changed_at and self._saved >= (SAVED_LOOKS / 2 if due else floor) + 1
            if wanted or self._count - last >= FRESH_SNIPPETS:
                due.append(crop)
                self._looked_at[crop], self._saved = self._count, self._saved - 1
        return due
