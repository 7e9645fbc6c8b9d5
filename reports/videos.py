"""A video as a report's script takes it: its scores, and how to play it."""

from pathlib import Path
from typing import Any

from ..detect import Scores
from ..findings.moments import as_playable
from .page import link
from .steps import steps_of

MOST_VIDEOS = 1000
STEPS_A_PAGE = 300_000


def describe_video(
    name: str, scores: Scores, path: Path, folder: Path, among: int, damaged: bool = False
) -> dict[str, Any]:
    """For a page in `folder`, with so many videos on it. A browser would put a damaged file's events at other times."""
    timeline, playable = scores.timeline, as_playable(path) if not damaged else None
    lack = "is damaged" if damaged else "is in a format that browsers do not play" if path.exists() else ""
    return {
        "name": name,
        "duration": timeline.duration,
        "steps": steps_of(timeline.starts, timeline.ends, scores.values, timeline.duration * among / STEPS_A_PAGE),
        "spans": [],
        "source": link(path, folder) if playable else None,
        "shape": playable and playable.shape,
        "unplayable": f"The recording {lack}." if lack else "There is no recording to play.",
    }
