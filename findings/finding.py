"""A finding is an event with its recording. This tells when two of them are one."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from ..core.errors import VideoError
from ..data_manifests.media import video_fingerprint
from ..data_manifests.recordings import SEAM_SECONDS
from ..detect import Event


class Source(NamedTuple):
    """What tells a recording from any other, though it is moved or grows. A stream has none of it."""

    path: str | None = None
    content: str | None = None
    opening: str | None = None
    """A hash of its first picture."""

    @property
    def is_in_place(self) -> bool:
        """If so, another file with its content is a copy, not this one moved."""
        with suppress(VideoError):
            return bool(self.path and video_fingerprint(Path(self.path)).whole == self.content)
        return False

    def continues(self, old: "Source") -> bool:
        """Whether it is that file, perhaps grown."""
        return self.path == old.path and (self.opening == old.opening or not (self.opening and old.opening))


@dataclass(frozen=True)
class Finding:
    event: Event
    source: Source = Source()  # noqa: RUF009
    state: Literal["open", "cut off", "ended", "marked"] = "ended"
    """It is cut off if the pictures stopped before it did, and marked if a person found it."""
    clip: tuple[float, float] | None = None
    """What its clip shows, in the event's seconds."""

    @property
    def id(self) -> str:
        assert self.event.id
        return self.event.id

    @property
    def zero(self) -> float | None:
        """The clock's timestamp at the event's second 0."""
        return self.event.start_time.timestamp() - self.event.start_seconds if self.event.start_time else None

    def repeats(self, old: "Finding") -> bool:
        """For two that overlap, in their recordings' seconds or on one camera's clock."""
        own, other = self.source, old.source
        if not (own.path and other.path):
            return True
        if own.continues(other):
            return True
        path, old_path = Path(own.path), Path(other.path)
        if not (self.zero and old.zero):
            was_unfinished = own.opening == other.opening and other.path.startswith(f"{path.with_suffix('')}.")
            return (own.content == other.content or was_unfinished) and not other.is_in_place
        if abs(self.zero - old.zero) < 1:
            is_that_camera = own.content == other.content or self.event.camera == old.event.camera
            return is_that_camera and not other.is_in_place
        # Another file of the camera. Two folders may hold two cameras of one name, unless the event leads across.
        spans = [
            (zero + e.start_seconds, zero + e.end_seconds)
            for zero, e in [(self.zero, self.event), (old.zero, old.event)]
        ]
        starts, ends = zip(*spans, strict=True)
        leads_across = min(starts) < max(self.zero, old.zero) + SEAM_SECONDS
        is_that_camera = self.event.camera == old.event.camera and (leads_across or path.parent == old_path.parent)
        return is_that_camera and max(starts) < min(ends)

    def clip_for(self, new: "Finding") -> tuple[float, float] | None:
        """What its clip shows, in the seconds of one that repeats it."""
        shift = self.zero - new.zero if self.zero and new.zero and not new.source.continues(self.source) else 0.0
        return self.clip and (self.clip[0] + shift, self.clip[1] + shift)
