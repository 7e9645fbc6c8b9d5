"""What to watch, from the command line and from cameras.toml."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from ...core.addresses import expanded, hidden, host_of, is_address
from ...core.errors import VadError
from ...core.progress import log
from ...data_manifests.cameras import Cameras

SCHEMES = ("rtsp", "rtsps", "http", "https")


@dataclass(frozen=True)
class Stream:
    name: str
    address: str = field(repr=False)


@dataclass(frozen=True)
class Folder:
    name: str | None
    """Without one, each file's path tells its camera."""
    path: Path


def plan_sources(given: Sequence[str], cameras: Cameras) -> list[Stream | Folder]:
    """Each is a SOURCE, NAME=SOURCE, or the name of a camera that has one. With none, all those cameras."""
    listed = {name: camera.source for name, camera in cameras.cameras.items() if camera.source}
    if not (given or listed):
        raise VadError("Give an address or a folder to watch, or cameras with a source in cameras.toml.")
    sources = list[Stream | Folder]()
    for place, text in enumerate(dict.fromkeys(given or listed), 1):
        name, equals, rest = text.partition("=")
        if text in listed:
            name, text = text, str(cameras.folders.get(text) or listed[text])
        elif equals and not is_address(text) and "/" not in name and not Path(text).is_dir():
            text = rest
        else:
            name = ""
        taken = {source.name for source in sources}
        if name in taken:
            raise VadError(f"Two sources are named {name}.")
        sources.append(_source(name, expanded(text), place, taken))
    return sources


def _source(name: str, text: str, place: int, taken: set[str | None]) -> Stream | Folder:
    which = name or f"Source {place}"
    if is_address(text):
        if text.partition("://")[0].lower() not in SCHEMES:
            raise VadError(f"{which}: an address starts with {', '.join(f'{each}://' for each in SCHEMES)}.")
        if not (stem := host_of(text)):
            log.warning("%s: a password with /, ? or # works only from a variable, as in admin:${PASSWORD}@.", which)
            stem = "camera"
        return Stream(name or next(n for i in count(1) if (n := f"{stem}-{i}" if i > 1 else stem) not in taken), text)
    if not (path := Path(text).expanduser()).is_dir():
        # An address that lacks its scheme may still hold a password.
        shown = "it" if set(text) & set("@?:") else hidden(text)
        raise VadError(f"{which}: {shown} is no folder, and no rtsp or http address. For files, use vad-detect.")
    return Folder(name or None, path)
