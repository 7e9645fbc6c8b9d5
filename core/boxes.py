"""A rectangle in a picture."""

from typing import NamedTuple


class Box(NamedTuple):
    """In shares of the upright frame."""

    left: float = 0.0
    top: float = 0.0
    right: float = 1.0
    bottom: float = 1.0

    def slices(self, height: int, width: int) -> tuple[slice, slice]:
        return slice(round(self.top * height), round(self.bottom * height)), slice(
            round(self.left * width), round(self.right * width)
        )
