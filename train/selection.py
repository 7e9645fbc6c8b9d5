"""Choosing among the weights that training passes through."""

from collections.abc import Sequence

import torch

from ..core.errors import VadError, refuse_any
from ..core.progress import log
from ..data_manifests import Video, in_split
from ..detect import ModelScorer
from ..evaluate import Evaluator, score_videos
from ..evaluate.metrics import Pool
from ..runs import Run, TrainingSettings
from ..store import Streams


class Judge:
    """Rates the weights on the split that `--select` names."""

    def __init__(self, videos: Sequence[Video], streams: Streams, settings: TrainingSettings) -> None:
        self._streams, self._metric = streams, settings.select_by
        if len({video.label for video in in_split(videos, settings.select)}) < 2:
            raise VadError(f"--select {settings.select} needs normal and abnormal videos in that split.")
        self._evaluator = Evaluator(videos, split=settings.select)
        inventory = streams.inventory(self._evaluator.videos)
        refuse_any(f"--select {settings.select} needs features for:", inventory.failed | inventory.absent)
        if settings.select == "test":
            log.warning("Selecting on the test split makes test figures optimistic. Every output will say so.")

    def rate(self, run: Run, device: torch.device) -> float:
        scores = score_videos(ModelScorer(run, device), self._streams, self._evaluator.videos)
        areas = Pool(self._evaluator.results(scores)).areas()
        return next(value for value in (areas[self._metric], areas["video_auc"]) if value is not None)
