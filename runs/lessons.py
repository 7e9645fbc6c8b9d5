"""What verdicts have taught: a correction to another scorer's logits. docs/review.md describes it."""

from typing import Any, NamedTuple

import numpy as np
import xxhash
from numpy.typing import NDArray

from ..core.records import Record

UNTRAINED = "prompts"
"""In a model's place, for a run whose lessons correct the untrained scorer."""


class Prompts(Record):
    """The user's own, for the untrained scorer."""

    prompts: tuple[str, ...] = ()
    normal_prompts: tuple[str, ...] = ()
    only_prompts: bool = False


class Teaching(Record):
    verdicts: dict[str, str]
    """By the id of the event."""
    corrects: str | None = None
    """The SHA-256 of the weights of the trained run that the lessons were added to."""
    held_out: dict[str, Any] = {}  # noqa: RUF012


class Lessons(NamedTuple):
    weights: NDArray[np.float32]
    """Of a row's look at what moves, then of its motion, then a constant."""
    memories: NDArray[np.float32]
    """(memories, 2, width): both views of moments that were judged."""
    radii: NDArray[np.float32]
    shifts: NDArray[np.float32]
    """What is added to the logit of a row within that distance of the memory."""
    cameras: NDArray[np.int64]
    """`camera_number` of each memory's. To CLIP two corridors look alike, so looks alone would not keep them apart."""

    def on(self, camera: str) -> "Lessons":
        own = self.cameras == camera_number(camera)
        return Lessons(self.weights, self.memories[own], self.radii[own], self.shifts[own], self.cameras[own])


def camera_number(name: str) -> int:
    return xxhash.xxh3_64_intdigest(name.casefold().encode(errors="surrogateescape")) >> 1
