"""Files from pinned sources, checked and kept in the user's cache."""

import hashlib
import http.client
import urllib.request
from dataclasses import dataclass
from pathlib import Path

from .errors import VadError
from .files import cache_folder, sha256, write_bytes
from .progress import Progress

TIMEOUT_SECONDS = 30
CHUNK_BYTES = 1 << 20


@dataclass(frozen=True)
class WebFile:
    url: str
    sha256: str | None = None
    git_blob: str | None = None
    """Git's id of the content, for files whose repository publishes no SHA-256."""

    def fetch(self, remedy: str) -> Path:
        """The cached copy. `remedy` tells users how to supply the file themselves."""
        name = f"{hashlib.sha256(self.url.encode()).hexdigest()[:12]}-{self.url.rpartition('/')[2]}"
        path = cache_folder("downloads") / name
        if not path.exists():
            try:
                data = self._read()
            except (OSError, http.client.HTTPException) as error:
                raise _failure(self.url, error, remedy) from None
            if not self._matches(data):
                raise _failure(self.url, "its hash is not the expected one", remedy)
            write_bytes(path, data)
        return path

    def _read(self) -> bytearray:
        data = bytearray()
        with urllib.request.urlopen(self.url, timeout=TIMEOUT_SECONDS) as response:
            size = int(response.headers.get("Content-Length", 0))
            with Progress("Downloading", size / 1e6, "MB") as progress:
                while chunk := response.read(CHUNK_BYTES):
                    data += chunk
                    progress.advance(len(chunk) / 1e6)
        if len(data) < size:
            raise ConnectionError(f"the connection was cut after {len(data):,} of {size:,} bytes")
        return data

    def _matches(self, data: bytearray) -> bool:
        if self.git_blob:
            return hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest() == self.git_blob
        return self.sha256 in (None, hashlib.sha256(data).hexdigest())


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

    def fetch(self, remedy: str) -> Path:
        from huggingface_hub import constants, hf_hub_download

        constants.HF_HUB_DISABLE_TELEMETRY = True
        try:
            path = Path(hf_hub_download(self.repository, self.name, revision=self.revision))
        except Exception as error:  # The hub's HTTP client, and so its error types, changes between releases.
            raise _failure(self.url, str(error).partition("\n")[0], remedy) from None
        if self.sha256 not in (None, sha256(path)):
            raise VadError(f"{path} does not have the expected hash. Delete it and run again, or {remedy}.")
        return path


def _failure(url: str, cause: object, remedy: str) -> VadError:
    return VadError(f"Cannot download {url}: {cause}\nFetch it another way and {remedy}.")
