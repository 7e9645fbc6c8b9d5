"""Writes that survive a crash, locks, and the user's cache."""

import json
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import platformdirs
from filelock import FileLock, Timeout

from .errors import VadError

OWN_PREFIX = ".vad-"
"""Starts the name of every lock, draft and ledger."""
DRAFT_PREFIX = f"{OWN_PREFIX}draft-"


class Draft:
    """A file under a temporary name, which `publish` renames. A lock beside it shows that its writer lives."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / f"{DRAFT_PREFIX}{secrets.token_hex(8)}"
        self._lock = FileLock(self.path.with_suffix(".lock"))
        self._lock.acquire()
        self.file = self.path.open("xb")

    def publish(self, path: Path) -> None:
        self.file.flush()
        os.fsync(self.file.fileno())
        self.path.replace(path)
        self.discard()

    def discard(self) -> None:
        _remove_draft(self.path)
        self._lock.release()
        with suppress(OSError):  # Closing flushes, which fails again on a full disk.
            self.file.close()


def _remove_draft(path: Path) -> None:
    path.with_suffix("").unlink(missing_ok=True)
    path.with_suffix(".lock").unlink(missing_ok=True)


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Readers see the old file or the whole new one."""
    draft = Draft(path.parent)
    try:
        yield draft.file
        draft.publish(path)
    finally:
        draft.discard()


def write_bytes(path: Path, data: bytes | bytearray) -> None:
    with atomic_write(path) as file:
        file.write(data)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def prepare_folder(folder: Path) -> Path:
    """Create `folder`, and clear it of drafts whose writers have died."""
    folder.mkdir(parents=True, exist_ok=True)
    for path in folder.glob(f"{DRAFT_PREFIX}*"):
        with suppress(Timeout), FileLock(path.with_suffix(".lock"), blocking=False):
            _remove_draft(path)
    return folder


@contextmanager
def locked(folder: Path, *, wait: bool = True) -> Iterator[None]:
    """Keep other processes and threads out of `folder` for a while. The holder may enter again."""
    lock = FileLock(folder.resolve() / f"{OWN_PREFIX}lock", is_singleton=True)
    try:
        held = lock.acquire(blocking=wait, poll_interval=0.005)
    except Timeout:
        raise VadError(f"Another command is writing {folder}. Wait, or choose another folder.") from None
    with held:
        yield


def cache_folder(name: str) -> Path:
    root = Path(os.environ.get("VAD_CACHE") or platformdirs.user_cache_dir("vad-pipeline"))
    try:
        return prepare_folder(root / name)
    except OSError as error:
        raise VadError(
            f"The cache {root} cannot be written ({error.strerror}). Set VAD_CACHE to a folder that can."
        ) from None
