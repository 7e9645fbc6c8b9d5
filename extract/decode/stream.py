"""A live camera, over RTSP or HTTP."""

import logging
import math
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av

from ...core.errors import VideoError
from ...data_manifests.containers import MOST_PIXELS
from .frames import Decoder, Frame

PROTOCOLS = {
    **dict.fromkeys(["rtsp", "rtsps"], "tcp,tls,rtp"),
    **dict.fromkeys(["http", "https"], "tcp,tls,http,https,crypto"),
}
"""What an address of each kind may lead to. Never a local file."""
SILENT_SECONDS = 5.0
KEYS_ONLY_SECONDS, HOPELESS_SECONDS = 1.5, 10.0
"""So far behind, only key frames are decoded; and so far, the stream is opened anew."""
HLS_SECONDS = 20.0
"""HLS comes in whole pieces, so it may be this much further behind."""
DRIFT = 1e-3
"""A camera's clock may run this much slower than ours."""
UNTIMED_FORMATS = ("mpjpeg", "mjpeg", "jpeg_pipe", "h264", "hevc")

# FFmpeg's log is on whenever any thread reads a file, and its messages repeat addresses.
logging.getLogger("libav").addHandler(logging.NullHandler())
logging.getLogger("libav").propagate = False


class StreamDecoder(Decoder):
    """One connection. Seconds count from its first picture."""

    is_live = True

    def __init__(self, address: str, *, again: bool = False) -> None:
        """A recording that is served over HTTP plays in real time, and not `again`."""
        super().__init__(Path(), None, 1)
        self._address, self._again = address, again
        self.began = math.inf
        """By `time.monotonic`: as early as the quickest picture shows it to be."""
        self.behind = False

    def __iter__(self) -> Iterator[Frame]:
        try:
            yield from self._frames()
        except av.FFmpegError as error:  # Its text holds the address.
            silent = isinstance(error, av.error.ExitError)
            raise VideoError(f"it sent nothing for {SILENT_SECONDS:g} s" if silent else str(error.strerror)) from None

    def _frames(self) -> Iterator[Frame]:
        scheme, _, rest = self._address.partition(":")
        options = {
            "protocol_whitelist": PROTOCOLS[scheme.lower()],
            "rtsp_transport": "tcp",
            "allowed_media_types": "video",
            "analyzeduration": "500000",
            "fpsprobesize": "0",
        }
        with av.open(
            f"{scheme.lower()}:{rest}", options=options, timeout=SILENT_SECONDS, metadata_errors="replace"
        ) as on:
            if not on.streams.video:
                raise VideoError("it has no video stream")
            is_recording = bool(on.duration) and scheme.lower().startswith("http")
            if is_recording and self._again:
                raise VideoError("it is a recording, and has been played")
            stream, first, number, seconds, step, heard = on.streams.video[0], None, 0, -1.0, 0.1, time.monotonic()
            stream.codec_context.options, stream.thread_count = {"max_pixels": str(MOST_PIXELS)}, 1
            for picture, stamp in self._pictures(on.demux(stream), stream):
                now = time.monotonic()
                arrived = seconds + max(now - heard, 1e-3) if number else 0.0
                if on.format.name in UNTIMED_FORMATS:
                    due = arrived
                elif stamp is None:  # Such as the last picture before a stall, which FFmpeg holds until it gives up.
                    due = min(arrived, seconds + step) if number else 0.0
                else:  # A stamp that goes back starts a new count.
                    first = stamp - arrived if first is None or stamp - first < seconds - 1 else first
                    due = stamp - first
                if due > seconds:
                    step = 0.9 * step + 0.1 * min(due - seconds, 1) if number else step
                    if number and due > arrived + HOPELESS_SECONDS:
                        raise VideoError("its clock leapt")
                    seconds = due
                    if is_recording and number:
                        time.sleep(max(self.began + seconds - now, 0))
                        now = time.monotonic()
                    self.began, heard = min(self.began + DRIFT * step, now - seconds), now
                    yield Frame(number, seconds, step, picture, step, float(stream.sample_aspect_ratio or 0))
                    number += 1
                if (delay := now - self.began - seconds - HLS_SECONDS * (on.format.name == "hls")) > HOPELESS_SECONDS:
                    raise VideoError(f"it fell {HOPELESS_SECONDS:g} s behind")
                self.behind = delay > KEYS_ONLY_SECONDS

    def _pictures(self, packets: Iterator[Any], stream: av.VideoStream) -> Iterator[tuple[av.VideoFrame, float | None]]:
        last, skipping, shown_at = None, False, time.monotonic()
        for packet in packets:
            skipping = not packet.is_keyframe and (skipping or self.behind)
            if skipping and last:
                yield last, None if packet.dts is None else float(packet.dts * packet.time_base)
                continue
            try:
                pictures = stream.decode(packet)
            except av.InvalidDataError:  # A lost packet costs a picture, not the connection.
                pictures = []
            for last in pictures:
                shown_at = time.monotonic()
                yield last, None if last.pts is None else last.time
            if time.monotonic() - shown_at > 6 * SILENT_SECONDS:
                raise VideoError("no picture of it can be decoded")
