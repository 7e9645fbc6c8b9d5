"""Sentences, in the space of a backbone's features."""

import hashlib
import threading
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


class TextEncoder:
    """Its network is loaded when it is first needed, and stays. Any thread may use it."""

    def __init__(self, target: Target) -> None:
        if target.backbone.name not in READERS:
            raise VadError(f"Prompts need features from {' or '.join(READERS)}, not from {target.backbone.name}.")
        self._target, self._lock = target, threading.Lock()
        self._clip: object = None

    def __call__(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """(texts, width), of unit length."""
        with self._lock:
            from .backbones import clip

            path = self._target.weights.path
            self._clip = self._clip or clip.load_clip(self._target.backbone, read_weights(path) if path else None)
            return clip.embed_texts(self._clip, texts).numpy()


def embed_texts(target: Target, texts: Sequence[str]) -> NDArray[np.float32]:
    """They are cached, since loading the text tower takes longer than a short job."""
    encoder, name = TextEncoder(target), hashlib.sha256(repr([target.weights.digest, *texts]).encode()).hexdigest()[:32]
    path = cache_folder("texts") / f"{name}.npy"
    with suppress(OSError, ValueError, EOFError):
        return np.asarray(np.load(path), np.float32)
    embedded = encoder(texts)
    with atomic_write(path) as file:
        np.save(file, embedded)
    return embedded
