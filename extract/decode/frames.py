"""What every decoder gives: a video's frames in order, each with its place in time."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import av

from ...core.errors import VideoError
from ...core.timeline import DEFAULT_FPS

MOST_PIXELS = 8192 * 8192


class Frame(NamedTuple):
    number: int
    """From 0. Frames lost to damage keep their numbers."""
    seconds: float
    """From the first frame."""
    duration: float
    picture: av.VideoFrame


class Decoder(ABC):
    """Iterate once. What only decoding can tell (`damage`, `frame_count`) is set by the end."""

    def __init__(self, path: Path, fps: float | None, threads: int) -> None:
        self.path, self.threads = path, threads
        self.fallback_fps = fps or DEFAULT_FPS
        self.assumed_fps: float | None = None
        """The fallback rate, if the times came from it."""
        self.expected_frames = 0
        self.expected_seconds = 0.0
        """What the header claims, by the first frame. It serves the progress bar alone."""
        self.damage: str | None = None
        self.lost_at_end = 0

    @abstractmethod
    def __iter__(self) -> Iterator[Frame]: ...


def check_frame_size(width: int, height: int) -> None:
    if width * height > MOST_PIXELS:
        raise VideoError(f"its frames are {width}×{height}; the limit is {MOST_PIXELS:,} pixels")
