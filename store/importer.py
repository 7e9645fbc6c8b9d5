"""Bring features that were extracted elsewhere into a store."""

import dataclasses
import difflib
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from ..core.errors import VadError, VideoError, look_up, refuse_any
from ..core.identity import fingerprint
from ..core.progress import counted, log, progress_bar, some_of
from ..core.timeline import DEFAULT_FPS, SNIPPET_FRAMES, Timeline
from ..data_manifests import Video
from ..data_manifests.names import without_suffix
from .dumps import AXES, CROP_ORDERS, Dump, find_dumps, infer_axes
from .feature_set import FeatureSet, VideoWriter
from .recipe import Recipe
from .summary import Summary

ROWS_AT_ONCE = 256
MOST_ROWS_UNFILLED = 4
"""An extractor that reads 64 frames for each row leaves out so many at the end."""
MOST_STRAYS_COMPARED = 200


def import_features(
    videos: Sequence[Video],
    folder: Path | str,
    store: Path | str,
    name: str,
    *,
    segments: bool = False,
    axes: str | None = None,
    crop_order: str | None = None,
    source: str | None = None,
    suffix: str = "",
    replace: bool = False,
) -> Summary:
    """Store the `.npy` files under `folder` as the feature set `name`.

    Rows are snippets of 16 consecutive frames or, with `segments`, divide each video evenly.
    With a `suffix`, such as `_rgb`, only files named `<video><suffix>.npy` are read.
    """
    dumps, strays = find_dumps(Path(folder), videos, suffix.removesuffix(".npy"))
    if not dumps:
        endings = Counter(f"_{path.stem.rpartition('_')[2]}" for path in strays if "_" in path.stem)
        advice = f" If their names end in one of {some_of(endings)}, choose it with --suffix." if endings else ""
        raise VadError(f"No .npy file under {folder} is named after a video, such as {videos[0].video_id}.npy.{advice}")
    axes = look_up("axis order", axes, {a: a for a in AXES}) if axes else infer_axes(list(dumps.values()))
    crops, width = _usual_shape(dumps, axes)
    order = look_up("crop order", crop_order, CROP_ORDERS) if crop_order else [f"crop-{c}" for c in range(crops)]
    recipe = Recipe(
        width=width, crops=tuple(order[:crops]), rows="segments" if segments else "snippets", source=source or name
    )
    stored = FeatureSet(store, name) if FeatureSet.is_started(store, name) and not replace else None
    due = [
        v for v in videos if v.video_id in dumps and not (stored and (e := stored.entry(v.video_id)) and not e.failure)
    ]
    measured = {video.video_id: _measured(video, dumps[video.video_id], axes, recipe) for video in due}
    refuse_any(
        "Segments need each video's length. Fill in the manifest's frames column (vad-manifest --frames):",
        [name for name, video in measured.items() if segments and not video.frames],
    )
    _refuse_a_wrong_layout([video for video in videos if video.video_id in dumps], dumps, axes, recipe)
    feature_set = FeatureSet.create(store, name, recipe)

    summary, changed = Summary(), []
    for video in videos:
        entry, dump = feature_set.entry(video.video_id), dumps.get(video.video_id)
        if entry and not entry.failure:
            own = measured.get(video.video_id, video)
            same_times = own.frames in (None, entry.frames[-1]) and entry.suits_fps(own.fps)
            if not dump or (
                same_times and feature_set.is_current(entry, fingerprint(dump.paths), dump.paths, strict=replace)
            ):
                summary.skipped.add(video.video_id)
            else:
                changed.append(video.video_id)
    if not replace:
        refuse_any("These videos were stored from other files, lengths or rates. Pass --replace:", changed)

    with progress_bar("Importing", len(videos) - len(summary.skipped), "videos") as progress:
        for video in (video for video in videos if video.video_id not in summary.skipped):
            if video.video_id not in dumps:
                # Not recorded as a failure, so that training stops on it rather than going on without it.
                summary.failed[video.video_id] = f"no file under {folder} is named after it" + _renamed(video, strays)
                continue
            try:
                _import_video(feature_set, video, measured[video.video_id], dumps[video.video_id], axes)
                summary.stored.add(video.video_id)
            except VideoError as error:
                feature_set.record_failure(video.video_id, str(error))
                summary.failed[video.video_id] = str(error)
            progress.update()
    feature_set.write_index()
    if assumed := [name for name in summary.stored if not measured[name].fps]:
        log.warning(
            "%g frames a second are assumed for %s. Give any other rate in the manifest's fps column.",
            *(DEFAULT_FPS, counted(len(assumed), "video")),
        )
    return summary


def _usual_shape(dumps: dict[str, Dump], axes: str | None) -> tuple[int, int]:
    """The commonest number of crops and width, so that one odd file does not set the recipe."""
    shapes: Counter[tuple[int, int]] = Counter()
    problems = []
    for video_id in sorted(dumps)[:: max(len(dumps) // 50, 1)]:
        try:
            crops = dumps[video_id].open(axes)
            shapes[len(crops), crops[0].shape[1]] += 1
        except VideoError as error:
            problems.append(f"{video_id}: {error}")
    if not shapes:
        refuse_any("No features can be read:", problems)
    return max(shapes, key=lambda shape: (shapes[shape], shape))


def _refuse_a_wrong_layout(videos: Sequence[Video], dumps: dict[str, Dump], axes: str | None, recipe: Recipe) -> None:
    """Before anything is stored: the few arrays that fit by chance would tie the set to a wrong recipe."""
    rows, misfits = [], []
    for video in videos:
        with suppress(VideoError):  # It is reported when its turn comes.
            rows.append(len(dumps[video.video_id].open(axes)[0]))
            try:
                _timeline(video, video, rows[-1], recipe)
            except VideoError as error:
                misfits.append(f"{video.video_id}: {error}")
    if len(misfits) > len(rows) / 2 or (len(set(rows)) == 1 and len(misfits) > 1):
        refuse_any("These arrays do not fit their videos, so nothing was stored:", misfits)


def _renamed(video: Video, strays: Sequence[Path]) -> str:
    """File hosts change characters such as `&`."""
    stems = {path.stem: path for path in strays[:MOST_STRAYS_COMPARED]}
    near = difflib.get_close_matches(without_suffix(video.path.name), stems, 1, cutoff=0.85)
    return f"; if {stems[near[0]].name} is its file, renamed, give that its name back" if near else ""


def _measured(video: Video, dump: Dump, axes: str | None, recipe: Recipe) -> Video:
    """With what the manifest leaves open taken from the video itself, if that is at hand."""
    if (video.fps and (video.frames or recipe.rows == "snippets")) or not video.path.is_file():
        return video
    from ..data_manifests.containers import counted_frames_and_rate

    try:
        (frames, fps), rows = counted_frames_and_rate(video.path), len(dump.open(axes)[0])
    except VideoError:
        return video
    if recipe.rows == "snippets" and 1 < frames / SNIPPET_FRAMES - rows <= MOST_ROWS_UNFILLED:
        frames = rows * SNIPPET_FRAMES
    return dataclasses.replace(video, frames=video.frames or frames or None, fps=video.fps or fps)


def _timeline(video: Video, measured: Video, rows: int, recipe: Recipe) -> Timeline:
    frames, fps = measured.frames or rows * SNIPPET_FRAMES, measured.fps or DEFAULT_FPS
    if recipe.rows == "segments":
        return Timeline.of_segments(rows, frames, fps)
    if abs(rows * SNIPPET_FRAMES - frames) > SNIPPET_FRAMES:
        if not video.frames and rows <= frames:
            log.warning("Some arrays have no row for each 16 frames of their video, so their rows divide it evenly.")
            return Timeline.of_segments(rows, frames, fps)
        raise VideoError(
            f"{rows} rows, but its {frames} frames make {frames / SNIPPET_FRAMES:.1f} snippets; "
            "for pooled features pass --segments"
        )
    return Timeline.of_snippets(rows, frames, fps)


def _import_video(feature_set: FeatureSet, video: Video, measured: Video, dump: Dump, axes: str | None) -> None:
    recipe, crops = feature_set.recipe, dump.open(axes)
    rows, width = crops[0].shape
    if (len(crops), width) != (len(recipe.crops), recipe.width):
        raise VideoError(
            f"{counted(len(crops), 'crop')} of width {width}, unlike the set's {len(recipe.crops)} of {recipe.width}"
        )
    timeline, source = _timeline(video, measured, rows, recipe), fingerprint(dump.paths)
    writer = VideoWriter(feature_set, video.video_id)
    try:
        for start in range(0, rows, ROWS_AT_ONCE):
            writer.append(np.stack([crop[start : start + ROWS_AT_ONCE] for crop in crops], axis=1))
        writer.commit(timeline, source, assumed_fps=measured.fps or DEFAULT_FPS, given_fps=video.fps)
    finally:
        writer.discard()
