"""Videos whose frames say which they are."""

import re
from fractions import Fraction

import av
import numpy as np

FRAGMENTED = {"movflags": "frag_keyframe+empty_moov+default_base_moof+skip_trailer"}
COLOURS = np.array([[200, 40, 40], [40, 200, 40], [40, 40, 200], [32, 32, 32]], np.uint8)


def numbered(index, width=160, height=120):
    """The index in binary over four known colours, over noise that gives damage something to hit."""
    picture = np.random.default_rng(index).integers(0, 255, (height, width, 3), np.uint8)
    columns = np.arange(width)
    picture[: height // 3] = (255 * (index >> (columns * 8 // width) & 1))[:, None]
    picture[height // 3 : 5 * height // 6] = COLOURS[columns * 4 // width]
    return picture


def number_of(picture):
    height, width, _ = picture.shape
    return sum(int(picture[height // 6, (2 * bit + 1) * width // 16].mean() > 128) << bit for bit in range(8))


def colour_error(picture):
    height, width, _ = picture.shape
    return np.abs(picture[height // 2, width // 8 :: width // 4][:4].astype(int) - COLOURS).max()


def write_video(
    path,
    pictures,
    fps=30,
    *,
    codec="libx264",
    times=None,
    pixels="yuv420p",
    options=None,
    muxer=None,
    prepare=None,
    **colour,
):
    """`times` are in seconds. `colour` goes to the conversion from RGB."""
    path.parent.mkdir(parents=True, exist_ok=True)
    tick = Fraction(1, 1000) if times is not None else 1 / Fraction(fps)
    with av.open(str(path), "w", options=muxer) as container:
        stream = container.add_stream(codec, rate=Fraction(fps), options=options or {})
        stream.pix_fmt, stream.codec_context.time_base = pixels, tick
        for index, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), format="rgb24").reformat(
                format=pixels, **colour
            )
            if index == 0:
                stream.height, stream.width = picture.shape[:2]
                if prepare:
                    prepare(stream)
            frame.pts, frame.time_base = index if times is None else round(times[index] * 1000), tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def write_numbered(path, frames=60, fps=30, **options):
    return write_video(path, map(numbered, range(frames)), fps, **options)


def scene(seed, event, moments):
    """A still grey scene that turns red during `event`, in seconds from its first frame."""
    random = np.random.default_rng(seed)
    calm = (random.integers(90, 150) + random.integers(-9, 9, (48, 64, 3))).astype(np.uint8)
    alarm = calm.copy()
    alarm[:24] = (230, 30, 30)
    return (alarm if event and event[0] <= moment < event[1] else calm for moment in moments)


def write_scene(path, seed, event=None, *, seconds=6, fps=30, times=None, **options):
    moments = np.arange(round(seconds * fps)) / fps if times is None else np.subtract(times, times[0])
    return write_video(path, scene(seed, event, moments), fps, times=times, **options)


def street(seconds, fps, walk=None, change=lambda picture, _: picture):
    """A textured scene. During `walk` a red figure crosses its lower left. `change` alters the picture of each time."""
    ground = (
        np.random.default_rng(0).integers(70, 150, (15, 20, 1)).repeat(8, 0).repeat(8, 1).repeat(3, 2).astype(float)
    )
    for moment in np.arange(seconds * fps) / fps:
        picture = ground.copy()
        if walk and walk[0] <= moment < walk[1]:
            left = 8 + round(56 * (moment - walk[0]) / (walk[1] - walk[0]))
            picture[72:96, left : left + 10] = (160, 0, 0)
        yield change(picture, moment).clip(0, 255).astype(np.uint8)


def cut_into_pieces(video, folder, names):
    """A fragmented MP4 as init.mp4, and a piece for each of its groups of pictures."""
    data = video.read_bytes()
    starts = [match.start() - 4 for match in re.finditer(b"moof", data)]
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "init.mp4").write_bytes(data[: starts[0]])
    for name, start, end in zip(names, starts, [*starts[1:], None], strict=False):
        (folder / f"{name}.m4s").write_bytes(data[start:end])
    return len(starts)
