"""Feature sets read side by side: crops paired, channels joined."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..core.errors import VadError, VideoError
from ..core.identity import Fingerprint
from ..core.timeline import Timeline
from ..data_manifests import Video
from ..data_manifests.media import video_fingerprint
from .feature_set import Entry, FeatureSet
from .recipe import Recipe


@dataclass
class Inventory:
    """Which of some videos the store can supply."""

    ready: list[Video] = field(default_factory=list)
    fingerprints: dict[str, list[Fingerprint]] = field(default_factory=dict)
    rows: dict[str, int] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)
    """Recorded as unreadable, with the cause."""
    absent: dict[str, str] = field(default_factory=dict)
    """Never stored, lost since, or unusable, with the reason."""


def paired_crops(recipes: Sequence[Recipe]) -> list[list[int]]:
    """For each crop, its column in each set. A set of one view pairs with every crop."""
    named = [recipe.crops for recipe in recipes if len(recipe.crops) > 1] or [recipes[0].crops]
    shared = [crop for crop in named[0] if all(crop in crops for crops in named)]
    return [[recipe.crops.index(crop) if len(recipe.crops) > 1 else 0 for recipe in recipes] for crop in shared]


class Streams:
    def __init__(self, store: Path | str, names: Sequence[str]) -> None:
        if not names:
            raise VadError("Name at least one feature set with --features.")
        self.store = Path(store)
        self.sets = [FeatureSet(store, name) for name in names]
        self.recipes = [each.recipe for each in self.sets]
        self.widths = [recipe.width for recipe in self.recipes]
        if len({(recipe.rate, recipe.rows) for recipe in self.recipes}) > 1:
            described = "; ".join(f"{s.name}: {s.recipe.rows} at rate {s.recipe.rate}" for s in self.sets)
            raise VadError(f"These feature sets cut time differently ({described}). Extract with the same --fps.")
        self._columns = paired_crops(self.recipes)
        self.crops = len(self._columns)
        if not self.crops:
            raise VadError(
                f"The crops of {' and '.join(s.name for s in self.sets)} cannot be paired by name. "
                "Import with --crop-order, or use one view (--crops 1) for one of them."
            )

    def inventory(self, videos: Sequence[Video]) -> Inventory:
        found = Inventory()
        for video in videos:
            name = video.video_id
            entries = [entry for each in self.sets if (entry := each.entry(name))]
            if failures := [entry.failure for entry in entries if entry.failure]:
                found.failed[name] = failures[0]
            elif len(entries) < len(self.sets):
                lacking = ", ".join(each.name for each in self.sets if not each.entry(name))
                found.absent[name] = f"not in {lacking}, or its file is cut short"
            elif problem := self._mismatch(video, entries):
                found.absent[name] = problem
            else:
                found.ready.append(video)
                found.fingerprints[name] = [entry.source for entry in entries]
                found.rows[name] = len(entries[0].frames) - 1
        return found

    def _mismatch(self, video: Video, entries: list[Entry]) -> str | None:
        sources = [entry.source for entry, recipe in zip(entries, self.recipes, strict=True) if recipe.backbone]
        with suppress(VideoError):  # Features serve without their video.
            sources += [video_fingerprint(video.path)] if sources else []
        if not all(one.matches(other) for one, other in combinations(sources, 2)):
            return f"its features were made from another file than {video.path}; extract with --replace"
        if sources and not all(entry.suits_fps(video.fps) for entry in entries if entry.made_with):
            return "its features were made at another fps than the manifest's; extract with --replace"
        rows = [len(entry.frames) - 1 for entry in entries]
        # Some published features drop a last, partial snippet.
        if max(rows) - min(rows) > (self.recipes[0].rows == "snippets"):
            return f"the feature sets give it {' and '.join(map(str, rows))} rows"
        return None

    def timeline(self, video_id: str) -> Timeline:
        if not (entry := self.sets[0].entry(video_id)) or entry.failure:
            raise VadError(f"{video_id} is not in {self.sets[0].folder}.")
        return entry.timeline

    def read(self, video_id: str, rows: slice = slice(None), crops: slice = slice(None)) -> NDArray[np.float16]:
        """(rows, crops, all the widths), on the first set's timeline."""
        arrays = [each.features(video_id) for each in self.sets]
        wanted = np.arange(len(arrays[0]))[rows, None]
        columns = zip(arrays, np.transpose(self._columns[crops]), strict=True)
        return np.concatenate([array[np.minimum(wanted, len(array) - 1), own] for array, own in columns], axis=2)
