"""A manifest from a folder of the user's own videos."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..core.errors import VadError
from ..core.media import find_videos
from .event_sheet import label_from_sheet
from .manifest import Video
from .split import TEST_SHARE, with_splits


def folder_manifest(
    folder: Path | str,
    *,
    normal: Sequence[str] = ("normal",),
    labels: Path | None = None,
    test: float = TEST_SHARE,
    val: float = 0.0,
    fps: float | None = None,
) -> list[Video]:
    """Label the videos under `folder` by their sub-folders, by a sheet of events, or both, and split them.

    A sub-folder beside a `normal` one names a category of anomaly. Folders above or below those name the
    group, so `gate/normal/1.mp4` and `normal/gate/1.mp4` both come from the camera `gate`.
    """
    folder = Path(folder)
    found = {path: path.relative_to(folder) for path in find_videos(folder)}
    if not found:
        raise VadError(f"{folder} holds no videos and no folders of frames.")
    normal_names = {name.casefold() for name in normal}
    depths = {
        depth
        for relative in found.values()
        for depth, name in enumerate(relative.parent.parts)
        if name.casefold() in normal_names
    }
    subfolders = sorted({relative.parts[0] for relative in found.values() if relative.parent.parts})
    if not depths and subfolders and not labels:
        raise VadError(
            f"{folder} has no sub-folder named {' or '.join(map(repr, normal))}, only {', '.join(subfolders[:20])}. "
            "Name the normal one with --normal, or give --labels."
        )
    videos = []
    for path, relative in found.items():
        video = Video(path, relative.as_posix(), fps=fps)
        videos.append(_label_by_folder(video, list(relative.parent.parts), normal_names, min(depths, default=None)))
    return with_splits(label_from_sheet(videos, labels) if labels else videos, test, val)


def _label_by_folder(video: Video, folders: list[str], normal: set[str], depth: int | None) -> Video:
    others = [name for name in folders if name.casefold() not in normal]
    if others != folders:
        video = replace(video, label=0)
    elif depth is not None and depth < len(folders):
        video = replace(video, label=1, category=others.pop(depth))
    return replace(video, group="/".join(others) or None)
