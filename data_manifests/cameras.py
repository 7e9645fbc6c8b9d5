"""cameras.toml: what differs from one camera to the next."""

import copy
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Annotated, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field

from ..core.addresses import is_address
from ..core.boxes import Box
from ..core.errors import refuse_any
from ..core.progress import log, printable
from ..core.records import Record, read_config
from .recordings import dated_path, origin_of, pattern_of


def _is_in_the_frame(zone: Box) -> Box:
    if not (0 <= zone.left < zone.right <= 1 and 0 <= zone.top < zone.bottom <= 1):
        raise ValueError("write [left, top, right, bottom] in shares of the frame, from 0 to 1")
    return zone


def _is_a_pattern(template: str) -> str:
    return pattern_of(template) and template


class Camera(Record):
    source: Annotated[str | None, Field(repr=False)] = None
    """An address, or the folder of its recordings, from the file's own. Without it, the camera's name finds them."""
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
    def __init__(
        self, cameras: Mapping[str, Camera] | None = None, file: Path | None = None, notify: Sequence[str] = ()
    ) -> None:
        self.cameras, self.file, self.notify, home = cameras or {}, file, notify, file.parent if file else Path()
        self.folders = {
            name: home / Path(camera.source).expanduser()
            for name, camera in self.cameras.items()
            if camera.source and not is_address(camera.source)
        }
        self._sources = {name: folder.resolve() for name, folder in self.folders.items()}
        self._unmatched = set[str]()

    @classmethod
    def load(cls, path: Path | str) -> Self:
        tables = read_config(path := Path(path))
        cameras, notify = tables.pop("cameras", {}), tables.pop("notify", [])
        notify = list(map(str, notify if isinstance(notify, list) else [notify]))
        refuse_any(
            f"{path} gives each camera a table, such as [cameras.gate], unlike:",
            tables if isinstance(cameras, dict) else ["cameras"],
        )
        return cls(
            {name: Camera.parse(values, f"[cameras.{name}] of {path}") for name, values in cameras.items()},
            path,
            notify,
        )

    def without_thresholds(self) -> "Cameras":
        plain = copy.copy(self)
        plain.cameras = {name: camera.model_copy(update={"threshold": None}) for name, camera in self.cameras.items()}
        return plain

    def identify(self, paths: Sequence[Path]) -> list[Recording]:
        recordings = [self.recording(path) for path in paths]
        streams = [name for name, camera in self.cameras.items() if is_address(camera.source or "")]
        self.warn_of_unused({recording.camera for recording in recordings}, streams)
        return recordings

    def warn_of_unused(self, found: Collection[str], excused: Collection[str]) -> None:
        naming = {name for name, camera in self.cameras.items() if "{camera}" in (camera.time_pattern or "")}
        if unused := sorted(self.cameras.keys() - {*map(self.spelling, found), *excused, *naming}):
            log.warning(
                "No video is from %s, so those settings are not used. The cameras are: %s.",
                ", ".join(unused),
                ", ".join(sorted(found)[:20]),
            )

    def named(self, name: str) -> Camera | None:
        return self.cameras.get(self.spelling(name) or "")

    def recording(self, path: Path, camera: str | None = None) -> Recording:
        """Of that camera; or of the innermost source that holds it; or else by the name that its path gives."""
        place, origin = path.resolve(), origin_of(path)
        holders = [name for name, source in self._sources.items() if place.is_relative_to(source)]
        # A table may be named for a folder such as `recordings`, which otherwise names no camera.
        passed_over = origin.camera == place.parent.parent.name and not self.named(origin.camera)
        inner = passed_over and self.spelling(place.parent.name)
        name = camera or max(holders, key=lambda name: len(self._sources[name].parts), default=inner or origin.camera)
        name, settings = self.spelling(name) or name, self.named(name) or Camera()
        if settings.time_pattern or settings.timezone:
            origin = origin_of(path, settings.time_pattern, settings.timezone)
        pattern = settings.time_pattern
        if pattern and name not in self._unmatched and not re.search(pattern_of(pattern), dated_path(path)):
            self._unmatched.add(name)
            log.warning("The time_pattern of %s, %s, does not fit the end of %s.", name, pattern, printable(path))
        if "{camera}" in (settings.time_pattern or ""):  # Such a camera may have a table of its own as well.
            name, own = origin.camera, self.named(origin.camera) or Camera()
            settings = settings.model_copy(update={key: getattr(own, key) for key in own.model_fields_set})
        return Recording(path, name, origin.start, settings)

    def spelling(self, name: str) -> str | None:
        return (
            name if name in self.cameras else next((n for n in self.cameras if n.casefold() == name.casefold()), None)
        )
