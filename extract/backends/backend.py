"""What the ways of running a network have in common."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Snippets = Sequence[NDArray[np.uint8]]
"""Each is (frames, height, width, 3)."""
Pending = Callable[[], NDArray[np.float32]]
"""Waits for a batch's features: (snippets, crops, width)."""


class Backend(Protocol):
    batch: int
    """The most snippets to submit at once."""
    depth: int
    """How many batches should be under way to keep the device busy."""

    def submit(self, snippets: Snippets) -> Pending: ...
