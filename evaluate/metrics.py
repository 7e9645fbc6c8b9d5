"""Every metric of both papers, and those that say more of what users will see."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.progress import counted, print_table
from ..data_manifests import Video
from ..detect import Event, Scores
from .curves import Curve, rank
from .truth import Truth

FAR_THRESHOLD = 0.5
OVERLAPS = (0.1, 0.2, 0.3, 0.4, 0.5)
RESAMPLES = 1000

NAMES = {
    "auc": "Frame AUC",
    "ap": "AP, step-wise",
    "pr_auc": "AP, trapezoid",
    "auc_sub": "AUC within abnormal videos",
    "ap_sub": "AP within abnormal videos",
    "far": "Normal videos' frames at 0.5 or more",
    "video_auc": "Video AUC",
    "event_map": "Event mAP, IoU 0.1–0.5",
    "false_alarms_per_hour": "False alarms an hour",
    "label_only_auc": "Frame AUC of the video labels alone",
}
_BOTH_FRAMES = "it needs normal frames, and abnormal videos with anomaly intervals"
_BOTH_WITHIN = "it needs abnormal videos with anomaly intervals that leave some frames normal"
REASONS = {
    **dict.fromkeys(["auc", "ap", "pr_auc", "label_only_auc"], _BOTH_FRAMES),
    **dict.fromkeys(["auc_sub", "ap_sub"], _BOTH_WITHIN),
    **dict.fromkeys(["far", "false_alarms_per_hour"], "it needs normal videos"),
    "video_auc": "it needs both normal and abnormal videos",
    "event_map": "it needs abnormal videos with anomaly intervals",
}


@dataclass(frozen=True)
class Result:
    video: Video
    scores: Scores
    truth: Truth | None
    """None where the frame labels are unknown."""
    events: list[Event]


class Pool:
    """The rows of all videos, ranked once, so that resampling the videos costs little."""

    def __init__(self, results: Sequence[Result]) -> None:
        known = [(index, r.scores.values, r.truth) for index, r in enumerate(results) if r.truth]
        self.labels = np.array([result.video.label for result in results])
        self._video_ranks = rank([result.scores.values.max() for result in results])
        self._owners = np.repeat([index for index, _, _ in known], [len(v) for _, v, _ in known]).astype(int)
        self.scores = np.concatenate([[], *(values for _, values, _ in known)])
        self.abnormal = np.concatenate([[], *(truth.abnormal for _, _, truth in known)])
        self.normal = np.concatenate([[], *(truth.normal for _, _, truth in known)])
        self.row_labels = self.labels[self._owners]
        self._ranks = rank(self.scores)

    def frame_curve(self, counts: Any = 1) -> Curve | None:
        """`counts` says how many times each video counts."""
        weights = np.broadcast_to(counts, self.labels.shape)[self._owners]
        return Curve.of_ranks(self._ranks, self.abnormal * weights, self.normal * weights)

    def video_curve(self, counts: Any = 1) -> Curve | None:
        """A video scores as its highest row does."""
        return Curve.of_ranks(self._video_ranks, self.labels * counts, (1 - self.labels) * counts)

    def areas(self, counts: Any = 1) -> dict[str, float | None]:
        frames, within, videos = (
            self.frame_curve(counts),
            self.frame_curve(self.labels * counts),
            self.video_curve(counts),
        )
        return {
            "auc": frames.auc if frames else None,
            "ap": frames.ap if frames else None,
            "pr_auc": frames.pr_auc if frames else None,
            "auc_sub": within.auc if within else None,
            "ap_sub": within.ap if within else None,
            "video_auc": videos.auc if videos else None,
        }


def compute_metrics(results: Sequence[Result]) -> dict[str, Any]:
    """What `metrics.json` holds. A metric that the labels cannot support is None, with its reason."""
    pool = Pool(results)
    normal_videos = [result for result in results if result.video.label == 0]
    hours = sum(result.scores.timeline.footage for result in normal_videos) / 3600
    quiet = pool.normal * (pool.row_labels == 0)
    label_only = Curve.of(pool.row_labels, pool.abnormal, pool.normal)
    by_overlap = {str(overlap): event_ap(results, overlap) for overlap in OVERLAPS} if pool.abnormal.any() else {}
    metrics = pool.areas() | {
        "far": float(quiet[pool.scores >= FAR_THRESHOLD].sum() / quiet.sum()) if quiet.any() else None,
        "event_map": float(np.mean(list(by_overlap.values()))) if by_overlap else None,
        "false_alarms_per_hour": sum(len(result.events) for result in normal_videos) / hours if hours else None,
        "label_only_auc": label_only.auc if label_only else None,
    }
    categories = np.array([result.video.category or "" for result in results])
    return {
        **{name: metrics[name] for name in NAMES},
        "videos": len(results),
        "frames": int(pool.abnormal.sum() + pool.normal.sum()),
        "abnormal_frames": int(pool.abnormal.sum()),
        "videos_without_frame_labels": sum(not result.truth for result in results),
        "reasons": {name: REASONS[name] for name, value in metrics.items() if value is None},
        "intervals": bootstrap(pool),
        "event_ap": by_overlap,
        # Each category's videos against all the normal ones.
        "categories": {
            str(name): {"videos": int(own.sum()), **pool.areas(own | (pool.labels == 0))}
            for name in np.unique(categories[pool.labels == 1])
            if name and (own := (categories == name) & (pool.labels == 1)).any()
        },
    }


def bootstrap(pool: Pool) -> dict[str, list[float]]:
    """95% intervals from resampling the videos of each class. Frames are not independent, so they would not do."""
    random, draws = np.random.default_rng(0), []
    for _ in range(RESAMPLES):
        counts = np.zeros(len(pool.labels))
        for members in (pool.labels == 0, pool.labels == 1):
            counts[members] = np.bincount(
                random.integers(members.sum() or 1, size=members.sum()), minlength=members.sum()
            )
        draws.append(pool.areas(counts))
    found = {name: [value for draw in draws if (value := draw[name]) is not None] for name in draws[0]}
    return {name: np.quantile(values, [0.025, 0.975]).tolist() for name, values in found.items() if values}


def event_ap(results: Sequence[Result], least_overlap: float) -> float:
    """Average precision of the events, ranked by peak. Each true event can be found once."""
    peaks, correct, true_count = [], [], 0
    for result in results:
        if not result.truth:
            continue
        unfound = list(result.truth.events)
        true_count += len(unfound)
        for event in sorted(result.events, key=lambda event: -event.peak_score):
            overlaps = [overlap((event.start_seconds, event.end_seconds), true) for true in unfound]
            peaks.append(event.peak_score)
            correct.append(max(overlaps, default=0) >= least_overlap)
            if correct[-1]:
                del unfound[int(np.argmax(overlaps))]
    curve = Curve.of(peaks, correct, np.logical_not(correct))
    return (curve.ap if curve else 1) * sum(correct) / true_count


def overlap(a: tuple[float, float], b: tuple[float, float]) -> float:
    """Intersection over union."""
    shared = min(a[1], b[1]) - max(a[0], b[0])
    return shared / (max(a[1], b[1]) - min(a[0], b[0])) if shared > 0 else 0.0


def across_seeds(runs: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """The mean of each metric over several runs, with its standard deviation under `spread`."""
    values = {name: [run[name] for run in runs] for name in NAMES if all(run[name] is not None for run in runs)}
    return {
        **{name: float(np.mean(values[name])) if name in values else None for name in NAMES},
        **{key: runs[0][key] for key in ("videos", "frames", "abnormal_frames", "reasons")},
        **{key: runs[0].get(key) for key in ("split_caveat", "partial")},
        "spread": {name: float(np.std(each, ddof=1)) for name, each in values.items() if len(runs) > 1},
        "runs": len(runs),
        "selected_on_test": any(run["selected_on_test"] for run in runs),
    }


def metric_rows(metrics: dict[str, Any]) -> list[tuple[str, str, str]]:
    """Name, value and remark, as the terminal and the report show them."""
    rows = []
    for key, name in NAMES.items():
        remark = metrics["reasons"].get(key, "")
        if key in metrics.get("intervals", {}):
            remark = "95%: {:.3f} to {:.3f}".format(*metrics["intervals"][key])
        elif key in metrics.get("spread", {}):
            remark = f"± {metrics['spread'][key]:.4f} over {metrics['runs']} runs"
        rows.append((name, "none" if metrics[key] is None else f"{metrics[key]:.4f}", remark))
    return rows


def print_metrics(metrics: dict[str, Any]) -> None:
    frames = f"{counted(metrics['frames'], 'labelled frame')}, {metrics['abnormal_frames']:,} of them abnormal"
    counts = f"{counted(metrics['videos'], 'video')}, {frames}"
    print_table(counts, ["Metric", "Value", ""], metric_rows(metrics))
    if "selection" in metrics:
        print(f"Weights: {metrics['selection']}.")
    for caveat in caveats(metrics):
        print(caveat)


def caveats(metrics: dict[str, Any]) -> list[str]:
    """Of the data, for every output."""
    partial = (
        metrics.get("partial") and f"PARTIAL: this rests on {metrics['partial']}, so it is not the benchmark's figure."
    )
    return [caveat for caveat in (partial, metrics.get("split_caveat")) if caveat]
