"""Generated video for timing: a textured scene that pans, with shapes moving across it."""

from pathlib import Path

import av
import numpy as np
from PIL import Image

from vad.data_manifests import Video

LOOP_FRAMES = 480


def write_footage(path: Path, frames: int, size: tuple[int, int] = (320, 240), seed: int = 0) -> Video:
    """H.264 at 30 frames a second. Long videos repeat the packets of a loop, so they are quick to make."""
    random, (width, height) = np.random.default_rng(seed), size
    layers = (Image.fromarray(random.integers(0, 255, (n, 2 * n, 3), np.uint8)) for n in (6, 24, 96))
    scene = np.mean([layer.resize((2 * width, height)) for layer in layers], axis=0).astype(np.uint8)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", rate=30, options={"preset": "veryfast"})
        stream.width, stream.height = size
        packets = []
        for index in range(min(frames, LOOP_FRAMES)):
            picture = scene[:, index * width // LOOP_FRAMES :][:, :width].copy()
            for shape in range(3):
                top, left = (shape + 1) * height // 5, index * (shape + 2) * width // 320 % width
                picture[top : top + height // 6, left : left + width // 12] = np.roll([230, 60, 30], shape)
            packets += stream.encode(av.VideoFrame.from_ndarray(picture, format="rgb24"))
        packets += stream.encode()
        for start in range(0, frames, LOOP_FRAMES):
            for packet in packets[: frames - start]:
                copy = av.Packet(bytes(packet))
                copy.stream, copy.time_base, copy.is_keyframe = stream, packet.time_base, packet.is_keyframe
                copy.pts, copy.dts, copy.duration = packet.pts + start, packet.dts + start, 1
                container.mux(copy)
    return Video(path, path.name)
