"""The detection report: a player over each video's scores, and the events ranked."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import quote

import av

from ..core.errors import VideoError
from ..core.files import prepare_folder
from ..core.progress import counted, progress_bar
from ..detect import Event, EventRule, Scores
from ..store import Summary
from .clips import Clip, Footage, cut_clips, plays_in_browser
from .page import Trace, write_page

CLIPS_FOLDER = "event-clips"
MOST_CLIPS = 100


def write_detection_report(
    stage: Path,
    home: Path,
    events: Sequence[Event],
    scores: Mapping[str, Scores],
    footage: Mapping[str, Footage],
    summary: Summary,
    rule: EventRule,
    scorer: str,
) -> None:
    """Into `stage`, with links that hold once it is in `home`. `events` come ranked, and `scores` are keyed by path."""
    folder = prepare_folder(stage / CLIPS_FOLDER)
    clips = [Clip.around(event, folder / f"event-{rank:03}.mp4") for rank, event in enumerate(events[:MOST_CLIPS], 1)]
    by_video, spans = defaultdict(list), defaultdict(list)
    for clip in clips:
        by_video[clip.event.video].append(clip)
    for event in events:
        video: Footage | None = footage[event.video]
        start, end = event.start_seconds, event.end_seconds
        while video and end > 1e-3:
            spans[str(video.path)].append((max(start, 0), min(end, video.duration)))
            start, end, video = start - video.duration, end - video.duration, video.following
    with progress_bar("Cutting clips", len(clips), "clips") as progress:
        for name, own in by_video.items():
            try:
                cut_clips(footage[name], own, threads=min(os.cpu_count() or 1, 8))
            except (VideoError, FileNotFoundError, av.FFmpegError) as error:
                summary.failed[name] = f"its events are listed, but their clips cannot be cut ({error})"
            progress.update(len(own))
    clips = [clip for clip in clips if clip.thumbnail]

    def link(file: Path) -> str:
        return quote(os.fsencode(os.path.relpath(file.resolve(), home.resolve())))

    names = list(dict.fromkeys([*spans, *scores]))
    write_page(
        stage / "report.html",
        "detection.html",
        title=f"{counted(len(events), 'event')} in {counted(len(scores), 'video')}",
        scorer=scorer,
        rule=rule,
        problems=summary.failed | summary.damaged,
        videos=[
            (
                name,
                link(Path(name)) if _plays(name, summary) else "",
                Trace(scores[name], spans[name], footage[name].threshold),
            )
            for name in names
        ],
        clips=[(clip, names.index(clip.event.video), f"{CLIPS_FOLDER}/{clip.path.name}") for clip in clips],
        unlisted=len(events) - len(clips),
    )


def _plays(name: str, summary: Summary) -> bool:
    """A browser would put a damaged file's events at other times, or stop short of them."""
    return name not in summary.damaged and plays_in_browser(Path(name))
