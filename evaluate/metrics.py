"""Every metric of both papers, and those that say more of what users will see."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.progress import clock, counted
from .alarms import FAR_THRESHOLD, LEAST_SECONDS, Alarms
from .curves import Curve, rank
from .results import Result
from .wording import METRICS

RESAMPLES = 1000

FEWEST_VIDEOS = 5
"""Of each class that a metric rests on, for an interval."""
SHUFFLES, SHUFFLED_VIDEOS = 10, 10_000

KEYS = (*METRICS, "label_only_auc")
_BOTH_FRAMES = "it needs normal frames, and abnormal videos with anomaly intervals"
_BOTH_WITHIN = "it needs abnormal videos with anomaly intervals that leave some frames normal"
REASONS = {
    **dict.fromkeys(["auc", "ap", "pr_auc", "label_only_auc"], _BOTH_FRAMES),
    **dict.fromkeys(["auc_sub", "ap_sub"], _BOTH_WITHIN),
    "far": "it needs normal videos",
    "false_alarms_per_hour": f"it needs {LEAST_SECONDS // 60} minutes of normal videos",
    "video_auc": "it needs both normal and abnormal videos",
    "event_map": "it needs abnormal videos with anomaly intervals",
}


Draws = dict[str, NDArray[np.float64]]
"""Each metric in each resampling of the videos."""


class Pool:
    """The rows of all videos, ranked once, so that resampling the videos costs little."""

    def __init__(self, results: Sequence[Result]) -> None:
        known = [(index, r.scores.values, r.truth) for index, r in enumerate(results) if r.truth]
        self.labels = np.array([result.video.label for result in results])
        self.is_timed = np.array([bool(result.truth) for result in results])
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


def compute_metrics(results: Sequence[Result], draws: Draws | None = None) -> dict[str, Any]:
    """A metric that the labels cannot support is None, with its reason. `draws` are from `bootstrap`."""
    pool, alarms = Pool(results), Alarms(results)
    label_only = Curve.of(pool.row_labels, pool.abnormal, pool.normal)
    metrics = pool.areas() | alarms.rates() | {"label_only_auc": label_only.auc if label_only else None}
    categories = np.array([result.video.category or "" for result in results])
    return {
        **{name: metrics[name] for name in KEYS},
        "videos": len(results),
        "abnormal_videos": int(pool.labels.sum()),
        "frames": int(pool.abnormal.sum() + pool.normal.sum()),
        "abnormal_frames": int(pool.abnormal.sum()),
        "videos_without_frame_labels": sum(not result.truth for result in results),
        "reasons": {name: REASONS[name] for name, value in metrics.items() if value is None},
        "rests_on": _support(pool, results),
        "chance": _chance(pool, results),
        "intervals": {name: ends for name, values in (draws or {}).items() if (ends := interval_from(values))},
        "event_ap": alarms.precisions(),
        # Each category's videos against all the normal ones.
        "categories": {
            str(name): {"videos": int(own.sum()), **pool.areas(own | (pool.labels == 0))}
            for name in np.unique(categories[pool.labels == 1])
            if name and (own := (categories == name) & (pool.labels == 1)).any()
        },
    }


def _support(pool: Pool, results: Sequence[Result]) -> dict[str, str]:
    normal_seconds = sum(result.scores.timeline.footage for result in results if not result.video.label)
    events = sum(len(result.truth.events) for result in results if result.truth)
    normal, abnormal, timed = (int(each.sum()) for each in (1 - pool.labels, pool.labels, pool.labels * pool.is_timed))
    within = f"{timed:,} of " * (timed < abnormal) + counted(abnormal, "abnormal video")
    return {
        **dict.fromkeys(["auc", "ap", "pr_auc"], f"{normal:,} normal and {within}"),
        **dict.fromkeys(["auc_sub", "ap_sub"], within),
        **dict.fromkeys(
            ["far", "false_alarms_per_hour"], f"{counted(normal, 'normal video')}, {clock(normal_seconds)} long"
        ),
        "video_auc": f"{normal:,} normal and {counted(abnormal, 'abnormal video')}",
        "event_map": counted(events, "event"),
    }


def _chance(pool: Pool, results: Sequence[Result]) -> dict[str, float]:
    """What the same scores and alarms would get if they fell at random."""
    frames, abnormal = pool.abnormal + pool.normal, float(pool.abnormal.sum())
    hours = sum(result.scores.timeline.footage for result in results) / 3600
    chance = {
        "auc": 0.5,
        "auc_sub": 0.5,
        "video_auc": 0.5,
        "false_alarms_per_hour": sum(len(r.events) for r in results) / hours,
    }
    if frames.any():
        chance["far"] = float(frames[pool.scores >= FAR_THRESHOLD].sum() / frames.sum())
    if abnormal:
        chance |= dict.fromkeys(["ap", "pr_auc"], abnormal / frames.sum())
        chance["ap_sub"] = abnormal / frames[pool.row_labels == 1].sum()
        count = min(SHUFFLES, 1 + SHUFFLED_VIDEOS // len(results))
        shuffles = (_scattered([result for result in results if result.truth], seed) for seed in range(count))
        chance["event_map"] = float(np.mean([[*Alarms(each).precisions().values()] for each in shuffles]))
    return chance


def _scattered(results: Sequence[Result], seed: int) -> list[Result]:
    random, lengths = np.random.default_rng(seed), np.array([result.scores.timeline.duration for result in results])
    moved, events = [replace(result, events=[]) for result in results], [event for r in results for event in r.events]
    for event, home in zip(events, random.choice(len(results), len(events), p=lengths / lengths.sum()), strict=True):
        length = min(event.end_seconds - event.start_seconds, lengths[home])
        start = random.uniform(0, lengths[home] - length)
        moved[home].events.append(replace(event, start_seconds=start, end_seconds=start + length))
    return moved


def bootstrap(results: Sequence[Result]) -> Draws:
    """Videos are resampled within their class: frames are not independent. The same videos give the same draws."""
    pool, alarms, random, draws = Pool(results), Alarms(results), np.random.default_rng(0), []
    classes = pool.labels == 0, (pool.labels == 1) & pool.is_timed, ~pool.is_timed
    normal, timed, untimed = (int(members.sum()) for members in classes)
    enough = {
        **dict.fromkeys(["auc", "ap", "pr_auc"], min(normal or timed, timed)),
        **dict.fromkeys(["auc_sub", "ap_sub", "event_map"], timed),
        **dict.fromkeys(["far", "false_alarms_per_hour"], normal),
        "video_auc": min(normal, timed + untimed),
    }
    names = [name for name, count in enough.items() if count >= FEWEST_VIDEOS]
    for _ in range(RESAMPLES if names else 0):
        counts = np.zeros(len(pool.labels))
        for members, size in zip(classes, (normal, timed, untimed), strict=True):
            counts[members] = np.bincount(random.integers(size or 1, size=size), minlength=size)
        draws.append(pool.areas(counts) | alarms.rates(counts))
    return {name: np.array([draw[name] for draw in draws], np.float64) for name in names}


def interval_from(draws: NDArray[np.float64]) -> list[float] | None:
    """The middle 95%. None if the draws all but agree, which says only that the sample is too small to differ."""
    if np.isnan(draws).all():
        return None
    low, high = np.nanquantile(draws, [0.025, 0.975]).tolist()
    return [low, high] if high - low >= 1e-3 else None


def across_seeds(runs: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """The mean of each metric over several runs, with its standard deviation under `spread`."""
    values = {name: [run[name] for run in runs] for name in KEYS if all(run[name] is not None for run in runs)}
    return {
        **{name: float(np.mean(values[name])) if name in values else None for name in KEYS},
        **{key: runs[0][key] for key in ("videos", "frames", "abnormal_frames", "reasons")},
        **{key: runs[0].get(key) for key in ("split_caveat", "partial")},
        "spread": {name: float(np.std(each, ddof=1)) for name, each in values.items() if len(runs) > 1},
        "runs": len(runs),
        "selected_on_test": any(run["selected_on_test"] for run in runs),
    }
