"""One feature set on disk: its recipe, and for each video an array with an entry beside it."""

import hashlib
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from ..core.boxes import Box
from ..core.errors import DamagedFileError, VadError, VideoError, refuse_any
from ..core.files import Draft, locked
from ..core.identity import Fingerprint
from ..core.outputs import Output, table_mark
from ..core.progress import pass_over
from ..core.records import StoredRecord
from ..core.timeline import DEFAULT_FPS, GAP_SECONDS, GAP_STEPS, Timeline
from ..data_manifests.tables import write_table
from .recipe import Recipe

RECIPE_FILE = "recipe.json"
INDEX_COLUMNS = ("video_id", "status", "file", "snippets", "frames", "seconds", "fingerprint", "note")
INDEX = Output("the feature store", {"index.csv": table_mark(*INDEX_COLUMNS)})
FLOAT16_MAX = float(np.finfo(np.float16).max)
SMALLEST_PEAK = 1e-5
"""Below this, float16 keeps under two digits."""


class Entry(StoredRecord):
    """What is known of one video. It is written last, so an entry means that the array is whole."""

    FORMAT: ClassVar[int] = 2
    INDENT: ClassVar[int | None] = None

    video_id: str
    failure: str | None = None
    damage: str | None = None
    """What was lost or left unread."""
    remark: str | None = None
    """What users should know of its times, though nothing was lost."""
    fingerprint: str = ""
    content: str | None = None
    """The two parts of its source's fingerprint."""
    sampled_only: bool = False
    """The source was written to after these features were made, and only samples of it show it to be the same."""
    assumed_fps: float | None = None
    """The rate that gave the times, where the source had none to trust."""
    given_fps: float | None = None
    ignored: tuple[Box, ...] = ()
    """The zones that were greyed out."""
    made_with: dict[str, str] = {}  # noqa: RUF012
    array_bytes: int = 0
    frames: list[int] = []  # noqa: RUF012
    seconds: list[float] = []  # noqa: RUF012
    """Where each row starts, and where the last one ends."""
    early_ends: dict[int, float] = {}  # noqa: RUF012
    """Of the rows that a gap follows."""

    @property
    def source(self) -> Fingerprint:
        return Fingerprint(self.fingerprint, self.content)

    @property
    def timeline(self) -> Timeline:
        starts, ends = np.array(self.seconds[:-1], np.float64), np.array(self.seconds[1:], np.float64)
        ends[list(self.early_ends)] = list(self.early_ends.values())
        return Timeline(np.array(self.frames, np.int64), starts, ends)

    @property
    def status(self) -> str:
        return "failed" if self.failure else "damaged" if self.damage else "done"

    def suits_fps(self, fps: float | None) -> bool:
        """Whether its times are those that `fps` would give."""
        return self.assumed_fps is None or fps in (self.given_fps, self.assumed_fps)

    @classmethod
    def migrate(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Format 1 let a decoded row run on through any gap after it."""
        fps, seconds = values.get("assumed_fps"), values.get("seconds", [])
        lengths = np.diff(seconds) if values.get("made_with") and len(seconds) > 2 else np.zeros(1)
        early_ends = {}
        if lengths.max() > GAP_SECONDS:
            usual = float(np.median(lengths))
            long = np.flatnonzero(lengths[:-1] > GAP_SECONDS + GAP_STEPS * usual).tolist()
            early_ends = {row: seconds[row] + usual for row in long}
        return values | {"given_fps": None if fps == DEFAULT_FPS else fps, "early_ends": early_ends}


class FeatureSet:
    def __init__(self, store: Path | str, name: str) -> None:
        self.store, self.name = Path(store), name
        self.folder = _folder(store, name)
        if not (self.folder / RECIPE_FILE).is_file():
            names = ", ".join(each.name for each in self.all_in(store))
            raise VadError(
                f"{store} has no feature set {name!r}. "
                + (f"It has: {names}." if names else "Make one with vad-extract or vad-import.")
            )
        self.recipe = Recipe.load(self.folder / RECIPE_FILE)

    @classmethod
    def all_in(cls, store: Path | str) -> Iterator[Self]:
        for path in sorted([*Path(store).glob(f"*/{RECIPE_FILE}"), *Path(store).glob(f"*/*/{RECIPE_FILE}")]):
            with suppress(VadError):  # A file of the user's may have that name.
                yield cls(store, path.parent.relative_to(store).as_posix())

    @staticmethod
    def is_started(store: Path | str, name: str) -> bool:
        """Whether the set holds any features, which is what binds it to its recipe."""
        return any(_folder(store, name).glob("*.npy"))

    @classmethod
    def create(cls, store: Path | str, name: str, recipe: Recipe) -> Self:
        """Open the set for writing. One that holds any features must have this recipe."""
        folder = _folder(store, name)
        with INDEX.reserve(folder, wait=True):
            if (folder / RECIPE_FILE).exists():
                try:
                    Recipe.load(folder / RECIPE_FILE)
                except VadError as error:
                    raise VadError(f"{error}\nIf that file is your own, choose another --name or store.") from None
            if not cls.is_started(store, name):
                recipe.save(folder / RECIPE_FILE)
            elif not (folder / RECIPE_FILE).exists():
                raise VadError(f"{folder} holds arrays but no {RECIPE_FILE}. Choose another --name.")
        opened = cls(store, name)
        opened.require(recipe)
        return opened

    def require(self, recipe: Recipe) -> None:
        refuse_any(
            f"{self.folder} was made with another recipe. Choose another --name or store. It has",
            Recipe.load(self.folder / RECIPE_FILE).differences(recipe),
        )

    def array_path(self, video_id: str) -> Path:
        """Readable, and unique even where the file system ignores letter case."""
        readable = re.sub(r"[^A-Za-z0-9_]+", "-", video_id)[-80:].strip("-")
        return self.folder / f"{readable}_{hashlib.sha256(video_id.encode()).hexdigest()[:12]}.npy"

    def entry(self, video_id: str) -> Entry | None:
        """None if the video was never stored, or if its files have since been lost or cut short."""
        array = self.array_path(video_id)
        with suppress(FileNotFoundError, DamagedFileError):
            entry = Entry.load(array.with_suffix(".json"))
            if entry.failure or array.stat().st_size == entry.array_bytes:
                return entry
        return None

    def is_current(self, entry: Entry, source: Fingerprint, files: Iterable[Path], *, strict: bool) -> bool:
        """Whether the entry was made from that source. `strict` does not take samples for proof of it.

        An entry of format 1 gets the hash of the whole source here, so that later changes are noticed.
        """
        if not entry.source.matches(source):
            return False
        if not entry.content:
            path = self.array_path(entry.video_id).with_suffix(".json")
            newer = max(file.stat().st_mtime for file in files) > path.stat().st_mtime
            entry = entry.model_copy(update={"content": source.whole, "sampled_only": newer})
            if newer and not strict:
                pass_over({entry.video_id: "newer than its features, which match in samples; --replace redoes them"})
            with suppress(OSError), locked(self.folder):  # A store that cannot be written still serves.
                entry.save(path)
        return not (strict and entry.sampled_only)

    def features(self, video_id: str) -> NDArray[np.float16]:
        """(rows, crops, width), mapped rather than read."""
        array: NDArray[np.float16] = np.load(self.array_path(video_id), mmap_mode="r")
        return array

    def record_failure(self, video_id: str, cause: str) -> None:
        """Features that are already stored stay."""
        with locked(self.folder):
            if not (entry := self.entry(video_id)) or entry.failure:
                Entry(video_id=video_id, failure=cause).save(self.array_path(video_id).with_suffix(".json"))

    def write_index(self) -> None:
        """A table for people and other tools. The entries are the truth, and it is rebuilt from them."""
        with INDEX.replace(self.folder, wait=True) as stage:
            write_table(stage / "index.csv", INDEX_COLUMNS, sorted(map(self._index_row, self.entries())))

    def entries(self) -> Iterator[Entry]:
        for path in self.folder.glob(f"*_{'[0-9a-f]' * 12}.json"):
            with suppress(FileNotFoundError, DamagedFileError):
                yield Entry.load(path)

    def adopt(self, other: "FeatureSet", their_id: str, video_id: str) -> bool:
        """Take over another video's features. A hard link costs no space, and arrays are replaced, never changed."""
        draft = Draft(self.folder)
        try:
            with locked(other.folder):
                if not (entry := other.entry(their_id)) or entry.failure:
                    return False
                try:
                    draft.path.unlink()
                    draft.path.hardlink_to(other.array_path(their_id))
                except OSError:
                    shutil.copyfile(other.array_path(their_id), draft.path)
            self.publish(draft, entry.model_copy(update={"video_id": video_id}))
        finally:
            draft.discard()
        return True

    def publish(self, draft: Draft, entry: Entry) -> None:
        array = self.array_path(entry.video_id)
        with locked(self.folder):
            self.require(self.recipe)  # While the set was empty, another writer could change it.
            # An old entry must not outlive its array: a crash would leave it describing the new one.
            array.with_suffix(".json").unlink(missing_ok=True)
            draft.publish(array)
            entry.save(array.with_suffix(".json"))

    def _index_row(self, entry: Entry) -> tuple[Any, ...]:
        name = entry.video_id
        extent = (
            ("", 0, 0, 0.0)
            if entry.failure
            else (self.array_path(name).name, len(entry.frames) - 1, entry.frames[-1], entry.seconds[-1])
        )
        return name, entry.status, *extent, entry.fingerprint, entry.failure or entry.damage or entry.remark or ""


class VideoWriter:
    """Streams one video's rows to disk, so that memory does not grow with its length."""

    def __init__(self, feature_set: FeatureSet, video_id: str) -> None:
        self._set, self._video_id = feature_set, video_id
        self._draft = Draft(feature_set.folder)
        self._peak = 0.0
        self.rows = 0
        self._write_header()

    def append(self, rows: NDArray[np.floating]) -> None:
        """`rows` is (rows, crops, width)."""
        self._peak = float(np.maximum(self._peak, np.abs(rows).max()))
        with np.errstate(over="ignore"):
            self._draft.file.write(rows.astype("<f2").tobytes())
        self.rows += len(rows)

    def commit(self, timeline: Timeline, source: Fingerprint, **facts: Any) -> None:
        """`facts` are the other fields of the entry."""
        if not np.isfinite(self._peak):
            raise VideoError("its features are not finite")
        if self._peak > FLOAT16_MAX:
            raise VideoError(f"its features reach {self._peak:.3g}, which overflows float16; scale them down")
        if 0 < self._peak < SMALLEST_PEAK:
            raise VideoError(f"its features stay under {self._peak:.3g}, too small for float16; scale them up")
        entry = Entry(
            video_id=self._video_id,
            array_bytes=self._draft.file.tell(),
            frames=timeline.frames.tolist(),
            seconds=[*timeline.starts.tolist(), timeline.duration],
            early_ends={rows.stop - 1: float(timeline.ends[rows.stop - 1]) for rows in timeline.stretches[:-1]},
            fingerprint=source.sample,
            content=source.whole,
            **facts,
        )
        self._draft.file.seek(0)
        self._write_header()
        self._set.publish(self._draft, entry)

    def discard(self) -> None:
        self._draft.discard()

    def _write_header(self) -> None:
        """NumPy pads a header so that its first axis can grow in place."""
        shape = (self.rows, len(self._set.recipe.crops), self._set.recipe.width)
        np.lib.format.write_array_header_1_0(self._draft.file, {"descr": "<f2", "fortran_order": False, "shape": shape})


def _folder(store: Path | str, name: str) -> Path:
    """A user's backbone gives its set a name such as `file.py:Class`, whose folder is `file.Class`."""
    name = re.sub(r"^(?:.*/)?([\w.]+?)(?:\.py)?:(\w+)$", r"\1.\2", name)
    if not re.fullmatch(r"\w[\w.+-]*(/\w[\w.+-]*)?", name):
        raise VadError(f"{name!r} cannot name a feature set. Use letters, digits, '.', '_' and '-'.")
    return Path(store) / name
