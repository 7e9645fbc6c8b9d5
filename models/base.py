"""What the training loop and the scorer need of a model."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

from torch import Tensor, nn

from ..core.code import code_hash
from ..core.records import Record

Presets = dict[str, dict[str, dict[str, Any]]]
"""Named `model` and `training` tables. The first holds the defaults, and the others are laid over it."""


class Output(NamedTuple):
    logits: Tensor
    """(sequences, time). A score is the sigmoid of one."""
    embedding: Tensor
    """(sequences, time, channels): what the classifier read."""


class Batch(NamedTuple):
    """As many normal videos as abnormal ones, the normal half first."""

    features: Tensor
    """(videos, crops, segments, width)."""
    labels: Tensor
    """(videos,) of 0.0 and 1.0."""
    pseudo_labels: Tensor | None = None
    """(videos, segments), for a model that has a teacher."""


class Model(nn.Module, ABC):
    """Built as `cls(widths, settings)`. Its input is the feature sets' channels side by side."""

    Settings: ClassVar[type[Record]] = Record
    PRESETS: ClassVar[Presets] = {
        "default": {
            "training": {
                "segments": 32,
                "batch": 32,
                "learning_rate": 1e-3,
                "weight_decay": 5e-3,
                "passes": 24,
                "max_steps": 600,
            }
        }
    }
    """A subclass's own are laid over these."""
    LIGHT: ClassVar[dict[str, Any] | None] = None
    """Settings under which it is cheap enough to train again on folds, for a threshold. None if it never is."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if not cls.__module__.startswith("vad."):
            code_hash(cls)  # Now, since its file may be edited while it trains.

    def __init__(self, widths: Sequence[int], settings: Record) -> None:
        super().__init__()

    @property
    def needs_teacher(self) -> bool:
        return False

    @property
    def reach(self) -> int | None:
        """How many rows on each side a score depends on, if that is bounded."""
        return None

    @abstractmethod
    def forward(self, features: Tensor) -> Output:
        """`features` is (sequences, time, width); a sequence is one crop of one video."""

    @abstractmethod
    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """The weighted terms of the loss."""

    def diagnose(self, batch: Batch) -> dict[str, Tensor]:
        """Figures for the training log that take no part in the loss."""
        return {}
