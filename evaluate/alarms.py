"""The metrics of events and of false alarms."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..detect import Event
from .curves import Curve, rank
from .results import Result

FAR_THRESHOLD = 0.5
OVERLAPS = (0.1, 0.2, 0.3, 0.4, 0.5)
LEAST_SECONDS = 600
"""Of normal footage, for a rate."""


class Alarms:
    """The events of all videos, each matched once, so that resampling the videos costs little."""

    def __init__(self, results: Sequence[Result]) -> None:
        owners, peaks, correct = [], [], []
        for index, result in enumerate(results):
            if result.truth:
                events = sorted(result.events, key=lambda event: -event.peak_score)
                owners += [index] * len(events)
                peaks += [event.peak_score for event in events]
                correct.append([_matches(events, result.truth.events, least) for least in OVERLAPS])
        self._owners, self._ranks = np.array(owners, int), rank(peaks)
        self._correct = np.concatenate([np.zeros((len(OVERLAPS), 0)), *correct], axis=1)
        self._true = np.array([len(result.truth.events) if result.truth else 0 for result in results])
        self._normal = np.array([_counts_if_normal(result) for result in results])

    def precisions(self, counts: Any = 1) -> dict[str, float]:
        """Average precision at each least overlap, with the events ranked by peak. `counts` are as for `Pool`."""
        weights, found = np.broadcast_to(counts, self._true.shape), {}
        for least, correct in zip(OVERLAPS, self._correct, strict=True) if self._true.any() else ():
            hits = correct * weights[self._owners]
            curve = Curve.of_ranks(self._ranks, hits, weights[self._owners] - hits) if hits.any() else None
            found[str(least)] = float((curve.ap if curve else 1) * hits.sum() / (weights @ self._true))
        return found

    def rates(self, counts: Any = 1) -> dict[str, float | None]:
        frames, high, seconds, events = (np.broadcast_to(counts, self._true.shape) @ self._normal).tolist()
        precisions = self.precisions(counts)
        return {
            "far": high / frames if frames else None,
            "event_map": float(np.mean([*precisions.values()])) if precisions else None,
            "false_alarms_per_hour": 3600 * events / seconds if self._normal[:, 2].sum() >= LEAST_SECONDS else None,
        }


def _counts_if_normal(result: Result) -> tuple[float, float, float, float]:
    """Its frames, those at 0.5 or more, its seconds and its events."""
    if result.video.label or not result.truth:
        return 0, 0, 0, 0
    frames, scores = result.truth.normal, result.scores
    return frames.sum(), frames[scores.values >= FAR_THRESHOLD].sum(), scores.timeline.footage, len(result.events)


def _matches(events: Sequence[Event], true: Sequence[tuple[float, float]], least_overlap: float) -> list[bool]:
    """Whether each finds a true event that none before it has."""
    unfound, correct = list(true), []
    for event in events:
        overlaps = [overlap((event.start_seconds, event.end_seconds), each) for each in unfound]
        correct.append(max(overlaps, default=0) >= least_overlap)
        if correct[-1]:
            del unfound[int(np.argmax(overlaps))]
    return correct


def overlap(a: tuple[float, float], b: tuple[float, float]) -> float:
    """Intersection over union."""
    shared = min(a[1], b[1]) - max(a[0], b[0])
    return shared / (max(a[1], b[1]) - min(a[0], b[0])) if shared > 0 else 0.0
