"""Which camera made a file, and when, as far as its name or its metadata tell. Never from its time of modification."""

import re
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from typing import NamedTuple

from ..core.errors import VideoError
from .media import source_files

_DAY = r"(?P<Y>20\d\d)-(?P<m>\d\d)-(?P<d>\d\d)"
_STAMP = (
    r"(?<!\d)(?P<Y>20\d\d)[-_.]?(?P<m>\d\d)[-_.]?(?P<d>\d\d)[-_T ]?(?P<H>\d\d)[-_.:h]?(?P<M>\d\d)[-_.:m]?(?P<S>\d\d)"
)
_TIME = r"(?P<H>\d\d)[-.:](?P<M>\d\d)[-.:](?P<S>\d\d)"
LAYOUTS = {
    "Frigate": rf"/{_DAY}/(?P<H>\d\d)/(?P<camera>[^/]+)/(?P<M>\d\d)\.(?P<S>\d\d)\.mp4$",
    "Viseron's segments": r"/(?P<camera>[^/]+)/(?P<s>1\d{9})\.m4s$",
    "Viseron's clips, by day": rf"/{_DAY}/(?P<camera>[^/]+)/{_TIME}\.\w+$",
    "Viseron's clips, by camera": rf"/(?P<camera>[^/]+)/{_DAY}/{_TIME}\.\w+$",
    "Dahua's disk": rf"/(?P<camera>[^/]+)/{_DAY}/(?P<channel>\d{{3}})/(?:dav|mp4)/\d\d/{_TIME}-[^/]*$",
    "Dahua's and Hikvision's exports, and any name with a date and a time": rf"/(?P<camera>[^/]*?){_STAMP}[^/]*$",
    "cheap cameras' cards": r"/[AP](?P<y>\d\d)(?P<m>\d\d)(?P<d>\d\d)_(?P<H>\d\d)(?P<M>\d\d)(?P<S>\d\d)_\d{6}\.26[45]$",
}
SEAM_SECONDS = 2.0
"""Files this far apart follow each other: names give times to the second, and recorders cut at key frames."""
IN_UTC = {"Frigate"}
FIELDS = {"Y": r"\d{4}", "s": r"\d{9,10}", **dict.fromkeys("ymdHMS", r"\d\d")}


class Origin(NamedTuple):
    camera: str
    start: datetime | None


def pattern_of(template: str) -> str:
    """A regular expression for the end of a path, from a template such as `{camera}/%Y%m%d/%H%M%S*`."""
    parts = {"{camera}": "(?P<camera>[^/]+)", "*": "[^/]*?", **{f"%{k}": f"(?P<{k}>{v})" for k, v in FIELDS.items()}}
    pieces = re.split(r"(\{camera\}|\*|%.)", template)
    fields = [piece[1] for piece in pieces if len(piece) == 2 and piece[0] == "%"]
    complete = "s" in fields or {*"YmdHM"} <= {field.replace("y", "Y") for field in fields}
    if (
        not complete
        or not FIELDS.keys() >= set(fields)
        or len(set(fields)) < len(fields)
        or pieces.count("{camera}") > 1
    ):
        raise ValueError("use %Y (or %y), %m, %d, %H, %M and perhaps %S, once each; or %s for seconds since 1970")
    return "".join(parts.get(piece) or re.escape(piece) for piece in pieces) + r"(?:\.\w+)?$"


def origin_of(path: Path, template: str | None = None, zone: tzinfo | None = None) -> Origin:
    """A time without a zone is in `zone`, or else in this machine's. A name outranks metadata, which copying alters."""
    text, folder = path.absolute().as_posix(), _camera_folder(path)
    with suppress(VideoError, OSError):
        if not path.is_dir() and len(files := source_files(path)) > 1:
            text = files[1].absolute().as_posix()
    for layout, pattern in (({"the user's": pattern_of(template)} if template else {}) | LAYOUTS).items():
        if origin := _read(re.search(pattern, text), folder, UTC if layout in IN_UTC else zone):
            return origin
    return Origin(folder, _creation_time(path))


def _read(match: re.Match[str] | None, folder: str, zone: tzinfo | None) -> Origin | None:
    if not match:
        return None
    found = match.groupdict()
    camera = " ".join(filter(None, [found.get("camera", "").strip("_- ") or folder, found.get("channel")]))
    try:
        if "s" in found:
            return Origin(camera, datetime.fromtimestamp(int(found["s"]), UTC))
        year = int(found.get("Y") or f"20{found['y']}")
        month, day, hour, minute, second = (int(found.get(field, 0)) for field in "mdHMS")
        start = datetime(year, month, day, hour, minute, second, tzinfo=zone)
    except ValueError:
        return None
    return Origin(camera, start if zone else start.astimezone())


def _camera_folder(path: Path) -> str:
    """The nearest folder that is not named for a date."""
    return next((part for part in path.absolute().parent.parts[:0:-1] if re.search(r"[^\W\d_]", part)), "")


def _creation_time(path: Path) -> datetime | None:
    from .containers import open_video

    with suppress(VideoError, OSError, KeyError, ValueError):
        if path.is_file():
            container, _ = open_video(path)
            with container:
                start = datetime.fromisoformat(container.metadata["creation_time"])
            return (
                start if start.tzinfo and start.year > 2000 else None
            )  # A clock that was never set says 1970 or 2000.
    return None
