"""DTCL: dual triplet contrastive learning."""

from .model import Dtcl
from .settings import DtclSettings

__all__ = ["Dtcl", "DtclSettings"]
