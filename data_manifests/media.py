"""What counts as a video on disk: a file, a recording in pieces, or a folder of numbered pictures."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from ..core.errors import VideoError
from ..core.identity import Fingerprint, fingerprint, sample_hash

BARE_SUFFIXES = {".h264", ".264", ".h265", ".265", ".hevc"}
VIDEO_SUFFIXES = {
    *(".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".wmv", ".asf", ".flv", ".ogv", ".mxf"),
    *(".ts", ".mts", ".m2ts", ".mpg", ".mpeg", ".vob", ".dav", *BARE_SUFFIXES),
}
PICTURE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp"}
PIECE_SUFFIX = ".m4s"
HEAD_OF_PIECES = re.compile(r"(?:.*[_-])?init(?:[_-].*)?\.(?:mp4|m4s)", re.IGNORECASE)
SAMPLED_PICTURES = 8
DOMINANCE = 10
"""A series of pictures is the video if it is this many times as long as the next."""


def in_natural_order(names: Iterable[str]) -> list[str]:
    """`2.jpg` before `10.jpg`."""
    return sorted(names, key=lambda name: (re.sub(r"\d+", lambda n: n[0].zfill(20), name), name))


def suffix_of(name: str) -> str:
    return os.path.splitext(name)[1].lower()  # noqa: PTH122


def frames_among(names: Iterable[str]) -> list[str]:
    """The one numbered series of pictures, in order. Raises VideoError if there are several."""
    names = [name for name in names if name[0] != "."]  # macOS leaves a `._name` beside each copied file.
    videos = {name.rpartition(".")[0] for name in names if suffix_of(name) in VIDEO_SUFFIXES}
    series = defaultdict(list)
    for name in names:
        stem = name.rpartition(".")[0]
        # A picture named after a video is its thumbnail, and ZoneMinder repeats frames with boxes drawn on them.
        is_copy = stem in videos or stem in names or stem.endswith("-analyse")
        if suffix_of(name) in PICTURE_SUFFIXES and re.search(r"\d", stem) and not is_copy:
            series[_series_of(stem) + suffix_of(name)].append(name)
    longest, *others = sorted(series.values(), key=len, reverse=True) or [[]]
    if others and len(others[0]) > max(len(longest) / DOMINANCE, 1):
        raise VideoError(
            f"its pictures form several series, such as {min(longest)} and {min(others[0])}; give each its own folder"
        )
    return in_natural_order(longest)


def _series_of(stem: str) -> str:
    """The name without its counters. A short number on a word, before another number, is a camera's: `cam2_0001`."""
    return re.sub(r"([^\W\d_]{2}\d{1,3}(?=\D+\d))|\d+", lambda match: match[1] or "#", stem)


def pieces_among(names: Iterable[str]) -> list[str]:
    """`init.mp4` and the `.m4s` files that follow it, if there is just one such recording."""
    names = [name for name in names if name[0] != "."]
    heads = [name for name in names if HEAD_OF_PIECES.fullmatch(name)]
    pieces = in_natural_order(name for name in names if suffix_of(name) == PIECE_SUFFIX and name not in heads)
    heads = ["init.mp4"] if "init.mp4" in heads else heads
    return [*heads, *pieces] if len(heads) == 1 and pieces else []


def source_files(path: Path) -> list[Path]:
    """The files that make up the video at `path`, in order."""
    if path.is_dir():
        if not (frames := frames_among(os.listdir(path))):  # noqa: PTH208
            raise VideoError("the folder holds no numbered pictures")
        return [path / name for name in frames]
    if not path.is_file():
        raise VideoError("not a regular file" if path.exists() else f"no such file: {path}")
    is_head = HEAD_OF_PIECES.fullmatch(path.name)
    if suffix_of(path.name) == PIECE_SUFFIX and not is_head and path.with_name("init.mp4").is_file():
        return [path.with_name("init.mp4"), path]  # A day has too many pieces to list them for each.
    in_pieces = is_head or suffix_of(path.name) == PIECE_SUFFIX
    pieces = pieces_among(os.listdir(path.parent)) if in_pieces else []  # noqa: PTH208
    pieces = [pieces[0], path.name] if path.name in pieces[1:] else pieces
    return [path.with_name(name) for name in pieces] if path.name in pieces else [path]


def video_fingerprint(path: Path) -> Fingerprint:
    try:
        return fingerprint(source_files(path), _sample_pictures if path.is_dir() else None)
    except OSError as error:
        raise VideoError(str(error)) from error


def _sample_pictures(files: Sequence[Path]) -> str:
    return f"{len(files)}x{sample_hash(files[:: max(len(files) // SAMPLED_PICTURES, 1)])}"


def size_of(path: Path) -> int:
    """Bytes, which stand for a video's length until it is opened."""
    with suppress(VideoError, OSError):
        return max(sum(file.stat().st_size for file in source_files(path)), 1)
    return 1
