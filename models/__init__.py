"""Networks and losses: tensors in, tensors out."""

from .base import Batch, Model, Output
from .dtcl import Dtcl
from .rtfm import Rtfm
from .vadhoi import Vadhoi

MODELS: dict[str, type[Model]] = {"dtcl": Dtcl, "rtfm": Rtfm, "vadhoi": Vadhoi}
DEFAULT_MODEL = "dtcl"

__all__ = ["DEFAULT_MODEL", "MODELS", "Batch", "Model", "Output"]
