"""The split into training, validation and test videos. It depends on the videos alone, never on a seed."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from ..core.errors import VadError
from .manifest import Video

TEST_SHARE = 0.2


def with_splits(videos: Sequence[Video], test: float = TEST_SHARE, val: float = 0.0) -> list[Video]:
    """`videos` as they are if they have a split; else stratified by label, with groups kept whole."""
    if any(video.split for video in videos):
        return list(videos)
    if min(test, val) < 0 or test + val >= 1:
        raise VadError(f"--test {test} and --val {val} must be shares that leave some videos for training.")
    splits = {video.video_id: "train" for video in videos if video.label is not None}
    for name, share in [("test", test), ("val", val / (1 - test))]:
        remaining = [video for video in videos if splits.get(video.video_id) == "train"]
        if share:
            held = _hold_out(remaining, share, by_group=True) or _hold_out(remaining, share, by_group=False)
            splits |= {video.video_id: name for video in held}
    return [replace(video, split=splits.get(video.video_id)) for video in videos]


def in_split(videos: Sequence[Video], split: str) -> list[Video]:
    return [video for video in with_splits(videos) if video.split == split and video.label is not None]


def _hold_out(videos: list[Video], share: float, *, by_group: bool) -> list[Video]:
    """About `share` of each class, or nothing if whole groups would leave a side without a class."""
    units = defaultdict(list)
    for video in videos:
        units[f"group {video.group}" if by_group and video.group else video.video_id].append(video)
    totals = Counter(video.label for video in videos)
    wanted = {label: min(max(round(share * total), 1), total - 1) for label, total in totals.items()}

    def miss(counts: Counter[int | None]) -> float:
        return sum(abs(counts[label] - wanted[label]) / totals[label] for label in totals)

    held: list[Video] = []
    counts: Counter[int | None] = Counter()
    for name in sorted(units, key=lambda name: hashlib.sha256(name.encode()).digest()):
        grown = counts + Counter(video.label for video in units[name])
        if miss(grown) < miss(counts):
            held += units[name]
            counts = grown
    both_sides = all(0 < counts[label] < total for label, total in totals.items() if total > 1)
    return held if both_sides or not by_group else []
