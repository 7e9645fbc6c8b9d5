"""Writing a manifest, or adding rows to one that its user may have edited."""

import codecs
import csv
import io
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..core.errors import VadError
from ..core.files import prepare_folder, write_bytes
from . import values
from .manifest import COLUMNS, Video, read_rows
from .tables import format_table, guard, read_table, read_text, split_rows


def write_manifest(videos: Sequence[Video], path: Path | str, *, overwrite: bool = False) -> None:
    """Paths are written relative to the manifest, so that it can move along with the videos."""
    path = _require_csv(Path(path))
    data = format_manifest(videos, path.parent)
    if path.exists() and path.read_bytes() != data:
        try:
            read_table(path, ["path"])
        except VadError:
            raise VadError(f"{path} exists and is not a manifest. Choose another name.") from None
        if not overwrite:
            raise VadError(
                f"{path} exists and differs; it may hold your edits. "
                "Pass --update to add the new videos to it, or --overwrite to replace it."
            )
    write_bytes(prepare_folder(path.parent) / path.name, data)


def format_manifest(videos: Sequence[Video], folder: Path) -> bytes:
    used, folder = _used_columns(videos), folder.resolve()
    return format_table(used, ([_text(video, column, folder) for column in used] for video in videos))


def extend_manifest(videos: Sequence[Video], path: Path | str) -> None:
    """Append those of `videos` that the manifest lacks. Its title, columns, separator and cells stay as they are.

    Old rows without a split get the one that they had by default, since that would shift as the manifest grows.
    """
    path = _require_csv(Path(path))
    table, folder = read_table(path, ["path"]), path.parent.resolve()
    (sheet,), by_id = table.sheets, {video.video_id: video for video in videos}
    old = dict(zip(sheet.rows, read_rows(table).values(), strict=True))
    known = {video.video_id for video in old.values()}
    if not (new := [video for video in videos if video.video_id not in known]):
        return
    added = [column for column in _used_columns(new) if column not in sheet.columns]
    columns = [*sheet.columns, *added]
    rows = list(split_rows(read_text(path), table.separator))[: max(sheet.rows)]
    rows[sheet.header_row - 1] += added
    for number, video in old.items():
        row = rows[number - 1] = (rows[number - 1] + [""] * len(columns))[: len(columns)]
        if split := not video.split and by_id[video.video_id].split:
            row[columns.index("split")] = split
    rows += [[guard(_text(video, c, folder)) if c in COLUMNS else "" for c in columns] for video in new]
    text = io.StringIO()
    csv.writer(text, delimiter=table.separator).writerows(rows)
    # Without the mark, a spreadsheet would misread a file that was not plain UTF-8 before.
    plain = read_text(path).encode() == path.read_bytes()
    write_bytes(path, codecs.BOM_UTF8 * (not plain) + text.getvalue().encode())


def _require_csv(path: Path) -> Path:
    if path.suffix.lower() != ".csv":
        raise VadError(f"{path}: manifests are written as .csv files.")
    return path


def _used_columns(videos: Iterable[Video]) -> list[str]:
    return [c for c in COLUMNS if c == "label" or any(getattr(video, c) not in (None, ()) for video in videos)]


def _text(video: Video, column: str, folder: Path) -> str:
    value = getattr(video, column)
    if column == "path":
        return os.path.relpath(value.absolute(), folder)
    return values.format_intervals(value) if isinstance(value, tuple) else "" if value is None else str(value)
