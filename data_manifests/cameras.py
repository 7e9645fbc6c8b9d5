"""cameras.toml: what differs from one camera to the next."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Annotated, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field

from ..core.boxes import Box
from ..core.errors import refuse_any
from ..core.progress import log
from ..core.records import Record, read_config
from .recordings import origin_of, pattern_of


def _is_in_the_frame(zone: Box) -> Box:
    if not (0 <= zone.left < zone.right <= 1 and 0 <= zone.top < zone.bottom <= 1):
        raise ValueError("write [left, top, right, bottom] in shares of the frame, from 0 to 1")
    return zone


def _is_a_pattern(template: str) -> str:
    return pattern_of(template) and template


class Camera(Record):
    source: str | None = None
    """The folder of its recordings, from the file's own. Without it, the camera's name finds them."""
    ignore: tuple[Annotated[Box, AfterValidator(_is_in_the_frame)], ...] = ()
    prompts: tuple[str, ...] = ()
    normal_prompts: tuple[str, ...] = ()
    threshold: Annotated[float, Field(ge=0, le=1)] | None = None
    time_pattern: Annotated[str, AfterValidator(_is_a_pattern)] | None = None
    timezone: ZoneInfo | None = None


@dataclass(frozen=True)
class Recording:
    path: Path
    camera: str
    start: datetime | None
    settings: Camera


class Cameras:
    def __init__(self, cameras: Mapping[str, Camera] | None = None, home: Path = Path()) -> None:
        self.cameras = cameras or {}
        self._sources = {
            name: (home / Path(c.source).expanduser()).resolve() for name, c in self.cameras.items() if c.source
        }

    @classmethod
    def load(cls, path: Path | str) -> Self:
        tables = read_config(path := Path(path))
        cameras = tables.pop("cameras", {})
        refuse_any(
            f"{path} gives each camera a table, such as [cameras.gate], unlike:",
            tables if isinstance(cameras, dict) else ["cameras"],
        )
        return cls(
            {name: Camera.parse(values, f"[cameras.{name}] of {path}") for name, values in cameras.items()}, path.parent
        )

    def without_thresholds(self) -> "Cameras":
        plain = copy.copy(self)
        plain.cameras = {name: camera.model_copy(update={"threshold": None}) for name, camera in self.cameras.items()}
        return plain

    def identify(self, paths: Sequence[Path]) -> list[Recording]:
        recordings = [self._identify(path) for path in paths]
        if unused := sorted(self.cameras.keys() - {recording.camera for recording in recordings}):
            found = ", ".join(sorted({recording.camera for recording in recordings})[:20])
            log.warning(
                "No video is from %s, so those settings are not used. The cameras are: %s.", ", ".join(unused), found
            )
        return recordings

    def _identify(self, path: Path) -> Recording:
        """By the innermost source that holds it, or else by the name that its path gives."""
        place = path.resolve()
        name = max(
            (n for n, source in self._sources.items() if place.is_relative_to(source)),
            key=lambda n: len(self._sources[n].parts),
            default=None,
        )
        origin = origin_of(path)
        name = name or next((each for each in self.cameras if each.casefold() == origin.camera.casefold()), None)
        if name is None:
            return Recording(path, *origin, Camera())
        settings = self.cameras[name]
        if settings.time_pattern or settings.timezone:
            origin = origin_of(path, settings.time_pattern, settings.timezone)
        return Recording(
            path, origin.camera if "{camera}" in (settings.time_pattern or "") else name, origin.start, settings
        )
