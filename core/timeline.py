"""Where the rows of a video's features or scores lie, in source frames and in seconds."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

SNIPPET_FRAMES = 16
DEFAULT_FPS = 30.0


@dataclass(frozen=True, eq=False)
class Timeline:
    """Row i covers [frames[i], frames[i + 1]) and [seconds[i], seconds[i + 1])."""

    frames: NDArray[np.int64]
    seconds: NDArray[np.float64]

    @classmethod
    def of_snippets(cls, rows: int, frame_count: int, fps: float) -> Self:
        """Rows of 16 consecutive frames; the last takes whatever is left."""
        edges = np.append(np.minimum(np.arange(rows) * SNIPPET_FRAMES, frame_count), frame_count)
        return cls(edges, edges / fps)

    @classmethod
    def of_segments(cls, rows: int, frame_count: int, fps: float) -> Self:
        """Rows that divide the video evenly: frame i belongs to row ⌊rows·i / frame_count⌋."""
        edges = -(-np.arange(rows + 1) * frame_count // rows)
        return cls(edges, edges / fps)

    def __len__(self) -> int:
        return len(self.frames) - 1

    @property
    def frame_count(self) -> int:
        return int(self.frames[-1])

    @property
    def duration(self) -> float:
        return float(self.seconds[-1])

    def frame_at(self, seconds: float) -> int:
        """The first frame shown at or after `seconds`: exact at a constant rate, else within its row."""
        fps = self.frame_count / self.duration
        steady = np.abs(self.frames - self.seconds * fps).max() < 1.1
        frame = seconds * fps if steady else float(np.interp(seconds, self.seconds, self.frames))
        return min(math.ceil(frame - 0.01), self.frame_count)
