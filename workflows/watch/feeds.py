"""A thread for each source, which decodes it into a queue."""

import queue
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from ...core.errors import VadError, VideoError
from ...core.progress import log, pass_over
from ...core.timeline import Span
from ...data_manifests.cameras import Camera, Cameras, Recording
from ...data_manifests.media import source_files
from ...data_manifests.survey import Survey, find_videos
from ...extract import (
    UPRIGHT,
    Decoder,
    Frame,
    Orientation,
    Request,
    StreamDecoder,
    View,
    create_decoder,
    orientation,
    snippets_of,
)
from ...findings import Findings, Source, source_of
from ...findings.clips import LONG_SIDE
from .sources import Folder, Stream

MOST_QUEUED = 32
CLIP_PLACES = (0, 4, 8, 12)
FIRST_WAIT, LONGEST_WAIT = 0.25, 8.0
"""Seconds between attempts to connect. They double."""
SCAN_SECONDS, SETTLED_SECONDS = 1.0, 5.0
"""A file is whole once it has not changed for that long. If it grows after all, it is read again."""
NEVER = datetime.min.replace(tzinfo=UTC)


@dataclass(frozen=True, eq=False)
class Part:
    """A file, or one connection to a stream."""

    recording: Recording
    video: str
    source: Source = Source()  # noqa: RUF009
    stamp: str | None = None
    """A file's size and time of change, as it was read."""


@dataclass(frozen=True)
class Seen:
    """A snippet."""

    part: Part
    span: Span
    pictures: list[Any]
    frames: list[Frame]
    """A few, small enough to hold for a clip."""
    turned: Orientation
    zero: datetime | None
    """The clock time of the part's second 0."""
    came: float = field(default_factory=time.monotonic)


@dataclass(frozen=True)
class Over:
    part: Part
    problem: str | None = None
    had_pictures: bool = True


class Feed(threading.Thread):
    is_live = False

    def __init__(self, cameras: Callable[[], Cameras], request: Request, wake: Callable[[], None]) -> None:
        """`cameras` gives the settings of the moment. `request` says what to take from each snippet."""
        super().__init__(daemon=True)
        self.queue = queue.Queue[Seen | Over](MOST_QUEUED)
        self.stopping = threading.Event()
        self._cameras, self._request, self._wake = cameras, request, wake

    def run(self) -> None:
        for message in self._messages():
            while not self.stopping.is_set():
                with suppress(queue.Full):
                    self.queue.put(message, timeout=0.2)
                    break
            if self.stopping.is_set():
                return
            self._wake()

    def account(self) -> None:
        """Name what it has not read."""

    def _messages(self) -> Iterator[Seen | Over]:
        raise NotImplementedError

    def _read(self, part: Part, decoder: Decoder) -> Iterator[Seen]:
        request = replace(self._request, path=part.recording.path, ignore=part.recording.settings.ignore)
        turned = None
        for snippet, pictures, span in snippets_of(decoder, request):
            turned = turned or orientation(snippet[0].picture)
            size = View.shown(snippet[0], UPRIGHT, LONG_SIDE)
            few = {snippet[place].number: snippet[place] for place in CLIP_PLACES}.values()
            small = {id(frame.picture): frame.picture for frame in few}
            if (snippet[0].picture.width, snippet[0].picture.height) != (size.width, size.height):
                small = {key: each.reformat(size.width, size.height, threads=1) for key, each in small.items()}
            frames = [frame._replace(picture=small[id(frame.picture)], pixel_aspect=1) for frame in few]
            yield Seen(part, span, pictures, frames, turned, part.recording.start)


class StreamFeed(Feed):
    """Its seconds count from when the watch began, across connections."""

    is_live = True

    def __init__(
        self, source: Stream, cameras: Callable[[], Cameras], request: Request, wake: Callable[[], None]
    ) -> None:
        super().__init__(cameras, request, wake)
        self._source = source

    def _messages(self) -> Iterator[Seen | Over]:
        began, wait, last = time.monotonic(), FIRST_WAIT, Span(0, 0, 0, 0)
        while True:
            part = self._part()
            decoder = StreamDecoder(self._source.address, again=last.end > 0)
            problem, shift, frames = "the stream ended", None, last.end_frame
            try:
                for seen in self._read(part, decoder):
                    if (settings := self._part().recording.settings) != part.recording.settings:
                        if settings.ignore == part.recording.settings.ignore:
                            part = self._part()
                        elif shift is not None:
                            break  # New zones take a new connection.
                    shift, span = shift or max(decoder.began - began, last.end), seen.span
                    last = span.later(shift, frames)
                    zero = datetime.now(UTC) - timedelta(seconds=time.monotonic() - decoder.began + shift)
                    shifted = [frame._replace(seconds=frame.seconds + shift) for frame in seen.frames]
                    yield replace(seen, part=part, span=last, frames=shifted, zero=zero.astimezone(settings.timezone))
                    wait = FIRST_WAIT if span.end > LONGEST_WAIT else wait
            except Exception as error:  # Whatever it is, the camera is tried again. Only our own words are shown.
                problem = str(error) if isinstance(error, VideoError) else type(error).__name__
            yield Over(part, problem, had_pictures=shift is not None)
            if self.stopping.wait(wait):
                return
            wait = min(2 * wait, LONGEST_WAIT)

    def _part(self) -> Part:
        name = self._source.name
        return Part(Recording(Path(name), name, None, self._cameras().named(name) or Camera()), name)


class FolderFeed(Feed):
    """It takes each file once it is whole, oldest first, and drops nothing."""

    def __init__(
        self,
        source: Folder,
        findings: Findings,
        cameras: Callable[[], Cameras],
        request: Request,
        wake: Callable[[], None],
    ) -> None:
        super().__init__(cameras, request, wake)
        self._source, self._findings = source, findings
        self._stamps: dict[Path, tuple[str, float | None]] = {}
        """For each file that is there, its stamp, and since when; or None once it has been taken."""

    def _messages(self) -> Iterator[Seen | Over]:
        while not self.stopping.is_set():
            began, ready = time.monotonic(), []
            try:
                ready = self._whole_files()
            except (VadError, OSError) as error:
                log.warning("%s cannot be read, and is tried again: %s", self._source.path, error)
            pause = max(SCAN_SECONDS, 10 * (time.monotonic() - began))
            for path in sorted(ready, key=lambda path: self._recording(path).start or NEVER):
                yield from self._file(self._recording(path))
            self.stopping.wait(0 if ready else pause)

    def account(self) -> None:
        with suppress(VadError, OSError):
            (survey := find_videos(self._source.path)).report()
            left = [path for path, stamp, _ in _files(survey) if not self._findings.has_taken(path, stamp)]
            pass_over(dict.fromkeys(left, "not yet read to its end; the next watch takes it"))

    def _recording(self, path: Path) -> Recording:
        return self._cameras().recording(path, self._source.name)

    def _file(self, recording: Recording) -> Iterator[Seen | Over]:
        path, fps = recording.path, self._request.fps
        stamp, _ = self._stamps[path]
        self._stamps[path] = stamp, None
        part = Part(recording, str(path), source_of(path, fps), stamp)
        try:
            yield from self._read(part, decoder := create_decoder(path, fps))
            yield Over(part, "; ".join(decoder.damage) or None)
        except Exception as error:  # Whatever a strange file provokes, it costs that file alone.
            yield Over(part, str(error), had_pictures=False)

    def _whole_files(self) -> list[Path]:
        survey, now, stamps = find_videos(self._source.path), time.monotonic(), {}
        for path, cause in survey.missed.items():
            log.warning("%s is passed over: %s.", path, cause)
        for path, stamp, changed in _files(survey):
            if not (known := self._stamps.get(path)) or known[0] != stamp:
                is_old = not known and time.time() - changed > SETTLED_SECONDS
                known = stamp, None if self._findings.has_taken(path, stamp) else now - SETTLED_SECONDS * is_old
            stamps[path] = known
        with suppress(OSError):
            for path in self._stamps.keys() - stamps.keys():
                self._findings.forget(path)
        self._stamps = stamps
        return [path for path, (_, since) in stamps.items() if since is not None and now - since >= SETTLED_SECONDS]


def _files(survey: Survey) -> Iterator[tuple[Path, str, float]]:
    """Each with its stamp, and when it last changed."""
    for video in survey.videos:
        with suppress(VideoError, OSError):  # The recorder has removed it.
            # Pieces after an init.mp4 never stop coming, so each is a file of its own.
            for path in [video] if video.is_dir() else source_files(video)[1:] or [video]:
                stat = path.stat()
                yield path, f"{stat.st_size} {stat.st_mtime_ns}", stat.st_ctime
