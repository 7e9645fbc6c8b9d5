"""The one SQLite file in which findings accumulate. Readers and a writer can use it at once."""

import errno
import hashlib
import sqlite3
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from ..core.errors import VadError, VideoError
from ..core.files import prepare_folder
from ..data_manifests.media import video_fingerprint
from ..detect import Event
from .table import cells_of, event_of

FILE, CLIPS_FOLDER = "findings.sqlite", "event-clips"
FORMAT = 1
KEEP_GB = 10.0
ID_LETTERS, ID_LENGTH = "bcdfghjkmnpqrstv", 12
"""No digits, so that no spreadsheet reads an id as a number."""
SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS events (
    id TEXT PRIMARY KEY, video TEXT, camera TEXT, guess TEXT, verdict TEXT, box TEXT,
    start_seconds REAL, end_seconds REAL, peak_seconds REAL, peak_score REAL, start_frame INTEGER, end_frame INTEGER,
    start_time TEXT, end_time TEXT, began REAL, ended REAL,
    path TEXT, content TEXT, opening TEXT, state TEXT, clip_start REAL, clip_end REAL, found REAL
);
CREATE INDEX IF NOT EXISTS by_path ON events (path);
CREATE INDEX IF NOT EXISTS by_content ON events (content);
CREATE INDEX IF NOT EXISTS by_clock ON events (camera, ended);
CREATE TABLE IF NOT EXISTS alerts (target TEXT, line TEXT, PRIMARY KEY (target, line));
CREATE TABLE IF NOT EXISTS files (path TEXT PRIMARY KEY, stamp TEXT);
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class Source(NamedTuple):
    """What tells a recording from any other, though it is moved or grows. A stream has none of it."""

    path: str | None = None
    content: str | None = None
    opening: str | None = None
    """A hash of its first picture."""

    @property
    def is_in_place(self) -> bool:
        """If so, another file with its content is a copy, not this one moved."""
        with suppress(VideoError):
            return bool(self.path and video_fingerprint(Path(self.path)).whole == self.content)
        return False


@dataclass(frozen=True)
class Finding:
    event: Event
    source: Source = Source()  # noqa: RUF009
    state: Literal["open", "cut off", "ended"] = "ended"
    """It is cut off if the pictures stopped before it did."""
    clip: tuple[float, float] | None = None
    """What its clip shows, in the event's seconds."""

    @property
    def id(self) -> str:
        assert self.event.id
        return self.event.id


class Findings:
    def __init__(self, folder: Path) -> None:
        self.folder, self.clips = folder, prepare_folder(folder / CLIPS_FOLDER)
        self._lock = threading.RLock()
        with self._explained():
            self._sql = sqlite3.connect(folder / FILE, timeout=30, check_same_thread=False)
            self._sql.row_factory = sqlite3.Row
            if (version := self._sql.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
                raise VadError(
                    f"{folder / FILE} has format {version}, newer than this release's {FORMAT}. Upgrade vad-pipeline."
                )
            if not version:
                self._sql.executescript(f"PRAGMA journal_mode = WAL; {SCHEMA}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._sql.close()

    def clip_of(self, id: str) -> Path:
        return self.clips / f"{id}.mp4"

    def picture_of(self, id: str) -> Path:
        return self.clips / f"{id}.jpg"

    def select(self, condition: str = "true", /, **values: object) -> list[Finding]:
        rows = map(dict, self._ask(f"SELECT * FROM events WHERE {condition} ORDER BY found, start_seconds", values))
        return [
            Finding(
                event_of(row),
                Source(row["path"], row["content"], row["opening"]),
                row["state"],
                None if row["clip_start"] is None else (row["clip_start"], row["clip_end"]),
            )
            for row in rows
        ]

    def known(self, event: Event, source: Source) -> list[Finding]:
        """Those that show the same moment: of the same recording, or seen live by the same camera's clock."""
        overlapping = self.select(
            """start_seconds < :end_seconds AND end_seconds > :start_seconds AND (
                path = :path AND coalesce(opening = :opening, true)
                OR content = :content AND camera = :camera
                AND coalesce(abs(began - start_seconds - :began + :start_seconds) < 1, true)
            ) OR camera = :camera AND ended > :began AND began < :ended AND path IS NULL""",
            **_row(Finding(event, source)),
        )
        return [old for old in overlapping if old.source.path == source.path or not old.source.is_in_place]

    def named(self, event: Event, source: Source, taken: Collection[str] = ()) -> Event:
        """With a new id. The same event gets the same one, so a run that was killed leaves no stray clip."""
        digest = repr([event.camera, event.start_seconds, event.start_time, *source]).encode()
        while True:
            digest = hashlib.sha256(digest).digest()
            id = "".join(ID_LETTERS[byte % len(ID_LETTERS)] for byte in digest[:ID_LENGTH])
            if id not in taken and not self.select("id = :id", id=id):
                return replace(event, id=id)

    def keep(self, findings: Collection[Finding], alerts: Collection[tuple[str, str]] = ()) -> None:
        """All or none. An event that has a verdict stays as it was judged. `alerts` are targets and lines."""
        with self._lock, self._explained(), self._sql:
            for row in map(_row, findings):
                changing = ", ".join(f"{name} = :{name}" for name in row if name not in ("verdict", "found"))
                self._sql.execute(
                    f"INSERT INTO events ({', '.join(row)}) VALUES (:{', :'.join(row)}) "
                    f"ON CONFLICT (id) DO UPDATE SET {changing} WHERE verdict IS NULL OR state = 'open'",
                    row,
                )
            self._sql.executemany("INSERT OR IGNORE INTO alerts VALUES (?, ?)", alerts)

    def undelivered(self, target: str) -> list[str]:
        return [line for (line,) in self._ask("SELECT line FROM alerts WHERE target = ? ORDER BY rowid", [target])]

    def delivered(self, target: str, line: str) -> None:
        self._ask("DELETE FROM alerts WHERE target = ? AND line = ?", [target, line])

    def has_taken(self, path: Path, stamp: str) -> bool:
        return bool(self._ask("SELECT 1 FROM files WHERE path = ? AND stamp = ?", [str(path.resolve()), stamp]))

    def took(self, path: Path, stamp: str) -> None:
        self._ask("REPLACE INTO files VALUES (?, ?)", [str(path.resolve()), stamp])

    def forget(self, path: Path) -> None:
        self._ask("DELETE FROM files WHERE path = ?", [str(path.resolve())])

    def prune(self, gigabytes: float) -> int:
        """Remove the oldest clips and pictures until the rest fit, but none with a verdict. Returns how many went.

        Their rows stay, or the events would be new again.
        """
        rows = self._ask("SELECT id, state FROM events WHERE clip_start IS NOT NULL ORDER BY found, rowid", [])
        files = {id: [path for path in (self.clip_of(id), self.picture_of(id)) if path.exists()] for id, *_ in rows}
        sizes = {id: sum(path.stat().st_size for path in paths) for id, paths in files.items()}
        excess, removed = sum(sizes.values()) - gigabytes * 1e9, 0
        for id, state in rows:
            if excess > 0 and state != "open" and self._release_clip(id):
                for path in files[id]:
                    path.unlink(missing_ok=True)
                excess, removed = excess - sizes[id], removed + 1
        return removed

    def _release_clip(self, id: str) -> bool:
        statement = "UPDATE events SET clip_start = NULL, clip_end = NULL WHERE id = ? AND verdict IS NULL"
        with self._lock, self._explained(), self._sql:
            return self._sql.execute(statement, [id]).rowcount > 0

    def _ask(self, statement: str, values: Any) -> list[sqlite3.Row]:
        with self._lock, self._explained(), self._sql:
            return self._sql.execute(statement, values).fetchall()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            full = error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_FULL
            raise OSError(errno.ENOSPC if full else errno.EIO, str(error), str(self.folder / FILE)) from None
        except sqlite3.DatabaseError as error:
            raise VadError(f"{self.folder / FILE} is damaged ({error}). Restore it from a copy.") from None


def _row(finding: Finding) -> dict[str, Any]:
    event, (clip_start, clip_end) = finding.event, finding.clip or (None, None)
    return (
        cells_of(event)
        | finding.source._asdict()
        | {"began": event.start_time and event.start_time.timestamp(), "found": time.time()}
        | {"ended": event.end_time and event.end_time.timestamp(), "state": finding.state}
        | {"clip_start": clip_start, "clip_end": clip_end}
    )
