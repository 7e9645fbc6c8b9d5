"""How to extract. Nothing here changes what a feature means."""

from dataclasses import dataclass
from importlib.util import find_spec

from ..core.errors import VadError, look_up
from .decode.worker import DECODERS


@dataclass(frozen=True)
class ExtractOptions:
    device: str = "auto"
    precision: str = "auto"
    decoder: str = "pyav"
    workers: int | None = None
    """Decoding processes. By default, enough for the device."""
    batch: int | None = None
    """Snippets a batch. By default it suits the device, and it shrinks if memory runs out."""
    compiles: bool = True
    """Whether a compiled graph may take torch's place."""

    def __post_init__(self) -> None:
        look_up("decoder", self.decoder, DECODERS)
        if self.decoder == "decord" and not find_spec("decord"):
            raise VadError("--decoder decord needs its extra: pip install '.[decord]' in the project's folder.")
