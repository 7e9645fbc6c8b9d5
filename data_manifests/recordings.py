"""Which camera made a file, and when, as far as its name or its metadata tell. Never from its time of modification."""

import os
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import pairwise, takewhile
from pathlib import Path
from statistics import median
from typing import NamedTuple

from ..core.errors import VideoError
from .media import PIECE_SUFFIX, source_files, suffix_of

_DAY = r"(?P<Y>20\d\d)-(?P<m>\d\d)-(?P<d>\d\d)"
_STAMP = (
    r"(?<!\d)(?P<Y>20\d\d)[-_.]?(?P<m>\d\d)[-_.]?(?P<d>\d\d)(?:(?P<iso>T)|[-_ ]?|[_ ]at[_ ])"
    r"(?P<H>\d\d|(?<!\d)\d(?=[.:h]))[-_.:h]?(?P<M>\d\d)[-_.:m]?(?P<S>\d\d)(?:[.,]?\d{3}|[.,]\d{6})?"
    r"(?:[-_\s]?(?P<half>[AaPp])[Mm](?![A-Za-z]))?"
    # A minus is an offset only in ISO 8601's form. Elsewhere, the time at which the file ends follows it.
    r"(?:(?P<zone>Z|[-_ ]?UTC|(?(iso)[-+]|\+)(?:0\d|1[0-4]):?(?:00|30|45))(?![A-Za-z\d]|[-+]\d))?"
)
_TIME = r"(?P<H>\d\d)[-.:](?P<M>\d\d)[-.:](?P<S>\d\d)"
LAYOUTS = {
    "Frigate": rf"/{_DAY}/(?P<H>\d\d)/(?P<camera>[^/]+)/(?P<M>\d\d)\.(?P<S>\d\d)\.mp4$",
    "Viseron's segments": r"/(?P<s>1\d{9})\.m4s$",
    "Viseron's clips, by day": rf"/{_DAY}/(?P<camera>[^/]+)/(?!(?P=camera)[-.:]){_TIME}\.\w+$",
    "Viseron's clips, by camera": rf"/{_DAY}/{_TIME}\.\w+$",
    "Dahua's disk": rf"/(?P<camera>[^/]+)/{_DAY}/(?P<channel>\d{{3}})/(?:dav|mp4)/\d\d/{_TIME}-[^/]*$",
    "Dahua's and Hikvision's exports, and any name with a date and a time": rf"/(?P<prefix>[^/]*?){_STAMP}[^/]*$",
    "cheap cameras' cards": r"/[AP](?P<y>\d\d)(?P<m>\d\d)(?P<d>\d\d)_(?P<H>\d\d)(?P<M>\d\d)(?P<S>\d\d)_\d{6}\.26[45]$",
}
SEAM_SECONDS = 2.0
"""Files this far apart follow each other: names give times to the second, and recorders cut at key frames."""
IN_UTC = {"Frigate"}
LONGEST_PIECE_SECONDS, LONGEST_JOINED_SECONDS = 60, 300
MONTH = "jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|(nov|dec)(ember)?"
OF_TIME = re.compile(rf"(?!(\d+\.){{3}})({MONTH}|\d[.:ymdht]?|[-_ ,])+", re.IGNORECASE)
DATED = re.compile(r"(?<!\d)20\d\d|\d{6}|\d\d[-_.]\d\d[-_.]\d\d")
_ANY_CAMERA_S = r"(rec(ord(ing)?)?|vid(eo)?|clip|event|motion|alarm|segment|mov|mp4|dav|md)s?"
ANY_CAMERA_S_FOLDER = re.compile(_ANY_CAMERA_S, re.IGNORECASE)
ANY_CAMERA_S_PREFIX = re.compile(rf"((?i:{_ANY_CAMERA_S}|footage|file|output)|RecM\d\w*|\d{{4,}})[-_ ]*|\d\d+-")
"""Such numbers count events."""
CHANNEL = re.compile(r"(ch(annel)?|[ad]|video|recs)?[-_ ]?\d+(_dst)?", re.IGNORECASE)
STREAM = re.compile(r"(main|sub)([-_ ]?stream)?|stream\d", re.IGNORECASE)
FIELDS = {"Y": r"\d{4}", "s": r"\d{9,10}", **dict.fromkeys("ymdHMS", r"\d\d")}


class Origin(NamedTuple):
    camera: str
    start: datetime | None


def pattern_of(template: str) -> str:
    """A regular expression for the end of a path, from a template such as `{camera}/%Y%m%d/%H%M%S*`."""
    camera = r"(?P<camera>(?:(?!\.\w+$)[^/])+)"  # Never the file's extension.
    parts = {"{camera}": camera, "*": "[^/]*?", **{f"%{k}": f"(?P<{k}>{v})" for k, v in FIELDS.items()}}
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
    text, folder = dated_path(path), _camera_folder(path)
    for layout, pattern in (({"the user's": pattern_of(template)} if template else {}) | LAYOUTS).items():
        if origin := _read(re.search(pattern, text), folder, UTC if layout in IN_UTC else zone):
            return origin
    return Origin(folder, _creation_time(path))


def clock_at(zero: datetime, seconds: float) -> datetime:
    """By way of UTC, since the clocks may change within a file."""
    return (zero.astimezone(UTC) + timedelta(seconds=seconds)).astimezone(zero.tzinfo)


def dated_path(path: Path) -> str:
    """The one that may tell its time: of a recording in pieces, the first piece's."""
    with suppress(VideoError, OSError):
        if not path.is_dir() and len(files := source_files(path)) > 1:
            path = files[1]
    return path.absolute().as_posix()


def unbroken_recordings(video: Path) -> list[Path]:
    """The video; or each of its pieces, if their names are times and tell of a break or of a recorder that goes on."""
    with suppress(VideoError, OSError, ValueError):
        pieces = [] if video.is_dir() else source_files(video)[1:]
        steps = [later - last for last, later in pairwise(int(piece.stem) for piece in pieces)]
        is_broken = steps and max(steps) > min(median(steps) + SEAM_SECONDS, LONGEST_PIECE_SECONDS)
        if (is_broken or sum(steps) > LONGEST_JOINED_SECONDS) and origin_of(video).start:
            return pieces
    return [video]


def is_next_piece(last: Path, path: Path) -> bool:
    """By their numbers."""
    following = re.sub(r"\d+(?=\D*$)", lambda number: str(int(number[0]) + 1).zfill(len(number[0])), last.stem)
    return suffix_of(last.name) == PIECE_SUFFIX and path == last.with_stem(following) != last


def _read(match: re.Match[str] | None, folder: str, zone: tzinfo | None) -> Origin | None:
    if not match:
        return None
    found = {field: text for field, text in match.groupdict().items() if text}
    camera = " ".join(
        filter(None, [found.get("camera") or _camera_of(found.get("prefix", ""), folder), found.get("channel")])
    )
    try:
        if "s" in found:
            return Origin(camera, datetime.fromtimestamp(int(found["s"]), UTC))
        year = int(found.get("Y") or f"20{found['y']}")
        month, day, hour, minute, second = (int(found.get(field, 0)) for field in "mdHMS")
        if "half" in found:
            hour = hour % 12 + 12 * (found["half"] in "Pp")
        if "zone" in found:
            zone = datetime.strptime(found["zone"], "%z").tzinfo if found["zone"][-1].isdigit() else UTC
        start = datetime(year, month, day, hour, minute, second, tzinfo=zone)
    except ValueError:
        return None
    return Origin(camera, start if zone else start.astimezone())


def _camera_of(prefix: str, folder: str) -> str:
    """By what comes before the time in a file's name. Every recorder has a channel 1."""
    if not (name := prefix.strip("_- ")) or ANY_CAMERA_S_PREFIX.fullmatch(prefix):
        return folder
    return f"{folder} {name}" if CHANNEL.fullmatch(name) else name


def _camera_folder(path: Path) -> str:
    """The nearest folder that is neither part of a date nor one that any camera might have."""
    folders = [*Path(os.path.normpath(path.absolute())).parents][:-1]
    own = [folder.name for folder in takewhile(lambda folder: folder != Path.home(), folders)]
    names = [name for name in own if not ANY_CAMERA_S_FOLDER.fullmatch(name)]
    dates = [place for place, name in enumerate(takewhile(OF_TIME.fullmatch, names), 1) if DATED.search(name)]
    names = names[max(dates, default=0) :] or [folder.name for folder in folders if not OF_TIME.fullmatch(folder.name)]
    return " ".join(names[1::-1] if names and STREAM.fullmatch(names[0]) else names[:1])


def _creation_time(path: Path) -> datetime | None:
    from .containers import open_video

    with suppress(VideoError, OSError, KeyError, ValueError):
        if path.is_file() and suffix_of(path.name) != PIECE_SUFFIX:  # A piece has only the metadata of the first.
            container, _ = open_video(path)
            with container:
                start = datetime.fromisoformat(container.metadata["creation_time"])
            return (
                start if start.tzinfo and start.year > 2000 else None
            )  # A clock that was never set says 1970 or 2000.
    return None
