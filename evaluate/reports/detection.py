"""The detection report: a player over each video's scores, and the events ranked."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import quote

from ...core.files import prepare_folder
from ...core.progress import Progress
from ...store import Summary
from ..events import Event, EventRule
from ..scores import Scores
from .clips import Clip, cut_clips, plays_in_browser
from .page import Trace, write_page

CLIPS_FOLDER = "event-clips"
MOST_CLIPS = 100


def write_detection_report(
    path: Path, events: Sequence[Event], scores: Mapping[str, Scores], summary: Summary, rule: EventRule, scorer: str
) -> None:
    """`events` come ranked, and `scores` are keyed by path."""
    folder = prepare_folder(path.parent / CLIPS_FOLDER)
    clips = [Clip.around(event, folder / f"event-{rank:03}.mp4") for rank, event in enumerate(events[:MOST_CLIPS], 1)]
    by_video, spans = defaultdict(list), defaultdict(list)
    for clip in clips:
        by_video[clip.event.video].append(clip)
    for event in events:
        spans[event.video].append((event.start_seconds, event.end_seconds))
    with Progress("Cutting clips", len(clips), "clips") as progress:
        for name, own in by_video.items():
            cut_clips(Path(name), own, threads=min(os.cpu_count() or 1, 8))
            progress.advance(len(own))
    for stale in set(folder.glob("event-[0-9][0-9][0-9].mp4")) - {clip.path for clip in clips}:
        stale.unlink()

    def link(file: Path) -> str:
        return quote(os.path.relpath(file.resolve(), path.parent.resolve()))

    names = list(dict.fromkeys([*spans, *scores]))
    write_page(
        path,
        "detection.html",
        title=f"{len(events):,} event{'s' * (len(events) != 1)} in {len(scores):,} video{'s' * (len(scores) != 1)}",
        scorer=scorer,
        rule=rule,
        problems=summary.failed | {name: f"damaged ({cause})" for name, cause in summary.damaged.items()},
        videos=[
            (
                name,
                link(Path(name)) if plays_in_browser(Path(name)) else "",
                Trace(scores[name], spans[name], rule.threshold),
            )
            for name in names
        ],
        clips=[(clip, names.index(clip.event.video), link(clip.path)) for clip in clips],
        unlisted=len(events) - len(clips),
    )
