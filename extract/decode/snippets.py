"""Frames into snippets, and a snippet into the pictures that a backbone reads."""

import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from ...core.errors import VideoError
from ...core.timeline import SNIPPET_FRAMES, Timeline, is_gap
from .frames import Frame

STAMP_ROUNDING = 0.001
"""Seconds. Containers round timestamps, and a frame that belongs on a window's edge must not fall short."""


class Snipper:
    """Cuts frames into snippets as they come, holding one snippet at most."""

    def __init__(self, rate: float | None) -> None:
        """`rate` is in frames a second; None takes 16 consecutive frames."""
        self._rate = rate
        self._frames: list[int] = []
        self._seconds: list[float] = []
        self._early_ends: dict[int, float] = {}
        self._last: Frame | None = None

    def cut(self, frames: Iterable[Frame]) -> Iterator[list[Frame]]:
        """Each snippet's 16 frames: for each place, the nearest frame in the snippet's window of time."""
        window, chosen = -1, list[Frame]()
        for frame in frames:
            position, last = self._position(frame), self._last
            gap = last and is_gap(frame.seconds - last.seconds, max(last.duration, last.step))
            if (next_window := int(position // SNIPPET_FRAMES)) > window or gap:
                if last:
                    yield chosen + [last] * (SNIPPET_FRAMES - len(chosen))
                if last and gap:
                    self._early_ends[len(self._seconds) - 1] = _end_of(last, self._seconds[-1])
                window, chosen = next_window, []
                self._open(window, frame, None if gap else last)
            elif last:
                halfway = (self._position(last) + position) / 2 - window * SNIPPET_FRAMES
                chosen += [last] * (int(halfway) + 1 - len(chosen))
            self._last = frame
        if self._last:
            yield chosen + [self._last] * (SNIPPET_FRAMES - len(chosen))

    def timeline(self, lost_at_end: int = 0) -> Timeline:
        if not (last := self._last):
            raise VideoError("no frame of it can be decoded")
        frames = [0, *self._frames[1:], last.number + 1 + lost_at_end]
        ends = np.array([*self._seconds[1:], _end_of(last, self._seconds[-1]) + last.duration * lost_at_end])
        ends[list(self._early_ends)] = list(self._early_ends.values())
        return Timeline(np.array(frames), np.array(self._seconds, np.float64), ends)

    def _position(self, frame: Frame) -> float:
        """In places, of which a snippet has 16."""
        return (frame.seconds + STAMP_ROUNDING) * self._rate if self._rate else frame.number

    def _open(self, window: int, frame: Frame, last: Frame | None) -> None:
        """Start a row. With no `last` frame just before, it starts only where its pictures do."""
        first_place = window * SNIPPET_FRAMES
        number, seconds = frame.number, frame.seconds
        if last and (steps := frame.number - last.number) > 1:
            # Lost frames lie evenly between their neighbours, and some of them in this window.
            position = self._position(frame)
            inside = int((position - first_place) * steps / (position - self._position(last)))
            number, seconds = number - inside, seconds - inside * (seconds - last.seconds) / steps
        self._frames.append(number)
        self._seconds.append(first_place / self._rate if self._rate and last else seconds)


def _end_of(frame: Frame, row_start: float) -> float:
    return max(frame.seconds + frame.duration, row_start + STAMP_ROUNDING)


@dataclass(frozen=True)
class View:
    """Which of a snippet's frames a backbone reads, and at what size."""

    places: tuple[int, ...]
    height: int
    width: int


class Renderer:
    """Converts only the frames that a view reads, each once, straight from the source's size."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._scaler = VideoReformatter()
        self._orientation: tuple[bool, int, int] | None = None

    def render(self, snippet: list[Frame]) -> NDArray[np.uint8]:
        """(frames, height, width, 3) in RGB."""
        frames = [snippet[place] for place in self._view.places]
        distinct = {frame.number: frame.picture for frame in frames}
        pixels = {number: self.upright(picture) for number, picture in distinct.items()}
        return np.stack([pixels[frame.number] for frame in frames])

    def upright(self, picture: av.VideoFrame) -> NDArray[np.uint8]:
        self._orientation = self._orientation or orientation(picture)
        sideways, down, across = self._orientation
        size = (self._view.width, self._view.height)
        width, height = size[::-1] if sideways else size
        scaled = self._scaler.reformat(picture, width, height, "rgb24", interpolation="BICUBIC", threads=1)
        pixels = np.asarray(scaled.to_ndarray(), np.uint8)
        return (pixels.swapaxes(0, 1) if sideways else pixels)[::down, ::across]


def orientation(picture: av.VideoFrame) -> tuple[bool, int, int]:
    """Whether a player swaps rows and columns, and which way each then runs. Phones mirror as well as rotate."""
    if not (matrix := picture.side_data.get("DISPLAYMATRIX")):
        return False, 1, 1
    a, b, _, c, d, *_ = struct.unpack("9i", bytes(matrix))
    sideways = abs(b) > abs(a)
    down, across = (b, c) if sideways else (d, a)
    return sideways, -1 if down < 0 else 1, -1 if across < 0 else 1
