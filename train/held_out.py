"""A run's own threshold, from the scores of normal videos that the weights scoring them never saw."""

import hashlib
from collections.abc import Sequence

from ..core.device import Compute
from ..data_manifests import Video
from ..detect import ModelScorer, Scores
from ..evaluate import score_videos
from ..models import find_model
from ..runs import Run, RunRecord
from ..store import Streams
from .data import TrainingData
from .loop import Trainer

FOLDS = 3
MOST_VIDEOS_A_FOLD = 40


def cross_validated_scores(
    plan: RunRecord, data: TrainingData, videos: Sequence[Video], streams: Streams, compute: Compute
) -> list[Scores]:
    """A light form of the model is trained without each fold, whose groups are whole, and scores its normal videos."""
    if (light := find_model(plan.model).LIGHT) is None:
        return []
    plan, scores = plan.model_copy(update={"model_settings": plan.model_settings | light}), list[Scores]()
    for fold in _folds(videos):
        if not (rest := data.without(fold)):
            continue
        trainer = Trainer(plan, compute)
        trainer.fit(rest)
        normal = [videos[index] for index in fold if not videos[index].label]
        scorer = ModelScorer(Run(plan.model, trainer.kept, data.scaling, plan), compute.device)
        scores += score_videos(scorer, streams, normal[:: -(-len(normal) // MOST_VIDEOS_A_FOLD)]).values()
    return scores


def _folds(videos: Sequence[Video]) -> list[list[int]]:
    """Those that hold a normal video."""
    by_group = len({video.group for video in videos if not video.label}) >= FOLDS
    units = [video.group or video.video_id if by_group else video.video_id for video in videos]
    has_normal = {unit for unit, video in zip(units, videos, strict=True) if not video.label}
    ordered = sorted(set(units), key=lambda unit: (unit not in has_normal, hashlib.sha256(unit.encode()).digest()))
    fold_of = {unit: place % FOLDS for place, unit in enumerate(ordered)}
    return [
        [index for index, unit in enumerate(units) if fold_of[unit] == fold]
        for fold in range(min(FOLDS, len(has_normal)))
    ]
