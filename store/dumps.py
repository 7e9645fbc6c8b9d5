"""Published feature dumps: which files belong to which video, and what their axes mean."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np
from numpy.typing import NDArray

from ..core.errors import VadError, VideoError, refuse_any
from ..data_manifests import Names, Video
from ..data_manifests.survey import Survey
from .recipe import CENTRE, CORNERS, CROP_SETS, MIRRORED, with_mirrors

AXES = ("time,crop", "crop,time")
MOST_WIDTH = 16_384
MOST_ROWS = 2_000_000
_TL, _TR, _BL, _BR = CORNERS
CROP_ORDERS = {
    "torchvision": (*CROP_SETS[5], *(crop + MIRRORED for crop in (_TR, _TL, _BR, _BL, CENTRE))),
    "centre-first": with_mirrors((CENTRE, *CORNERS)),
    "ur-dmu": (_TL, _TR, CENTRE, _BL, _BR, *(crop + MIRRORED for crop in (_TR, _TL, CENTRE, _BR, _BL))),
}
# The plain name comes first: ShanghaiTech's `01_0014` is a video, not crop 14 of `01`.
FILE_NAMES = [r"(?P<video>.+)", r"(?P<video>.+)_i3d", r"(?P<video>.+)__(?P<crop>\d)", r"(?P<video>.+)_(?P<crop>\d)"]


@dataclass(frozen=True)
class Dump:
    """One video's features: a file, or a file a crop."""

    files: dict[int, Path]

    @property
    def paths(self) -> list[Path]:
        return [self.files[crop] for crop in sorted(self.files)]

    def open(self, axes: str | None) -> list[NDArray[np.floating]]:
        """Each crop as (rows, width), mapped rather than read."""
        arrays = [_open_array(path) for path in self.paths]
        if len(arrays) > 1 and sorted(self.files) != list(range(len(arrays))):
            raise VideoError(f"only crops {sorted(self.files)} have a file")
        if len({array.shape for array in arrays}) > 1 or (len(arrays) > 1 and arrays[0].ndim == 3):
            raise VideoError(f"its crop files must share one (rows, width) shape, not {[a.shape for a in arrays]}")
        if arrays[0].ndim == 3:
            crops = arrays[0] if axes == "crop,time" else arrays[0].swapaxes(0, 1)
            if len(crops) > max(CROP_SETS):
                raise VideoError(f"{self.paths[0]} would have {len(crops):,} crops; check --axes")
            arrays = list(crops)
        # MGFN appends each row's length as a 2,049th channel.
        return [array[:, :-1] if _ends_with_norm(array) else array for array in arrays]


def find_dumps(folder: Path, videos: Sequence[Video], suffix: str = "") -> tuple[dict[str, Dump], list[Path]]:
    """Join files to videos by name: by their path under `folder` where that matches, else by name alone.

    Only names that end in `suffix` count. Also returns the arrays that are named after no video.
    """
    names, problems, survey, strays = Names(videos), [], Survey(), []
    found: dict[str, list[tuple[bool, int, Path]]] = defaultdict(list)
    for parent, files in survey.walk(folder):
        for path in (parent / file for file in files):
            stem = path.relative_to(folder).with_suffix("").as_posix()
            try:
                if path.suffix.lower() != ".npy":
                    survey.other[path] = "not a .npy file"
                elif not stem.endswith(suffix):
                    survey.other[path] = f"its name does not end in {suffix}"
                elif match := _match(names, PurePosixPath(stem.removesuffix(suffix))):
                    found[match[0]].append((*match[1:], path))
                else:
                    strays.append(path)
            except ValueError as error:
                problems.append(f"{path}: {error}")
    dumps = {}
    for video_id, matches in found.items():
        dump = dumps[video_id] = Dump({})
        for by_name_alone, crop, path in sorted(matches):
            if by_name_alone != min(matches)[0]:
                survey.other[path] = "another file matches its video's folder too"
            elif dump.files.setdefault(crop, path) != path:
                problems.append(f"{video_id}: both {dump.files[crop]} and {path}; import one folder at a time")
    refuse_any(f"Files under {folder} cannot be joined to videos:", problems)
    survey.other |= dict.fromkeys(strays, "named after no video of the manifest")
    survey.report()
    return dumps, strays


def infer_axes(dumps: Sequence[Dump]) -> str | None:
    """The crop axis is the one that holds 1, 5 or 10 in every file."""
    shapes = set()
    for dump in dumps:
        try:
            shapes.add(_open_array(dump.paths[0]).shape)
        except VideoError:
            continue  # It is reported when its turn comes.
    if not (cubes := [shape for shape in shapes if len(shape) == 3]):
        return None
    sizes = {"time,crop": {shape[1] for shape in cubes}, "crop,time": {shape[0] for shape in cubes}}
    possible = [axes for axes, crops in sizes.items() if len(crops) == 1 and crops <= set(CROP_SETS)]
    if len(possible) != 1:
        raise VadError(
            f"Cannot tell crops from time in arrays of shape {', '.join(map(str, sorted(cubes)[:3]))}. "
            "Pass --axes time,crop or --axes crop,time."
        )
    return possible[0]


def _match(names: Names, stem: PurePosixPath) -> tuple[str, bool, int] | None:
    for by_name_alone, name in [(False, stem.as_posix()), (True, stem.name)]:
        for pattern in FILE_NAMES:
            if (parts := re.fullmatch(pattern, name)) and (video := names.find(parts["video"])):
                return video.video_id, by_name_alone, int(parts.groupdict().get("crop", 0))
    return None


def _open_array(path: Path) -> NDArray[np.floating]:
    """Mapping allocates nothing, whatever size the header claims, and never unpickles."""
    try:
        array: NDArray[np.floating] = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, OSError, OverflowError) as error:
        raise VideoError(f"{path} is cut short or is not a plain array ({error})") from None
    if array.ndim not in (2, 3) or not array.size or array.dtype.kind not in "fiu":
        raise VideoError(f"{path} is {array.dtype} {array.shape}, not numbers in 2 or 3 axes")
    if array.shape[-1] > MOST_WIDTH or max(array.shape[:-1]) > MOST_ROWS:
        raise VideoError(f"{path} is {array.shape}; the limits are {MOST_ROWS:,} rows of {MOST_WIDTH:,} channels")
    return array


def _ends_with_norm(array: NDArray[np.floating]) -> bool:
    if array.shape[1] != 2049:
        return False
    row = array[0].astype(np.float64)
    return bool(np.isclose(np.linalg.norm(row[:-1]), row[-1], rtol=1e-2))
