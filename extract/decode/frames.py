"""What every decoder gives: a video's frames in order, each with its place in time."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import av

from ...core.timeline import DEFAULT_FPS

if TYPE_CHECKING:
    from .gops import Sift

SQUEEZED = {(width, height): 4 / 3 for width in (704, 720) for height in (240, 288)} | {
    (960, 1080): 16 / 9,
    (944, 1080): 16 / 9,
}
"""Sizes in which recorders keep every other row or column (2CIF, 1080N), mostly without saying so."""


class Frame(NamedTuple):
    number: int
    """From 0. Frames lost to damage keep their numbers."""
    seconds: float
    """As a player shows it."""
    duration: float
    picture: av.VideoFrame
    step: float = 0.0
    """The recent time between frames, where that may differ from `duration`."""
    pixel_aspect: float = 0.0
    """A pixel's width over its height, if the source declares it."""

    @property
    def shape(self) -> float:
        """The picture's width over its height, as it is meant to be shown."""
        width, height = self.picture.width, self.picture.height
        return squeezed_shape(width, height, self.pixel_aspect) or width / height * (self.pixel_aspect or 1)


def squeezed_shape(width: int, height: int, pixel_aspect: float) -> float | None:
    return SQUEEZED.get((width, height)) if pixel_aspect in (0, 1) else None


class Decoder(ABC):
    """Iterate once. What only decoding can tell (`damage`, `remarks`) is set by the end."""

    is_live = False

    def __init__(self, path: Path, fps: float | None, threads: int) -> None:
        self.path, self.fps, self.threads = path, fps, threads
        self.fallback_fps = fps or DEFAULT_FPS
        self.assumed_fps: float | None = None
        """The rate that gave the times, if timestamps did not."""
        self.expected_frames = 0
        self.expected_seconds = 0.0
        """What the header claims, by the first frame. It serves the progress bar alone."""
        self.damage: list[str] = []
        self.remarks: list[str] = []
        self.lost_at_end = 0
        self.sift: Sift | None = None
        """Set it to spare the decoding of some frames, where a decoder can. They get a stand-in picture."""

    @abstractmethod
    def __iter__(self) -> Iterator[Frame]: ...
