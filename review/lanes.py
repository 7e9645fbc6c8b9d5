"""Each camera's footage on one axis: the clock's, or else its files end to end."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..data_manifests.media import in_natural_order
from ..findings import Finding, Findings, Reel, Reels
from ..reports.steps import Steps, steps_of

BETWEEN_FILES = 1.0
"""Seconds, on a lane without a clock."""
DETAILED_PIXELS = 4
"""A reel that is narrower is drawn as its peak."""


class File(NamedTuple):
    name: str
    start: float
    end: float


@dataclass(frozen=True, eq=False)
class Lane:
    """Positions on it are seconds: since 1970 if it has a clock."""

    camera: str
    reels: NDArray[np.float64]
    """(reels, 4): the id, start, end and peak of each, in order."""
    offsets: list[tuple[float, float]] = field(default_factory=list)
    """From each position on, the clock's offset from UTC."""
    files: dict[tuple[str, str], File] = field(default_factory=dict)
    """By path and content, if it has no clock."""

    @property
    def key(self) -> str:
        return key_of(self.camera, has_clock=not self.files)

    def describe(self) -> dict[str, Any]:
        extent = {"start": self.reels[0, 1], "end": self.reels[:, 2].max()}
        return {
            "key": self.key,
            "camera": self.camera,
            "offsets": self.offsets,
            "files": [*self.files.values()],
        } | extent

    def zero_of(self, path: str | None, content: str | None) -> float | None:
        """The position of a file's second 0, though the file has been moved."""
        moved = (file for (_, other), file in self.files.items() if other == content)
        file = self.files.get((path or "", content or "")) or next(moved, None)
        return file.start if file else None


def key_of(camera: str, *, has_clock: bool) -> str:
    return f"{'clock' if has_clock else 'files'} {camera}"


class Lanes:
    """As the findings were when it was made."""

    def __init__(self, findings: Findings) -> None:
        self._findings, self._reels = findings, Reels(findings)
        self.by_key = {lane.key: lane for lane in [*self._with_clocks(), *self._of_files()]}

    def place(self, finding: Finding) -> tuple[str, float] | None:
        """The key of an event's lane, and the position of its video's second 0."""
        event = finding.event
        if not (lane := self.by_key.get(key_of(event.camera or "", has_clock=bool(event.start_time)))):
            return None
        clock = event.start_time and event.start_time.timestamp() - event.start_seconds
        zero = clock or lane.zero_of(finding.source.path, finding.source.content)
        return None if zero is None else (lane.key, zero)

    def place_reel(self, reel: Reel) -> tuple[str, float] | None:
        lane = self.by_key.get(key_of(reel.origin.camera, has_clock=bool(reel.origin.zero)))
        starts = lane.reels[lane.reels[:, 0] == reel.id, 1] if lane else []
        return (lane.key, starts[0] - reel.start) if lane and len(starts) else None

    def reels_within(self, lane: Lane, start: float, end: float) -> list[tuple[Reel, float]]:
        """Each with the position of its video's second 0."""
        found = lane.reels[(lane.reels[:, 1] <= end) & (lane.reels[:, 2] > start), :2].tolist()
        return [(reel, at - reel.start) for id, at in found for reel in self._reels.select("id = :id", id=id)]

    def steps(self, lane: Lane, start: float, end: float, pixels: int) -> Steps:
        pixel = (end - start) / pixels
        shown = lane.reels[(lane.reels[:, 1] < end) & (lane.reels[:, 2] > start)]
        is_wide = shown[:, 2] - shown[:, 1] > DETAILED_PIXELS * pixel
        parts = [shown[~is_wide, 1:]]
        for id, at in shown[is_wide, :2].tolist():
            for reel in self._reels.select("id = :id", id=id):
                edges = at + np.append(0.0, reel.rows["end"])
                parts.append(np.column_stack([edges[:-1], edges[1:], reel.rows["score"]]))
        rows = np.concatenate(parts)
        rows = rows[(rows[:, 0] < end) & (rows[:, 1] > start)]
        starts, ends, scores = rows[rows[:, 0].argsort()].T
        return steps_of(starts, ends, scores, pixel)

    def spans(self, lane: Lane, start: float, end: float) -> list[tuple[float, float, str, str]]:
        """Each event's start, end, verdict and id."""
        if not lane.files:
            statement = "SELECT began, ended, verdict, id FROM events WHERE camera = ? AND ended > ? AND began < ?"
            found = self._findings.ask(statement, [lane.camera, start, end])
            return [(began, ended, verdict or "open", id) for began, ended, verdict, id in found]
        statement = (
            "SELECT path, content, start_seconds, end_seconds, verdict, id FROM events "
            "WHERE camera = ? AND began IS NULL"
        )
        return [
            (zero + begins, zero + ends, verdict or "open", id)
            for path, content, begins, ends, verdict, id in self._findings.ask(statement, [lane.camera])
            if (zero := lane.zero_of(path, content)) is not None and zero + begins < end and zero + ends > start
        ]

    def _with_clocks(self) -> list[Lane]:
        statement = (
            "SELECT camera, id, began, ended, peak, utc_offset FROM reels WHERE began NOT NULL ORDER BY camera, began"
        )
        lanes = []
        for camera, rows in groupby(self._findings.ask(statement, []), key=lambda row: row[0]):
            reels = np.array([row[1:] for row in rows])
            changes = reels[np.append(True, np.diff(reels[:, 4]) != 0)]
            lanes.append(Lane(camera, reels[:, :4], [(at, offset) for at, offset in changes[:, [1, 4]].tolist()]))
        return lanes

    def _of_files(self) -> list[Lane]:
        statement = "SELECT camera, path, content, id, start, end, peak FROM reels WHERE began IS NULL ORDER BY start"
        cameras: dict[str, dict[str, dict[str, list[Any]]]] = defaultdict(
            lambda: defaultdict(lambda: defaultdict(list))
        )
        for camera, path, content, *reel in self._findings.ask(statement, []):
            cameras[camera][path or ""][content or ""].append(reel)
        lanes = []
        for camera in in_natural_order(cameras):
            files, reels, zero = {}, [], 0.0
            for path in in_natural_order(cameras[camera]):
                for content, own in cameras[camera][path].items():
                    reels += [(id, zero + start, zero + end, peak) for id, start, end, peak in own]
                    files[path, content] = File(PurePath(path).name, zero, reels[-1][2])
                    zero = reels[-1][2] + BETWEEN_FILES
            lanes.append(Lane(camera, np.array(reels), files=files))
        return lanes
