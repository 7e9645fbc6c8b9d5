"""All the footage that was scored, in reels of a few minutes: what timelines, search and learning read."""

import hashlib
import sqlite3
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.identity import Fingerprint
from ..core.records import Record
from ..core.timeline import Timeline
from ..data_manifests.media import HEAD_OF_PIECES
from ..detect import EventRule, Scores, Sights
from ..runs import Prompts
from ..store import Recipe
from .database import Findings
from .finding import Finding, Source

MOST_ROWS = 560
"""Five minutes."""
ROW = np.dtype(
    [
        ("end", "<f4"),
        ("end_frame", "<u4"),
        ("score", "<f4"),
        ("untaught", "<f4"),
        ("motion", "<f2", 3),
        ("views", "<u2", 2),
    ]
)
"""Times and frames count from the reel's start."""
HEAD = "id, video, camera, path, content, opening, sample, fps, is_plain, setup, start, end, frame, began, utc_offset"
_JUDGED = """EXISTS (
    SELECT 1 FROM events e WHERE e.verdict IS NOT NULL AND e.camera = reels.camera
    AND (e.began < reels.ended AND e.ended > reels.began OR e.content = reels.content) AND {}
)"""
JUDGED, JUDGED_BEFORE_ZERO = _JUDGED.format("true"), _JUDGED.format("e.began < :zero")


class Setup(Record):
    """The detector that scored some footage."""

    name: str
    recipes: list[Recipe]
    rule: EventRule
    prompts: Prompts = Prompts()
    run: str | None = None
    trained: str | None = None
    """The run's folder, and the SHA-256 of its weights before any lessons. None for the untrained scorer."""
    weights: str | None = None
    """The first backbone's file."""
    cameras: str | None = None

    @property
    def id(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:16]

    def sees_as(self, other: "Setup") -> bool:
        """Whether their looks can be compared."""
        ours, theirs = self.recipes[0], other.recipes[0]
        return (ours.backbone, ours.weights, ours.width) == (theirs.backbone, theirs.weights, theirs.width)


class Origin(NamedTuple):
    """Where a reel is from."""

    video: str
    camera: str
    source: Source = Source()
    zero: datetime | None = None
    """The clock time of the video's second 0."""
    sample: str | None = None
    fps: float | None = None
    is_plain: bool = True
    """Undamaged, so that its timestamps are its times."""

    @property
    def fingerprint(self) -> Fingerprint:
        return Fingerprint(self.sample or "", self.source.content)


@dataclass(frozen=True, eq=False)
class Reel:
    """Rows that follow each other with no gap. They are read only when asked for."""

    id: int
    origin: Origin
    setup: str
    start: float
    end: float
    frame: int
    findings: Findings

    @cached_property
    def rows(self) -> NDArray[Any]:
        return np.frombuffer(self._blob("rows"), ROW)

    @property
    def scores(self) -> Scores:
        frames, edges = np.append(0, self.rows["end_frame"]), np.append(0.0, self.rows["end"])
        timeline = Timeline.unbroken(self.frame + frames.astype(np.int64), self.start + edges)
        return Scores(timeline, self.rows["score"].astype(np.float64))

    @cached_property
    def sights(self) -> Sights:
        looks = np.frombuffer(self._blob("looks"), np.int8).reshape(int(self.rows["views"].max()) + 1, -1)
        unit = looks / np.linalg.norm(looks.astype(np.float32), axis=1, keepdims=True).clip(1)
        return Sights(unit, self.rows["views"].astype(np.intp), self.rows["motion"].astype(np.float32))

    def _blob(self, column: str) -> bytes:
        if not (found := self.findings.ask(f"SELECT {column} FROM reels WHERE id = ?", [self.id])):
            raise FileNotFoundError("That footage has just been scored anew. Try again.")
        return bytes(found[0][0])


class Reels:
    def __init__(self, findings: Findings) -> None:
        self._findings = findings

    def select(self, condition: str = "true", /, **values: object) -> list[Reel]:
        return [self._reel(row) for row in self._findings.ask(f"SELECT {HEAD} FROM reels WHERE {condition}", values)]

    def under(self, finding: Finding) -> list[tuple[Reel, NDArray[np.intp]]]:
        """The rows that an event covers, in order: of its own recording, wherever that is now; or else by the clock."""
        event, source = finding.event, finding.source
        own = self.select(
            f"{'content' if source.content else 'path'} = :which AND start < :ends AND end > :begins ORDER BY start",
            **{"which": source.content or source.path, "begins": event.start_seconds, "ends": event.end_seconds},
        )
        own = [reel for reel in own if reel.origin.source.path == source.path] or own
        start = event.start_time and event.start_time.timestamp() - event.start_seconds
        zero, camera = (_zero(own[0]), own[0].origin.camera) if own else (start or 0.0, event.camera or "")
        begins, ends = zero + event.start_seconds, zero + event.end_seconds
        others = (
            [reel for reel in self.between(camera, begins, ends) if not own or _zero(reel) > zero + 1] if zero else []
        )
        found = []
        for reel in [*(reel for reel in own if reel.origin.source == own[0].origin.source), *others]:
            edges = _zero(reel) + reel.start + np.append(0.0, reel.rows["end"])
            if (rows := np.flatnonzero((edges[1:] > begins + 0.01) & (edges[:-1] < ends - 0.01))).size:
                found.append((reel, rows))
        return found

    def between(self, camera: str, begins: float, ends: float) -> list[Reel]:
        """By the clock. No reel is a day long, which bounds the search."""
        return self.select(
            "camera = :camera AND began BETWEEN :begins - 86400 AND :ends AND ended > :begins ORDER BY began",
            **{"camera": camera, "begins": begins, "ends": ends},
        )

    def setups(self) -> dict[str, Setup]:
        """The latest last."""
        rows = self._findings.ask("SELECT id, setup FROM setups ORDER BY used", [])
        return {id: Setup.model_validate_json(setup) for id, setup in rows}

    def use(self, setup: Setup) -> None:
        self._findings.ask("REPLACE INTO setups VALUES (?, ?, ?)", [setup.id, setup.model_dump_json(), time.time()])

    def has(self, key: str) -> bool:
        return bool(self._findings.ask("SELECT 1 FROM reels WHERE key = ?", [key]))

    def looks(self, setups: Sequence[str]) -> Iterator[tuple[int, bytes]]:
        """Of every reel, one at a time. Nothing else may use these findings meanwhile."""
        with self._findings.transaction() as sql:
            sql.execute(f"PRAGMA mmap_size = {2**40}")
            yield from sql.execute(
                f"SELECT id, looks FROM reels WHERE setup IN ({','.join('?' * len(setups))})", setups
            )

    def clear(self, origin: Origin) -> None:
        """Make way for a recording that is scored anew. What another left under its name stays if it was judged."""
        if not (source := origin.source).path:
            return
        copies = self.select("content = :content AND path != :path", content=source.content, path=source.path)
        moved = {old.path for old in {reel.origin.source for reel in copies} if not old.is_in_place}
        with self._findings.transaction() as sql:
            sql.executemany("DELETE FROM reels WHERE path = ? AND content = ?", [(p, source.content) for p in moved])
            sql.execute(
                f"DELETE FROM reels WHERE path = ? AND (content = ? OR abs(began - start - ?) < 1 OR NOT {JUDGED})",
                [source.path, source.content, origin.zero and origin.zero.timestamp()],
            )

    def keep(
        self,
        key: str,
        origin: Origin,
        setup: Setup,
        scores: Scores,
        untaught: NDArray[np.float32],
        sights: Sights,
        *,
        expires: bool = False,
    ) -> None:
        """One with that key is replaced. Those that expire count towards the limit on disk."""
        timeline, rows = scores.timeline, np.zeros(len(untaught), ROW)
        start, frame = float(timeline.starts[0]), int(timeline.frames[0])
        rows["end"], rows["end_frame"] = timeline.ends - start, timeline.frames[1:] - frame
        rows["score"], rows["untaught"], rows["motion"], rows["views"] = (
            scores.values,
            untaught,
            sights.motion,
            sights.views,
        )
        # Eight bits move a cosine by about 0.001.
        looks = np.round(127 * sights.looks / np.abs(sights.looks).max(axis=1, keepdims=True).clip(1e-9)).astype(
            np.int8
        )
        zero, offset = (origin.zero.timestamp(), origin.zero.utcoffset()) if origin.zero else (None, None)
        values = {
            **origin._asdict(),
            **origin.source._asdict(),
            **{"key": key, "setup": setup.id, "start": start, "end": timeline.duration, "frame": frame},
            **{"began": zero and zero + start, "ended": zero and zero + timeline.duration},
            **{"utc_offset": None if offset is None else offset.total_seconds(), "peak": float(scores.values.max())},
            **{"found": time.time(), "size": rows.nbytes + looks.nbytes if expires else None},
            **{"rows": rows.tobytes(), "looks": looks.tobytes()},
        }
        if zero and origin.source.path:
            self._make_way(origin, zero + start, zero + timeline.duration)
        names = [name for name in values if name not in ("source", "zero")]
        self._findings.ask(
            f"INSERT INTO reels ({', '.join(names)}) VALUES (:{', :'.join(names)}) "
            f"ON CONFLICT (key) DO UPDATE SET {', '.join(f'{name} = :{name}' for name in names)}",
            values,
        )

    def _make_way(self, origin: Origin, begins: float, ends: float) -> None:
        """Remove that footage as it was read under another name: while unfinished, or joined to other pieces."""
        path, zero = Path(origin.source.path or ""), origin.zero.timestamp() if origin.zero else 0.0
        for reel in self.between(origin.camera, begins + 0.5, ends - 0.5):
            old = Path(reel.origin.source.path or "")
            if old.parent != path.parent or reel.origin.source == origin.source:
                continue
            if any(HEAD_OF_PIECES.fullmatch(each.name) for each in (old, path)) or (
                abs(_zero(reel) - zero) < 1 and not old.exists()
            ):
                # It stays if it alone has the start of an event that was judged.
                self._findings.ask(
                    f"DELETE FROM reels WHERE id = :id AND (began > :zero OR NOT {JUDGED_BEFORE_ZERO})",
                    {"id": reel.id, "zero": zero - 1},
                )

    def _reel(self, row: sqlite3.Row) -> Reel:
        zone = timezone(timedelta(seconds=row["utc_offset"] or 0))
        zero = None if row["began"] is None else datetime.fromtimestamp(row["began"] - row["start"], zone)
        source = Source(row["path"], row["content"], row["opening"])
        origin = Origin(row["video"], row["camera"], source, zero, row["sample"], row["fps"], bool(row["is_plain"]))
        return Reel(row["id"], origin, row["setup"], row["start"], row["end"], row["frame"], self._findings)


def cut_into_reels(timeline: Timeline) -> list[slice]:
    return [
        slice(start, min(start + MOST_ROWS, stretch.stop))
        for stretch in timeline.stretches
        for start in range(stretch.start, stretch.stop, MOST_ROWS)
    ]


def _zero(reel: Reel) -> float:
    return reel.origin.zero.timestamp() if reel.origin.zero else 0.0
