"""Tables as people save them, and CSV files that are safe to open in a spreadsheet."""

import csv
import datetime
import io
import re
import zipfile
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import charset_normalizer

from .errors import VadError, refuse_any
from .files import write_bytes

T = TypeVar("T")

MOST_BYTES = 256_000_000
MOST_ROWS = 1_000_000
HEADER_WITHIN_ROWS = 50
SEPARATORS = ",;\t|"
FORMULA = re.compile(r"'*[=+\-@\t\r]")


@dataclass(frozen=True)
class Table:
    path: Path
    columns: list[str]
    """Lower case, with underscores between words."""
    rows: list[tuple[int, list[str]]]
    """Each row that is not empty, with its number in a spreadsheet."""
    decimal_comma: bool

    def parse(self, parse_row: Callable[[dict[str, str]], T]) -> dict[int, T]:
        """`parse_row` of each row's filled cells, by row number. All bad rows are reported together."""
        parsed, problems = {}, []
        for number, cells in self.rows:
            try:
                if any(cells[len(self.columns) :]):
                    raise ValueError("more cells than the header has; quote a value that holds the separator")
                parsed[number] = parse_row({k: v for k, v in zip(self.columns, cells, strict=False) if v})
            except ValueError as error:
                problems.append(f"row {number}: {error}")
        refuse_any(f"{self.path} has bad rows:", problems)
        return parsed


def read_table(path: Path, keys: Collection[str], *, most_rows: int = MOST_ROWS) -> Table:
    """Read a .csv or .xlsx file whose header is the first row to name one of the columns `keys`."""
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        readings = [(",", rows) for rows in _sheets(path)]
    else:
        text = read_text(path)
        readings = [(separator, _split(text, separator)) for separator in SEPARATORS]
    try:
        headed = [(header, mark, rows) for mark, rows in readings if (header := _find_header(rows, keys))]
        if not headed:
            raise VadError(f"{path} has no header row with a column named {' or '.join(map(repr, keys))}.")
        (start, columns), separator, rest = max(headed, key=lambda reading: len(reading[0][1]))
        filled = (
            (number, [_unguard(cell.strip()) for cell in cells])
            for number, cells in enumerate(rest, start + 1)
            if "".join(cells).strip()
        )
        rows = list(islice(filled, most_rows + 1))
    except csv.Error as error:
        raise VadError(f"{path} is not a table ({error}). Look for a quote that is never closed.") from None
    if len(rows) > most_rows:
        raise VadError(f"{path} has more than {most_rows:,} rows, which is the limit. Split it.")
    refuse_any(f"{path} repeats columns:", sorted({c for c in columns if c and columns.count(c) > 1}))
    return Table(path, columns, rows, decimal_comma=separator == ";")


def read_text(path: Path) -> str:
    _check_size(path, _size(path))
    encodings = ["utf_8", "utf_16", "cp1252"]
    text = charset_normalizer.from_path(path, cp_isolation=encodings, threshold=10).best()
    if text is None:
        raise VadError(f"{path} is not text. Save it as CSV UTF-8.")
    return str(text).removeprefix("\ufeff")


def format_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """CSV with numbers in full. Text that a spreadsheet would run as a formula gets a leading `'`."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(header)
    writer.writerows([f"'{c}" if isinstance(c, str) and FORMULA.match(c) else c for c in row] for row in rows)
    return text.getvalue().encode()


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    write_bytes(path, format_table(header, rows))


def _unguard(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and FORMULA.match(cell) else cell


def _split(text: str, separator: str) -> Iterator[list[str]]:
    """An open quote would swallow all later rows, and the empty one that is added here too."""
    row: list[str] = []
    for row in csv.reader(io.StringIO(f"{text}\n\n", newline=""), delimiter=separator, skipinitialspace=True):
        yield row
    if row:
        raise csv.Error("it ends inside a quoted cell")


def _find_header(rows: Iterator[list[str]], keys: Collection[str]) -> tuple[int, list[str]] | None:
    with suppress(csv.Error):  # Quotes need not make sense under the wrong separator.
        for number, cells in enumerate(islice(rows, HEADER_WITHIN_ROWS), 1):
            columns = [re.sub(r"[\s\-]+", "_", cell.strip().lower()) for cell in cells]
            if any(key in columns for key in keys):
                return number, columns
    return None


def _size(path: Path) -> int:
    if not path.is_file():
        raise VadError(f"{path}: no such file.")
    return path.stat().st_size


def _check_size(path: Path, size: int) -> None:
    if size > MOST_BYTES:
        raise VadError(f"{path} holds {size / 1e6:,.0f} MB; the limit for a table is {MOST_BYTES // 10**6} MB.")


def _sheets(path: Path) -> list[Iterator[list[str]]]:
    import openpyxl

    _check_size(path, _size(path))
    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(path, sum(member.file_size for member in archive.infolist()))
        book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
    except (zipfile.BadZipFile, KeyError, ValueError) as error:
        raise VadError(f"{path} is not a workbook ({error}). Save it again, as .xlsx or CSV.") from None
    return [([_as_typed(cell) for cell in row] for row in sheet.iter_rows()) for sheet in book.worksheets]


def _as_typed(cell: Any) -> str:
    """Undo what a spreadsheet does to `001` and `0:04`, as far as the cell's format tells."""
    value = cell.value
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(round(value.total_seconds(), 3), 60)
        shown = f"{minutes // 60:.0f}:{minutes % 60:02.0f}"
        return f"{shown}:{seconds:02g}" if seconds or "s" in cell.number_format.lower() else shown
    if isinstance(value, int) and re.fullmatch("0+", cell.number_format):
        return str(value).zfill(len(cell.number_format))
    return "" if value is None else str(value)
