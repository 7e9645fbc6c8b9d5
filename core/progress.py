"""Messages, progress, and the account of what a command passed over."""

import logging
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from typing import Any, NoReturn

from tqdm import tqdm

log = logging.getLogger("vad")

LINE_SECONDS = 30
MOST_NAMED = 20


def clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def printable(name: object) -> str:
    """A file's name may hold bytes that are not UTF-8."""
    return os.fsencode(str(name)).decode(errors="backslashreplace")


def some_of(names: Iterable[object]) -> str:
    shown = list(map(printable, names))
    return ", ".join(shown[:MOST_NAMED]) + (f" and {len(shown) - MOST_NAMED:,} more" if shown[MOST_NAMED:] else "")


def pass_over(reasons: Mapping[Any, str], *, footage: bool = False) -> None:
    """Name what is not read. A command ends with all of it, and with status 1 if `footage` is thereby missed."""
    for name, reason in reasons.items():
        level = logging.WARNING if footage else logging.INFO
        log.log(level, "Passed over %s: %s", printable(name), reason, extra={"passed_over": (name, reason)})


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(*header)
    for row in rows:
        table.add_row(*map(Text, row))
    if title:
        print(title)
    if table.row_count:
        Console(highlight=False, width=None if sys.stdout.isatty() else 200).print(table)


class _Lines(tqdm):  # type: ignore[type-arg]
    """For a log, where nothing can be drawn over."""

    def display(self, msg: str | None = None, pos: int | None = None) -> None:
        if msg is None:
            print(self, file=sys.stderr, flush=True)

    def clear(self, nolock: bool = False) -> None:
        pass


def progress_bar(task: str, total: float, unit: str, done: float = 0) -> "tqdm[NoReturn]":
    """A bar on a terminal, and a line now and then elsewhere. Silent unless the `vad` logger shows INFO."""
    live = sys.stderr.isatty()
    status = "{n:,.0f}/{total_fmt}{unit}, {rate_noinv_fmt}, {remaining} left"
    kind: type[tqdm[NoReturn]] = tqdm if live else _Lines
    return kind(
        desc=task,
        total=total,
        initial=done,
        unit=f" {unit}",
        unit_scale=total != int(total),
        leave=False,
        miniters=0,
        smoothing=0.1 if live else 0.5,
        delay=0.5 if live else LINE_SECONDS / 6,
        mininterval=0.5 if live else LINE_SECONDS,
        maxinterval=LINE_SECONDS,
        bar_format=f"{{desc}} |{{bar}}| {status}" if live else f"{{desc}}: {status}",
        disable=not log.isEnabledFor(logging.INFO),
    )
