"""Addresses of cameras and of alerts. Any part of one may be a password, so none is ever shown."""

import os
import re
from urllib.parse import quote, urlsplit

from .errors import VadError

ADDRESS = re.compile(r"\b([a-z][a-z\d+.-]+):/.*", re.IGNORECASE)
"""With one slash, which is all that is left of an address that was taken for a path."""
MISTAKEN = re.compile(r"\b(rtsps?|https?|mqtts?):/(?!/).*", re.IGNORECASE)
"""Only such ones. A message may name the address of a download."""
VARIABLE = re.compile(r"\$\{(\w+)\}")


def is_address(text: str) -> bool:
    return bool(ADDRESS.match(text) or VARIABLE.match(text))


def hidden(text: str, kind: re.Pattern[str] = ADDRESS) -> str:
    """Each line up to its first address."""
    return kind.sub(r"\1://…", text)


def host_of(address: str) -> str | None:
    """None where a password that is not escaped could be taken for it."""
    try:
        parts = urlsplit(address)
    except ValueError:
        return None
    return parts.hostname if parts.netloc.count("@") == address.count("@") else None


def expanded(text: str) -> str:
    """With each `${NAME}` from the environment. Before an `@` it is a user or a password, and is escaped."""

    def value(match: re.Match[str]) -> str:
        if not (found := os.environ.get(match[1])):
            raise VadError(f"The environment variable {match[1]} is not set.")
        return quote(found, safe="") if "@" in text[match.end() :] else found

    return VARIABLE.sub(value, text)
