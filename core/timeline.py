"""Where the rows of a video's features or scores lie, in source frames and in seconds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

SNIPPET_FRAMES = 16
DEFAULT_FPS = 30.0
GAP_SECONDS = 2.0
GAP_STEPS = 5
"""Time between two frames is a gap, with no pictures, if it is over that many seconds and this many usual steps."""


def is_gap(seconds: float, step: float) -> bool:
    return round(seconds, 3) > max(GAP_SECONDS, GAP_STEPS * step)


class Span(NamedTuple):
    """One row, in source frames and in seconds. Ends are excluded."""

    start_frame: int
    end_frame: int
    start: float
    end: float

    def later(self, seconds: float, frames: int) -> "Span":
        return Span(self.start_frame + frames, self.end_frame + frames, self.start + seconds, self.end + seconds)


@dataclass(frozen=True, eq=False)
class Timeline:
    """Row i covers [frames[i], frames[i + 1]) and [starts[i], ends[i]). The time between rows has no pictures."""

    frames: NDArray[np.int64]
    starts: NDArray[np.float64]
    ends: NDArray[np.float64]

    def __post_init__(self) -> None:
        if not len(self.frames) - 1 == len(self.starts) == len(self.ends) > 0:
            raise ValueError("a timeline has rows, each with a start and an end, and one more edge in frames")

    @classmethod
    def unbroken(cls, frames: NDArray[np.int64], seconds: NDArray[np.float64]) -> Self:
        return cls(frames, seconds[:-1], seconds[1:])

    @classmethod
    def of_spans(cls, spans: Sequence[Span]) -> Self:
        firsts, _, starts, ends = zip(*spans, strict=True)
        return cls(np.array([*firsts, spans[-1].end_frame]), np.array(starts, np.float64), np.array(ends, np.float64))

    @classmethod
    def join(cls, pieces: Sequence["Timeline"]) -> Self:
        frames = np.concatenate([*(piece.frames[:-1] for piece in pieces), pieces[-1].frames[-1:]])
        return cls(frames, np.concatenate([p.starts for p in pieces]), np.concatenate([p.ends for p in pieces]))

    @classmethod
    def of_snippets(cls, rows: int, frame_count: int, fps: float) -> Self:
        """Rows of 16 consecutive frames; the last takes whatever is left."""
        edges = np.append(np.minimum(np.arange(rows) * SNIPPET_FRAMES, frame_count), frame_count)
        return cls.unbroken(edges, edges / fps)

    @classmethod
    def of_segments(cls, rows: int, frame_count: int, fps: float) -> Self:
        """Rows that divide the video evenly: frame i belongs to row ⌊rows·i / frame_count⌋."""
        edges = -(-np.arange(rows + 1) * frame_count // rows)
        return cls.unbroken(edges, edges / fps)

    def __getitem__(self, rows: slice) -> "Timeline":
        start, stop, _ = rows.indices(len(self))
        return Timeline(self.frames[start : stop + 1], self.starts[rows], self.ends[rows])

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def frame_count(self) -> int:
        return int(self.frames[-1])

    @property
    def duration(self) -> float:
        """As a player has it, gaps included."""
        return float(self.ends[-1])

    @property
    def footage(self) -> float:
        """The seconds that have pictures."""
        return float((self.ends - self.starts).sum())

    @property
    def stretches(self) -> list[slice]:
        """The runs of rows with no gap in them."""
        cuts = (np.flatnonzero(self.starts[1:] > self.ends[:-1]) + 1).tolist()
        return [slice(*ends) for ends in zip([0, *cuts], [*cuts, len(self)], strict=True)]

    def frame_at(self, seconds: float) -> int:
        """The first frame shown at or after `seconds`: exact at a constant rate, else within its row."""
        fps = self.frame_count / self.duration
        steady = np.abs(self.frames[1:] - self.ends * fps).max() < 1.1
        row = min(int(self.ends.searchsorted(seconds)), len(self) - 1)
        within = np.interp(seconds, [self.starts[row], self.ends[row]], self.frames[row : row + 2])
        return min(math.ceil((seconds * fps if steady else float(within)) - 0.01), self.frame_count)

    def span_of(self, start_frame: int, end_frame: int) -> tuple[float, float]:
        """When those frames are shown."""

        def seconds(frame: int, row: int) -> float:
            row = min(max(row - 1, 0), len(self) - 1)
            return float(np.interp(frame, self.frames[row : row + 2], [self.starts[row], self.ends[row]]))

        first, last = self.frames.searchsorted(start_frame, "right"), self.frames.searchsorted(end_frame)
        return seconds(start_frame, int(first)), seconds(end_frame, int(last))
