"""Following cameras.toml while a watch runs."""

import time
from collections.abc import Callable

from ...core.errors import VadError
from ...core.progress import log
from ...data_manifests.cameras import Camera, Cameras
from ..detect import Detector

READ_SECONDS = 1.0


class SettingsFollower:
    """It gives the detector the cameras that `read` returns, once two readings agree: an editor may be half way."""

    def __init__(self, detector: Detector, read: Callable[[], Cameras]) -> None:
        self._detector, self._read, self._read_at = detector, read, time.monotonic()
        self._last = self._settled = _content(detector.cameras)
        self._load_scorers(detector.cameras)

    def follow(self) -> None:
        if time.monotonic() < self._read_at + READ_SECONDS:
            return
        try:
            reading: Cameras | str = self._read()
        except (VadError, OSError) as error:
            reading = str(error)
        content = _content(reading) if isinstance(reading, Cameras) else reading
        if content == self._last != self._settled:
            self._settled = content
            if fault := self._take(reading) if isinstance(reading, Cameras) else reading:
                log.warning("The cameras keep their settings. %s", fault)
        self._last, self._read_at = content, time.monotonic()

    def _take(self, cameras: Cameras) -> str | None:
        """Or say why not."""
        try:
            self._load_scorers(cameras)
        except VadError as error:
            return str(error)
        waits = _addresses(cameras) != _addresses(self._detector.cameras)
        self._detector.cameras = cameras
        log.info("The cameras' new settings apply%s.", ", but sources and alerts change at the next start" * waits)
        return None

    def _load_scorers(self, cameras: Cameras) -> None:
        for name, camera in {"": Camera(), **cameras.cameras}.items():
            self._detector.scorer_for(name, camera)


def _content(cameras: Cameras) -> object:
    return cameras.cameras, list(cameras.notify)


def _addresses(cameras: Cameras) -> object:
    return {name: camera.source for name, camera in cameras.cameras.items() if camera.source}, list(cameras.notify)
