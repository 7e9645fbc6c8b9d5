"""One event, from its alert to its end."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import Literal

import av

from ...core.progress import log
from ...detect import Event
from ...extract import Frame, Orientation
from ...findings import Finding, Source
from ...findings.clips import MARGIN_SECONDS, MOST_SECONDS, ClipWriter, picture_of
from .journal import Journal

SAVE_SECONDS = 2.0


class Incident:
    def __init__(self, journal: Journal, finding: Finding, *, is_told: bool = False) -> None:
        """`is_told` is for one that has ended before, and is only being read again."""
        self.finding, self._journal, self._is_told = finding, journal, is_told
        self._saved_at, self._offset = finding.event.end_seconds, 0.0
        self._writer: ClipWriter | None = None
        self._files = ExitStack()

    @classmethod
    def begin(
        cls, journal: Journal, event: Event, source: Source, frames: Sequence[Frame], turned: Orientation, offset: float
    ) -> "Incident":
        """`frames` are the latest, and their seconds are `offset` more than the event's."""
        start = max(event.start_seconds + offset - MARGIN_SECONDS, frames[0].seconds)
        clip = start - offset, frames[-1].seconds - offset
        incident = cls(journal, Finding(journal.findings.named(event, source), source, "open", clip))
        peak = min(frames, key=lambda frame: abs(frame.seconds - offset - event.peak_seconds - 0.5))
        journal.keep(incident.finding, "start", picture_of(peak, turned, event.box))
        incident._offset = offset
        try:
            file = incident._files.enter_context(journal.findings.clip_of(incident.finding.id).open("wb", buffering=0))
            incident._writer = ClipWriter(file, start, frames[-1], turned)
        except OSError as error:
            log.warning("A clip cannot be written (%s).", error.strerror)
        incident.film([frame for frame in frames if frame.seconds >= start])
        return incident

    def film(self, frames: Sequence[Frame]) -> None:
        if not (writer := self._writer):
            return
        try:
            for frame in frames:
                writer.add(frame)
            self.finding = replace(self.finding, clip=(writer.start - self._offset, writer.end - self._offset))
        except (OSError, av.FFmpegError) as error:
            log.warning("A clip cannot be written (%s).", error.strerror)
            self._stop_filming()
        if writer.end > writer.start + MOST_SECONDS:
            self._stop_filming()

    def update(self, later: Event, state: Literal["open", "cut off", "ended"] = "open") -> None:
        finding = self.finding.going_on_as(later)
        self.finding = replace(finding, event=replace(finding.event, guess=later.guess), state=state)
        if state != "open":
            self._stop_filming()
        has_grown = finding.event.end_seconds > self._saved_at + SAVE_SECONDS
        if self._is_told and has_grown and state != "open":
            self._journal.keep(self.finding)
        elif not self._is_told and (state != "open" or has_grown):
            self._saved_at = finding.event.end_seconds
            self._journal.keep(self.finding, None if state == "open" else "end")

    def _stop_filming(self) -> None:
        with suppress(OSError, av.FFmpegError), self._files:
            if writer := self._writer:
                self._writer = None
                writer.close()
