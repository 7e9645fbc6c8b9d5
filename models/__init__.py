"""Networks and losses: tensors in, tensors out."""

from ..core.records import Record as Settings
from .base import Batch, Model, Output
from .registry import DEFAULT_MODEL, MODELS, code_of, find_model, model_name

__all__ = ["DEFAULT_MODEL", "MODELS", "Batch", "Model", "Output", "Settings", "code_of", "find_model", "model_name"]
