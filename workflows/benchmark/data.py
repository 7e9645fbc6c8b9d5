"""What a benchmark runs on: one of the papers' data sets, or any manifest."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ...core.errors import VadError
from ...data_manifests import Video, benchmark_manifest, in_split, read_manifest, with_splits
from .papers import DATASETS, OWN_DATA, Dataset

MANIFEST_SUFFIXES = (".csv", ".xlsx", ".xlsm")


@dataclass(frozen=True)
class Data:
    given: str
    """A data set's name, or a manifest's path."""

    def __post_init__(self) -> None:
        if self.given not in DATASETS and Path(self.given).suffix.lower() not in MANIFEST_SUFFIXES:
            raise VadError(f"Unknown data set {self.given!r}. Choose from: {', '.join(DATASETS)}; or give a manifest.")

    @property
    def manifest(self) -> Path | None:
        return None if self.given in DATASETS else Path(self.given)

    @cached_property
    def _listed(self) -> list[Video]:
        return with_splits(read_manifest(self.given))

    @cached_property
    def official(self) -> str | None:
        """A manifest that vad-manifest made of a data set stands for it."""
        names = {video.benchmark for video in self._listed} if self.manifest else {self.given}
        return next(iter(names)) if len(names) == 1 and names <= DATASETS.keys() else None

    @property
    def name(self) -> str:
        return self.official or Path(self.given).name

    @cached_property
    def facts(self) -> Dataset:
        if self.official:
            return DATASETS[self.official]
        timed = any(video.label and video.has_frame_labels for video in in_split(self._listed, "test"))
        return OWN_DATA if timed else OWN_DATA._replace(metric="video_auc")

    def videos(self, root: Path | str | None, frames: Path | str | None) -> list[Video]:
        if self.manifest:
            if root or frames:
                raise VadError(
                    "A manifest says where its videos are, and how long. Give no folder or --frames with it."
                )
            return [video for video in self._listed if video.label is not None]
        if not root:
            raise VadError(f"Give the folder of {self.given}'s download, or of its annotation files.")
        return sorted(benchmark_manifest(self.given, Path(root).absolute(), frames), key=lambda video: video.video_id)
