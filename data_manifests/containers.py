"""Opening a video file with FFmpeg, so that it can reach no other file or address."""

import io
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import av
import av.logging
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from ..core.errors import VideoError
from ..core.timeline import DEFAULT_FPS
from .media import source_files

# Containers and bare streams only. Playlists (hls, concat, dash, sdp) would open other files or addresses.
CONTAINERS = "mov,matroska,avi,mpegts,mpeg,asf,flv,ogg,mxf,nut,dv,rm,wtv,dhav,hxvs,ivf,yuv4mpegpipe,gif"
BARE_STREAMS = ("h264", "hevc", "m4v", "mpegvideo", "mjpeg", "obu")
MOST_PIXELS = 8192 * 8192
MOST_FPS = 1000


def open_video(path: Path, fps: float | None = None) -> tuple[InputContainer, VideoStream]:
    """A local file's largest video track. `fps` serves a bare stream that declares no rate."""
    options = {
        "protocol_whitelist": "file",
        "format_whitelist": ",".join([CONTAINERS, *BARE_STREAMS]),
        "max_pixels": str(MOST_PIXELS),
        "resync_size": str(2**31 - 1),  # MPEG-TS would give up at a hole of 64 kB.
        **({"framerate": str(fps)} if fps else {}),
    }
    files = source_files(path)
    source: Any = _Joined(files) if len(files) > 1 else f"file:{path.absolute()}"
    try:
        with complaints() as said:
            container = av.open(source, "r", options=options, metadata_errors="replace")
    except av.FFmpegError as error:
        raise VideoError(_cause(path, error, said)) from None
    tracks = video_tracks(container)
    if not tracks or tracks[0].codec_context is None:
        container.close()
        raise VideoError("its codec is not supported" if tracks else "it has no video stream")
    check_frame_size(tracks[0].width, tracks[0].height)
    tracks[0].codec_context.options = {"max_pixels": str(MOST_PIXELS)}
    return container, tracks[0]


def video_tracks(container: InputContainer) -> list[VideoStream]:
    """The largest first. A track of a few pictures is a thumbnail, whatever their size."""
    tracks = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]
    longest = max((track.frames for track in tracks), default=0)
    return sorted(tracks, key=lambda track: (0 < 20 * track.frames < longest, -pixels_of(track)))


def pixels_of(track: VideoStream) -> int:
    return track.width * track.height if track.codec_context else 0


def declared_fps(container: InputContainer, stream: VideoStream) -> float | None:
    """The first plausible one. FFmpeg's guess follows the timestamps, however wrong they are."""
    rates = [stream.guessed_rate, stream.codec_context.framerate]
    rates = rates[::-1] if container.format.name in BARE_STREAMS else rates
    return next((float(rate) for rate in rates if rate and rate < MOST_FPS), None)


def most_frames_and_seconds(path: Path, fps: float | None) -> tuple[int, float]:
    """Upper bounds on a video's length, found without decoding it."""
    if path.is_dir():
        frames = len(source_files(path))
        return frames, frames / (fps or DEFAULT_FPS)
    container, stream = open_video(path, fps or DEFAULT_FPS)
    with container:
        rate = min(declared_fps(container, stream) or DEFAULT_FPS, fps or MOST_FPS)
        seconds = (container.duration or 0) / av.time_base
        try:
            frames = stream.frames or round(seconds * rate) or sum(1 for _ in container.demux(stream))
        except av.FFmpegError as error:
            raise VideoError(str(error)) from None
    return frames, max(seconds, frames / rate)


def counted_frames_and_rate(path: Path) -> tuple[int, float | None]:
    """By reading every packet, since a header's figures take in sound, offsets and frames that are cut off."""
    container, stream = open_video(path)
    with container:
        try:
            stamps = [packet.pts for packet in container.demux(stream) if packet.size and not packet.is_discard]
        except (av.FFmpegError, IndexError) as error:
            raise VideoError(str(error)) from None
        known = [] if container.format.name in BARE_STREAMS else [stamp for stamp in stamps if stamp is not None]
        seconds = float((max(known, default=0) - min(known, default=0)) * (stream.time_base or 0))
        declared = declared_fps(container, stream)
    mean = (len(known) - 1) / seconds if seconds else declared
    return len(stamps), declared if declared and mean and math.isclose(mean, declared, rel_tol=0.01) else mean


def check_frame_size(width: int, height: int) -> None:
    if width * height > MOST_PIXELS:
        raise VideoError(f"its frames are {width}×{height}; the limit is {MOST_PIXELS:,} pixels")


@contextmanager
def complaints() -> Iterator[list[tuple[int, str, str]]]:
    """FFmpeg's errors, which some formats give only in its log.

    That is off at other times, since a codec's thread that logs can deadlock with Python.
    """
    av.logging.set_skip_repeated(False)
    av.logging.set_level(av.logging.ERROR)
    try:
        with av.logging.Capture() as said:
            yield said
    finally:
        av.logging.set_level(None)


def _cause(path: Path, error: av.FFmpegError, said: Sequence[tuple[int, str, str]]) -> str:
    if not path.stat().st_size:
        return "the file is empty"
    with path.open("rb") as file:
        is_mp4 = file.read(8)[4:] == b"ftyp"
    if is_mp4 and any("moov atom not found" in message for *_, message in said):
        return (
            "an unfinished MP4: it has no index (moov), since it is still being written or was cut off; "
            "a tool such as untrunc can rebuild one"
        )
    return f"not a readable video ({error.strerror})"


class _Joined(io.RawIOBase):
    """Several files, read as one."""

    def __init__(self, files: Sequence[Path]) -> None:
        self._waiting, self._piece = iter(files), io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not (count := self._piece.readinto(buffer)) and (path := next(self._waiting, None)):
            self._piece = io.BytesIO(path.read_bytes())
        return count
