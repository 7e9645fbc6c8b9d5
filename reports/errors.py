"""An evaluation's errors and videos, as its report plays and draws them."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import av

from ..core.errors import VideoError
from ..core.files import prepare_folder, write_bytes
from ..core.progress import progress_bar
from ..evaluate import Evaluation
from ..evaluate.errors import Error, errors_of, score_range
from ..evaluate.results import Result
from ..findings import Footage
from ..findings.clips import MARGIN_SECONDS
from ..findings.moments import piece_of
from .page import time_of
from .videos import MOST_VIDEOS, describe_video

CLIPS_FOLDER = "error-clips"
MOST_CLIPS, CLIP_SECONDS = 50, 30.0
"""Of each kind of error, in recordings that no browser plays."""


def ranked_errors(results: Sequence[Result]) -> list[Error]:
    """The misses, lowest peak first; then the false alarms, highest first."""
    errors = [error for result in results for error in errors_of(result)]
    return sorted(errors, key=lambda e: (0, e.peak_score) if e.kind == "miss" else (1, -e.peak_score))


def describe(
    evaluation: Evaluation, errors: Sequence[Error], stage: Path, home: Path, most_clips: int
) -> dict[str, Any]:
    """For a page that is written in `stage`, and will lie in `home`. Every video with an error is on it."""
    results = {result.video.video_id: result for result in evaluation.results}
    wrong, abnormal_first = (
        dict.fromkeys(error.video for error in errors),
        sorted(results, key=lambda n: not results[n].video.label),
    )
    names = list(wrong | dict.fromkeys(abnormal_first))[: max(MOST_VIDEOS, len(wrong))]
    places = {name: place for place, name in enumerate(names)}
    videos = [
        _video(results[name], home, len(names)) | {"threshold": evaluation.metrics["events"]["threshold"]}
        for name in names
    ]
    events: list[dict[str, Any]] = [
        {"video": places[e.video], "start": e.start_seconds, "end": e.end_seconds, "clip": None} for e in errors
    ]
    unplayable = [
        n
        for n, e in enumerate(errors)
        if not videos[places[e.video]]["source"] and results[e.video].video.path.exists()
    ]
    due = [
        n for kind in ("miss", "false alarm") for n in [n for n in unplayable if errors[n].kind == kind][:most_clips]
    ]
    with progress_bar("Cutting clips", len(due), "clips") as progress:
        for number in due:
            with suppress(VideoError, av.FFmpegError):  # The page says that it cannot be played.
                events[number] |= _cut(results[errors[number].video], errors[number], stage, f"{number + 1}.mp4")
            progress.update()
    return {"videos": videos, "events": events, "range": score_range(evaluation.results), "height": 64}


def _video(result: Result, home: Path, among: int) -> dict[str, Any]:
    video, truth = result.video, result.truth
    kind = ("abnormal" if video.label else "normal") + ", times unknown" * (not truth)
    true = [(start, end, "true", None) for start, end in (truth.events if truth else ())]
    return describe_video(video.video_id, result.scores, video.path, home, among) | {
        "caption": f"{video.video_id} · {kind} · {time_of(result.scores.timeline.duration)}",
        "spans": true + [(event.start_seconds, event.end_seconds, "open", None) for event in result.events],
    }


def _cut(result: Result, error: Error, stage: Path, name: str) -> dict[str, Any]:
    start, duration = max(error.start_seconds - MARGIN_SECONDS, 0), result.scores.timeline.duration
    end = min(error.end_seconds + MARGIN_SECONDS, start + CLIP_SECONDS, duration)
    clip = piece_of(Footage(result.video.path, result.video.fps, duration), start, end, is_plain=False)
    write_bytes(prepare_folder(stage / CLIPS_FOLDER) / name, clip)
    return {"clip": f"./{CLIPS_FOLDER}/{name}", "clip_span": [start, end]}
