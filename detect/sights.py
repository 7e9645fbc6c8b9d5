"""Rows of features, reduced to what search and learning from verdicts read."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .stream import Features

MOTION_CUES = 3
BOX_WEIGHT = 4
"""It gives a box's area about the spread of the amounts of motion."""


@dataclass(frozen=True, eq=False)
class Sights:
    looks: NDArray[np.float32]
    """(looks, width), of unit length. A row that repeats the last one adds none."""
    views: NDArray[np.intp]
    """(rows, 2): which of the looks is of each row's motion, and which of its whole frame."""
    motion: NDArray[np.float32]
    """(rows, 3): how much moves in the frame and in its busiest part, and the size of the box around it."""

    @classmethod
    def of(cls, features: Features, widths: Sequence[tuple[str | None, int]]) -> "Sights":
        """`widths` gives the backbones whose channels stand side by side. The first is the one that looks."""
        parts = np.split(features, np.cumsum([width for _, width in widths]), axis=2)
        own, moved = parts[0], dict(zip((name for name, _ in widths), parts, strict=False)).get("motion")
        views = own if own.shape[1] <= 2 else own.mean(axis=1, keepdims=True, dtype=np.float32)
        bits = views.view(f"u{views.itemsize}")
        is_new = np.vstack([np.ones_like(bits[:1, :, 0], bool), (bits[1:] != bits[:-1]).any(axis=2)])
        places = np.maximum.accumulate(np.where(is_new, is_new.cumsum().reshape(is_new.shape) - 1, 0))
        looks, motion = views[is_new].astype(np.float32), np.zeros((len(features), MOTION_CUES), np.float32)
        if moved is not None:
            amount, left, top, right, bottom, *cells = moved[:, 0].astype(np.float32).T
            area = BOX_WEIGHT * (right - left) * (bottom - top) * (amount > 0)
            motion = np.column_stack([amount, np.max(cells, axis=0), area])
        return cls(looks / np.linalg.norm(looks, axis=1, keepdims=True).clip(1e-9), places[:, [0, -1]], motion)

    @classmethod
    def join(cls, pieces: Sequence["Sights"]) -> "Sights":
        firsts = np.cumsum([0, *(len(piece.looks) for piece in pieces)])
        return cls(
            np.concatenate([piece.looks for piece in pieces]),
            np.concatenate([piece.views + first for piece, first in zip(pieces, firsts, strict=False)]),
            np.concatenate([piece.motion for piece in pieces]),
        )

    def __len__(self) -> int:
        return len(self.views)

    def __getitem__(self, rows: slice | NDArray[np.intp]) -> "Sights":
        used, views = np.unique(self.views[rows], return_inverse=True)
        return Sights(self.looks[used], views.reshape(-1, 2), self.motion[rows])

    @property
    def pairs(self) -> NDArray[np.float32]:
        """(rows, 2, width)."""
        return self.looks[self.views]

    def distances(self, pairs: NDArray[np.float32]) -> NDArray[np.float32]:
        """(rows, pairs): 1 less the cosine, as the mean of both views."""
        crop, whole = ((self.looks @ pairs[:, view].T)[self.views[:, view]] for view in (0, 1))
        return np.asarray(1 - (crop + whole) / 2)
