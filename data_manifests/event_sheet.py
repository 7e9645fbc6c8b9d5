"""Labels from a sheet with a row an event: `file,start,end`."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..core.errors import VadError, VideoError, refuse_any
from ..core.progress import counted, log
from ..core.timeline import SNIPPET_FRAMES
from . import values
from .manifest import Video
from .names import Names
from .tables import Table, misspelt, read_table
from .values import OVERRUN_SECONDS, cell, required

FILE_COLUMNS = ("file", "filename", "file_name", "video", "path")
SECONDS_COLUMNS = (("start", "start_seconds", "start_time"), ("end", "end_seconds", "end_time"))
FRAME_COLUMNS = (("start_frame",), ("end_frame",))
ANOTHER_EVENT = re.compile(
    r"(start|end)((_seconds|_time|_frame)?[_.(]*\d+\)?|_?\d+_(seconds|time|frame)|_[b-e])|(\d..|second|third)_(start|end)"
)
SAYS_NORMAL = re.compile(r"normal|none|nothing|negative|ok|no (event|anomaly|incident)s?", re.IGNORECASE)
LIKE_A_LABEL = re.compile(r"(is_)?(anomal(y|ous)|abnormal)|category|class|type|kind")


def label_from_sheet(videos: Sequence[Video], path: Path, presumed_normal: Callable[[Video], bool]) -> list[Video]:
    """Videos in the sheet are abnormal, unless its `label` column says otherwise.

    The others keep the label of their folder or, without one, are normal if they are `presumed_normal`.
    """
    table, names = read_table(path, FILE_COLUMNS), Names(videos)
    _check_tabs(table, names)
    # A spreadsheet turns a typed 0:04 into 00:04:00. One time that shows whole seconds rules that out.
    texts = (text for sheet in table.sheets for row in sheet.rows.values() for text in row)
    shows_seconds = any(re.fullmatch(r"\d+:\d+:(?!00)\d\d", text) for text in texts)
    listed, bare = dict[str, Video](), list[str]()
    events: dict[str, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))

    def parse_time(text: str) -> float:
        seconds = values.parse_seconds(text, decimal_comma=table.decimal_comma)
        if seconds and re.fullmatch(r"\d+:\d+:00", text) and not shows_seconds:
            raise ValueError("ambiguous: a spreadsheet may have made it from minutes:seconds; write seconds")
        return seconds

    def read_row(cells: dict[str, str]) -> None:
        file = _column(cells, FILE_COLUMNS)
        if not (video := names.find(required(cells, file, str))):
            raise ValueError(f"no video is named {cells[file]!r}")
        name, label = video.video_id, 0 if cell(cells, "label", values.parse_label) == 0 else 1
        if event := _event(cells, SECONDS_COLUMNS, parse_time):
            events[name]["anomaly_seconds"].append(event)
        elif event := _event(cells, FRAME_COLUMNS, values.parse_frame):
            events[name]["anomaly_frames"].append(event)
        if event and label == 0:
            raise ValueError("the label is normal, yet the row has an event")
        if "label" not in cells:
            if said := next((c for c, text in cells.items() if c != file and _says_normal(c, text, bool(event))), None):
                raise ValueError(f"{said} is {cells[said]!r}, but a row means abnormal. Remove it, or give it a label")
            if not event and "label" in table.columns:
                raise ValueError("it has neither times nor a label")
            bare.extend([] if event else [name])
        if re.fullmatch(r"[\d:.,]+", cells.get("", "")) and not all(sheet.columns[-1] for sheet in table.sheets):
            raise ValueError(f"{cells['']!r} is in a column with no name. Give each event a row of its own")
        if len(events[name]) > 1:
            raise ValueError(f"{name} has events in seconds and in frames; use one of the two")
        first = listed.setdefault(name, replace(video, label=label, category=None))
        if first.label != label or video.label not in (None, label):
            raise ValueError(f"{name} is labelled both normal and abnormal, by its folder or a row")
        if "category" in cells and not first.category:
            listed[name] = replace(first, category=cells["category"])

    table.parse(read_row)
    if bare and len(bare) < len(listed) == len(videos) and all(each.label for each in listed.values()):
        refuse_any(
            f"{path} lists every video, so none would be normal. Remove the normal ones, or add a label column. "
            "These have no times:",
            [video.video_id for video in videos if video.label is None and video.video_id in bare],
        )
    labelled, presumed = [], 0
    for video in videos:
        if row := listed.get(video.video_id):
            spans: dict[str, Any] = {unit: values.join_overlaps(each) for unit, each in events[video.video_id].items()}
            video = replace(row, category=row.category or video.category, **spans)
        elif video.label is None and presumed_normal(video):
            video, presumed = replace(video, label=0), presumed + 1
        labelled.append(video)
    refuse_any(f"{path} has events that end after their videos:", _overruns(labelled))
    if presumed:
        log.warning(
            "%s names %d of %s. Another %d are taken as normal; --only-listed leaves them unlabelled.",
            *(path, len(listed), counted(len(videos), "video"), presumed),
        )
    return labelled


def _says_normal(column: str, text: str, has_times: bool) -> bool:
    """Beside times, only a column that is like a label counts: a note may well say `ok`."""
    if not LIKE_A_LABEL.fullmatch(column):
        return not has_times and bool(SAYS_NORMAL.fullmatch(text))
    is_a_class_s_number = has_times and text.isdecimal() and "normal" not in column and "anomal" not in column
    return bool(SAYS_NORMAL.fullmatch(text)) or (values.LABELS.get(text.lower()) == 0 and not is_a_class_s_number)


def _column(cells: dict[str, str], spellings: Sequence[str]) -> str:
    return next((name for name in spellings if name in cells), spellings[0])


def _event(
    cells: dict[str, str], columns: Sequence[Sequence[str]], parse: Callable[[str], float]
) -> tuple[float, float] | None:
    start, end = (_column(cells, spellings) for spellings in columns)
    if start not in cells and end not in cells:
        return None
    event = required(cells, start, parse), required(cells, end, parse)
    if event[1] <= event[0]:
        raise ValueError(f"the end {cells[end]!r} is not after the start {cells[start]!r}")
    return event


def _check_tabs(table: Table, names: Names) -> None:
    """A tab that is not read would leave its videos normal."""
    for sheet in table.sheets:
        if not any(all(set(each) & set(sheet.columns) for each in pair) for pair in (SECONDS_COLUMNS, FRAME_COLUMNS)):
            place = f"The tab {sheet.tab!r} of {table.path}" if sheet.tab else table.path
            raise VadError(f"{place} needs the columns file, start and end; or file, start_frame and end_frame.")
        refuse_any(f"{table.path} seems to have misspelt columns:", misspelt(sheet.columns, ["label", "category"]))
        refuse_any(
            f"{table.path} has columns that are not read. Give each event a row of its own:",
            filter(ANOTHER_EVENT.fullmatch, sheet.columns),
        )
    for tab, texts in table.unread.items():
        for text in texts:
            with suppress(ValueError):
                if not text.isdecimal() and names.find(text):
                    raise VadError(f"The tab {tab!r} of {table.path} names {text}, but lacks the header. Add it.")


def _overruns(videos: Sequence[Video]) -> Iterator[str]:
    for video in (video for video in videos if video.anomaly_seconds or video.anomaly_frames):
        from .containers import most_frames_and_seconds

        try:
            frames, seconds = most_frames_and_seconds(video.path, video.fps)
        except VideoError:
            continue  # Extraction names it, with the cause.
        if video.anomaly_frames and (end := video.anomaly_frames[-1][1]) > frames + SNIPPET_FRAMES:
            yield f"{video.video_id}: frame {end} of {frames}"
        if video.anomaly_seconds and (ends := video.anomaly_seconds[-1][1]) > seconds + OVERRUN_SECONDS:
            advice = "; if those are frame numbers, name the columns start_frame and end_frame"
            advice = "; or give the rate of its frames with --fps" if video.path.is_dir() else advice
            yield f"{video.video_id}: {ends:g} s of {seconds:.1f} s{advice}"
