"""Files from pinned sources, checked and kept in the user's cache."""

import hashlib
import logging
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .errors import VadError
from .files import cache_folder
from .identity import sha256

TIMEOUT_SECONDS = 30

Check = Callable[[Path], object]
"""Raises VadError if the file is not what was asked for."""


class DownloadError(VadError):
    """No source gave the file."""


@dataclass(frozen=True)
class WebFile:
    url: str
    sha256: str | None = None
    git_blob: str | None = None
    """Git's id of the content, for files whose repository publishes no SHA-256."""
    mirrors: tuple[str, ...] = ()

    def fetch(self, remedy: str, check: Check | None = None) -> Path:
        """The cached copy, which is kept only if it passes. `remedy` tells users how to supply the file themselves."""
        name = f"{hashlib.sha256(self.url.encode()).hexdigest()[:12]}-{self.url.rpartition('/')[2]}"
        path = cache_folder("downloads") / name
        if path.exists() and not _is_web_page(path):
            return path
        path.unlink(missing_ok=True)

        import pooch

        def download(url: str, draft: str, _: Any) -> None:
            pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), timeout=TIMEOUT_SECONDS)(url, draft, None)
            self._verify(Path(draft), check)

        pooch.get_logger().setLevel(logging.WARNING)
        causes = []
        for url in (self.url, *self.mirrors):
            try:
                return Path(pooch.retrieve(url, self.sha256, name, path.parent, downloader=download))
            except PermissionError:
                raise VadError(f"{path.parent} cannot be written. Set VAD_CACHE to a folder that can.") from None
            except (OSError, ValueError, VadError) as error:
                causes.append(f"{url}: {error}")
        raise _failure("\nnor ".join(causes), remedy)

    def _verify(self, file: Path, check: Check | None) -> None:
        if _is_web_page(file):
            raise ValueError("the server sent a web page")
        if self.git_blob and self.git_blob != _git_id(file.read_bytes()):
            raise ValueError("its hash is not the expected one")
        if check:
            check(file)


@dataclass(frozen=True)
class HubFile:
    """A file on Hugging Face. It lives in that hub's own cache, which other tools share."""

    repository: str
    name: str
    revision: str = "main"
    sha256: str | None = None

    @property
    def url(self) -> str:
        return f"https://huggingface.co/{self.repository}/resolve/{self.revision}/{self.name}"

    def fetch(self, remedy: str, check: Check | None = None) -> Path:
        """The hub's client checks what it keeps, so `check` is not needed."""
        from huggingface_hub import constants, hf_hub_download

        constants.HF_HUB_DISABLE_TELEMETRY = True
        try:
            path = Path(hf_hub_download(self.repository, self.name, revision=self.revision))
        except Exception as error:  # The hub's HTTP client, and so its error types, changes between releases.
            if isinstance(error, OSError) and error.filename:
                raise VadError(
                    f"Hugging Face's cache {constants.HF_HUB_CACHE} cannot be written ({error.strerror}). "
                    "Set HF_HOME to a folder that can."
                ) from None
            raise _failure(f"{self.url}: {str(error).partition(chr(10))[0]}", remedy) from None
        if self.sha256 not in (None, sha256(path)):
            raise VadError(f"{path} does not have the expected hash. Delete it and run again, or {remedy}.")
        return path


def _is_web_page(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(256).lstrip().lower().startswith((b"<!doctype", b"<html", b"<?xml"))


def _git_id(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest()


def _failure(causes: str, remedy: str) -> DownloadError:
    return DownloadError(f"Cannot download {causes}\nFetch it another way and {remedy}.")
