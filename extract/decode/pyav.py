"""Video files, packet by packet, with PyAV."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import av
import av.logging
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from ...core.errors import VideoError
from .frames import MOST_PIXELS, Decoder, Frame, check_frame_size

# Containers and bare streams only. Playlists (hls, concat, dash, sdp) would open other files or addresses.
FORMATS = "mov,matroska,avi,mpegts,mpeg,asf,flv,ogg,mxf,nut,dv,rm,wtv,dhav,ivf,yuv4mpegpipe,gif"
BARE_STREAMS = "h264,hevc,m4v,mpegvideo,mjpeg,obu"
REORDER_FRAMES = 32
"""A packet's damage shows in frames at most this far on."""
RESTART_SECONDS = 1.0
"""A timestamp that falls back by more means that the recorder's clock restarted."""


def open_video(path: Path, fps: float | None = None) -> tuple[InputContainer, VideoStream]:
    """A local file's main video stream. `fps` serves a bare stream that declares no rate."""
    options = {
        "protocol_whitelist": "file",
        "format_whitelist": f"{FORMATS},{BARE_STREAMS}",
        "max_pixels": str(MOST_PIXELS),
        **({"framerate": str(fps)} if fps else {}),
    }
    try:
        container = av.open(f"file:{path.absolute()}", options=options, metadata_errors="replace")
    except av.FFmpegError as error:
        cause = "the file is empty" if not path.stat().st_size else f"not a readable video ({error.strerror})"
        raise VideoError(cause) from None
    streams = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]
    if not streams or streams[0].codec_context is None:
        container.close()
        raise VideoError("its codec is not supported" if streams else "it has no video stream")
    check_frame_size(streams[0].width, streams[0].height)
    streams[0].codec_context.options = {"max_pixels": str(MOST_PIXELS)}
    return container, streams[0]


class PyAvDecoder(Decoder):
    _faults = 0
    _frames_since_fault = 0

    def __iter__(self) -> Iterator[Frame]:
        container, stream = open_video(self.path, self.fallback_fps)
        with container:
            kind, tick, has_size = container.format.name, float(stream.time_base or 0), stream.width > 0
            bare = kind in BARE_STREAMS.split(",")
            rate = float((stream.codec_context.framerate if bare else None) or stream.guessed_rate or 0)
            if not rate or (bare and rate == self.fallback_fps):
                rate = self.assumed_fps = self.fallback_fps
            self.expected_seconds = (container.duration or 0) / av.time_base
            self.expected_frames = round(self.expected_seconds * rate)

        clock, number, lost = _Clock(1 / rate), -1, 0
        for picture in self._pictures():
            # AVI stores no presentation times, and those that FFmpeg makes up for a bare stream are unreliable.
            stamp = None if bare else picture.dts if kind == "avi" else picture.pts
            after_fault = self._faults > 0 and self._frames_since_fault < REORDER_FRAMES
            missing = clock.advance(None if stamp is None else stamp * tick, gaps_are_losses=after_fault)
            number, lost = number + 1 + missing, lost + missing
            self._frames_since_fault += 1
            duration = picture.duration * tick if picture.duration and not bare else clock.step
            yield Frame(number, clock.seconds, duration, picture)
        if number < 0 and not has_size:  # FFmpeg withholds a size that is past the limit.
            raise VideoError(f"its frames have no size, or one past the limit of {MOST_PIXELS:,} pixels")
        if self._faults:
            self.damage = f"faults in the stream: {self._faults}; frames lost: {lost} of {number + 1}"

    def _pictures(self) -> Iterator[av.VideoFrame]:
        """Threads lose frames around damage, so at the first fault one thread starts over and takes its place."""
        given = 0
        if self.threads > 1:
            for picture in self._decode(self.threads):
                if self._faults:
                    break
                given += 1
                yield picture
            if not self._faults:
                return
            self._faults = 0
        yield from islice(self._decode(1), given, None)

    def _decode(self, threads: int) -> Iterator[av.VideoFrame]:
        container, stream = open_video(self.path, self.fallback_fps)
        stream.thread_type, stream.thread_count = "FRAME", threads
        with container:
            for packet in chain(self._packets(container, stream), [None]):  # None drains the codec.
                try:
                    pictures = stream.decode(packet)
                except av.FFmpegError:
                    self._note_fault()
                    continue
                for picture in pictures:
                    if picture.is_corrupt:
                        self._note_fault()
                    yield picture

    def _packets(self, container: InputContainer, stream: VideoStream) -> "Iterator[av.Packet[VideoStream]]":
        packets = container.demux(stream)
        av.logging.set_skip_repeated(False)
        while True:
            # Matroska tells of a hole or an early end only in its log. That is off at other times, since a
            # codec's thread that logs can deadlock with Python.
            av.logging.set_level(av.logging.ERROR)
            try:
                with av.logging.Capture() as complaints:
                    packet = next(packets)
            except StopIteration:
                return
            except (av.FFmpegError, IndexError):  # PyAV raises IndexError when damage invents a stream.
                self._note_fault()
                return
            finally:
                av.logging.set_level(None)
            if packet.is_corrupt or any(source == container.format.name for _, source, _ in complaints):
                self._note_fault()
            if packet.size:
                yield packet

    def _note_fault(self) -> None:
        self._faults += 1
        self._frames_since_fault = 0


class _Clock:
    """Turns timestamps, which may be absent, repeat or restart, into seconds that rise from 0."""

    def __init__(self, step: float) -> None:
        self.step = step
        """The recent time between frames."""
        self.seconds = -step
        self._origin: float | None = None

    def advance(self, stamp: float | None, *, gaps_are_losses: bool) -> int:
        """Move to the next frame, and return how many were lost before it."""
        now = self.seconds + self.step
        if stamp is not None:
            if self._origin is None or stamp - self._origin < self.seconds - RESTART_SECONDS:
                self._origin = stamp - now
            elif stamp - self._origin > self.seconds:
                now = stamp - self._origin
        gap, self.seconds = now - self.seconds, now
        if gaps_are_losses:
            return max(round(gap / self.step) - 1, 0)
        # A running mean, so that one odd gap does not pass for the frame rate.
        self.step += (min(gap, 2 * self.step) - self.step) / 8
        return 0
