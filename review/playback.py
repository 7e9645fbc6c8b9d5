"""What to play for a moment. A recording is read only while it is the one that was scored."""

from pathlib import Path
from typing import Any, NamedTuple

from ..core.errors import VadError
from ..data_manifests.recordings import SEAM_SECONDS
from ..findings import Finding, Findings, Footage, Reel, Reels
from ..findings.clips import MOST_SECONDS
from ..findings.moments import as_playable, picture_at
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
        if not (clip := clip_at(findings, lanes, lane, at)):
            return facts | {"note": str(error)}
        return facts | {"url": f"events/{clip.id}/clip", "origin": clip.start, "until": clip.end}
    if reel.origin.is_plain and (playable := as_playable(footage.path)):
        return facts | {"url": f"recordings/{reel.id}", "origin": zero, "shape": playable.shape}
    number = int((at - zero - reel.start) // PIECE_SECONDS)
    start, end = piece_span(reel, number)
    return facts | {"url": f"recordings/{reel.id}/pieces/{number}", "origin": zero + start, "until": zero + end}


def piece_span(reel: Reel, number: int) -> tuple[float, float]:
    if not reel.start <= (start := reel.start + number * PIECE_SECONDS) < reel.end:
        raise FileNotFoundError("There is no such piece.")
    return start, min(start + PIECE_SECONDS, reel.end)


def picture_of(findings: Findings, lanes: Lanes, lane: Lane, at: float) -> bytes:
    """From the recording, or else from an event's clip."""
    for reel, zero in lanes.reels_within(lane, at, at):
        if reel.origin.source.is_in_place:
            return picture_at(footage_of(reel), at - zero, is_plain=reel.origin.is_plain)
    if not (clip := clip_at(findings, lanes, lane, at)):
        raise FileNotFoundError("There is no picture from this time.")
    return picture_at(Footage(findings.clip_of(clip.id), None, clip.end - clip.start), at - clip.start, is_plain=True)


class Clip(NamedTuple):
    id: str
    start: float
    end: float


def clip_at(findings: Findings, lanes: Lanes, lane: Lane, at: float) -> Clip | None:
    for *_, id in lanes.spans(lane, at - MOST_SECONDS, at + MOST_SECONDS):
        for finding in findings.select("id = :id", id=id):
            if finding.clip and (place := lanes.place(finding)) and findings.holds(findings.clip_of(id)):
                start, end = (place[1] + seconds for seconds in finding.clip)
                if start <= at < end - 0.5:
                    return Clip(id, start, end)
    return None
