"""The manifest: one row a video."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ..core.boxes import Box
from ..core.errors import VadError, refuse_any
from . import values
from .tables import Table, misspelt, read_table
from .values import cell, required

COLUMNS = (
    *("path", "video_id", "label", "split", "group", "category"),
    *("frames", "fps", "anomaly_frames", "anomaly_seconds", "benchmark"),
)


@dataclass(frozen=True, slots=True)
class Video:
    path: Path
    video_id: str
    label: int | None = None
    """0 normal, 1 abnormal, None unknown."""
    split: str | None = None
    group: str | None = None
    category: str | None = None
    frames: int | None = None
    fps: float | None = None
    anomaly_frames: tuple[tuple[int, int], ...] = ()
    """0-based, end excluded."""
    anomaly_seconds: tuple[tuple[float, float], ...] = ()
    benchmark: str | None = None
    """The official data set that the row belongs to, whose own duplicates and conventions then apply."""
    ignore: tuple[Box, ...] = ()
    """Zones that no network is to see. They come from its camera, not from a manifest."""

    @property
    def has_frame_labels(self) -> bool:
        """An abnormal video without intervals has unknown frame labels; it is never read as all normal."""
        return self.label == 0 or bool(self.anomaly_frames or self.anomaly_seconds)


def read_manifest(path: Path | str) -> list[Video]:
    """The manifest's videos, sorted by id so that the order of rows changes no result."""
    return sorted(read_rows(read_table(Path(path), ["path"])).values(), key=lambda video: video.video_id)


def read_rows(table: Table) -> dict[str, Video]:
    """By their place in the table."""
    path = table.path
    refuse_any(
        f"{path} seems to have misspelt columns:",
        (m for sheet in table.sheets for m in misspelt(sheet.columns, COLUMNS)),
    )
    rows = table.parse(partial(_parse_row, folder=path.absolute().parent, decimal_comma=table.decimal_comma))
    if not rows:
        raise VadError(f"{path} lists no videos.")
    refuse_any(f"{path} has rows that conflict:", _conflicts(rows))
    return rows


def clean_path(text: str) -> str:
    """Forward slashes and no `./`, however it was typed."""
    return posixpath.normpath(text.replace("\\", "/"))


def _parse_row(cells: dict[str, str], folder: Path, decimal_comma: bool) -> Video:
    typed = required(cells, "path", str)
    if re.match(r"[a-zA-Z][\w+.-]+://", typed) or "\0" in typed or "\n" in typed:
        raise ValueError(f"path {typed!r:.80}: only local files and folders are read")
    parse_time = partial(values.parse_seconds, decimal_comma=decimal_comma)
    frames = cell(cells, "anomaly_frames", lambda text: values.parse_intervals(text, values.parse_frame))
    seconds = cell(cells, "anomaly_seconds", lambda text: values.parse_intervals(text, parse_time))
    label = cell(cells, "label", values.parse_label)
    if frames and seconds:
        raise ValueError("give anomaly_frames or anomaly_seconds, not both")
    if label == 0 and (frames or seconds):
        raise ValueError("the label is normal, yet the row has an anomaly interval")
    path = clean_path(typed)
    return Video(
        path=folder / path,
        video_id=cells.get("video_id", path),
        label=1 if frames or seconds else label,
        split=cell(cells, "split", values.parse_split),
        group=cells.get("group"),
        category=cells.get("category"),
        frames=cell(cells, "frames", values.parse_length),
        fps=cell(cells, "fps", values.parse_fps),
        anomaly_frames=frames or (),
        anomaly_seconds=seconds or (),
        benchmark=cell(cells, "benchmark", str.lower),
    )


def _conflicts(rows: dict[str, Video]) -> Iterator[str]:
    first_id: dict[str, str] = {}
    first_path: dict[Path, str] = {}
    has_splits = any(video.split for video in rows.values())
    for row, video in rows.items():
        if (first := first_path.setdefault(video.path, row)) != row:
            yield f"{row}: {video.path} is the same video as {first}; keep one"
        elif (first := first_id.setdefault(video.video_id, row)) != row:
            yield f"{row}: video_id {video.video_id!r} is also in {first}; ids must be unique"
        if has_splits and video.label is not None and not video.split:
            yield f"{row}: split is empty; fill it in for every labelled video, or for none"
