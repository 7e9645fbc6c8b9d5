"""Frames into snippets, and a snippet into the pictures that a backbone reads."""

import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from ...core.boxes import Box
from ...core.errors import VideoError
from ...core.timeline import SNIPPET_FRAMES, Span, is_gap
from .frames import Decoder, Frame

STAMP_ROUNDING = 0.001
"""Seconds. Containers round timestamps, and a frame that belongs on a window's edge must not fall short."""
IGNORED_GREY = 128

Orientation = tuple[bool, int, int]
"""Whether a player swaps rows and columns, and which way each then runs. Phones mirror as well as rotate."""
UPRIGHT: Orientation = (False, 1, 1)
PLAIN_COLOURS, FULL_RANGE = (2, 5, 6), 2
"""FFmpeg's numbers for unspecified and BT.601 colours, and for JPEG's range."""


def cut_snippets(decoder: Decoder, rate: float | None) -> Iterator[tuple[list[Frame], Span]]:
    """Each snippet's 16 frames: for each place, the nearest frame in the snippet's window of time.

    `rate` is in frames a second; None takes 16 consecutive frames.
    """

    def position(frame: Frame) -> float:
        """In places, of which a snippet has 16."""
        return (frame.seconds + STAMP_ROUNDING) * rate if rate else frame.number

    frames = iter(decoder)
    if not (last := next(frames, None)):
        raise VideoError("no frame of it can be decoded")
    window, chosen, first, start = position(last) // SNIPPET_FRAMES, list[Frame](), 0, last.seconds
    for frame in frames:
        gap = is_gap(frame.seconds - last.seconds, max(last.duration, last.step))
        if position(frame) // SNIPPET_FRAMES > window or gap:
            window, number, seconds = position(frame) // SNIPPET_FRAMES, frame.number, frame.seconds
            if not gap and (steps := frame.number - last.number) > 1:
                # Lost frames lie evenly between their neighbours, and some of them in the new window.
                inside = int((position(frame) - window * SNIPPET_FRAMES) * steps / (position(frame) - position(last)))
                number, seconds = number - inside, seconds - inside * (seconds - last.seconds) / steps
            seconds = window * SNIPPET_FRAMES / rate if rate and not gap else seconds
            yield _filled(chosen, last), Span(first, number, start, _end_of(last, start) if gap else seconds)
            chosen, first, start = [], number, seconds
        else:
            halfway = (position(last) + position(frame)) / 2 - window * SNIPPET_FRAMES
            chosen += [last] * (int(halfway) + 1 - len(chosen))
        last = frame
    lost = decoder.lost_at_end
    yield _filled(chosen, last), Span(first, last.number + 1 + lost, start, _end_of(last, start) + lost * last.duration)


def _filled(chosen: list[Frame], last: Frame) -> list[Frame]:
    return chosen + [last] * (SNIPPET_FRAMES - len(chosen))


def _end_of(frame: Frame, row_start: float) -> float:
    return max(frame.seconds + frame.duration, row_start + STAMP_ROUNDING)


@dataclass(frozen=True)
class View:
    """Which of a snippet's frames a backbone reads, and at what size."""

    places: tuple[int, ...]
    height: int
    width: int
    kind: Literal["frame", "crop around motion", "motion"] = "frame"

    @classmethod
    def fitted(cls, picture: av.VideoFrame, turned: Orientation, longest: int) -> "View":
        """The picture's own upright shape, in even sides no longer than that."""
        return cls._within(picture.height, picture.width, turned, longest)

    @classmethod
    def shown(cls, frame: Frame, turned: Orientation, longest: int) -> "View":
        """The same for people, and so with square pixels."""
        height = max(frame.picture.height, frame.picture.width / frame.shape)
        return cls._within(height, height * frame.shape, turned, longest)

    @classmethod
    def _within(cls, height: float, width: float, turned: Orientation, longest: int) -> "View":
        sides = (width, height) if turned[0] else (height, width)
        rows, columns = (max(round(side * min(longest / max(sides), 1) / 2), 1) * 2 for side in sides)
        return cls((), rows, columns)


class Renderer:
    """Converts only the frames that a view reads, each once, straight from the source's size."""

    def __init__(self, view: View, ignore: Sequence[Box] = (), turned: Orientation | None = None) -> None:
        self._view, self._ignore, self._orientation = view, ignore, turned
        self._scaler = VideoReformatter()

    def render(self, snippet: list[Frame]) -> NDArray[np.uint8]:
        """(frames, height, width, 3) in RGB."""
        frames = [snippet[place] for place in self._view.places]
        distinct = {frame.number: frame.picture for frame in frames}
        pixels = {number: self.upright(picture) for number, picture in distinct.items()}
        return np.stack([pixels[frame.number] for frame in frames])

    def for_encoding(self, picture: av.VideoFrame) -> av.VideoFrame:
        """A new frame, upright and in H.264's usual colours."""
        if self._orientation != UPRIGHT or picture.colorspace not in PLAIN_COLOURS or picture.color_range == FULL_RANGE:
            return av.VideoFrame.from_ndarray(np.ascontiguousarray(self.upright(picture)), format="rgb24")
        scaled = self._scaler.reformat(picture, self._view.width, self._view.height, "yuv420p", threads=1)
        return av.VideoFrame.from_ndarray(scaled.to_ndarray(), format="yuv420p")

    def upright(self, picture: av.VideoFrame, *, grey: bool = False) -> NDArray[np.uint8]:
        self._orientation = self._orientation or orientation(picture)
        sideways, down, across = self._orientation
        size = (self._view.width, self._view.height)
        width, height = size[::-1] if sideways else size
        pixel_format, method = ("gray", "AREA") if grey else ("rgb24", "BICUBIC")
        scaled = self._scaler.reformat(picture, width, height, pixel_format, interpolation=method, threads=1)
        pixels = np.asarray(scaled.to_ndarray(), np.uint8)
        pixels = (pixels.swapaxes(0, 1) if sideways else pixels)[::down, ::across]
        pixels = pixels.copy() if self._ignore else pixels  # It may be the frame's own memory.
        for zone in self._ignore:
            pixels[zone.slices(*pixels.shape[:2])] = IGNORED_GREY
        return pixels


def orientation(picture: av.VideoFrame) -> Orientation:
    if not (matrix := picture.side_data.get("DISPLAYMATRIX")):
        return UPRIGHT
    a, b, _, c, d, *_ = struct.unpack("9i", bytes(matrix))
    sideways = abs(b) > abs(a)
    down, across = (b, c) if sideways else (d, a)
    return sideways, -1 if down < 0 else 1, -1 if across < 0 else 1
