"""Messages and progress: a live bar on a terminal, plain lines elsewhere."""

import logging
import time
from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import Self

import rich.progress
from rich.console import Console
from rich.table import Table
from rich.text import Text

log = logging.getLogger("vad")
console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)

FIRST_LINE_SECONDS = 5
LINE_SECONDS = 30


def clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(*header, title=Text(title), title_justify="left")
    for row in rows:
        table.add_row(*map(Text, row))
    Console(highlight=False, width=None if console.is_terminal else 200).print(table)


class Progress:
    """Throughput and time left for `total` units of work. Silent unless the `vad` logger shows INFO."""

    def __init__(self, task: str, total: float, unit: str, done: float = 0) -> None:
        self.task, self.total, self.unit = task, total, unit
        self.done = self._done_before = done
        self._start = time.monotonic()
        self._next_line = FIRST_LINE_SECONDS
        self._live = console.is_terminal and log.isEnabledFor(logging.INFO)
        self._bar = rich.progress.Progress(
            "{task.description}", rich.progress.BarColumn(), "{task.fields[status]}", console=console, transient=True
        )
        self._row = self._bar.add_task(task, total=total, status="")

    def __enter__(self) -> Self:
        if self._live:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._bar.stop()

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._start

    @property
    def rate(self) -> float:
        return (self.done - self._done_before) / self.elapsed

    @property
    def seconds_left(self) -> float:
        return max(self.total - self.done, 0) / self.rate if self.rate else 0

    def advance(self, amount: float = 1) -> None:
        self.done += amount
        if self._live:
            self._bar.update(self._row, completed=self.done, total=self.total, status=self._status())
        elif self.elapsed > self._next_line:
            self._next_line = int(self.elapsed) + LINE_SECONDS
            log.info("%s: %s", self.task, self._status())

    def _status(self) -> str:
        counts = f"{self.done:,.0f}/{max(self.total, self.done):,.0f} {self.unit}"
        return f"{counts}, {self.rate:,.1f} a second, {clock(self.seconds_left)} left"
