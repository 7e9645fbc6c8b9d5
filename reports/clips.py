"""Events cut out as H.264 clips with a thumbnail, so that any source plays in a browser."""

import base64
import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
from PIL import Image

from ..core.errors import VideoError
from ..core.files import atomic_write
from ..data_manifests.containers import open_video
from ..data_manifests.media import source_files
from ..detect import Event
from ..extract import Frame, Renderer, View, create_decoder, orientation

LEAD_SECONDS = 1.0
MOST_SECONDS = 60.0
LONG_SIDE = 640
LEAST_STEP = 1 / 16
"""Seconds between a clip's frames."""
HELD_FRAMES = 32
"""That a decoder may have read, but not yet given out."""
THUMBNAIL = (224, 144)
TICK = Fraction(1, 1000)
BROWSER_CODECS = {".mp4": {"h264"}, ".m4v": {"h264"}, ".webm": {"vp8", "vp9"}}


@dataclass(frozen=True, eq=False, repr=False)
class Footage:
    """A video that was scored."""

    path: Path
    fps: float | None
    duration: float
    threshold: float
    following: "Footage | None" = None
    """The recorder's next file."""


@dataclass
class Clip:
    event: Event
    path: Path
    start: float
    end: float
    """In the source's seconds."""
    thumbnail: str = ""
    """A data URL."""

    @classmethod
    def around(cls, event: Event, path: Path) -> "Clip":
        """With a lead on both sides. Of a long event, the part around its peak."""
        start, end = max(event.start_seconds - LEAD_SECONDS, 0), event.end_seconds + LEAD_SECONDS
        start = max(start, min(event.peak_seconds - MOST_SECONDS / 2, end - MOST_SECONDS))
        return cls(event, path, start, min(end, start + MOST_SECONDS))


def plays_in_browser(video: Path) -> bool:
    """Whether every browser plays the file itself, on our time axis."""
    if video.is_dir() or video.suffix.lower() not in BROWSER_CODECS:
        return False
    try:
        if len(source_files(video)) > 1:
            return False
        container, stream = open_video(video)
    except VideoError:
        return False
    with container:
        codec = stream.codec_context
        return (
            container.format.name.startswith(("mov", "matroska"))
            and len(container.streams.video) == 1
            and codec.name in BROWSER_CODECS[video.suffix.lower()]
            and codec.pix_fmt in ("yuv420p", "yuvj420p")
            and (stream.start_time or 0) * (stream.time_base or 0) < 0.1
        )


def cut_clips(video: Footage, clips: Sequence[Clip], threads: int) -> None:
    """One pass in sequence, with extraction's own clock: seeking is not exact in every container."""
    frames = _frames_near(video, clips, threads)
    if not (first := next(frames, None)):
        raise VideoError("no frame of it can be decoded")
    shown, upcoming = first, next(frames, None)

    def during(clip: Clip) -> Iterable[Frame]:
        nonlocal shown, upcoming
        while upcoming and upcoming.seconds <= clip.start:
            shown, upcoming = upcoming, next(frames, None)
        yield shown
        while upcoming and upcoming.seconds < clip.end:
            shown, upcoming = upcoming, next(frames, None)
            yield shown

    previous_end = 0.0
    for clip in sorted(clips, key=lambda clip: clip.start):
        clip.start = min(max(clip.start, previous_end), clip.event.peak_seconds)
        turned = orientation(first.picture)
        _encode(clip, during(clip), Renderer(View.fitted(first.picture, turned, LONG_SIDE), turned=turned))
        previous_end = clip.end


def _frames_near(video: Footage | None, clips: Sequence[Clip], threads: int) -> Iterator[Frame]:
    """Of that file and those after it. Far from any clip they are not decoded, and their pictures mean nothing."""
    offset, last = 0.0, None

    def sift(groups: Iterator[Any], _: object) -> Iterator[tuple[Any, av.VideoFrame | None]]:
        for group in groups:
            slack = (HELD_FRAMES * last.step + LEAD_SECONDS) if last else 0
            near = not last or any(c.start - group.seconds - slack < last.seconds < c.end for c in clips)
            yield group, last.picture if last and group.is_whole and not near else None

    while video:
        decoder, last = create_decoder(video.path, video.fps, threads=threads), None
        decoder.sift = sift
        for frame in decoder:
            yield (last := frame._replace(seconds=frame.seconds + offset))
        offset, video = offset + video.duration, video.following


def _encode(clip: Clip, frames: Iterable[Frame], renderer: Renderer) -> None:
    with atomic_write(clip.path) as file, av.open(file, "w", format="mp4") as container:
        stream = container.add_stream("libx264", options={"preset": "ultrafast", "crf": "26"})
        stream.codec_context.time_base = TICK
        stamp, peak = -1, None
        for frame in frames:
            if peak is not None and frame.seconds - clip.start < stamp * TICK + LEAST_STEP:
                continue
            pixels = np.ascontiguousarray(renderer.upright(frame.picture))
            if peak is None:
                stream.height, stream.width = pixels.shape[:2]
            if peak is None or frame.seconds <= clip.event.peak_seconds:
                peak = pixels
            picture = av.VideoFrame.from_ndarray(pixels, format="rgb24")
            stamp = max(round((frame.seconds - clip.start) / TICK), stamp + 1)
            picture.pts, picture.time_base = stamp, TICK
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
    assert peak is not None
    thumbnail, data = Image.fromarray(peak), io.BytesIO()
    thumbnail.thumbnail(THUMBNAIL)
    thumbnail.save(data, "JPEG", quality=80)
    clip.thumbnail = f"data:image/jpeg;base64,{base64.b64encode(data.getvalue()).decode()}"
