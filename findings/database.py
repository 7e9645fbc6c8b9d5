"""The one SQLite file in which findings accumulate. Readers and a writer can use it at once."""

import errno
import hashlib
import math
import sqlite3
import threading
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from ..core.errors import VadError, refuse_any
from ..core.files import prepare_folder
from ..data_manifests.recordings import clock_at
from ..detect import Event
from .finding import Finding, Source
from .table import cells_of, event_of

FILE, CLIPS_FOLDER = "findings.sqlite", "event-clips"
FORMAT = 1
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
CREATE INDEX IF NOT EXISTS by_opening ON events (opening);
CREATE INDEX IF NOT EXISTS by_clock ON events (camera, ended);
CREATE INDEX IF NOT EXISTS judged ON events (camera) WHERE verdict IS NOT NULL;
CREATE TABLE IF NOT EXISTS reels (
    id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT UNIQUE, video TEXT, camera TEXT,
    path TEXT, content TEXT, opening TEXT, sample TEXT, fps REAL, is_plain INTEGER, setup TEXT,
    start REAL, end REAL, frame INTEGER, began REAL, ended REAL, utc_offset REAL, peak REAL, found REAL, size INTEGER,
    rows BLOB, looks BLOB
);
CREATE INDEX IF NOT EXISTS reels_by_clock ON reels (camera, began, ended, peak, utc_offset);
CREATE INDEX IF NOT EXISTS reels_by_path ON reels (path);
CREATE INDEX IF NOT EXISTS reels_by_content ON reels (content);
CREATE INDEX IF NOT EXISTS reels_that_expire ON reels (found, size) WHERE size IS NOT NULL;
CREATE TABLE IF NOT EXISTS setups (id TEXT PRIMARY KEY, setup TEXT, used REAL);
CREATE TABLE IF NOT EXISTS alerts (target TEXT, line TEXT, PRIMARY KEY (target, line));
CREATE TABLE IF NOT EXISTS targets (target TEXT PRIMARY KEY);
CREATE TABLE IF NOT EXISTS files (path TEXT PRIMARY KEY, stamp TEXT);
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class Findings:
    def __init__(self, folder: Path) -> None:
        self.folder, self.clips = folder, prepare_folder(folder / CLIPS_FOLDER)
        self._lock, self._depth = threading.RLock(), 0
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

    @property
    def version(self) -> tuple[int, int]:
        """The first number changes when any other writes to them, and the second when this does."""
        return self.ask("PRAGMA data_version", [])[0][0], self._sql.total_changes

    def clip_of(self, id: str) -> Path:
        return self.clips / f"{id}.mp4"

    def picture_of(self, id: str) -> Path:
        return self.clips / f"{id}.jpg"

    def scene_of(self, camera: str) -> Path:
        """The latest picture that a watch kept of it."""
        return self.clips / f"camera-{hashlib.sha256(ascii(camera).encode()).hexdigest()[:16]}.jpg"

    def holds(self, file: Path) -> bool:
        """Whether it is among the clips, where no link or doctored id leads elsewhere."""
        return file.is_file() and file.resolve().parent == self.clips.resolve()

    def select(self, condition: str = "true", /, **values: object) -> list[Finding]:
        rows = map(dict, self.ask(f"SELECT * FROM events WHERE {condition} ORDER BY found, start_seconds", values))
        return [
            Finding(
                event_of(row),
                Source(row["path"], row["content"], row["opening"]),
                row["state"],
                None if row["clip_start"] is None else (row["clip_start"], row["clip_end"]),
            )
            for row in rows
        ]

    def known(self, event: Event, source: Source, seconds: float = math.inf) -> list[Finding]:
        """Those that show the same moment, of the same recording or by the same camera's clock. Its own come first.

        `seconds` is the length of its file.
        """

        def length_of(file: Source) -> float:
            scored = self.ask("SELECT max(end) FROM reels WHERE path = ?", [file.path])[0][0]
            return seconds if file == source else scored or math.inf

        overlapping = self.select(
            """start_seconds < :end_seconds AND end_seconds > :start_seconds
            AND (path = :path OR content = :content OR opening = :opening)
            OR camera = :camera AND ended > :began AND began < :ended""",
            **_row(new := Finding(event, source)),
        )
        repeated = [old for old in overlapping if new.repeats(old, length_of)]
        return sorted(repeated, key=lambda old: old.source.path != source.path)

    def rehome(self, video: str, camera: str, source: Source, zero: datetime | None) -> None:
        """Give a recording's events, judged or not, the name, the camera and the clock that it has now."""
        for old in self.select("content = :content", content=source.content):
            is_timed_alike = not (zero and old.zero) or abs(zero.timestamp() - old.zero) < 1
            if old.source.path == source.path or (is_timed_alike and not old.source.is_in_place):
                event = replace(old.event, video=video, camera=camera)
                if zero and not (is_timed_alike and old.zero):
                    start, end = (clock_at(zero, seconds) for seconds in (event.start_seconds, event.end_seconds))
                    event = replace(event, start_time=start, end_time=end)
                self.ask(
                    "UPDATE events SET (video, camera, path, start_time, end_time, began, ended) = "
                    "(:video, :camera, :path, :start_time, :end_time, :began, :ended) WHERE id = :id",
                    _row(Finding(event, source)),
                )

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
        with self.transaction():
            for row in map(_row, findings):
                changing = ", ".join(f"{name} = :{name}" for name in row if name not in ("verdict", "found"))
                self._sql.execute(
                    f"INSERT INTO events ({', '.join(row)}) VALUES (:{', :'.join(row)}) "
                    f"ON CONFLICT (id) DO UPDATE SET {changing} WHERE verdict IS NULL OR state = 'open'",
                    row,
                )
            self._sql.executemany("INSERT OR IGNORE INTO alerts VALUES (?, ?)", alerts)

    def judge(self, verdicts: Mapping[str, str | None]) -> None:
        """All or none. None takes a verdict back, and with it an event that was only marked."""
        with self.transaction():
            found = {
                id: self.ask("UPDATE events SET verdict = ? WHERE id = ? RETURNING state", [v, id])
                for id, v in verdicts.items()
            }
            refuse_any(
                f"{self.folder} has no events with these ids:",
                [f"{id!r:.60}" for id, rows in found.items() if not rows],
            )
            unmarked = [id for id, rows in found.items() if rows[0]["state"] == "marked" and not verdicts[id]]
            self._sql.executemany("DELETE FROM events WHERE id = ?", [[id] for id in unmarked])
        for id in unmarked:
            self.clip_of(id).unlink(missing_ok=True)
            self.picture_of(id).unlink(missing_ok=True)

    def new_targets(self, targets: Collection[str]) -> set[str]:
        """Remember these as the ones in use. Returns those that the last watch did not have."""
        with self.transaction() as sql:
            earlier = {target for (target,) in self.ask("DELETE FROM targets RETURNING target", [])}
            sql.executemany("INSERT INTO targets VALUES (?)", [[target] for target in targets])
        return set(targets) - earlier

    def waiting_targets(self) -> list[str]:
        return [target for (target,) in self.ask("SELECT DISTINCT target FROM alerts", [])]

    def undelivered(self, target: str) -> list[str]:
        return [line for (line,) in self.ask("SELECT line FROM alerts WHERE target = ? ORDER BY rowid", [target])]

    def delivered(self, target: str, line: str) -> None:
        self.ask("DELETE FROM alerts WHERE target = ? AND line = ?", [target, line])

    def has_taken(self, path: Path, stamp: str) -> bool:
        return bool(self.ask("SELECT 1 FROM files WHERE path = ? AND stamp = ?", [str(path.resolve()), stamp]))

    def took(self, path: Path, stamp: str) -> None:
        self.ask("REPLACE INTO files VALUES (?, ?)", [str(path.resolve()), stamp])

    def forget(self, path: Path) -> None:
        self.ask("DELETE FROM files WHERE path = ?", [str(path.resolve())])

    def ask(self, statement: str, values: Any) -> list[sqlite3.Row]:
        with self.transaction() as sql:
            return sql.execute(statement, values).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """All or none of what is done in it, and on the disk by its end. An inner one is part of the outer."""
        with self._lock, self._explained(), nullcontext() if self._depth else self._sql:
            self._depth += 1
            try:
                yield self._sql
            finally:
                self._depth -= 1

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
