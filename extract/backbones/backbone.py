"""What is known of a backbone without building it."""

from dataclasses import dataclass

from ...core.download import HubFile, WebFile

Colour = tuple[float, ...]

TIMM = "timm/"
NO_WEIGHTS = "none"


@dataclass(frozen=True)
class Backbone:
    name: str
    build: str
    """`module:function`. It takes this record and a checkpoint's tensors, or None for a network to fill."""
    width: int
    weights: WebFile | HubFile | None
    """None for a network without weights."""
    identity: str = NO_WEIGHTS
    """For a user's own, a hash of its class and of the weights that it loads itself."""
    gflop: float = 0.0
    """The cost of one crop at `size`, for estimates of time; 0 if unknown."""
    size: int = 224
    resizable: bool = False
    mean: Colour = (0.485, 0.456, 0.406)
    std: Colour = (0.229, 0.224, 0.225)
    places: tuple[int, ...] | None = None
    """The frames that a video network reads together, as (batch, 3, time, size, size).

    None for an image network, which takes (batch, 3, size, size).
    """
