"""Delivering alerts, each address in a thread of its own, so that none holds up scoring or another."""

import hashlib
import json
import logging
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ...core.addresses import expanded
from ...core.errors import VadError
from ...core.progress import log

FIRST_WAIT, LONGEST_WAIT = 0.5, 10.0
FOR_PROGRAMS = ("mqtt", "json")
"""These get the line of JSON, and the others a sentence."""


class Courier(threading.Thread):
    def __init__(self, address: str, place: int) -> None:
        super().__init__(daemon=True)
        try:
            import apprise
        except ImportError:
            raise VadError("--notify needs an extra: pip install '.[alerts]'.") from None
        logging.getLogger("apprise").disabled = True  # It logs addresses.
        mark, address = hashlib.sha256(ascii(address).encode()).hexdigest()[:3], expanded(address)
        self._service: Any = apprise.Apprise.instantiate(address)
        if not self._service:
            raise VadError(f"Alert address {place} is not one that apprise can use. It is not shown, being secret.")
        self._apprise = apprise.Apprise(self._service)
        self._for_programs = address.lower().startswith(FOR_PROGRAMS)
        if self._for_programs:
            self._service.request_rate_per_sec = 0
        self.label = f"{self._service.service_name} (alert address {place})"
        self.target = f"{self._service.service_name} {mark}"
        """Its name in the database. Twelve bits tell addresses apart, and are too few to find a password by."""
        self.waiting: list[str] = []
        self.due = threading.Event()
        self._done: Callable[[Courier, str], None]
        self._picture_of: Callable[[str], Path]

    def begin(
        self, waiting: Sequence[str], picture_of: Callable[[str], Path], done: Callable[["Courier", str], None]
    ) -> None:
        """`done` takes a line off `waiting`."""
        self.waiting, self._picture_of, self._done = list(waiting), picture_of, done
        self.start()

    def run(self) -> None:
        wait = FIRST_WAIT
        while True:
            self.due.clear()
            failures = self._pass()
            if failures and wait == FIRST_WAIT:
                log.info("%s does not take alerts. They are kept, and tried again.", self.label)
            elif not failures and wait > FIRST_WAIT:
                log.info("%s takes alerts again.", self.label)
            self.due.wait(wait if failures else None)
            wait = min(2 * wait, LONGEST_WAIT) if failures else FIRST_WAIT

    def _pass(self) -> int:
        """Returns how many failed. If the oldest does, the newest tells a refused alert from a service that is down."""
        lines, failures, is_up = list(self.waiting), 0, False
        while lines:
            if self._send(line := lines.pop(-1 if failures == 1 and not is_up else 0)):
                self._done(self, line)
                is_up = bool(failures)
            elif (failures := failures + 1) > 1 and not is_up:
                break
        return failures

    def _send(self, line: str) -> bool:
        told = json.loads(line)
        picture = told["id"] and self._picture_of(told["id"])
        takes_it = picture and self._service.attachment_support and picture.exists()
        what = (told["guess"] or "an event") if told["type"] == "start" else told["type"]
        when = told["start_time"] or f"{told['start_seconds']:.0f} s into {told['video']}"
        title = f"{told['camera']}: {what}"
        try:
            return bool(
                self._apprise.notify(
                    line if self._for_programs else f"{title}, at {when}",
                    "" if self._for_programs else title,
                    body_format="text",
                    attach=str(picture.absolute()) if takes_it else None,
                )
            )
        except Exception:  # A plugin's own fault, whose text may hold the address.
            return False
