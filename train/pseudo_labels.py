"""VADHOI's pseudo labels (eqs. 9 and 10): a teacher's scores, smoothed, then cut within each video."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from ..core.errors import VadError, refuse_any
from ..core.timeline import SNIPPET_FRAMES, Timeline
from ..data_manifests import Video
from ..data_manifests.tables import write_table
from ..detect import Scores
from ..evaluate import check_features, read_scores, refuse_leaks, run_scorers, score_videos
from ..runs import Run, RunFolder, TrainingSettings
from ..store import Streams
from .data import pool_segments


def pseudo_label(scores: Tensor, kernel: int, threshold: str) -> Tensor:
    """The segments of one abnormal video that lie above its median or mean. The filter shrinks at the ends."""
    padded = F.pad(scores.double(), [kernel // 2] * 2, value=torch.nan)
    smoothed = padded.unfold(0, kernel, 1).nanmean(dim=1)
    cut = smoothed.quantile(0.5) if threshold == "median" else smoothed.mean()
    return (smoothed > cut).float()


def teacher_file(teacher: Path) -> Path:
    file = RunFolder(teacher).weights if teacher.is_dir() else teacher
    if not file.is_file():
        raise VadError(f"--teacher {teacher} is neither a finished run nor a score file.")
    return file


def teacher_scores(
    teacher: Path, videos: Sequence[Video], held_out: Sequence[Video], store: Path, device: torch.device
) -> dict[str, Scores]:
    """Scores for the abnormal `videos`, from a score file or from a run that never saw the `held_out` ones."""
    abnormal = [video for video in videos if video.label]
    if not teacher.is_dir():
        scores = read_scores(teacher, [*videos, *held_out])
        refuse_any(f"{teacher} has no scores for:", [v.video_id for v in abnormal if v.video_id not in scores])
        return scores
    run = Run.load(teacher)
    assert run.record
    if run.record.training and run.record.training.select != "last":
        raise VadError(f"The teacher {teacher} was selected on held-out videos. Use one trained with --select last.")
    streams, scorer = Streams(store, run.record.features), run_scorers(run, device)()
    check_features(run, streams)
    refuse_leaks(run.record.videos, held_out, streams.inventory(held_out).fingerprints)
    return score_videos(scorer, streams, abnormal)


def label_videos(
    scores: Mapping[str, Scores], videos: Sequence[Video], streams: Streams, segments: int, settings: TrainingSettings
) -> Tensor:
    """(videos, segments). Normal videos are all 0."""
    labels = torch.zeros(len(videos), segments)
    for index, video in enumerate(videos):
        if video.label:
            rows = _on_timeline(video, scores[video.video_id], streams.timeline(video.video_id))
            pooled = torch.from_numpy(pool_segments(rows, segments))
            labels[index] = pseudo_label(pooled, settings.label_kernel, settings.label_threshold)
    return labels


def write_labels(path: Path, videos: Sequence[Video], labels: Tensor) -> None:
    header = ["video", *(f"s{segment}" for segment in range(labels.shape[1]))]
    rows = ([video.video_id, *row] for video, row in zip(videos, labels.int().tolist(), strict=True))
    write_table(path, header, rows)


def _on_timeline(video: Video, scores: Scores, timeline: Timeline) -> NDArray[np.float64]:
    """The teacher's score at the middle of each of the student's rows."""
    if abs(scores.timeline.frame_count - timeline.frame_count) > SNIPPET_FRAMES:
        raise VadError(
            f"The teacher scores {scores.timeline.frame_count} frames of {video.video_id}, "
            f"which has {timeline.frame_count}."
        )
    middles = (timeline.frames[:-1] + timeline.frames[1:]) // 2
    return scores.values[np.searchsorted(scores.timeline.frames[1:-1], middles, side="right")]
