"""Writes that survive a crash, and the identity of files."""

import fcntl
import hashlib
import json
import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import platformdirs

from .errors import VadError

DRAFT_SUFFIX = ".vad-draft"
SAMPLED_BLOCKS = 8
BLOCK_BYTES = 16_384


class Draft:
    """A file under a temporary name, which `publish` renames. It stays locked while its writer lives."""

    def __init__(self, folder: Path) -> None:
        while True:
            self.path = folder / f".{secrets.token_hex(8)}{DRAFT_SUFFIX}"
            self.file = self.path.open("xb")
            fcntl.flock(self.file, fcntl.LOCK_EX)
            if self.path.exists():  # Another process can sweep it away just before the lock.
                return
            self.file.close()

    def publish(self, path: Path) -> None:
        self.file.flush()
        os.fsync(self.file.fileno())
        self.path.replace(path)
        self.file.close()

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)
        with suppress(OSError):  # Closing flushes, which fails again on a full disk.
            self.file.close()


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
    for path in folder.glob(f".*{DRAFT_SUFFIX}"):
        with suppress(BlockingIOError, FileNotFoundError), path.open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            path.unlink()
    return folder


@contextmanager
def locked(folder: Path, *, wait: bool = True) -> Iterator[None]:
    """Keep other processes out of `folder` for a while."""
    with (folder / ".lock").open("ab") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            raise VadError(f"Another process is writing {folder}. Wait, or choose another folder.") from None
        yield


def cache_folder(name: str) -> Path:
    root = os.environ.get("VAD_CACHE") or platformdirs.user_cache_dir("vad-pipeline")
    return prepare_folder(Path(root) / name)


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fingerprint(files: Iterable[Path]) -> str:
    """Total size and a hash of evenly spread blocks: quick on any size, and the same for a copy."""
    digest, total = hashlib.sha256(), 0
    for path in files:
        size = path.stat().st_size
        total += size
        last = max(size - BLOCK_BYTES, 0)
        with path.open("rb", buffering=0) as file:
            for offset in sorted({last * block // (SAMPLED_BLOCKS - 1) for block in range(SAMPLED_BLOCKS)}):
                digest.update(os.pread(file.fileno(), BLOCK_BYTES, offset))
    return f"{total}-{digest.hexdigest()[:32]}"
