"""Files of scores: ours, and other tools'."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..core.errors import MOST_LISTED, VadError, refuse_any
from ..core.files import write_text
from ..core.progress import pass_over
from ..core.timeline import DEFAULT_FPS, SNIPPET_FRAMES, Timeline
from ..data_manifests import Names, Video
from ..data_manifests.tables import guard, read_table
from ..data_manifests.values import parse_frame
from ..detect import Event, Scores

COLUMNS = ("video", "start_frame", "end_frame", "start_seconds", "end_seconds", "score")
MOST_ROWS = 4_000_000
LEAST_GAP_SECONDS = 0.2
SEGMENT_COLUMN = re.compile(r"(?:s|seg|segment|score)?_?(\d+)")

Columns = Mapping[str, NDArray[np.float64]]


def scores_frame(scores: Mapping[str, Scores]) -> pd.DataFrame:
    """A row a snippet, with the columns of `scores.csv`."""
    parts = []
    for name, each in scores.items():
        rows = each.timeline
        parts.append(
            (
                np.array([name] * len(rows), object),
                rows.frames[:-1],
                rows.frames[1:],
                rows.starts,
                rows.ends,
                each.values,
            )
        )
    return pd.DataFrame(
        dict(zip(COLUMNS, map(np.concatenate, zip(*parts, strict=True)), strict=False)), columns=COLUMNS
    )


def events_frame(events: Sequence[Event]) -> pd.DataFrame:
    """A row an event, with the columns of `events.csv`."""
    return pd.DataFrame(map(vars, events), columns=[column.name for column in fields(Event)])


def write_scores(path: Path, scores: Mapping[str, Scores]) -> None:
    frame = scores_frame({guard(name): each for name, each in scores.items()})
    write_text(path, frame.to_csv(index=False, lineterminator="\r\n"))


def read_scores(path: Path, videos: Sequence[Video] | None = None) -> dict[str, Scores]:
    """Our own layout, or one row of segment scores a video (`video,s0,s1,…`).

    With `videos`, names are matched to their ids, and rows of other videos are passed over.
    """
    table = read_table(path, ["video"], most_rows=MOST_ROWS).frame()
    numbered = sorted((int(m[1]), column) for column in table.columns if (m := SEGMENT_COLUMN.fullmatch(column)))
    segments = [] if "score" in table else [column for _, column in numbered]
    if not segments and not {"start_frame", "end_frame", "score"} <= set(table.columns):
        raise VadError(f"{path} needs the columns {', '.join(COLUMNS)}; or video, s0, s1 and so on.")
    owned = _rows_by_video(path, table["video"], videos)
    table = table.iloc[[row for rows in owned.values() for row in rows]]
    times = [name for name in ("start_seconds", "end_seconds") if name in table and (table[name] != "").all()]
    parsers = dict.fromkeys(segments or ["score", *times], _number)
    parsers |= {} if segments else dict.fromkeys(["start_frame", "end_frame"], parse_frame)
    columns = _parse_columns(path, table, parsers)

    scores, problems, start = {}, [], 0
    for video, rows in owned.items():
        own = {column: values[start : start + len(rows)] for column, values in columns.items()}
        start += len(rows)
        try:
            scores[video.video_id] = _from_segments(video, own) if segments else _from_spans(video, own)
        except ValueError as error:
            problems.append(f"{video.video_id}: {error}")
    refuse_any(f"{path} has scores that cannot be used:", problems)
    return scores


def _rows_by_video(path: Path, column: "pd.Series[str]", videos: Sequence[Video] | None) -> dict[Video, list[int]]:
    by_name, owned, names, problems = defaultdict(list), defaultdict[Video, list[int]](list), Names(videos or []), []
    for row, name in enumerate(column.tolist()):
        by_name[name].append(row)
    for name, rows in by_name.items():
        try:
            if not name:
                raise ValueError("video is empty")
            if video := Video(Path(name), name) if videos is None else names.find(name):
                owned[video] += rows
            else:
                pass_over({name: f"in {path.name}, but not in the manifest"})
        except ValueError as error:
            problems.append(f"row {column.index[rows[0]]}: {error}")
    refuse_any(f"{path} has bad rows:", problems)
    return owned


def _parse_columns(path: Path, table: pd.DataFrame, parsers: Mapping[str, Callable[[str], float]]) -> Columns:
    """Each distinct cell is parsed once."""
    columns, problems = {}, []
    for column, parse in parsers.items():
        codes, texts = pd.factorize(table[column].to_numpy())
        numbers = np.zeros(len(texts))
        for code, text in enumerate(texts):
            try:
                numbers[code] = parse(text)
            except ValueError as error:
                problems.append(f"row {table.index[codes == code][0]}: {column} {text!r}: {error}")
                if len(problems) > MOST_LISTED:
                    break
        columns[column] = numbers[codes]
    refuse_any(f"{path} has bad rows:", problems)
    return columns


def _number(text: str) -> float:
    with suppress(ValueError):
        if math.isfinite(number := float(text.replace(",", "."))):
            return number
    raise ValueError("write a finite number")


def _from_spans(video: Video, rows: Columns) -> Scores:
    order = np.lexsort((rows["end_frame"], rows["start_frame"]))
    rows = {column: values[order] for column, values in rows.items()}
    firsts, frames = rows["start_frame"], np.append(0, rows["end_frame"]).astype(np.int64)
    if (wrong := np.flatnonzero((firsts != frames[:-1]) | (frames[1:] < firsts) | (frames[-1] == 0))).size:
        row = wrong[0]
        raise ValueError(
            f"the row for frames {firsts[row]:.0f}-{frames[row + 1]} should start at {frames[row]}, "
            "with no gap or overlap"
        )
    ends = rows.get("end_seconds", frames[1:] / (video.fps or DEFAULT_FPS))
    starts = np.append(0, ends[:-1])
    if "end_seconds" in rows and "start_seconds" in rows:  # Other tools round, so only a plain gap is one.
        starts = np.where(rows["start_seconds"] > starts + LEAST_GAP_SECONDS, rows["start_seconds"], starts)
    if (ends < starts).any() or not ends[-1]:
        raise ValueError("its end_seconds do not rise with its frames")
    if video.frames and video.frames != (count := frames[-1]):  # Other tools drop or pad the last snippet.
        if abs(video.frames - count) > SNIPPET_FRAMES:
            raise ValueError(f"its scores cover {count} frames, but the manifest gives it {video.frames}")
        frames, duration = (
            np.append(np.minimum(frames[:-1], video.frames), video.frames),
            ends[-1] * video.frames / count,
        )
        starts, ends = np.minimum(starts, duration), np.append(np.minimum(ends[:-1], duration), duration)
    return Scores(Timeline(frames, starts, ends), rows["score"])


def _from_segments(video: Video, rows: Columns) -> Scores:
    values = np.stack(list(rows.values()), axis=1)
    if len(values) > 1:
        raise ValueError(f"it has {len(values)} rows; keep one")
    if not video.frames:
        raise ValueError("segment scores need its length; fill in the manifest's frames column")
    return Scores(Timeline.of_segments(values.size, video.frames, video.fps or DEFAULT_FPS), values[0])
