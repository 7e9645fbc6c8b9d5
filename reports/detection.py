"""The detection report: a player over each video's scores, and the events ranked."""

import base64
import io
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import quote

from PIL import Image

from ..core.errors import VideoError
from ..core.progress import counted
from ..data_manifests.containers import open_video
from ..data_manifests.media import source_files
from ..detect import EventRule, Scores
from ..findings import Finding, Findings, Footage
from ..store import Summary
from .page import Trace, write_page

MOST_LISTED = 100
THUMBNAIL = (224, 144)
BROWSER_CODECS = {".mp4": {"h264"}, ".m4v": {"h264"}, ".webm": {"vp8", "vp9"}}


def write_detection_report(
    stage: Path,
    findings: Findings,
    found: Sequence[Finding],
    scores: Mapping[str, Scores],
    footage: Mapping[str, Footage],
    summary: Summary,
    rule: EventRule,
    scorer: str,
) -> None:
    """Into `stage`, with links that hold once it is beside the findings. Those `found` come ranked."""
    home, spans = findings.folder, defaultdict(list)
    names_of = {video: name for name, video in footage.items()}
    shown = [finding for finding in found if finding.event.video in scores]
    for event in (finding.event for finding in shown):
        video: Footage | None = footage[event.video]
        start, end = event.start_seconds, event.end_seconds
        while video and end > 1e-3:
            spans[names_of[video]].append((max(start, 0), min(end, video.duration)))
            start, end, video = start - video.duration, end - video.duration, video.following

    def link(file: Path) -> str:
        return quote(os.fsencode(os.path.relpath(file.resolve(), home.resolve())))

    names = list(dict.fromkeys([*spans, *scores]))
    write_page(
        stage / "report.html",
        "detection.html",
        title=f"{counted(len(found), 'event')} in {counted(len(scores), 'video')}",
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
        events=[
            (
                each.event,
                names.index(each.event.video),
                each.clip if findings.clip_of(each.id).exists() else None,
                link(findings.clip_of(each.id)),
                _thumbnail(findings.picture_of(each.id)),
            )
            for each in shown[:MOST_LISTED]
        ],
        unlisted=len(found) - len(shown[:MOST_LISTED]),
    )


def _thumbnail(picture: Path) -> str:
    """A data URL, so that a page that is sent alone still has its pictures."""
    if not picture.exists():
        return ""
    with Image.open(picture) as image:
        image.thumbnail(THUMBNAIL)
        image.save(data := io.BytesIO(), "JPEG", quality=80)
    return f"data:image/jpeg;base64,{base64.b64encode(data.getvalue()).decode()}"


def _plays(name: str, summary: Summary) -> bool:
    """A browser would put a damaged file's events at other times, or stop short of them."""
    return name not in summary.damaged and plays_in_browser(Path(name))


def plays_in_browser(video: Path) -> bool:
    """Whether every browser plays the file itself, on our time axis."""
    if video.is_dir() or video.suffix.lower() not in BROWSER_CODECS:
        return False
    try:
        if len(source_files(video)) > 1:
            return False
        container, stream = open_video(video)
    except VideoError:
        return False
    with container:
        codec = stream.codec_context
        return (
            container.format.name.startswith(("mov", "matroska"))
            and len(container.streams.video) == 1
            and codec.name in BROWSER_CODECS[video.suffix.lower()]
            and codec.pix_fmt in ("yuv420p", "yuvj420p")
            and (stream.start_time or 0) * (stream.time_base or 0) < 0.1
        )
