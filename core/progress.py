"""Messages and progress: a live bar on a terminal, plain lines elsewhere."""

import logging
import time
from collections import deque
from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import Self

import rich.progress
from rich.console import Console
from rich.table import Table
from rich.text import Text

log = logging.getLogger("vad")
console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)

READINGS_KEPT = 600
"""Taken at most once a second."""
READINGS_BEFORE_A_LINE = 5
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
        self.done = done
        self._readings = deque([(time.monotonic(), done)], maxlen=READINGS_KEPT)
        self._next_line = 0.0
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
    def rate(self) -> float:
        """Over the later half of the readings, which leaves out loading and compiling."""
        then, done_then = self._readings[(len(self._readings) - 1) // 2]
        return (self.done - done_then) / max(time.monotonic() - then, 1e-3)

    @property
    def seconds_left(self) -> float:
        return max(self.total - self.done, 0) / self.rate if self.rate else 0

    def advance(self, amount: float = 1) -> None:
        self.done += amount
        if (now := time.monotonic()) > self._readings[-1][0] + 1:
            self._readings.append((now, self.done))
        if self._live:
            self._bar.update(self._row, completed=self.done, total=self.total, status=self._status())
        elif len(self._readings) >= READINGS_BEFORE_A_LINE and now > self._next_line:
            self._next_line = now + LINE_SECONDS
            log.info("%s: %s", self.task, self._status())

    def _status(self) -> str:
        counts = f"{self.done:,.0f}/{max(self.total, self.done):,.0f} {self.unit}"
        return f"{counts}, {self.rate:,.1f} a second, {clock(self.seconds_left)} left"
