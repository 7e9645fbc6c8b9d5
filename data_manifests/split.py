"""The split into training, validation and test videos. It depends on the videos alone, never on a seed."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from ..core.errors import VadError, refuse_any
from ..core.progress import some_of
from .manifest import Video

TEST_SHARE = 0.2


def with_splits(videos: Sequence[Video], test: float = TEST_SHARE, val: float = 0.0) -> list[Video]:
    """`videos` as they are if they have a split; else stratified by label, with groups kept whole."""
    return list(videos) if any(video.split for video in videos) else assign_splits(videos, test, val)


def assign_splits(videos: Sequence[Video], test: float, val: float, test_groups: Sequence[str] = ()) -> list[Video]:
    """Give a split to each labelled video that lacks one. It follows the rest of its group, if that is on one side."""
    if not (test >= 0 and val >= 0 and test + val < 1):
        raise VadError(f"--test {test} and --val {val} must be shares that leave some videos for training.")
    labelled = [video for video in videos if video.label is not None]
    sides: dict[str | None, set[str | None]] = defaultdict(set)
    for video in labelled:
        sides[video.group] |= {video.split} - {None}
    for group in _named_groups(test_groups, sides):
        sides[group] = {"test"}
    splits = {
        video.video_id: video.split or next(iter(sides[video.group]))
        for video in labelled
        if video.split or (video.group and len(sides[video.group]) == 1)
    }
    for name, share in [("test", 0 if test_groups else test), ("val", val / (1 - test))]:
        pool = [video for video in labelled if name == "test" or splits.get(video.video_id) != "test"]
        free = [video for video in pool if video.video_id not in splits]
        held = [video for video in pool if splits.get(video.video_id) == name]
        if share:
            added = _hold_out(pool, free, held, share, by_group=True)
            added = _hold_out(pool, free, held, share, by_group=False) if added is None else added
            splits |= {video.video_id: name for video in added or ()}
    return [v if v.label is None else replace(v, split=splits.get(v.video_id, "train")) for v in videos]


def in_split(videos: Sequence[Video], split: str) -> list[Video]:
    return [video for video in with_splits(videos) if video.split == split and video.label is not None]


def describe_split(videos: Sequence[Video], split: str) -> str | None:
    """A caveat, if `split` shares cameras with the training videos."""
    held, learnt = ({video.group for video in in_split(videos, name)} for name in (split, "train"))
    if split == "train" or not (shared := sorted(group for group in held & learnt if group)):
        return None
    return (
        f"The split is by video, not by group: {some_of(shared)} gave both training and {split} videos, "
        "so the figures do not show how a model does on a new camera."
    )


def _named_groups(names: Sequence[str], sides: dict[str | None, set[str | None]]) -> list[str]:
    """A name stands for its sub-folders too."""
    groups = sorted(group for group in sides if group)
    named = {name: [g for g in groups if f"/{name.casefold().strip('/')}/" in f"/{g.casefold()}/"] for name in names}
    refuse_any(
        f"--test-group must name one of the groups ({some_of(groups) or 'there are none'}), unlike:",
        [name for name, matches in named.items() if not matches],
    )
    found = [group for matches in named.values() for group in matches]
    refuse_any("Old rows keep their split, so these cannot be test groups:", [g for g in found if sides[g] - {"test"}])
    return found


def _hold_out(
    pool: list[Video], free: list[Video], held: list[Video], share: float, *, by_group: bool
) -> list[Video] | None:
    """Those of `free` that bring `held` to about `share` of each class. None if groups leave a side without one."""
    units = defaultdict(list)
    for video in free:
        units[f"group {video.group}" if by_group and video.group else video.video_id].append(video)
    totals = Counter(video.label for video in pool)
    wanted = {label: min(max(round(share * total), 1), total - 1) for label, total in totals.items()}

    def miss(counts: Counter[int | None]) -> float:
        return sum(abs(counts[label] - wanted[label]) / totals[label] for label in totals)

    added: list[Video] = []
    counts = Counter(video.label for video in held)
    for name in sorted(units, key=lambda name: hashlib.sha256(name.encode()).digest()):
        grown = counts + Counter(video.label for video in units[name])
        if miss(grown) < miss(counts):
            added += units[name]
            counts = grown
    both_sides = all(0 < counts[label] < total for label, total in totals.items() if total > 1)
    return added if both_sides or not by_group else None
