"""Labels from a sheet with a row an event: `file,start,end`."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from ..core.errors import VadError
from ..core.tables import read_table
from . import values
from .manifest import Video
from .names import Names
from .values import cell, required

FILE_COLUMNS = ("file", "filename", "file_name", "video", "path")
START_COLUMNS = ("start", "start_seconds", "start_time")
END_COLUMNS = ("end", "end_seconds", "end_time")


def label_from_sheet(videos: Sequence[Video], sheet: Path) -> list[Video]:
    """Videos in the sheet are abnormal, unless its `label` column says otherwise.

    The others keep the label of their folder or, without one, are normal.
    """
    table = read_table(sheet, FILE_COLUMNS)
    file, start, end = (_column(sheet, table.columns, names) for names in (FILE_COLUMNS, START_COLUMNS, END_COLUMNS))
    names = Names(videos)
    parse_time = partial(values.parse_seconds, decimal_comma=table.decimal_comma)
    # A spreadsheet turns a typed 0:04 into 00:04:00. One time that shows whole seconds rules that out.
    shows_seconds = any(re.fullmatch(r"\d+:\d+:(?!00)\d\d", text) for _, row in table.rows for text in row)
    labels: dict[str, int] = {}
    categories: dict[str, str] = {}
    events = defaultdict(list)

    def parse_end(text: str) -> float:
        if parse_time(text) and re.fullmatch(r"\d+:\d+:00", text) and not shows_seconds:
            raise ValueError("ambiguous: a spreadsheet may have made it from minutes:seconds; write seconds")
        return parse_time(text)

    def read_row(cells: dict[str, str]) -> None:
        video = names.find(required(cells, file, str))
        if video is None:
            raise ValueError(f"no video is named {cells[file]!r}")
        label = 0 if cell(cells, "label", values.parse_label) == 0 else 1
        if start in cells or end in cells:
            event = required(cells, start, parse_end), required(cells, end, parse_end)
            if event[1] <= event[0]:
                raise ValueError(f"the end {cells[end]!r} is not after the start {cells[start]!r}")
            if label == 0:
                raise ValueError("the label is normal, yet the row has an event")
            events[video.video_id].append(event)
        if labels.setdefault(video.video_id, label) != label or video.label not in (None, label):
            raise ValueError(f"{video.video_id} is labelled both normal and abnormal, by its folder or a row")
        if "category" in cells:
            categories.setdefault(video.video_id, cells["category"])

    table.parse(read_row)
    return [
        replace(
            video,
            label=labels.get(video.video_id, video.label or 0),
            category=categories.get(video.video_id, video.category),
            anomaly_seconds=values.join_overlaps(events[video.video_id]),
        )
        for video in videos
    ]


def _column(sheet: Path, columns: list[str], spellings: tuple[str, ...]) -> str:
    for name in spellings:
        if name in columns:
            return name
    raise VadError(f"{sheet} has no column named {spellings[0]!r}. It needs file, start and end.")
