"""Where something moves. It works on small grey pictures, so it costs a hundredth of a network."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ...core.boxes import Box

HEIGHT, WIDTH = 120, 160
LEAST_CHANGE = 10
"""Grey levels, after blurring. Sensor noise stays below it."""
NOISE_FACTOR = 5
"""In a noisier picture, a change must be this many times the noise."""
LEAST_PIXELS = 6
CAPTION_BAND, CAPTION_HEIGHT = 0.14, 0.08
"""What changes within this share of the top or the bottom, and is no taller than that, is a camera's clock."""
HABIT_STEPS = 60
HABIT_SHARE, HABIT_AREA = 0.2, 0.01
"""What moves in that share of the last steps, and fills less of the picture than that, is a light or a leaf."""
NEARBY = 9
"""Pixels. Changes this close together are one thing."""
LEAST_CROP = 3 / 8
"""Of the frame's height."""
CROP_MARGIN = 1.25
UNIT_AREA = 0.01
GRID = 4

Grey = NDArray[np.float32]
Mask = NDArray[np.bool_]


class Motion(NamedTuple):
    cells: NDArray[np.float64]
    """(GRID, GRID): the share of each part of the frame that moved."""
    box: Box
    """Around what changed most. It stays where it was while nothing does."""
    changed: bool
    """Even if only from one picture to the next, which is not motion."""

    @property
    def area(self) -> float:
        return float(self.cells.mean())

    @property
    def features(self) -> NDArray[np.float32]:
        """The `motion` backbone's: the amount of motion, the box, and the amount in each cell."""
        amounts = np.log1p(np.append(self.area, self.cells) / UNIT_AREA)
        return np.array([[amounts[0], *self.box, *amounts[1:]]], np.float32)


def blurred(grey: NDArray[np.uint8]) -> Grey:
    return np.asarray(ndimage.uniform_filter(grey.astype(np.float32), 3))


def changes(before: Grey, after: Grey) -> Mask:
    """The pixels that differ, once a change of the light on the whole scene is taken out."""
    old, new = before[::4, ::4].ravel(), after[::4, ::4].ravel()
    gain = np.median((new + 1) / (old + 1))
    difference = after - gain * before - np.median(new - gain * old)
    # Noise differs between neighbours, and one thing that fills most of the picture does not.
    noise = np.median(np.abs(np.diff(difference[::4, ::4])))
    changed = np.abs(difference) > max(LEAST_CHANGE, NOISE_FACTOR * float(noise))
    band = round(CAPTION_BAND * HEIGHT)
    for edge in (changed, changed[::-1]):
        rows = np.flatnonzero(edge[: band + 1].any(axis=1))
        if rows.size and rows[-1] < band and rows[-1] - rows[0] < CAPTION_HEIGHT * HEIGHT:
            edge[:band] = False
    return np.asarray(changed)


def is_something(changed: Mask) -> bool:
    return bool(np.count_nonzero(changed) >= LEAST_PIXELS)


class Habits:
    """Learns the small things that always change."""

    def __init__(self) -> None:
        self._rate = np.zeros((HEIGHT, WIDTH), np.float32)

    def without(self, changed: Mask) -> Mask:
        habitual = self._rate > HABIT_SHARE
        self._rate += (changed - self._rate) / HABIT_STEPS
        return (
            np.asarray(changed & ~ndimage.maximum_filter(habitual, 5)) if 0 < habitual.mean() < HABIT_AREA else changed
        )


class MotionFinder:
    """Motion is change that goes on, at about the same place, from one picture to the next and beyond.

    A clock's tick, a lamp, a cut and the pulse at a key frame each change a single step.
    """

    def __init__(self) -> None:
        self._last: Grey | None = None
        self._box, self._habits = Box(), Habits()
        self._around: deque[Mask] = deque(maxlen=2)
        """The surroundings of the changes in the last two steps, since some recordings repeat their frames."""

    def find(self, pictures: Sequence[Grey]) -> Motion:
        """In one snippet, given those of its pictures that are new."""
        changed, moved = np.zeros((2, HEIGHT, WIDTH), bool)
        for picture in pictures:
            if self._last is not None:
                step = self._habits.without(changes(self._last, picture))
                for earlier in self._around:
                    moved |= step & earlier
                changed |= step
                self._around.append(ndimage.maximum_filter(step, 2 * NEARBY + 1) if step.any() else step)
            self._last = picture
        moving = is_something(moved)
        if anything := is_something(changed):
            self._box = _largest_thing(moved if moving else changed)
        cells = moved.reshape(GRID, HEIGHT // GRID, GRID, -1).mean(axis=(1, 3)) if moving else np.zeros((GRID, GRID))
        return Motion(cells, self._box, anything)


def _largest_thing(changed: Mask) -> Box:
    things, _ = ndimage.label(ndimage.maximum_filter(changed, NEARBY))
    largest = changed & (things == np.bincount(things[changed]).argmax())
    rows, columns = (np.flatnonzero(largest.any(axis=axis)).tolist() for axis in (1, 0))
    return Box(columns[0] / WIDTH, rows[0] / HEIGHT, (columns[-1] + 1) / WIDTH, (rows[-1] + 1) / HEIGHT)


def crop_around(box: Box, height: int, width: int) -> tuple[float, float, float, float]:
    """A square with a margin, in pixels: left, top, right and bottom. It is cut to a frame that it overflows."""
    side = max(LEAST_CROP * height, CROP_MARGIN * max((box.right - box.left) * width, (box.bottom - box.top) * height))
    across, down = min(side, width), min(side, height)
    left = min(max((box.left + box.right) / 2 * width - across / 2, 0), width - across)
    top = min(max((box.top + box.bottom) / 2 * height - down / 2, 0), height - down)
    return left, top, left + across, top + down
