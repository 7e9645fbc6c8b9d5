"""One video, scored and set against its labels."""

from dataclasses import dataclass

from ..data_manifests import Video
from ..detect import Event, Scores
from .truth import Truth


@dataclass(frozen=True)
class Result:
    video: Video
    scores: Scores
    truth: Truth | None
    """None where the frame labels are unknown."""
    events: list[Event]
