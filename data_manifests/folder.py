"""A manifest from a folder of the user's own videos."""

import filecmp
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from operator import attrgetter
from pathlib import Path

from ..core.errors import VadError, listing, refuse_any
from ..core.identity import sample_hash
from ..core.progress import counted, log, pass_over, some_of
from . import values
from .event_sheet import label_from_sheet
from .folder_labels import FolderLabels
from .manifest import Video
from .media import size_of
from .split import TEST_SHARE, assign_splits, describe_split, with_splits
from .survey import Survey, find_videos


def folder_manifest(
    folder: Path | str,
    *,
    normal: Sequence[str] = (),
    abnormal: Sequence[str] = (),
    unlabelled: Sequence[str] = (),
    labels: Path | str | None = None,
    only_listed: bool = False,
    test: float = TEST_SHARE,
    val: float = 0.0,
    test_groups: Sequence[str] = (),
    fps: float | None = None,
    earlier: Sequence[Video] = (),
) -> list[Video]:
    """Label the videos under `folder` by their sub-folders, by a sheet of events, or both, and split them.

    A sub-folder beside a `normal` one names a category of anomaly. Folders above or below those name the
    group, so `gate/normal/1.mp4` and `normal/gate/1.mp4` both come from the camera `gate`.
    The videos of an `earlier` manifest come first in the result, with their labels and splits as they were.
    """
    folder, fps = Path(folder), values.checked_fps(fps)
    if not folder.is_dir():
        raise VadError(f"{folder} is not a folder.")
    if only_listed and not labels:
        raise VadError("--only-listed goes with --labels.")
    survey = find_videos(folder)
    survey.report()
    if not survey.videos:
        raise VadError(f"{folder} holds no videos and no folders of frames.")
    relative = {path: path.relative_to(folder) for path in survey.videos}
    homes = {path.parent for path in relative.values()}
    homes |= {alias.parent.relative_to(folder) for alias in survey.aliases if alias.is_file()}
    by_folder = FolderLabels(homes, normal, abnormal, unlabelled)
    subfolders = sorted({path.parts[0] for path in relative.values() if path.parent.parts})
    if by_folder.depth is None and subfolders and not (labels or abnormal or unlabelled or earlier):
        raise VadError(
            f"{folder} has no sub-folder named {' or '.join(map(repr, normal or ['normal']))}, only "
            f"{some_of(subfolders)}. Name the normal one with --normal, or give --labels."
        )
    videos = []
    for path, name in relative.items():
        label, category, group = by_folder.place(name.parent)
        videos.append(Video(path, name.as_posix(), label, group=group, category=category, fps=fps))

    known = {video.path.resolve(): video for video in with_splits(earlier)}
    new_homes = [Path(video.video_id).parent for video in videos if not known or video.path.resolve() not in known]
    refuse_any(
        "The labels of these folders are in doubt. Say what each is with --normal, --abnormal or --unlabelled NAME:",
        by_folder.doubts({output.relative_to(folder) for output in survey.outputs}, set(new_homes)),
    )
    refuse_any("Links give these videos two labels. Remove one side:", _crossed_links(folder, survey, by_folder))
    if labels:
        videos = label_from_sheet(
            videos, Path(labels), lambda video: not (only_listed or by_folder.is_left_open(relative[video.path].parent))
        )
    videos = assign_splits(_grown(known, videos) if known else videos, test, val, test_groups)
    if copies := list(_crossed_copies(videos)):
        log.warning(listing("These files are the same, yet one is normal and one abnormal:", copies))
    if remark := describe_split(videos, "test"):
        log.warning(remark)
    return videos


def _crossed_links(root: Path, survey: Survey, by_folder: FolderLabels) -> Iterator[str]:
    def label(path: Path) -> int | None:
        return by_folder.place(path.parent.relative_to(root)).label

    for alias, first in survey.aliases.items():
        videos = [video for video in survey.videos if video.is_relative_to(first)] if first.is_dir() else [first]
        if any(label(alias / video.relative_to(first)) not in (None, label(video)) for video in videos):
            yield f"{alias} is the same as {first}"


def _crossed_copies(videos: Sequence[Video]) -> Iterator[str]:
    files = {video: size_of(video.path) for video in videos if video.label is not None and video.path.is_file()}
    sizes = set.intersection(*({size for video, size in files.items() if video.label == label} for label in (0, 1)))
    normal = dict[str, Video]()
    for video in sorted(
        (video for video, size in files.items() if size > 1 and size in sizes), key=attrgetter("label")
    ):
        with suppress(OSError):
            sample = sample_hash([video.path])
            if not video.label:
                normal[sample] = video
            elif sample in normal and filecmp.cmp(video.path, normal[sample].path, shallow=False):
                yield f"{video.video_id} and {normal[sample].video_id}"


def _grown(known: dict[Path, Video], found: Sequence[Video]) -> list[Video]:
    """The known videos, then the new ones, under ids that are not taken."""
    new, taken, relabelled = [], {video.video_id for video in known.values()}, []
    for video in found:
        if not (old := known.get(video.path.resolve())):
            new.append(replace(video, video_id=str(video.path)) if video.video_id in taken else video)
        elif (
            video.label not in (None, old.label)
            or video.anomaly_seconds not in ((), old.anomaly_seconds)
            or video.anomaly_frames not in ((), old.anomaly_frames)
        ):
            relabelled.append(old.video_id)
    pass_over(dict.fromkeys(relabelled, "its folder or the sheet labels it otherwise, but its old row stands"))
    if gone := [video.video_id for video in known.values() if not video.path.exists()]:
        log.warning("The manifest keeps %s whose file is gone: %s", counted(len(gone), "row"), some_of(gone))
    return [*known.values(), *new]
