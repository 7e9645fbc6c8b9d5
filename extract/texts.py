"""Sentences, in the space of a backbone's features."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from ..core.errors import VadError
from ..core.files import atomic_write, cache_folder
from .backbones.weights import read_weights
from .targets import Target

READERS = ("clip-b32", "clip")
"""The backbones that read text."""


def embed_texts(target: Target, texts: Sequence[str]) -> NDArray[np.float32]:
    """(texts, width), of unit length. They are cached, since loading the text tower takes longer than a short job."""
    if target.backbone.name not in READERS:
        raise VadError(f"Prompts need features from {' or '.join(READERS)}, not from {target.backbone.name}.")
    name = hashlib.sha256(repr([target.weights.digest, *texts]).encode()).hexdigest()[:32]
    path = cache_folder("texts") / f"{name}.npy"
    with suppress(OSError, ValueError, EOFError):
        return np.asarray(np.load(path), np.float32)
    from .backbones import clip

    state = read_weights(target.weights.path) if target.weights.path else None
    embedded = clip.embed_texts(target.backbone, texts, state).numpy()
    with atomic_write(path) as file:
        np.save(file, embedded)
    return embedded
