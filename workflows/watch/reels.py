"""One camera's rows, gathered into the findings' reels as they are scored."""

import secrets
import time
from datetime import datetime
from functools import partial
from typing import NamedTuple

import numpy as np

from ...core.timeline import Span, Timeline
from ...detect import Scores
from ...detect.stream import Features
from ...evaluate import sights_for
from ...findings import Origin, Reels, Setup
from ...findings.reels import MOST_ROWS
from .feeds import Part
from .journal import Journal

SAVE_SECONDS = 10.0


class ScoredRow(NamedTuple):
    span: Span
    score: float
    untaught: float
    features: Features


class ReelKeeper:
    def __init__(self, journal: Journal, setup: Setup, fps: float | None) -> None:
        self._journal, self._reels, self._setup, self._fps = journal, Reels(journal.findings), setup, fps
        self._part: Part | None = None
        self._origin, self._key = Origin("", ""), ""
        self._rows: list[ScoredRow] = []
        self._saved, self._saved_at = 0, time.monotonic()

    def add(self, part: Part, zero: datetime | None, row: ScoredRow) -> None:
        if part is not self._part or len(self._rows) == MOST_ROWS or row.span.start > self._rows[-1].span.end:
            self.save()
            # Damage is known only at a file's end, so none is taken to be plain.
            self._origin = Origin(part.video, part.recording.camera, part.source, zero, None, self._fps, False)
            self._key, self._rows, self._saved = secrets.token_hex(16), [], 0
            if part is not self._part:
                self._journal.write((self._key, "clear"), partial(self._reels.clear, self._origin))
            self._part = part
        self._rows.append(row)
        if time.monotonic() > self._saved_at + SAVE_SECONDS:
            self.save()

    def save(self) -> None:
        if len(self._rows) == self._saved:
            return
        spans, scores, untaught, features = zip(*self._rows, strict=True)
        self._saved, self._saved_at = len(spans), time.monotonic()
        rows = Scores(Timeline.of_spans(spans), np.array(scores)), np.array(untaught, np.float32)
        sights = sights_for(self._setup.recipes)(np.array(features))
        keep = partial(self._reels.keep, self._key, self._origin, self._setup, *rows, sights, expires=True)
        self._journal.write(self._key, keep)
