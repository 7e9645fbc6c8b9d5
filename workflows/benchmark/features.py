"""The feature sets that a benchmark needs: what the store has of them, and extracting the rest."""

from collections.abc import Sequence
from pathlib import Path

from ...core.download import DownloadError
from ...core.errors import refuse_any
from ...core.plugins import installed
from ...core.progress import counted, log, pass_over
from ...core.timeline import DEFAULT_FPS
from ...data_manifests import Video
from ...extract import (
    BACKBONES,
    STAND_IN,
    ExtractOptions,
    Target,
    WeightFiles,
    extract_features,
    plan_targets,
    target_for,
)
from ...extract.backbones.backbone import TIMM
from ...extract.backbones.registry import find_backbone
from ...store import FeatureSet, Recipe, Summary
from ...store.recipe import MOTION, named_crops
from .plan import Experiment


class Features:
    def __init__(
        self,
        store: Path,
        experiments: Sequence[Experiment],
        videos: Sequence[Video],
        crops: int | str,
        weights: WeightFiles,
    ) -> None:
        self._store, self._experiments, self._videos = store, experiments, videos
        self._crops, self._weights = crops, weights
        names = list(dict.fromkeys(name for experiment in experiments for name in experiment.features))
        sets = {n: FeatureSet(store, n) for n in names if FeatureSet.is_started(store, n) or not _is_backbone(n)}
        self.recipes = {name: sets[name].recipe if name in sets else _outline(name, crops) for name in names}
        self._stored = {name: {v.video_id for v in videos if _has(each, v)} for name, each in sets.items()}
        lacking = {name: [v for v in videos if v.video_id not in self._stored.get(name, ())] for name in names}
        self.lacking = {name: each for name, each in lacking.items() if each and self.recipes[name].backbone}
        """The videos that each set has yet to get."""
        self.unreachable: dict[str, str] = {}
        """Sets whose weights could not be downloaded, with the cause."""
        in_use = {recipe.backbone for recipe in self.recipes.values()}
        refuse_any("--weights names a backbone that is not in use:", set(weights) - in_use)

    def refuse_unlike(self, crops: int | str | None) -> None:
        """A set that is named for its backbone must be what that name, and any `crops`, would make now."""
        unlike = []
        for name, recipe in self.recipes.items():
            if name not in self._stored or name != recipe.backbone:
                continue
            if crops and name != MOTION and recipe.crops != named_crops(crops):
                unlike.append(f"{name}: it has {counted(len(recipe.crops), 'crop')}, unlike --crops {crops}")
            if _is_own(name) and not (recipe.weights or "").endswith((find_backbone(name).identity, STAND_IN)):
                unlike.append(f"{name}: its code or its weights have changed")
        refuse_any(f"{self._store} holds other features under these names. Choose another --store and --out:", unlike)

    def obtainable(self, names: Sequence[str]) -> list[Video]:
        """The videos for which all those sets have features, or can get them."""

        def can_have(name: str, video: Video) -> bool:
            return video.video_id in self._stored.get(name, ()) or (name in self.lacking and video.path.exists())

        return [video for video in self._videos if all(can_have(name, video) for name in names)]

    def extract(self, options: ExtractOptions, ray: str | None) -> Summary:
        """A backbone that cannot be downloaded stops only the experiments that need it."""
        targets = {}
        for name, recipe in self.recipes.items():
            if any(video.path.exists() for video in self.lacking.get(name, ())) or recipe.backbone in self._weights:
                try:
                    targets[name] = self._target(name)
                except DownloadError as error:
                    self.unreachable[name] = str(error)
        possible = [each for each in self._experiments if self.unreachable.keys().isdisjoint(each.features)]
        if not possible:
            raise DownloadError("\n".join(self.unreachable.values()))
        for name in self.unreachable:
            log.warning("The weights of %s cannot be downloaded. The experiments that do not need it go on.", name)
        needed = [target for name, target in targets.items() if any(name in each.features for each in possible)]
        self.recipes |= {target.name: target.recipe for target in needed}
        names = {name for each in possible for name in each.features}
        usable = {video.video_id for video in self.obtainable(list(names))}
        pass_over({v.video_id: "it has no file and no features" for v in self._videos if v.video_id not in usable})
        if not needed:
            return Summary()
        present = [video for video in self._videos if video.path.exists()]
        summary = extract_features(present, self._store, needed, options, ray=ray)
        summary.report()
        return summary

    def _target(self, name: str) -> Target:
        if name in self._stored:
            return target_for(name, self.recipes[name], self._weights)
        own = {key: file for key, file in self._weights.items() if key == name}
        as_paper = all(each.as_paper for each in self._experiments)
        return plan_targets([name], crops=self._crops, fps="native" if as_paper else DEFAULT_FPS, weights=own)[0]


def _is_backbone(name: str) -> bool:
    return name in BACKBONES or name.startswith(TIMM) or _is_own(name)


def _is_own(name: str) -> bool:
    return ":" in name or name in installed("backbone")


def _has(feature_set: FeatureSet, video: Video) -> bool:
    entry = feature_set.entry(video.video_id)
    return entry is not None and not entry.failure


def _outline(backbone: str, crops: int | str) -> Recipe:
    """As much of a recipe as is known without the weights."""
    return Recipe(backbone=backbone, width=find_backbone(backbone).width, crops=named_crops(crops))
