"""Adding the events of recordings to the findings."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import av

from ..core.errors import VideoError
from ..core.files import Draft, write_bytes
from ..core.progress import progress_bar
from ..data_manifests.media import video_fingerprint
from ..data_manifests.recordings import SEAM_SECONDS
from ..detect import Event
from ..extract import create_decoder, orientation
from .clips import MARGIN_SECONDS, MOST_SECONDS, ClipWriter, picture_of
from .database import Findings
from .finding import Finding, Source
from .moments import Footage, frames_near


def source_of(path: Path, fps: float | None) -> Source:
    try:
        first = next(iter(create_decoder(path, fps)), None)
        opening = first and hashlib.sha256(first.picture.to_ndarray(format="gray").tobytes()).hexdigest()[:32]
        return Source(str(path.resolve()), video_fingerprint(path).whole, opening)
    except (VideoError, OSError, av.FFmpegError):
        return Source(str(path.resolve()))


def record_events(
    findings: Findings, events: Sequence[Event], footage: Mapping[str, Footage], failures: dict[str, str]
) -> tuple[list[Finding], set[str]]:
    """Keep the events. Returns them with their ids, verdicts and clips; and the ids of those that are new."""
    sources = {name: source_of(footage[name].path, footage[name].fps) for name in {event.video for event in events}}
    known = {event: findings.known(event, sources[event.video], footage[event.video].duration) for event in events}
    found, taken, new, uncut = dict[Event, Finding](), set[str](), set[str](), defaultdict(list)
    is_stranger = {event: all(old.source.path != sources[event.video].path for old in known[event]) for event in events}
    wider = dict[Event, Finding]()
    for event in sorted(events, key=lambda event: (is_stranger[event], event.start_seconds)):
        source = sources[event.video]
        if old := next((old for old in known[event] if old.id not in taken), None):
            finding = Finding(replace(event, id=old.id, verdict=old.event.verdict), source)
            finding = replace(finding, clip=old.clip_for(finding))
        else:
            finding = Finding(findings.named(event, source, taken), source)
        found[event] = finding
        taken.add(finding.id)
        new |= set() if known[event] else {finding.id}
        if old and (whole := _with_what_was_not_read(finding, old, footage[event.video])):
            wider[event] = whole
        elif not old or _outgrew(finding, old):
            uncut[event.video].append(event)
    with progress_bar("Cutting clips", sum(map(len, uncut.values())), "clips") as progress:
        for name, due in uncut.items():
            try:
                for event, clip in _cut(findings, footage[name], {event: found[event].id for event in due}):
                    found[event] = replace(found[event], clip=clip)
                    progress.update()
            except (VideoError, FileNotFoundError, av.InvalidDataError) as error:
                failures[name] = f"its events are listed, but their clips cannot be cut ({error})"
    findings.keep([wider.get(event, found[event]) for event in events])
    return [found[event] for event in events], new


def with_clip(findings: Findings, finding: Finding, video: Footage) -> Finding:
    return replace(finding, clip=dict(_cut(findings, video, {finding.event: finding.id})).get(finding.event))


def _with_what_was_not_read(new: Finding, old: Finding, video: Footage) -> Finding | None:
    """The whole event, if the known one reaches into files that were not given this time, or are gone."""
    if not (new.zero and old.zero):
        return None
    if old.source.path and not new.source.continues(old.source) and old.span[0] < new.zero:
        return old.going_on_as(new.event)
    read = video.duration
    while video.following and read < old.span[1] - new.zero + SEAM_SECONDS:
        video = video.following
        read += video.duration
    if new.source.continues(old.source):
        return old if old.event.end_seconds > read + SEAM_SECONDS and not video.following else None
    return new.going_on_as(old.event) if old.span[1] > new.zero + read + SEAM_SECONDS else None


def _outgrew(new: Finding, old: Finding) -> bool:
    """Whether its clip stopped with the footage, and there is more of that now."""
    if not (old.clip and new.clip) or old.event.verdict:
        return False
    more = (new.event.end_seconds - new.clip[1]) - (old.event.end_seconds - old.clip[1])
    return old.clip[1] < clip_span(old.event)[1] - 1 and more > 1


def clip_span(event: Event) -> tuple[float, float]:
    """With a margin on both sides. Of a long event, the part around its peak."""
    start, end = max(event.start_seconds - MARGIN_SECONDS, 0), event.end_seconds + MARGIN_SECONDS
    start = max(start, min(event.peak_seconds - MOST_SECONDS / 2, end - MOST_SECONDS))
    return start, min(end, start + MOST_SECONDS)


def _cut(findings: Findings, video: Footage, ids: Mapping[Event, str]) -> Iterator[tuple[Event, tuple[float, float]]]:
    """One pass in sequence, with extraction's own clock: seeking is not exact in every container."""
    spans = {event: clip_span(event) for event in ids}
    waiting, peaks = sorted(ids, key=spans.__getitem__, reverse=True), {}
    writing: dict[Event, tuple[Draft, ClipWriter]] = {}
    frames = frames_near(video, list(spans.values()), threads=min(os.cpu_count() or 1, 8))
    if not (shown := next(frames, None)):
        raise VideoError("no frame of it can be decoded")
    turned = orientation(shown.picture)
    with ExitStack() as drafts:
        while shown and (waiting or writing):
            upcoming = next(frames, None)
            until = upcoming.seconds if upcoming else float("inf")
            while waiting and spans[waiting[-1]][0] < until:
                drafts.callback((draft := Draft(findings.clips)).discard)
                event = waiting.pop()
                writing[event], peaks[event] = (draft, ClipWriter(draft.file, spans[event][0], shown, turned)), shown
            for event, (draft, writer) in list(writing.items()):
                writer.add(shown)
                peaks[event] = shown if shown.seconds <= event.peak_seconds else peaks[event]
                if until >= spans[event][1]:
                    writer.close()
                    draft.publish(findings.clip_of(ids[event]))
                    write_bytes(findings.picture_of(ids[event]), picture_of(peaks.pop(event), turned, event.box))
                    del writing[event]
                    yield event, (writer.start, writer.end)
            shown = upcoming
