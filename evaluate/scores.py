"""A video's scores, and the files that hold them."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..core.errors import VadError, refuse_any
from ..core.tables import read_table, write_table
from ..core.timeline import DEFAULT_FPS, SNIPPET_FRAMES, Timeline
from ..data_manifests import Names, Video
from ..data_manifests.values import cell, parse_frame, required

COLUMNS = ("video", "start_frame", "end_frame", "start_seconds", "end_seconds", "score")
MOST_ROWS = 4_000_000
SEGMENT_COLUMN = re.compile(r"(?:s|seg|segment|score)?_?(\d+)")


@dataclass(frozen=True, eq=False)
class Scores:
    timeline: Timeline
    values: NDArray[np.float64]
    """One for each row of the timeline."""


def write_scores(path: Path, scores: Mapping[str, Scores]) -> None:
    rows = (
        (name, *frames, *seconds, value)
        for name, each in scores.items()
        for frames, seconds, value in zip(
            pairwise(each.timeline.frames.tolist()),
            pairwise(each.timeline.seconds.tolist()),
            each.values.tolist(),
            strict=True,
        )
    )
    write_table(path, COLUMNS, rows)


def read_scores(path: Path, videos: Sequence[Video] | None = None) -> dict[str, Scores]:
    """Our own layout, or one row of segment scores a video (`video,s0,s1,…`).

    With `videos`, names are matched to their ids, and rows of other videos are passed over.
    """
    table = read_table(path, ["video"], most_rows=MOST_ROWS)
    names = Names(videos or [])
    find = cache(names.find if videos is not None else lambda name: Video(Path(name), name))
    segments = sorted((int(m[1]), column) for column in table.columns if (m := SEGMENT_COLUMN.fullmatch(column)))
    if "score" not in table.columns and not segments:
        raise VadError(f"{path} needs the columns {', '.join(COLUMNS)}; or video, s0, s1 and so on.")
    rows: dict[Video, list[dict[str, str]]] = defaultdict(list)

    def group(cells: dict[str, str]) -> None:
        if video := find(required(cells, "video", str)):
            rows[video].append(cells)

    table.parse(group)
    scores, problems = {}, []
    for video, own in rows.items():
        try:
            if "score" in table.columns:
                scores[video.video_id] = _from_spans(video, own)
            else:
                scores[video.video_id] = _from_segments(video, own, [column for _, column in segments])
        except ValueError as error:
            problems.append(f"{video.video_id}: {error}")
    refuse_any(f"{path} has scores that cannot be used:", problems)
    return scores


def _number(text: str) -> float:
    try:
        if math.isfinite(number := float(text.replace(",", "."))):
            return number
    except ValueError:
        pass
    raise ValueError("write a finite number")


def _from_spans(video: Video, rows: list[dict[str, str]]) -> Scores:
    spans = sorted(
        (required(row, "start_frame", parse_frame), required(row, "end_frame", parse_frame), index)
        for index, row in enumerate(rows)
    )
    edges = [0, *(end for _, end, _ in spans)]
    for (start, end, _), expected in zip(spans, edges, strict=False):
        if start != expected or end < start or not edges[-1]:
            raise ValueError(f"the row for frames {start}-{end} should start at {expected}, with no gap or overlap")
    rows = [rows[index] for *_, index in spans]
    frames, ends = np.array(edges), [cell(row, "end_seconds", _number) for row in rows]
    seconds = frames / (video.fps or DEFAULT_FPS) if None in ends else np.array([0.0, *ends])
    if (np.diff(seconds) < 0).any() or not seconds[-1]:
        raise ValueError("its end_seconds do not rise with its frames")
    if video.frames and video.frames != edges[-1]:  # Other tools drop or pad the last snippet.
        if abs(video.frames - edges[-1]) > SNIPPET_FRAMES:
            raise ValueError(f"its scores cover {edges[-1]} frames, but the manifest gives it {video.frames}")
        frames = np.append(np.minimum(frames[:-1], video.frames), video.frames)
        duration = seconds[-1] * video.frames / edges[-1]
        seconds = np.append(np.minimum(seconds[:-1], duration), duration)
    return Scores(Timeline(frames, seconds), np.array([required(row, "score", _number) for row in rows]))


def _from_segments(video: Video, rows: list[dict[str, str]], columns: list[str]) -> Scores:
    if len(rows) > 1:
        raise ValueError(f"it has {len(rows)} rows; keep one")
    if not video.frames:
        raise ValueError("segment scores need its length; fill in the manifest's frames column")
    values = np.array([required(rows[0], column, _number) for column in columns])
    return Scores(Timeline.of_segments(len(values), video.frames, video.fps or DEFAULT_FPS), values)
