"""What a watch remembers: each camera's background across restarts, and the latest scores for its report."""

import hashlib
import zipfile
from collections import deque
from contextlib import suppress
from pathlib import Path

import numpy as np

from ...core.files import atomic_write, prepare_folder
from ...core.timeline import Span, Timeline
from ...detect import Scores
from ...detect.stream import Features
from .feeds import Part

BACKGROUNDS_FOLDER = "backgrounds"
MOST_ROWS = 30_000


class Backgrounds:
    def __init__(self, out: Path, recipes: object) -> None:
        self.folder, self._recipes = prepare_folder(out / BACKGROUNDS_FOLDER), recipes

    def load(self, camera: str, zones: object) -> Features:
        with suppress(FileNotFoundError, zipfile.BadZipFile), np.load(self._path(camera, zones)) as saved:
            return np.asarray(saved["rows"])
        return np.zeros(0)

    def save(self, camera: str, zones: object, rows: Features) -> None:
        with atomic_write(self._path(camera, zones)) as file:
            np.savez_compressed(file, rows=rows)

    def _path(self, camera: str, zones: object) -> Path:
        return self.folder / f"{hashlib.sha256(repr([camera, zones, self._recipes]).encode()).hexdigest()[:16]}.npz"


class RecentScores:
    def __init__(self) -> None:
        self._rows = deque[tuple[Part, Span, float]](maxlen=MOST_ROWS)

    def add(self, part: Part, span: Span, score: float) -> None:
        self._rows.append((part, span, score))

    def by_video(self) -> dict[str, tuple[Part, Scores]]:
        videos = dict[str, tuple[Part, list[Span], list[float]]]()
        for part, span, score in self._rows:
            if part.video not in videos or part.stamp != videos[part.video][0].stamp:  # It grew, and was read again.
                videos[part.video] = part, [], []
            videos[part.video][1].append(span)
            videos[part.video][2].append(score)
        return {
            video: (part, Scores(Timeline.of_spans(spans), np.array(values)))
            for video, (part, spans, values) in videos.items()
        }
