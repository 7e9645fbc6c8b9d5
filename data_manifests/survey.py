"""Searching a folder so that every file in it is accounted for: as footage, or with the reason why not."""

import mimetypes
import os
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ..core.errors import VadError, VideoError
from ..core.files import OWN_PREFIX
from ..core.progress import pass_over, printable
from ..core.timeline import SNIPPET_FRAMES
from .media import PICTURE_SUFFIXES, PIECE_SUFFIX, VIDEO_SUFFIXES, frames_among, in_natural_order, pieces_among
from .media import suffix_of as suffix

OWN_CLIP = re.compile(r"event-clips/(event-\d+|[^\Waeiou\d]{12}|camera-[\da-f]{16})\.(mp4|jpg)")
OWN_FILES = {"recipe.json", "report.html", "run.json"}
THUMBNAIL_FOLDER = re.compile(r"thumb(nail)?s?|@eaDir", re.IGNORECASE)
NEVER_VIDEO = {
    ".npy",
    ".npz",
    ".safetensors",
    ".pth",
    ".pkl",
    ".log",
    ".toml",
    ".sqlite",
    ".sqlite-wal",
    ".sqlite-shm",
    ".db",
}


@dataclass
class Survey:
    videos: list[Path] = field(default_factory=list)
    aliases: dict[Path, Path] = field(default_factory=dict)
    """Links and second names, each with the file or folder that is read in its place."""
    missed: dict[Path, str] = field(default_factory=dict)
    """What may hold footage, and cannot be read."""
    other: dict[Path, str] = field(default_factory=dict)
    outputs: set[Path] = field(default_factory=set)
    """Folders that one of our commands seems to have written."""
    _seen: dict[tuple[int, int], Path] = field(default_factory=dict)

    def report(self) -> None:
        pass_over(dict.fromkeys(self.aliases, "the same as another that is read"))
        pass_over(self.other)
        pass_over(self.missed, footage=True)

    def walk(self, root: Path) -> Iterator[tuple[Path, list[str]]]:
        """Each folder once, with the names of its files. Links come last, so things go by their real places."""
        if not root.is_dir():
            raise VadError(f"{root} is not a folder.")
        waiting = deque([root])
        while waiting:
            if not self.is_new(folder := waiting.popleft()):
                continue
            try:
                entries = {entry.name: entry for entry in os.scandir(folder)}
                subfolders = {name for name, entry in entries.items() if entry.is_dir()}
            except OSError as error:
                self.missed[folder] = f"the folder cannot be read ({error.strerror})"
                continue
            if "recipe.json" in entries and ("index.csv" in entries or f"{OWN_PREFIX}lock" in entries):
                self.outputs.add(folder)
                self.other[folder] = "our own output"
                continue
            names = [name for name in in_natural_order(entries) if not name.startswith(OWN_PREFIX)]
            if len(names) < len(entries) or OWN_FILES & entries.keys():
                self.outputs.add(folder)
            self.other |= {folder / name: "hidden" for name in names if name[0] == "."}
            names = [name for name in names if name[0] != "."]
            waiting.extendleft(folder / n for n in names[::-1] if n in subfolders and not entries[n].is_symlink())
            waiting.extend(folder / n for n in names if n in subfolders and entries[n].is_symlink())
            yield folder, [name for name in names if name not in subfolders]

    def is_new(self, path: Path) -> bool:
        try:
            stat = path.stat()
        except OSError:
            return True  # Whoever reads it will say why it cannot be.
        first = self._seen.setdefault((stat.st_dev, stat.st_ino), path) if stat.st_ino else path
        if first is not path and first != path:
            self.aliases[path] = first
        return first is path

    def add(self, path: Path) -> None:
        if printable(path) != str(path):
            self.missed[path] = "its name is not valid UTF-8; rename it"
        else:
            self.videos.append(path)


def find_videos(*roots: Path) -> Survey:
    """The videos under folders. A file among the `roots` is taken at the caller's word."""
    survey, files = Survey(), list[Path]()
    for root in roots:
        if root.is_dir():
            for folder, names in survey.walk(root):
                files += _sort_out(survey, folder, names)
        elif os.path.lexists(root):
            files.append(root)
        else:
            raise VadError(f"{printable(root)}: no such file or folder.")
    for path in sorted(files, key=Path.is_symlink):
        if survey.is_new(path):
            survey.add(path)
    order = {name: place for place, name in enumerate(in_natural_order(map(str, survey.videos)))}
    survey.videos.sort(key=lambda path: order[str(path)])
    return survey


def _sort_out(survey: Survey, folder: Path, names: list[str]) -> list[Path]:
    """The folder's video files. Its frames, and all the rest, go straight into `survey`."""
    pieces = pieces_among(names)
    videos, pictures = pieces[:1], []
    for name in sorted(set(names) - set(pieces)):
        path = folder / name
        if OWN_CLIP.fullmatch(f"{folder.name}/{name}"):
            survey.other[path] = "our own output"
        elif suffix(name) in PICTURE_SUFFIXES:
            pictures.append(name)
        elif suffix(name) == PIECE_SUFFIX:
            survey.missed[path] = "a piece of a recording, which needs one init.mp4 beside it"
        elif suffix(name) == ".gif":
            survey.other[path] = "a GIF, which is read only if it is named itself"
        elif suffix(name) in VIDEO_SUFFIXES or _holds_video(path):
            videos.append(name)
        elif os.access(path, os.R_OK):
            survey.other[path] = "not a video that can be read"
        else:
            survey.missed[path] = "it cannot be opened"
    if pictures and THUMBNAIL_FOLDER.fullmatch(folder.name):
        survey.other[folder] = "thumbnails"
    elif pictures:
        _sort_out_pictures(survey, folder, names, pictures, len(videos))
    return [folder / name for name in videos]


def _sort_out_pictures(survey: Survey, folder: Path, names: list[str], pictures: list[str], videos: int) -> None:
    crowded = videos or any(path.is_dir() for path in folder.iterdir())
    fewest = SNIPPET_FRAMES * max(videos, 1) if crowded else 2  # A few snapshots beside other things are no video.
    try:
        frames = frames_among(names) if len(pictures) >= fewest else []
    except VideoError as error:
        survey.missed[folder] = str(error)
        return
    if len(frames) >= fewest:
        survey.add(folder)
        pictures = sorted(set(pictures) - set(frames))
    survey.other |= {folder / name: "a still picture" for name in pictures}


def _holds_video(path: Path) -> bool:
    """For a file whose name does not say so."""
    kind = mimetypes.types_map.get(suffix(path.name), "")
    if suffix(path.name) in NEVER_VIDEO or kind.startswith(("text/", "image/")) or kind.endswith(("json", "xml")):
        return False
    from .containers import open_video

    try:
        container, stream = open_video(path)
    except (VideoError, OSError):
        return False
    with container:
        return stream.width > 0
