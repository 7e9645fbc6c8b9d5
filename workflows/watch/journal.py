"""Telling of events and keeping them. What a full disk refuses is held in memory, and written once it can be."""

import threading
import time
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial

from ...core.errors import DISK_IS_FULL
from ...core.files import write_bytes
from ...core.progress import counted, log
from ...findings import Finding, Findings, cells_of, line_of, prune
from .alerts import Courier

RETRY_SECONDS, PRUNE_SECONDS = 1.0, 60.0
LAST_CHANCE_SECONDS = 3.0


class Journal:
    def __init__(
        self, findings: Findings, couriers: Sequence[Courier], keep_gb: float, announce: Callable[[str], object]
    ) -> None:
        self.findings, self._couriers, self._keep_gb, self._announce = findings, couriers, keep_gb, announce
        self.met = set[str]()
        """The ids of known events that were in the files that it read."""
        self._lock = threading.RLock()
        self._unsaved: dict[str, Finding] = {}
        self._unsaved_alerts: list[tuple[str, str]] = []
        self._writes: dict[Hashable, Callable[[], object]] = {}
        self._failed_at: float | None = None
        self._pruned_at = -PRUNE_SECONDS
        self._redirect_waiting()
        for courier in couriers:
            courier.begin(findings.undelivered(courier.target), findings.picture_of, self._delivered)

    def keep(self, finding: Finding, kind: str | None = None, picture: bytes | None = None) -> None:
        """`kind` is `start` or `end`, if that is news. It is on the disk before anyone hears of it."""
        with self._lock:
            self._unsaved[finding.id] = finding
            if picture:
                self._writes[finding.id] = partial(write_bytes, self.findings.picture_of(finding.id), picture)
            self._tell(kind and line_of(kind, **cells_of(finding.event)), alerts=kind == "start")

    def cut_off(self, camera: str | None, moment: datetime, seconds: float) -> Finding | None:
        """That camera's event, if the pictures stopped during one, within so many seconds before that moment."""
        with self._lock:
            saved = self.findings.select(
                "camera = :camera AND ended > :since", camera=camera, since=moment.timestamp() - seconds
            )
            for finding in reversed(({each.id: each for each in saved} | self._unsaved).values()):
                event = finding.event
                recent = event.end_time and -1 < moment.timestamp() - event.end_time.timestamp() < seconds
                if recent and finding.state == "cut off" and event.camera == camera and not event.verdict:
                    return finding
            return None

    def camera_is(self, kind: str, camera: str) -> None:
        with self._lock:
            now = datetime.now().astimezone().isoformat(timespec="milliseconds")
            self._tell(line_of(kind, video=camera, camera=camera, start_time=now), alerts=True)

    def write(self, key: Hashable, action: Callable[[], object]) -> None:
        """A later one with that key takes its place."""
        with self._lock:
            self._writes[key] = action
            self.flush()

    def flush(self, *, now: bool = False) -> None:
        with self._lock:
            if self._failed_at and not now and time.monotonic() < self._failed_at + RETRY_SECONDS:
                return
            try:
                if self._unsaved or self._unsaved_alerts:
                    self.findings.keep(self._unsaved.values(), self._unsaved_alerts)
                    self._unsaved, self._unsaved_alerts = {}, []
                for key, action in list(self._writes.items()):
                    action()
                    del self._writes[key]
            except OSError as error:
                if not self._failed_at:
                    log.info(
                        "Nothing can be saved (%s). Alerts go on, and events are held until it can.", error.strerror
                    )
                self._failed_at = time.monotonic()
                if now:
                    raise
            else:
                if self._failed_at:
                    log.info("All that was held is saved.")
                self._failed_at = None

    def tidy(self, *, now: bool = False) -> None:
        if now or time.monotonic() > self._pruned_at + PRUNE_SECONDS:
            self._pruned_at = time.monotonic()
            with suppress(OSError):  # The next write says so.
                prune(self.findings, self._keep_gb)
        self.flush()

    def close(self) -> None:
        deadline = time.monotonic() + LAST_CHANCE_SECONDS
        for courier in self._couriers:
            courier.due.set()
        while any(courier.waiting for courier in self._couriers) and time.monotonic() < deadline:
            time.sleep(0.05)
        for courier in self._couriers:
            if courier.waiting:
                log.warning(
                    "%s has %s waiting for the next start.", courier.label, counted(len(courier.waiting), "alert")
                )
        self.tidy(now=True)
        self.flush(now=True)

    def _redirect_waiting(self) -> None:
        """An address that was corrected gets what waited for the old one."""
        targets = {courier.target for courier in self._couriers}
        new = self.findings.new_targets(targets)
        for old in set(self.findings.waiting_targets()) - targets:
            service, lines = old.rpartition(" ")[0], self.findings.undelivered(old)
            if not (heirs := [target for target in new if target.rpartition(" ")[0] == service]):
                log.warning(
                    "An address of %s is no longer given, and has %s waiting.", service, counted(len(lines), "alert")
                )
                continue
            with self.findings.transaction():
                self.findings.keep([], [(heir, line) for heir in heirs for line in lines])
                for line in lines:
                    self.findings.delivered(old, line)

    def _tell(self, line: str | None, *, alerts: bool) -> None:
        couriers = self._couriers if alerts else ()
        self._unsaved_alerts += [(courier.target, line) for courier in couriers if line]
        self.flush()
        if line:
            for courier in couriers:
                courier.waiting.append(line)
                courier.due.set()
            try:
                self._announce(line)
            except OSError as error:  # A log on the full disk must not end the watch.
                if error.errno not in DISK_IS_FULL:
                    raise

    def _delivered(self, courier: Courier, line: str) -> None:
        with self._lock:
            self._unsaved_alerts = [alert for alert in self._unsaved_alerts if alert != (courier.target, line)]
            self.write((courier.target, line), partial(self.findings.delivered, courier.target, line))
            courier.waiting.remove(line)
