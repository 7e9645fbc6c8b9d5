"""Verdicts in and out: from a table, for a stretch that was missed, and as a manifest."""

import math
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import numpy as np

from ..core.errors import VadError, refuse_any
from ..core.files import prepare_folder, write_bytes
from ..core.progress import pass_over
from ..data_manifests import Video
from ..data_manifests.tables import read_table
from ..data_manifests.values import required
from ..data_manifests.writing import format_manifest
from ..detect import Event
from ..findings import Finding, Findings, Footage, Reel
from ..findings.recorded import with_clip
from .lanes import Lane, Lanes

VERDICTS = ("right", "wrong")
MISSED = "missed by the detector"
MOST_MARKED_SECONDS = 3600

Placed = list[tuple[Reel, float]]


def read_verdicts(path: Path | str) -> dict[str, str]:
    """By id. A row without a verdict is left out, so a copy of events.csv will do."""
    table = read_table(Path(path), ["verdict"])
    if "id" not in table.columns:
        raise VadError(f"{path} has no column named 'id'.")

    def parse(cells: dict[str, str]) -> tuple[str, str] | None:
        if (verdict := cells.get("verdict", "").lower()) not in ("", *VERDICTS):
            raise ValueError(f"verdict {cells['verdict']!r:.40}: write right or wrong")
        return (required(cells, "id", str.lower), verdict) if verdict else None

    rows = [row for row in table.parse(parse).values() if row]
    verdicts = dict(rows)
    refuse_any(
        f"{path} calls these events both right and wrong:", sorted({repr(id) for id, v in rows if verdicts[id] != v})
    )
    if not verdicts:
        raise VadError(f"{path} holds no verdicts. Write right or wrong beside an id.")
    return verdicts


def mark(findings: Findings, lanes: Lanes, lane: Lane, start: float, end: float) -> Finding:
    """A new event, which is right. It ends where its pictures do."""
    if not 0 < end - start <= MOST_MARKED_SECONDS:
        raise VadError("An event can be marked for up to an hour. Zoom in, and drag again.")
    if not (reels := lanes.reels_within(lane, start, end)):
        raise VadError("There are no pictures from this time.")
    if lane.files:  # Nothing ties such files together, so the one that has most of it is meant.
        most = max(reels, key=lambda each: min(end, each[1] + each[0].end) - max(start, each[1] + each[0].start))[1]
        reels = [(reel, zero) for reel, zero in reels if abs(zero - most) < 1e-3]
    finding = _unseen(findings, reels, start, end)
    if finding.source.path and finding.source.is_in_place:
        finding = with_clip(findings, finding, _files_of(reels))
    findings.keep([finding])
    return finding


def export_manifest(findings: Findings, path: Path | str) -> int:
    """A row for the clip of each event that has a verdict. Returns how many."""
    path, videos, lacking = Path(path), [], {}
    for finding in findings.select("verdict NOT NULL"):
        event, clip = finding.event, findings.clip_of(finding.id)
        if not (finding.clip and clip.exists()):
            lacking[finding.id] = "it has no clip"
            continue
        start, end = finding.clip
        times = round(max(event.start_seconds - start, 0), 3), round(min(event.end_seconds, end) - start, 3)
        is_right = event.verdict == "right"
        videos.append(Video(clip, finding.id, int(is_right), group=event.camera, anomaly_seconds=(times,) * is_right))
    pass_over(lacking)
    if not videos:
        raise VadError("No event with a clip has a verdict yet.")
    data = format_manifest(videos, path.parent)
    if path.suffix.lower() != ".csv" or (path.exists() and path.read_bytes() != data):
        raise VadError(f"{path} {'exists' if path.exists() else 'is not a .csv file'}. Choose another name.")
    write_bytes(prepare_folder(path.parent) / path.name, data)
    return len(videos)


def _unseen(findings: Findings, reels: Placed, start: float, end: float) -> Finding:
    (first, zero), (last, last_zero), origin = reels[0], reels[-1], reels[0][0].origin
    start, end = max(start, zero + first.start), min(end, last_zero + last.end)
    edges = np.concatenate([own_zero + reel.scores.timeline.ends for reel, own_zero in reels])
    scores = np.concatenate([reel.rows["score"] for reel, _ in reels])
    low, high = edges[:-1].searchsorted([start, end])
    peak = low + scores[low : high + 1].argmax()
    rate = first.rows["end_frame"][-1] / (first.end - first.start)
    event = Event(
        origin.video,
        start - zero,
        end - zero,
        float(scores[peak]),
        min(float(edges[peak]), end) - zero,
        first.frame + round((start - zero - first.start) * rate),
        first.frame + round((end - zero - first.start) * rate),
    )
    if origin.zero:
        begins, ends = (origin.zero + timedelta(seconds=moment - zero) for moment in (start, end))
        event = replace(event, start_time=begins, end_time=ends)
    event = replace(event, guess=MISSED, camera=origin.camera, verdict="right")
    return Finding(findings.named(event, origin.source), origin.source, "marked")


def _files_of(reels: Placed) -> Footage:
    """The first reel's recording, and those that follow it."""
    zeros = {reel.origin.source: zero for reel, zero in reversed(reels)}
    footage, until = None, math.inf
    for source, zero in zeros.items():
        if source.path and source.is_in_place:
            footage, until = Footage(Path(source.path), reels[0][0].origin.fps, until - zero, following=footage), zero
    assert footage
    return footage
