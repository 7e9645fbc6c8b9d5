"""What counts as a video on disk: a file, or a folder of numbered pictures."""

import os
import re
from pathlib import Path

from .errors import VadError, VideoError
from .files import fingerprint

VIDEO_SUFFIXES = {
    *(".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".wmv", ".asf", ".flv", ".ogv", ".mxf"),
    *(".ts", ".mts", ".m2ts", ".mpg", ".mpeg", ".vob", ".dav", ".h264", ".264", ".h265", ".265", ".hevc"),
}
PICTURE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp"}
FINGERPRINTED_PICTURES = 8


def in_natural_order(names: list[str]) -> list[str]:
    """`2.jpg` before `10.jpg`."""
    return sorted(names, key=lambda name: (re.sub(r"\d+", lambda n: n[0].zfill(20), name), name))


def with_suffix_in(suffixes: set[str], names: list[str]) -> list[str]:
    """Hidden files are left out: macOS leaves a `._name.mp4` beside each copied video."""
    return in_natural_order([n for n in names if n[0] != "." and n[n.rfind(".") :].lower() in suffixes])


def frame_files(folder: Path) -> list[Path]:
    names = [path.name for path in folder.iterdir()]
    return [folder / name for name in with_suffix_in(PICTURE_SUFFIXES, names)]


def find_videos(root: Path) -> list[Path]:
    """Video files anywhere under `root`, and innermost folders that hold pictures but no video."""
    if not root.is_dir():
        raise VadError(f"{root} is not a folder.")
    found: list[Path] = []
    visited = set()
    for folder, subfolders, names in os.walk(root, followlinks=True):
        if (real := os.path.realpath(folder)) in visited:
            subfolders.clear()
            continue
        visited.add(real)
        subfolders[:] = in_natural_order([name for name in subfolders if name[0] != "."])
        videos = with_suffix_in(VIDEO_SUFFIXES, names)
        found += [Path(folder, name) for name in videos]
        if not videos and not subfolders and len(with_suffix_in(PICTURE_SUFFIXES, names)) > 1:
            found.append(Path(folder))
    return found


def video_fingerprint(path: Path) -> str:
    try:
        if path.is_dir():
            files = frame_files(path)
            if not files:
                raise VideoError("the folder holds no pictures")
            return f"{len(files)}x{fingerprint(files[:: max(len(files) // FINGERPRINTED_PICTURES, 1)])}"
        if not path.is_file():
            raise VideoError("not a regular file" if path.exists() else f"no such file: {path}")
        return fingerprint([path])
    except OSError as error:
        raise VideoError(str(error)) from error
