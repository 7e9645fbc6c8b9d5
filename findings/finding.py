"""A finding is an event with its recording. This tells when two of them are one."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple

from ..core.errors import VideoError
from ..data_manifests.media import HEAD_OF_PIECES, video_fingerprint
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

    @property
    def span(self) -> tuple[float, float]:
        """On the clock, if it has one."""
        return (self.zero or 0) + self.event.start_seconds, (self.zero or 0) + self.event.end_seconds

    def repeats(self, old: "Finding", length_of: Callable[[Source], float]) -> bool:
        """For two that overlap, in their recordings' seconds or on one camera's clock.

        In doubt they are two, since two cameras may have one name, and an event that is taken as known raises no alert.
        """
        own, other = self.source, old.source
        if not (own.path and other.path) or (own.path, own.content) == (other.path, other.content):
            return True
        path, old_path = Path(own.path), Path(other.path)
        if not (self.zero and old.zero) or abs(self.zero - old.zero) < 1:
            was_unfinished = own.opening == other.opening and other.path.startswith(f"{path.with_suffix('')}.")
            if own.continues(other) or ((own.content == other.content or was_unfinished) and not other.is_in_place):
                return True
        if not (self.zero and old.zero and self.event.camera == old.event.camera):
            return False
        starts, ends = zip(self.span, old.span, strict=True)
        first = self if self.zero < old.zero else old
        are_in_a_row = abs(self.zero - old.zero) >= max(length_of(first.source) - SEAM_SECONDS, 1)
        share_pieces = path.parent == old_path.parent and any(
            HEAD_OF_PIECES.fullmatch(p.name) for p in (path, old_path)
        )
        return max(starts) < min(ends) and (are_in_a_row or share_pieces)

    def going_on_as(self, later: Event) -> "Finding":
        """`later` may count its seconds from elsewhere: another file, or the other side of a break."""
        own, shift = self.event, 0.0
        if later.start_time and self.zero and (later.video, later.start_seconds) != (own.video, own.start_seconds):
            shift = later.start_time.timestamp() - later.start_seconds - self.zero
        if later.peak_score >= own.peak_score:
            own = replace(own, peak_score=later.peak_score, peak_seconds=later.peak_seconds + shift, box=later.box)
        if later.end_seconds + shift > own.end_seconds:
            frames = max(later.end_frame, own.end_frame)
            own = replace(own, end_seconds=later.end_seconds + shift, end_frame=frames, end_time=later.end_time)
        return replace(self, event=own)

    def clip_for(self, new: "Finding") -> tuple[float, float] | None:
        """What its clip shows, in the seconds of one that repeats it."""
        shift = self.zero - new.zero if self.zero and new.zero and not new.source.continues(self.source) else 0.0
        return self.clip and (self.clip[0] + shift, self.clip[1] + shift)
