"""Reaching any moment of a recording, on the clock that its events are timed by."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import av

from ..core.errors import VideoError
from ..data_manifests.containers import open_video
from ..data_manifests.media import source_files
from ..extract import Frame, Orientation, create_decoder, orientation
from ..extract.decode.frames import squeezed_shape
from .clips import ClipWriter, picture_of

HELD_FRAMES = 32
"""That a decoder may have read, but not yet given out."""
INDEXED = ("mov", "matroska")
BROWSER_CODECS = {".mp4": {"h264"}, ".m4v": {"h264"}, ".webm": {"vp8", "vp9"}}


@dataclass(frozen=True, eq=False, repr=False)
class Footage:
    """A video that was scored."""

    path: Path
    fps: float | None
    duration: float
    threshold: float = 0.5
    following: "Footage | None" = None
    """The recorder's next file."""


def frames_near(video: Footage | None, spans: Sequence[tuple[float, float]], threads: int = 1) -> Iterator[Frame]:
    """Of that file and those after it. Far from any span they are not decoded, and their pictures mean nothing."""
    offset, last = 0.0, None

    def sift(groups: Iterator[Any], _: object) -> Iterator[tuple[Any, av.VideoFrame | None]]:
        for group in groups:
            slack = group.seconds + (HELD_FRAMES * last.step + 1 if last else 0)
            near = not last or any(start - slack < last.seconds < end for start, end in spans)
            yield group, last.picture if last and group.is_whole and not near else None

    while video:
        decoder, last = create_decoder(video.path, video.fps, threads=threads), None
        decoder.sift = sift
        for frame in decoder:
            yield (last := frame._replace(seconds=frame.seconds + offset))
        offset, video = offset + video.duration, video.following


def piece_of(video: Footage, start: float, end: float, *, is_plain: bool) -> bytes:
    """An H.264 clip, whose second 0 is `start`."""
    turned, frames = _from(video, start, end, is_plain)
    writer = None
    with io.BytesIO() as data:
        for frame in frames:
            (writer := writer or ClipWriter(data, start, frame, turned)).add(frame)
        assert writer
        writer.close()
        return data.getvalue()


def picture_at(video: Footage, seconds: float, *, is_plain: bool) -> bytes:
    turned, frames = _from(video, seconds, seconds, is_plain)
    return picture_of(next(frames), turned, None)


class Playable(NamedTuple):
    shape: float | None
    """Its width over its height, where a browser would get that wrong."""


def as_playable(video: Path) -> Playable | None:
    """If every browser plays the file itself, on our time axis."""
    if video.is_dir() or video.suffix.lower() not in BROWSER_CODECS:
        return None
    try:
        if len(source_files(video)) > 1:
            return None
        container, stream = open_video(video)
    except VideoError:
        return None
    with container:
        codec = stream.codec_context
        plays = (
            container.format.name.startswith(INDEXED)
            and len(container.streams.video) == 1
            and codec.name in BROWSER_CODECS[video.suffix.lower()]
            and codec.pix_fmt in ("yuv420p", "yuvj420p")
            and (stream.start_time or 0) * (stream.time_base or 0) < 0.1
        )
        shape = squeezed_shape(stream.width, stream.height, float(stream.sample_aspect_ratio or 0))
        return Playable(shape) if plays else None


def _from(video: Footage, start: float, end: float, is_plain: bool) -> tuple[Orientation, Iterator[Frame]]:
    """The frame that shows at `start`, and those that follow before `end`."""
    frames = frames_near(video, [(start, end)])
    if not (first := next(frames, None)):
        raise VideoError("no frame of it can be decoded")

    def within(shown: Frame) -> Iterator[Frame]:
        for frame in (is_plain and _sought(video.path, first, start)) or frames:
            if frame.seconds > start:
                yield shown
                if frame.seconds >= end:
                    return
            shown = frame
        yield shown

    return orientation(first.picture), within(first)


def _sought(path: Path, first: Frame, seconds: float) -> Iterator[Frame] | None:
    """From the key frame before, where an index and sound timestamps make that exact."""
    if seconds < 30 or path.is_dir() or len(source_files(path)) > 1 or first.picture.time is None:
        return None
    container, stream = open_video(path)
    if not (container.format.name.startswith(INDEXED) and stream.time_base):
        container.close()
        return None
    origin, tick = first.picture.time - first.seconds, stream.time_base

    def frames() -> Iterator[Frame]:
        with container:
            container.seek(round((origin + seconds - 1) / tick), stream=stream)
            for picture in container.decode(stream):
                yield first._replace(seconds=picture.time - origin, picture=picture)

    return frames()
