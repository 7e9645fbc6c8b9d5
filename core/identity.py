"""Whether two files hold the same thing."""

import hashlib
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import xxhash

from .errors import VadError
from .files import cache_folder

SAMPLED_BLOCKS = 8
BLOCK_BYTES = 16_384
SETTLED_SECONDS = 2
"""File systems round times by up to this much, so a younger file could change again and keep its times."""


class Fingerprint(NamedTuple):
    sample: str
    """The size, and a hash of a few blocks."""
    whole: str | None = None
    """A hash of every byte. Stores and runs of format 1 lack it."""

    def matches(self, other: "Fingerprint") -> bool:
        return self.sample == other.sample and (self.whole == other.whole or None in (self.whole, other.whole))


def fingerprint(files: Sequence[Path], sample: Callable[[Sequence[Path]], str] | None = None) -> Fingerprint:
    """The same for a copy, and different after any edit."""
    both = _remembered("fingerprint", files, lambda: f"{(sample or sample_hash)(files)} {content_hash(*files)}")
    return Fingerprint(*both.split())


def sha256(path: Path) -> str:
    def compute() -> str:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    return _remembered("sha256", [path], compute)


def content_hash(*files: Path) -> str:
    digest = xxhash.xxh3_128()
    for path in files:
        with path.open("rb", buffering=0) as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()


def sample_hash(files: Sequence[Path]) -> str:
    digest, total = hashlib.sha256(), 0
    for path in files:
        size = path.stat().st_size
        total += size
        last = max(size - BLOCK_BYTES, 0)
        with path.open("rb", buffering=0) as file:
            for offset in sorted({last * block // (SAMPLED_BLOCKS - 1) for block in range(SAMPLED_BLOCKS)}):
                digest.update(os.pread(file.fileno(), BLOCK_BYTES, offset))
    return f"{total}-{digest.hexdigest()[:32]}"


def _remembered(kind: str, files: Sequence[Path], compute: Callable[[], str]) -> str:
    """`compute()`, unless it was called before on files of the same sizes, times and inodes.

    The memory only saves time, so a cache that is busy or cannot be written is no error.
    """
    stats = [path.stat() for path in files]
    stamp = xxhash.xxh3_128_hexdigest(
        repr([(s.st_size, s.st_mtime_ns, s.st_ctime_ns, s.st_ino) for s in stats]).encode()
    )
    key = kind, os.fsencode(files[0].absolute())
    settled = time.time() - max(stat.st_ctime for stat in stats) > SETTLED_SECONDS
    with suppress(sqlite3.Error, VadError):
        for (value,) in _memory().execute(
            "SELECT value FROM hashes WHERE (kind, path, stamp) = (?, ?, ?)", (*key, stamp)
        ):
            return str(value)
    value = compute()
    if settled:
        with suppress(sqlite3.Error, VadError):
            _memory().execute("REPLACE INTO hashes VALUES (?, ?, ?, ?)", (*key, stamp, value))
    return str(value)


def _memory() -> sqlite3.Connection:
    return _connect(os.environ.get("VAD_CACHE"), os.getpid(), threading.get_ident())


@cache
def _connect(*_owner: object) -> sqlite3.Connection:
    memory = sqlite3.connect(cache_folder("hashes") / "hashes.sqlite", timeout=1, isolation_level=None)
    memory.execute("PRAGMA synchronous = OFF")
    memory.execute("CREATE TABLE IF NOT EXISTS hashes (kind, path, stamp, value, PRIMARY KEY (kind, path))")
    return memory
