"""Sentences, in the space of a backbone's features."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..core.errors import VadError
from .backbones.weights import read_weights
from .targets import Target


def embed_texts(target: Target, texts: Sequence[str]) -> NDArray[np.float32]:
    """(texts, width), of unit length."""
    if target.backbone.name != "clip":
        raise VadError(f"Prompts need clip features, not those of {target.backbone.name}.")
    from .backbones import clip

    return clip.embed_texts(texts, read_weights(target.weights.path) if target.weights.path else None).numpy()
