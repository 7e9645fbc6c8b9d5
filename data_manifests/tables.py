"""Tables as people save them, and CSV files that are safe to open in a spreadsheet."""

import csv
import datetime
import difflib
import io
import re
import zipfile
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from ..core.errors import VadError, refuse_any
from ..core.files import write_bytes
from ..core.progress import pass_over

if TYPE_CHECKING:
    import pandas as pd

T = TypeVar("T")

MOST_BYTES = 256_000_000
MOST_ROWS = 1_000_000
HEADER_WITHIN_ROWS = 50
SEPARATORS = ",;\t|"
FORMULA = re.compile(r"'*[=+\-@\t\r]")
TOO_WIDE = "more cells than the header has; quote a value that holds the separator"
OUR_HEADER = re.compile(r"[a-z0-9_.]+(,[a-z0-9_.]+)*\r\n")

csv.field_size_limit(MOST_BYTES)


class Sheet(NamedTuple):
    """A CSV file, or one tab of a workbook."""

    tab: str
    header_row: int
    columns: list[str]
    """Lower case, with underscores between words."""
    rows: dict[int, list[str]]
    """Each row that is not empty, by its number in a spreadsheet."""


@dataclass(frozen=True)
class Table:
    path: Path
    sheets: list[Sheet]
    separator: str = ","
    unread: dict[str, set[str]] = field(default_factory=dict)
    """The first cells of each tab that has some, but not the header."""

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(column for sheet in self.sheets for column in sheet.columns))

    @property
    def decimal_comma(self) -> bool:
        return self.separator == ";"

    def parse(self, parse_row: Callable[[dict[str, str]], T]) -> dict[str, T]:
        """`parse_row` of each row's filled cells, by the row's place. All bad rows are reported together."""
        parsed, problems = {}, []
        for sheet in self.sheets:
            for number, cells in sheet.rows.items():
                place = f"row {number}" + (f" of the tab {sheet.tab!r}" if len(self.sheets) > 1 else "")
                try:
                    if any(cells[len(sheet.columns) :]):
                        raise ValueError(TOO_WIDE)
                    parsed[place] = parse_row({k: v for k, v in zip(sheet.columns, cells, strict=False) if v})
                except ValueError as error:
                    problems.append(f"{place}: {error}")
        refuse_any(f"{self.path} has bad rows:", problems)
        return parsed

    def frame(self) -> "pd.DataFrame":
        """The named columns, as text. pandas is imported only here, which keeps a rerun with nothing to do quick."""
        import pandas as pd

        wide = [n for sheet in self.sheets for n, cells in sheet.rows.items() if any(cells[len(sheet.columns) :])]
        refuse_any(f"{self.path} has bad rows:", [f"row {number}: {TOO_WIDE}" for number in wide])
        parts = []
        for sheet in self.sheets:
            named = {place: name for place, name in enumerate(sheet.columns) if name}
            cells = pd.DataFrame(list(sheet.rows.values()), list(sheet.rows), dtype=object)
            parts.append(cells.reindex(columns=list(named)).rename(columns=named))
        return pd.concat(parts).fillna("")


def read_table(path: Path, keys: Collection[str], *, most_rows: int = MOST_ROWS) -> Table:
    """Read a .csv file, or every tab of an .xlsx file, from the first row that names one of the columns `keys`."""
    try:
        workbook = path.suffix.lower() in (".xlsx", ".xlsm")
        table = _read_workbook(path, keys, most_rows) if workbook else _read_csv(path, keys, most_rows)
    except csv.Error as error:
        raise VadError(f"{path} is not a table ({error}). Look for a quote that is never closed.") from None
    if not table.sheets:
        raise VadError(f"{path} has no header row with a column named {' or '.join(map(repr, keys))}.")
    if sum(len(sheet.rows) for sheet in table.sheets) > most_rows:
        raise VadError(f"{path} has more than {most_rows:,} rows, which is the limit. Split it.")
    repeated = {name for sheet in table.sheets for name in sheet.columns if name and sheet.columns.count(name) > 1}
    refuse_any(f"{path} repeats columns:", sorted(repeated))
    pass_over({f"{path}, tab {tab!r}": "it lacks the header" for tab in table.unread})
    return table


def misspelt(columns: Collection[str], known: Collection[str]) -> Iterator[str]:
    """Users' own columns are ignored, so a near miss such as `lable` would silently lose its values."""
    absent = [column for column in known if column not in columns]
    for column in (column for column in columns if not column.endswith("er")):  # Such as `labeller`.
        if column not in known and (meant := difflib.get_close_matches(column, absent, 1, cutoff=0.8)):
            yield f"{column!r}: rename it to {meant[0]!r}, or to something less like it"


def read_text(path: Path) -> str:
    import ftfy

    _check_size(path, _size(path))
    try:
        return ftfy.guess_bytes(path.read_bytes())[0].removeprefix("\ufeff")
    except UnicodeError:
        raise VadError(f"{path} is not text. Save it as CSV UTF-8.") from None


def format_table(header: Sequence[str], rows: Iterable[Sequence[object]], separator: str = ",") -> bytes:
    """CSV with numbers in full."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator)
    writer.writerow(header)
    writer.writerows([guard(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    return text.getvalue().encode()


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    write_bytes(path, format_table(header, rows))


def guard(text: str) -> str:
    """Space at either end is kept between two `'`, and what a spreadsheet would run as a formula gets one before it."""
    text = f"'{text}'" if _has_outer_space(text) else text
    return f"'{text}" if FORMULA.match(text) else text


def _unguard(cell: str) -> str:
    if cell[:1] != "'":
        return cell
    cell = cell[1:] if FORMULA.match(cell) else cell
    return cell[1:-1] if cell[:1] == cell[-1:] == "'" and _has_outer_space(cell) else cell


def _has_outer_space(text: str) -> bool:
    """Inside any number of pairs of `'`, so that text which looks guarded is guarded too."""
    while len(text) > 2 and text[0] == text[-1] == "'":
        text = text[1:-1]
    return text != text.strip()


def split_rows(text: str, separator: str) -> Iterator[list[str]]:
    """An open quote would swallow all later rows, and the empty one that is added here too."""
    row: list[str] = []
    for row in csv.reader(io.StringIO(f"{text}\n\n", newline=""), delimiter=separator, skipinitialspace=True):
        yield row
    if row:
        raise csv.Error("it ends inside a quoted cell")


def _read_csv(path: Path, keys: Collection[str], most_rows: int) -> Table:
    """With the separator that gives the header most columns."""
    text = read_text(path)
    readings = {separator: split_rows(text, separator) for separator in SEPARATORS}
    headers = {separator: header for separator, rows in readings.items() if (header := _find_header(rows, keys))}
    if not headers:
        return Table(path, [])
    ours = OUR_HEADER.match(text) and headers.get(",", [0])[0] == 1
    separator = "," if ours else max(headers, key=lambda separator: len(headers[separator][1]))
    return Table(path, [_sheet("", *headers[separator], readings[separator], most_rows)], separator)


def _read_workbook(path: Path, keys: Collection[str], most_rows: int) -> Table:
    import openpyxl

    _check_size(path, _size(path))
    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(path, sum(member.file_size for member in archive.infolist()))
        book, formulas = (
            openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=values)
            for values in (True, False)
        )
    except (zipfile.BadZipFile, KeyError, ValueError) as error:
        raise VadError(f"{path} is not a workbook ({error}). Save it again, as .xlsx or CSV.") from None
    table = Table(path, [])
    for tab, written in zip(book.worksheets, formulas.worksheets, strict=True):
        for each in (tab, written):
            each.reset_dimensions()  # Some programs understate them, which would cut rows off.
        rows = (list(map(_as_typed, *pair)) for pair in zip(tab.iter_rows(), written.iter_rows(), strict=True))
        if header := _find_header(rows, keys):
            if tab.sheet_state != "visible":
                raise VadError(f"{path} has the header on a hidden tab, {tab.title!r}. Show that tab, or delete it.")
            table.sheets.append(_sheet(tab.title, *header, rows, most_rows))
        elif cells := {str(c).strip() for row in tab.iter_rows(max_row=1000, values_only=True) for c in row if c}:
            table.unread[tab.title] = cells
    return table


def _sheet(tab: str, header_row: int, columns: list[str], rest: Iterator[list[str]], most_rows: int) -> Sheet:
    filled = (
        (number, [_unguard(cell.strip()) for cell in cells])
        for number, cells in enumerate(rest, header_row + 1)
        if "".join(cells).strip()
    )
    return Sheet(tab, header_row, columns, dict(islice(filled, most_rows + 1)))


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


def _as_typed(cell: Any, written: Any) -> str:
    """Undo what a spreadsheet does to `001` and `0:04`, as far as the cell's format tells."""
    value = cell.value
    if value is None and cell.data_type == "n" and written.data_type == "f":
        return f"{written.value} (a formula with no result; open the file in a spreadsheet, and save it)"
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(round(value.total_seconds(), 3), 60)
        shown = f"{minutes // 60:.0f}:{minutes % 60:02.0f}"
        return f"{shown}:{seconds:02g}" if seconds or "s" in cell.number_format.lower() else shown
    if isinstance(value, int) and re.fullmatch("0+", cell.number_format):
        return str(value).zfill(len(cell.number_format))
    return "" if value is None else str(value)
