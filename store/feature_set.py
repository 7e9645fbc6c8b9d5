"""One feature set on disk: its recipe, and for each video an array with an entry beside it."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..core.errors import DamagedFileError, VadError, VideoError, refuse_any
from ..core.files import Draft, locked, prepare_folder, write_text
from ..core.records import StoredRecord
from ..core.tables import write_table
from ..core.timeline import Timeline
from .recipe import Recipe

RECIPE_FILE = "recipe.json"
INDEX_COLUMNS = ("video_id", "status", "file", "snippets", "frames", "seconds", "fingerprint", "note")
FLOAT16_MAX = float(np.finfo(np.float16).max)
SMALLEST_PEAK = 1e-5
"""Below this, float16 keeps under two digits."""


class Entry(StoredRecord):
    """What is known of one video. It is written last, so an entry means that the array is whole."""

    video_id: str
    failure: str | None = None
    damage: str | None = None
    fingerprint: str = ""
    assumed_fps: float | None = None
    """The rate that gave the times, where the source had none of its own."""
    made_with: dict[str, str] = {}  # noqa: RUF012
    array_bytes: int = 0
    frames: list[int] = []  # noqa: RUF012
    seconds: list[float] = []  # noqa: RUF012

    @property
    def timeline(self) -> Timeline:
        return Timeline(np.array(self.frames, np.int64), np.array(self.seconds, np.float64))

    @property
    def status(self) -> str:
        return "failed" if self.failure else "damaged" if self.damage else "done"

    def save(self, path: Path) -> None:
        write_text(path, f'{{"format":{self.FORMAT},{self.model_dump_json()[1:]}\n')


class FeatureSet:
    def __init__(self, store: Path | str, name: str) -> None:
        self.name = name
        self.folder = _folder(store, name)
        if not (self.folder / RECIPE_FILE).is_file():
            present = [*Path(store).glob(f"*/{RECIPE_FILE}"), *Path(store).glob(f"*/*/{RECIPE_FILE}")]
            names = ", ".join(sorted(path.parent.relative_to(store).as_posix() for path in present))
            raise VadError(
                f"{store} has no feature set {name!r}. "
                + (f"It has: {names}." if names else "Make one with vad-extract or vad-import.")
            )
        self.recipe = Recipe.load(self.folder / RECIPE_FILE)

    @staticmethod
    def is_started(store: Path | str, name: str) -> bool:
        """Whether the set holds any features, which is what binds it to its recipe."""
        return any(_folder(store, name).glob("*.npy"))

    @classmethod
    def create(cls, store: Path | str, name: str, recipe: Recipe) -> Self:
        """Open the set for writing. One that holds any features must have this recipe."""
        folder = prepare_folder(_folder(store, name))
        with locked(folder):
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
        with locked(self.folder):
            write_table(self.folder / "index.csv", INDEX_COLUMNS, sorted(self._index_rows()))

    def _index_rows(self) -> Iterator[tuple[Any, ...]]:
        for path in self.folder.glob("*_*.json"):
            with suppress(FileNotFoundError, DamagedFileError):
                entry = Entry.load(path)
                file, extent = "", (0, 0, 0.0)
                if not entry.failure:
                    file, extent = f"{path.stem}.npy", (len(entry.frames) - 1, entry.frames[-1], entry.seconds[-1])
                yield (
                    entry.video_id,
                    entry.status,
                    file,
                    *extent,
                    entry.fingerprint,
                    entry.failure or entry.damage or "",
                )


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
        peak = float(np.abs(rows).max())
        if not np.isfinite(peak):
            raise VideoError("its features are not finite")
        if peak > FLOAT16_MAX:
            raise VideoError(f"its features reach {peak:.3g}, which overflows float16; scale them down")
        self._draft.file.write(rows.astype("<f2").tobytes())
        self._peak = max(self._peak, peak)
        self.rows += len(rows)

    def commit(self, timeline: Timeline, facts: Mapping[str, Any]) -> None:
        """`facts` are the other fields of the entry."""
        if 0 < self._peak < SMALLEST_PEAK:
            raise VideoError(f"its features stay under {self._peak:.3g}, too small for float16; scale them up")
        entry = Entry(
            video_id=self._video_id,
            array_bytes=self._draft.file.tell(),
            frames=timeline.frames.tolist(),
            seconds=timeline.seconds.tolist(),
            **facts,
        )
        self._draft.file.seek(0)
        self._write_header()
        array = self._set.array_path(self._video_id)
        with locked(self._set.folder):
            self._set.require(self._set.recipe)  # While the set was empty, another writer could change it.
            # An old entry must not outlive its array: a crash would leave it describing the new one.
            array.with_suffix(".json").unlink(missing_ok=True)
            self._draft.publish(array)
            entry.save(array.with_suffix(".json"))

    def discard(self) -> None:
        self._draft.discard()

    def _write_header(self) -> None:
        """NumPy pads a header so that its first axis can grow in place."""
        shape = (self.rows, len(self._set.recipe.crops), self._set.recipe.width)
        np.lib.format.write_array_header_1_0(self._draft.file, {"descr": "<f2", "fortran_order": False, "shape": shape})


def _folder(store: Path | str, name: str) -> Path:
    if not re.fullmatch(r"\w[\w.+-]*(/\w[\w.+-]*)?", name):
        raise VadError(f"{name!r} cannot name a feature set. Use letters, digits, '.', '_' and '-'.")
    return Path(store) / name
