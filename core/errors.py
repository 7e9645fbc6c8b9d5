"""The errors that users are meant to read."""

import errno
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

T = TypeVar("T")

MOST_LISTED = 200
DISK_IS_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class VadError(Exception):
    """Bad usage or input. The message names the file, the value and the fix."""


class VideoError(VadError):
    """One video cannot be used; the others can go on."""


class DamagedFileError(VadError):
    """A file that we wrote can no longer be parsed."""


def listing(headline: str, items: Sequence[str]) -> str:
    """`headline` over one indented line an item."""
    more = [f"... and {len(items) - MOST_LISTED} more"] if len(items) > MOST_LISTED else []
    return "\n  ".join([headline, *items[:MOST_LISTED], *more])


def refuse_any(headline: str, problems: Iterable[str]) -> None:
    """Raise all `problems` in one error, so that one pass of edits fixes them."""
    if found := list(problems):
        raise VadError(listing(headline, found))


def look_up(kind: str, name: str, choices: Mapping[str, T]) -> T:
    if name not in choices:
        raise VadError(f"Unknown {kind} {name!r}. Choose from: {', '.join(choices)}.")
    return choices[name]


def is_out_of_memory(error: BaseException) -> bool:
    """Only CUDA has a type for it. Apple's GPU, the CPU's allocator and the loader of libraries just say so."""
    signs = r"out ?of ?memory|can(no|')t allocate|failed to (map segment|allocate)|bad_alloc|can't start new thread"
    return isinstance(error, MemoryError) or bool(re.search(signs, f"{type(error).__name__} {error}", re.IGNORECASE))
