"""What to play for a moment. A recording is read only while it is the one that was scored."""

from pathlib import Path
from typing import Any

from ..core.errors import VadError
from ..data_manifests.recordings import SEAM_SECONDS
from ..findings import Finding, Findings, Footage, Reel, Reels
from ..findings.moments import as_playable
from .lanes import Lane, Lanes

PIECE_SECONDS = 8.0


def footage_of(reel: Reel) -> Footage:
    source = reel.origin.source
    if not source.path:
        raise VadError("Of a live camera, only the events are kept. Your recorder has the rest.")
    if not source.is_in_place:
        raise VadError(f"The recording has been moved, changed or deleted: {source.path}")
    return Footage(Path(source.path), reel.origin.fps, reel.end)


def moment_at(findings: Findings, lanes: Lanes, lane: Lane, at: float, of: Finding | None = None) -> dict[str, Any]:
    """`origin` is the position of second 0 of what `url` gives. With no `url`, `note` says why.

    For the moment `of` an event, no other recording may stand in for its own.
    """
    reels = lanes.reels_within(lane, at, at) or lanes.reels_within(lane, at, at + SEAM_SECONDS * (not lane.files))[:1]
    if of:
        own = {reel.origin.source for reel, _ in Reels(findings).under(of)}
        reels = [(reel, zero) for reel, zero in reels if reel.origin.source in own]
    if not reels:
        return {"note": "There are no pictures from this time."}
    reel, zero = reels[-1]
    at = max(at, zero + reel.start)
    facts = {"at": at, "file": Path(reel.origin.source.path or "").name}
    try:
        footage = footage_of(reel)
    except VadError as error:
        return facts | (_from_a_clip(findings, lanes, lane, at) or {"note": str(error)})
    if reel.origin.is_plain and (playable := as_playable(footage.path)):
        return facts | {"url": f"recordings/{reel.id}", "origin": zero, "shape": playable.shape}
    number = int((at - zero - reel.start) // PIECE_SECONDS)
    start, end = piece_span(reel, number)
    return facts | {"url": f"recordings/{reel.id}/pieces/{number}", "origin": zero + start, "until": zero + end}


def piece_span(reel: Reel, number: int) -> tuple[float, float]:
    if not reel.start <= (start := reel.start + number * PIECE_SECONDS) < reel.end:
        raise FileNotFoundError("There is no such piece.")
    return start, min(start + PIECE_SECONDS, reel.end)


def _from_a_clip(findings: Findings, lanes: Lanes, lane: Lane, at: float) -> dict[str, Any] | None:
    for *_, id in lanes.spans(lane, at - 60, at + 60):
        for finding in findings.select("id = :id", id=id):
            if finding.clip and (place := lanes.place(finding)) and findings.clip_of(id).exists():
                start, end = (place[1] + seconds for seconds in finding.clip)
                if start <= at < end - 0.5:
                    return {"url": f"events/{id}/clip", "origin": start, "until": end}
    return None
