"""The detection report: a player over each video's scores, and the events ranked."""

import base64
import io
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any

from PIL import Image

from ..core.progress import counted
from ..detect import EventRule, Scores
from ..findings import Finding, Findings, Footage
from ..store import Summary
from .page import link, short_names, write_page
from .videos import MOST_VIDEOS, describe_video

MOST_LISTED = 100
THUMBNAIL = (224, 144)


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
    shown = [finding for finding in found if finding.event.video in scores]
    listed, spans, short = shown[:MOST_LISTED], _spans(shown, footage), short_names(scores)
    names = list(dict.fromkeys([*(finding.event.video for finding in listed), *spans, *scores]))[:MOST_VIDEOS]
    clocks = {e.video: e.start_time - timedelta(seconds=e.start_seconds) for f in shown if (e := f.event).start_time}
    videos = [
        describe_video(
            short[name], scores[name], footage[name].path, findings.folder, len(names), name in summary.damaged
        )
        | {"spans": spans[name], "threshold": footage[name].threshold}
        | {"start_time": clocks[name].isoformat(timespec="milliseconds") if name in clocks else None}
        for name in names
    ]
    events = [_describe(finding, findings) | {"video": names.index(finding.event.video)} for finding in listed]
    write_page(
        stage / "report.html",
        "detection.html",
        title=f"{counted(len(found), 'event')} in {counted(len(scores), 'video')}",
        scorer=scorer,
        rule=rule,
        problems=summary.failed | summary.damaged,
        listed=[(finding.event, _thumbnail(findings.picture_of(finding.id))) for finding in listed],
        unlisted=len(found) - len(listed),
        undrawn=len(scores) - len(names),
        data={"videos": videos, "events": events, "range": [0, 1], "height": 52},
    )


def _spans(
    found: Sequence[Finding], footage: Mapping[str, Footage]
) -> dict[str, list[tuple[float, float, str, int | None]]]:
    """By video, in each file that the event runs through."""
    spans, names = defaultdict(list), {video: name for name, video in footage.items()}
    for number, event in enumerate(finding.event for finding in found):
        video: Footage | None = footage[event.video]
        start, end = event.start_seconds, event.end_seconds
        while video and end > 1e-3:
            place = number if number < MOST_LISTED else None
            spans[names[video]].append((max(start, 0), min(end, video.duration), event.verdict or "open", place))
            start, end, video = start - video.duration, end - video.duration, video.following
    return spans


def _describe(finding: Finding, findings: Findings) -> dict[str, Any]:
    event, clip = finding.event, findings.clip_of(finding.id)
    has_clip = bool(finding.clip and clip.exists())
    facts = (
        {"clip": link(clip, findings.folder), "clip_span": finding.clip}
        if has_clip
        else {"lacks_clip": True, "clip": None}
    )
    return {
        "start": event.start_seconds,
        "end": event.end_seconds,
        "peak": event.peak_seconds,
        "box": event.box,
        **facts,
    }


def _thumbnail(picture: Path) -> str:
    """A data URL, so that a page that is sent alone still has its pictures."""
    if not picture.exists():
        return ""
    with Image.open(picture) as image:
        image.thumbnail(THUMBNAIL)
        image.save(data := io.BytesIO(), "JPEG", quality=80)
    return f"data:image/jpeg;base64,{base64.b64encode(data.getvalue()).decode()}"
