"""Frame labels, counted for each row of a video's scores."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..core.timeline import SNIPPET_FRAMES, Timeline
from ..data_manifests import Video
from ..data_manifests.values import OVERRUN_SECONDS, join_overlaps

Intervals = list[tuple[int, int]]


@dataclass(frozen=True, eq=False)
class Truth:
    abnormal: NDArray[np.int64]
    normal: NDArray[np.int64]
    """How many frames of each kind each row holds."""
    events: list[tuple[float, float]]
    """In seconds."""


def frame_truth(video: Video, timeline: Timeline, protocol: str = "every-frame") -> Truth:
    """Raises ValueError if the labels cannot belong to a video of this length."""
    events = _events_in_frames(video, timeline)
    length, counted = PROTOCOLS[protocol](video, timeline, events)
    edges = np.append(np.minimum(timeline.frames[:-1], length), length)
    abnormal = np.zeros(len(timeline), np.int64)
    for start, end in counted:
        abnormal += np.diff(np.clip(edges, start, max(start, end)))
    seconds = [timeline.span_of(*event) for event in events]
    return Truth(abnormal, np.diff(edges) - abnormal, seconds)


def _events_in_frames(video: Video, timeline: Timeline) -> Intervals:
    count = timeline.frame_count
    if video.frames and abs(video.frames - count) > SNIPPET_FRAMES and video.anomaly_frames:
        raise ValueError(f"it has {count} frames, but its labels are for a video of {video.frames}")
    for start, end in video.anomaly_frames:
        if start >= count or end > count + SNIPPET_FRAMES:
            raise ValueError(f"the event {start}-{end} runs past its {count} frames")
    events = [(start, min(end, count)) for start, end in video.anomaly_frames]
    for begins, ends in video.anomaly_seconds:
        if begins >= timeline.duration or ends > timeline.duration + OVERRUN_SECONDS:
            raise ValueError(f"the event {begins:g}-{ends:g} s runs past its {timeline.duration:.2f} s")
        # An event that falls between two frames still marks one.
        start = min(timeline.frame_at(begins), count - 1)
        events.append((start, max(timeline.frame_at(ends), start + 1)))
    return list(join_overlaps(events))


def _every_frame(_: Video, timeline: Timeline, events: Intervals) -> tuple[int, Intervals]:
    return timeline.frame_count, events


def _vadhoi(video: Video, timeline: Timeline, events: Intervals) -> tuple[int, Intervals]:
    """RTFM's convention: padded to whole snippets with the last label. UCF-Crime's numbers count from 0."""
    count, shift = timeline.frame_count, int(video.benchmark == "ucf-crime")
    length = -(-count // SNIPPET_FRAMES) * SNIPPET_FRAMES
    return length, [(start + shift, length if end + shift >= count else end + shift) for start, end in events]


def _dtcl(video: Video, timeline: Timeline, events: Intervals) -> tuple[int, Intervals]:
    """UR-DMU's convention: the whole snippets that have features. UCF-Crime's events lose their first frame."""
    snippets = (timeline.frame_count - (video.benchmark == "xd-violence")) // SNIPPET_FRAMES
    if (np.diff(timeline.frames[:-1]) == SNIPPET_FRAMES).all() and timeline.frames[-1] - timeline.frames[
        -2
    ] <= 2 * SNIPPET_FRAMES:
        snippets = min(snippets, len(timeline))
    shift = int(video.benchmark == "ucf-crime")
    return snippets * SNIPPET_FRAMES, [(start + shift, end) for start, end in events]


PROTOCOLS: dict[str, Callable[[Video, Timeline, Intervals], tuple[int, Intervals]]] = {
    "every-frame": _every_frame,
    "vadhoi": _vadhoi,
    "dtcl": _dtcl,
}
