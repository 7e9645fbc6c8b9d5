"""Sampling, the one training loop and pseudo labels."""

import lazy_loader

from .. import core as core  # It tunes the threads of torch, and so must come first.

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
