"""Learning in the background, while the page shows its progress. Nothing is saved until the user keeps it."""

import shlex
import threading
from itertools import count
from pathlib import Path
from typing import Any

from ..core.errors import VadError
from ..findings import Findings
from .learning import Learnt, learn_from_verdicts
from .settings import Settings


def first_free(folder: Path, pattern: str) -> Path:
    return next(path for number in count(1) if not (path := folder / pattern.format(number)).exists())


class LessonJob:
    def __init__(self, folder: Path) -> None:
        self._folder, self._lock = folder, threading.Lock()
        self._learnt: Learnt | None = None
        self.status: dict[str, Any] = {"state": "idle"}

    def start(self) -> None:
        with self._lock:
            if self.status["state"] != "learning":
                self._learnt = None
                self._tell("Starting", 0)
                threading.Thread(target=self._learn, daemon=True).start()

    def keep(self) -> None:
        with self._lock:
            if not self._learnt:
                raise VadError("There is no result to keep.")
            with Findings(self._folder) as findings:
                file = Settings(findings).file
            self._learnt.save(path := first_free(self._folder, "run-{}"))
            cameras = ["--cameras", str(file)] * (file.resolve() != (self._folder / "cameras.toml").resolve())
            flags = shlex.join(["--model", str(path), *cameras, "--out", str(self._folder)])
            commands = [f"vad-detect FOOTAGE {flags}", f"vad-watch SOURCE {flags}"]
            self._learnt, self.status = None, self.status | {"state": "kept", "run": str(path), "commands": commands}

    def discard(self) -> None:
        with self._lock:
            if self.status["state"] != "learning":
                self._learnt, self.status = None, {"state": "idle"}

    def _tell(self, step: str, share: float) -> None:
        self.status = {"state": "learning", "step": step, "share": share}

    def _learn(self) -> None:
        try:
            with Findings(self._folder) as findings:
                self._learnt = learnt = learn_from_verdicts(findings, self._tell)
        except Exception as error:
            self.status = {"state": "failed", "error": str(error)}
            if not isinstance(error, VadError | OSError):
                raise
        else:
            facts = (
                {"outcome": learnt.comparison.outcome, "rows": learnt.comparison.rows()} if learnt.comparison else {}
            )
            self.status = {"state": "learnt", "headline": learnt.headline, "notes": learnt.notes, "rows": [], **facts}
