"""An event's H.264 clip and its picture, so that any source plays in a browser."""

import io
from fractions import Fraction
from typing import BinaryIO

import av
import numpy as np
from PIL import Image, ImageDraw

from ..core.boxes import Box
from ..extract import Frame, Orientation, Renderer, View

MARGIN_SECONDS = 3.0
MOST_SECONDS = 60.0
LONG_SIDE = 640
LEAST_STEP = 1 / 16
"""Seconds between a clip's frames."""
TICK = Fraction(1, 1000)
FRAGMENTS = {"movflags": "frag_keyframe+empty_moov+default_base_moof", "flush_packets": "1"}
"""A clip that was cut short by a kill plays up to its last key frame."""
CODING = {"preset": "ultrafast", "tune": "zerolatency", "crf": "26", "g": "24", "threads": "1"}


class ClipWriter:
    """It takes frames in order, of any size, and shows those from `start` on."""

    def __init__(self, file: BinaryIO, start: float, first: Frame, turned: Orientation) -> None:
        self.start = self.end = start
        view = View.shown(first, turned, LONG_SIDE)
        self._renderer, self._stamp = Renderer(view, turned=turned), -1
        self._container = av.open(file, "w", format="mp4", options=FRAGMENTS)
        self._stream = self._container.add_stream("libx264", options=CODING)
        self._stream.height, self._stream.width, self._stream.codec_context.time_base = view.height, view.width, TICK

    def add(self, frame: Frame) -> None:
        self.end = max(self.end, frame.seconds + frame.duration)
        if self._stamp >= 0 and frame.seconds - self.start < self._stamp * TICK + LEAST_STEP:
            return
        picture = self._renderer.for_encoding(frame.picture)
        self._stamp = round((frame.seconds - self.start) / TICK) if self._stamp >= 0 else 0
        picture.pts, picture.time_base = self._stamp, TICK
        self._container.mux(self._stream.encode(picture))

    def close(self) -> None:
        with self._container:
            self._container.mux(self._stream.encode())


def picture_of(frame: Frame, turned: Orientation, box: Box | None) -> bytes:
    """A JPEG, with the box drawn on it."""
    image = Image.fromarray(Renderer(View.shown(frame, turned, LONG_SIDE), turned=turned).upright(frame.picture))
    if box and box != Box():
        ImageDraw.Draw(image).rectangle((np.array(box) * (image.size * 2)).tolist(), outline="yellow", width=2)
    image.save(data := io.BytesIO(), "JPEG", quality=80)
    return data.getvalue()
