"""A camera's threshold and zones: what a threshold would give, and saving both in cameras.toml."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
import tomlkit

from ..core.boxes import Box
from ..core.files import Draft, locked
from ..core.timeline import Timeline
from ..data_manifests.cameras import Camera, Cameras
from ..data_manifests.recordings import SEAM_SECONDS
from ..detect import EventRule, Scores
from ..detect.thresholds import count_events
from ..findings import Findings, Reels
from .lanes import Lane

THRESHOLDS = np.arange(1, 100) / 100
MOST_SECONDS = 7 * 86400
"""Of a camera's latest footage, for the counts."""
APART_SECONDS = 1000.0
"""Between rows that no event may join."""


class Settings:
    """By the detector that last wrote to the findings, and the file of cameras that it read."""

    def __init__(self, findings: Findings) -> None:
        self._findings, self._reels = findings, Reels(findings)
        self.setup = next(reversed(self._reels.setups().values()), None)
        self.rule = self.setup.rule if self.setup else EventRule()
        elsewhere = self.setup and self.setup.cameras and Path(self.setup.cameras)
        self.file = elsewhere if elsewhere and elsewhere.is_file() else findings.folder / "cameras.toml"
        self.cameras = Cameras.load(self.file) if self.file.exists() else Cameras()

    def threshold_of(self, camera: str | None) -> float:
        own = (self.cameras.named(camera or "") or Camera()).threshold
        return self.rule.threshold if own is None else own

    def describe(self, camera: str) -> dict[str, Any]:
        """Never its source, which may hold a password."""
        zones = (self.cameras.named(camera) or Camera()).ignore
        return {
            "threshold": self.threshold_of(camera),
            "usual": self.rule.threshold,
            "zones": zones,
            "file": str(self.file),
        }

    def counts(self, lanes: list[Lane]) -> dict[str, Any]:
        """For each threshold: the events in the stored scores, and the judged ones that would still be raised."""
        camera, scores = lanes[0].camera, self._joined(lanes)
        thresholds = np.union1d(THRESHOLDS, [self.threshold_of(camera), self.rule.threshold])
        judged = self._findings.ask(
            "SELECT verdict, peak_score FROM events WHERE camera = ? AND verdict NOT NULL", [camera]
        )
        return {
            "thresholds": thresholds.tolist(),
            "events": count_events(scores, self.rule, thresholds.tolist()),
            "seconds": scores.timeline.footage,
            **{kind: [peak for verdict, peak in judged if verdict == kind] for kind in ("right", "wrong")},
        }

    def save(self, camera: str, changes: dict[str, float | list[Box] | None]) -> None:
        """None or nothing takes a key out. The file's other lines, and who may read it, stay as they are."""
        Camera.parse({key: value for key, value in changes.items() if value is not None}, f"the settings of {camera}")
        file = self.file.resolve()
        with locked(self._findings.clips):
            document = tomlkit.parse(file.read_text(encoding="utf-8-sig") if file.exists() else "")
            tables = document.setdefault("cameras", tomlkit.table(is_super_table=True))
            table = tables.setdefault(self.cameras.spelling(camera) or camera, {})
            for key, value in changes.items():
                if value is None or value == []:
                    table.pop(key, None)
                else:
                    table[key] = [list(zone) for zone in value] if isinstance(value, list) else value
            draft = Draft(file.parent)
            try:
                if file.exists():
                    shutil.copymode(file, draft.path)
                draft.file.write(tomlkit.dumps(document).encode())
                draft.publish(file)
            finally:
                draft.discard()

    def _joined(self, lanes: list[Lane]) -> Scores:
        """On a timeline of their own, where what cannot be one recording lies far apart."""
        parts, zero = [], 0.0
        for lane in lanes:
            lengths, last_end, last_origin = lane.reels[:, 2] - lane.reels[:, 1], np.inf, None
            for id, start, end, _ in lane.reels[lengths[::-1].cumsum()[::-1] <= MOST_SECONDS].tolist():
                for reel in self._reels.select("id = :id", id=id):
                    follows = start > last_end - SEAM_SECONDS and (not lane.files or reel.origin == last_origin)
                    pause = start - last_end if follows else APART_SECONDS
                    edges = zero + pause * (pause > SEAM_SECONDS) + np.append(0.0, reel.rows["end"])
                    parts.append([edges[:-1], edges[1:], reel.rows["score"]])
                    zero, last_end, last_origin = edges[-1], end, reel.origin
        starts, ends, scores = np.concatenate(parts, axis=1)
        return Scores(Timeline(np.arange(len(scores) + 1), starts, ends), scores)
