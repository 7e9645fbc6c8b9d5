"""Labels from the names of folders. A name that may not mean what it would be taken for is asked about."""

import difflib
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import PurePath
from typing import NamedTuple

from .recordings import MONTH

NORMAL = "normal"
SOUNDS_NORMAL = re.compile(
    r"(?<!ab)(?<!a)normal|\b(calm|quiet|ok|good|safe|usual|regular|ordinary|negatives?|neg|background|baseline|empty"
    r"|nothing|none|no|not|non\w*|false|benign|peace\w*|clean|clear|fine|harmless|idle|routine|uneventful|nominal"
    r"|typical|without)\b|正常"
)
SOUNDS_LIKE_NO_LABEL = re.compile(
    r"\b(un(sorted|labell?ed|known|sure|checked|reviewed|titled|used)|new|misc|others?|rest|todo|to|maybe|te?mp|inbox"
    r"|incoming|raw|all|old|archives?|backups?|copy|trash|recycle|lost|latest|downloads?|exports?|out|outputs?|found"
    r"|results?|clips|videos|footage|recordings|data|test(ing)?|train(ing)?|val(id|idation)?|review|ignored?|skip(ped)?"
    r"|discard(ed)?|reject(s|ed)?|delete\w*|exclude\w*|dup(e|licate)?s?|unclear|uncertain|ambiguous|pending|later|extras?"
    r"|thumb(nail)?s?|previews?|hold ?out|held ?out|eval(uation)?|dev|samples?)\b"
    rf"|^((cam|camera|ch|channel|day|night|week|batch|part|set|site|session|folder|{MONTH})(\W+[a-z])?)?[\W\d]*$"
    rf"|^\W*({MONTH})\W*$"
)
SET_ASIDE = re.compile(r"(?<!ab)(?<!a)normal|\b(false|negatives?|un(sorted|labell?ed|sure|clear)|ignored?|rejected)\b")


class Place(NamedTuple):
    label: int | None
    category: str | None
    group: str | None


class FolderLabels:
    """A folder beside a normal one names a category of anomaly. Folders above or below those name the group."""

    def __init__(
        self, folders: Collection[PurePath], normal: Sequence[str], abnormal: Sequence[str], unlabelled: Sequence[str]
    ) -> None:
        """`folders` hold the videos, and are relative to the root."""
        self._folders = folders
        self._given = {0: _folded(normal), 1: _folded(abnormal), None: _folded(unlabelled)}
        self._normal = self._given[0] | ({NORMAL} - self._given[1] - self._given[None])
        self._normal_homes = {folder.parts[:depth] for folder in folders for depth in _depths(folder, self._normal)}
        self.depth = min(map(len, self._normal_homes), default=None)
        """Of the folders that give labels; None if none is normal."""

    def place(self, folder: PurePath) -> Place:
        label, category = None, None
        if depths := _depths(folder, self._given[None]):
            pass
        elif depths := _depths(folder, self._normal):
            label = 0
        elif depths := _depths(folder, self._given[1]) or self._beside_normal(folder):
            label, category = 1, folder.parts[depths[0]]
        group = "/".join(name for depth, name in enumerate(folder.parts) if depth not in depths)
        return Place(label, category, group or None)

    def is_left_open(self, folder: PurePath) -> bool:
        return bool(_depths(folder, self._given[None]))

    def doubts(self, outputs: Collection[PurePath], new: Collection[PurePath]) -> Iterator[str]:
        """About the `new` folders, which no earlier manifest covers. `outputs` are those that our commands wrote."""
        given = [name for names in self._given.values() for name in names]
        for name in sorted(set(given) - {NORMAL}):
            depths = {depth for folder in self._folders for depth in _depths(folder, {name})}
            if given.count(name) > 1:
                yield f"{name}: it is given two labels"
            elif len(depths) != 1:
                yield f"{name}: " + (
                    f"folders at several depths have that name; give a path, such as ./{name}"
                    if depths
                    else "no folder of videos has that name"
                )
        if self.depth is None:
            return
        places = {folder: self.place(folder) for folder in self._folders}
        groups = {
            name.casefold()
            for folder, place in places.items()
            if place.label == 0 and not (_depths(folder, self._given[0]) and self._is_set_aside(folder))
            for name in PurePath(place.group or "").parts
        }
        homes = {
            PurePath(*folder.parts[: self.depth + 1]): category.casefold()
            for folder, (_, category, _) in places.items()
            if category and not _depths(folder, self._given[1])
        }
        beside = {name for home, name in homes.items() if home.parent.parts in self._normal_homes}
        asked = {PurePath(*folder.parts[: self.depth + 1]) for folder in new}
        for home, name in sorted(item for item in homes.items() if item[0] in asked):
            words = _words(home.name)
            denies = any(name.rstrip("s") == f"no{other}".rstrip("s") for other in beside)
            if (
                denies
                or SOUNDS_NORMAL.search(words)
                or (_resembles(name, NORMAL) and not name.startswith(("abn", "an")))
            ):
                yield f"{home}: its name sounds normal"
            elif SOUNDS_LIKE_NO_LABEL.search(words.strip()):
                yield f"{home}: its name is not that of an anomaly"
            elif home in outputs:
                yield f"{home}: it holds results of an earlier command"
            elif name in groups:
                yield f"{home}: the same name stands among the normal videos"
            elif name not in beside:
                yield f"{home}: no normal folder is beside it"
        for folder in sorted(folder for folder in new if places[folder].label and not _depths(folder, self._given[1])):
            if self._is_set_aside(folder, groups):
                yield f"{folder}: it lies among abnormal videos, but its name says otherwise"

    def _is_set_aside(self, folder: PurePath, groups: Collection[str] = ()) -> bool:
        """Whether it is like `theft/false_alarms`."""
        below = folder.parts[(self.depth or 0) + 1 :]
        return any(SET_ASIDE.search(_words(name)) for name in below if name.casefold() not in groups)

    def _beside_normal(self, folder: PurePath) -> list[int]:
        return [self.depth] if self.depth is not None and self.depth < len(folder.parts) else []


def _words(name: str) -> str:
    return re.sub(r"[_\d]+|(?<=[a-z])(?=[A-Z])", " ", name).casefold()


def _folded(names: Iterable[str]) -> set[str]:
    """A bare name stands for itself anywhere. A path starts at the root, and is kept with a leading slash."""
    return {f"{'/' * ('/' in name.rstrip('/'))}{PurePath(name).as_posix().casefold()}" for name in names}


def _depths(folder: PurePath, names: Collection[str]) -> list[int]:
    parts = [part.casefold() for part in folder.parts]
    return [d for d, part in enumerate(parts) if part in names or f"/{'/'.join(parts[: d + 1])}" in names]


def _resembles(name: str, other: str) -> bool:
    return difflib.SequenceMatcher(None, name, other).ratio() > 0.8
