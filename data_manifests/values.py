"""Labels, numbers, times and intervals as people type them. Each parser raises ValueError with the fix."""

import math
import re
from collections.abc import Callable, Iterable
from typing import TypeVar

from ..core.errors import VadError

T = TypeVar("T")
Number = TypeVar("Number", int, float)

LABELS = {
    **dict.fromkeys(["0", "0.0", "0,0", "normal", "false", "no"], 0),
    **dict.fromkeys(["1", "1.0", "1,0", "abnormal", "anomaly", "anomalous", "true", "yes"], 1),
}
SPLITS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation"], "val"),
    **dict.fromkeys(["test", "testing"], "test"),
}
MOST_FRAMES = 10**9
OVERRUN_SECONDS = 1.0
"""An event may end this far past its video (or one snippet, in frames), since people round."""
DECIMAL = r"\d+(?:\.\d+)?(?:[eE][+-]?\d+)?"


def parse_label(text: str) -> int:
    if text.lower() not in LABELS:
        raise ValueError("write 0, 1, normal or abnormal")
    return LABELS[text.lower()]


def parse_split(text: str) -> str:
    if text.lower() not in SPLITS:
        raise ValueError("write train, val or test")
    return SPLITS[text.lower()]


def parse_frame(text: str) -> int:
    if re.fullmatch(r"\d{1,3}[.,]000", text):
        raise ValueError("the mark is ambiguous: it could start decimals or thousands; leave it out")
    grouped = re.fullmatch(r"[1-9]\d{0,2}(?:[.,\s]\d{3})+", text)
    match = re.fullmatch(r"(\d+)(?:[.,]0+)?", re.sub(r"\D", "", text) if grouped else text)
    if not match or int(match[1]) > MOST_FRAMES:
        raise ValueError(f"write a whole number of frames in plain digits, up to {MOST_FRAMES}")
    return int(match[1])


def parse_length(text: str) -> int:
    if not (frames := parse_frame(text)):
        raise ValueError("a video has at least one frame")
    return frames


def parse_fps(text: str) -> float:
    match = re.fullmatch(rf"({DECIMAL})(?:/([1-9]\d*))?", text.replace(",", "."))
    if not match or not 0 < (fps := float(match[1]) / int(match[2] or 1)) <= 1000:
        raise ValueError("write frames a second, above 0 and up to 1000")
    return fps


def checked_fps(fps: float | None) -> float | None:
    """For the option `--fps`."""
    if fps is not None and not 0 < fps <= 1000:
        raise VadError(f"--fps {fps:g}: give frames a second, above 0 and up to 1000.")
    return fps


def parse_seconds(text: str, *, decimal_comma: bool = False) -> float:
    """`7.5`, `7,5`, `0:07.5` or `1:00:07`."""
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text) and not decimal_comma:
        raise ValueError("the comma is ambiguous: it could mark decimals or thousands; use a decimal point")
    if re.search(r"[ap]\.?m\.?$", text, re.IGNORECASE):
        raise ValueError("a time of day is ambiguous; write seconds from the start of the video")
    match = re.fullmatch(rf"(?:(?:(\d+):)?(\d+):)?({DECIMAL}) ?s?", text.replace(",", "."))
    if match:
        hours, minutes, seconds = (float(part or 0) for part in match.groups())
        total = 3600 * hours + 60 * minutes + seconds
        if not (match[2] and seconds >= 60) and not (match[1] and minutes >= 60) and math.isfinite(total):
            return total
    raise ValueError("write seconds (7.5), minutes:seconds (0:07.5) or hours:minutes:seconds")


def parse_intervals(text: str, parse_end: Callable[[str], Number]) -> tuple[tuple[Number, Number], ...]:
    intervals = []
    for part in filter(str.strip, text.split(";")):
        ends = re.split("[-–—]", part)
        if len(ends) != 2:
            raise ValueError("write START-END, with a semicolon between intervals")
        start, end = (parse_end(end.strip()) for end in ends)
        if end <= start:
            raise ValueError("an interval must end after it starts")
        intervals.append((start, end))
    return join_overlaps(intervals)


def join_overlaps(intervals: Iterable[tuple[Number, Number]]) -> tuple[tuple[Number, Number], ...]:
    joined: list[tuple[Number, Number]] = []
    for start, end in sorted(intervals):
        if joined and start <= joined[-1][1]:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        else:
            joined.append((start, end))
    return tuple(joined)


def format_intervals(intervals: Iterable[tuple[float, float]]) -> str:
    return ";".join("-".join(f"{end:.6f}".rstrip("0").rstrip(".") for end in pair) for pair in intervals)


def cell(cells: dict[str, str], column: str, parse: Callable[[str], T]) -> T | None:
    """The parsed cell, or None if it is empty."""
    try:
        return parse(cells[column]) if column in cells else None
    except ValueError as error:
        raise ValueError(f"{column} {cells[column]!r}: {error}") from None


def required(cells: dict[str, str], column: str, parse: Callable[[str], T]) -> T:
    if (value := cell(cells, column, parse)) is None:
        raise ValueError(f"{column} is empty")
    return value
