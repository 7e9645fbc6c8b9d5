"""Networks and losses: tensors in, tensors out."""

from .base import Batch, Model, Output
from .contrast import Contrast
from .dtcl import Dtcl
from .rtfm import Rtfm
from .vadhoi import Vadhoi

MODELS: dict[str, type[Model]] = {"contrast": Contrast, "dtcl": Dtcl, "rtfm": Rtfm, "vadhoi": Vadhoi}
DEFAULT_MODEL = "contrast"

__all__ = ["DEFAULT_MODEL", "MODELS", "Batch", "Model", "Output"]
