"""The evaluation report."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..evaluation import Evaluation
from ..metrics import Pool, Result, caveats, metric_rows
from .charts import Charts
from .page import Trace, write_page

WORST_SHOWN = 5
MOST_VIDEOS_SHOWN = 1000
MOST_POINTS = 600
KINDS_OF_ROW = ("Normal video", "Outside the events", "In an event", "Abnormal video, times unknown")


def write_evaluation_report(path: Path, evaluation: Evaluation) -> None:
    results, charts = evaluation.results, Charts()
    _draw_curves(charts, Pool(results))
    charts.tsne("t-SNE of what the scorer makes of snippets", _sample_groups(evaluation))
    _draw_training(charts, evaluation.training_log)

    low = min(0.0, *(result.scores.values.min() for result in results))
    high = max(1.0, *(result.scores.values.max() for result in results))
    threshold = evaluation.metrics["events"]["threshold"]

    def traced(chosen: Sequence[Result]) -> list[tuple[Result, Trace]]:
        return [(r, Trace(r.scores, r.truth.events if r.truth else [], threshold, low, high)) for r in chosen]

    abnormal, normal = ([result for result in results if result.video.label == label] for label in (1, 0))
    write_page(
        path,
        "evaluation.html",
        title=f"Evaluation of {evaluation.metrics['scorer']}",
        metrics=evaluation.metrics,
        rows=metric_rows(evaluation.metrics),
        caveats=caveats(evaluation.metrics),
        charts=charts.pictures,
        misses=traced(sorted(abnormal, key=_peak_in_events)[:WORST_SHOWN]),
        false_alarms=traced(sorted(normal, key=lambda result: -result.scores.values.max())[:WORST_SHOWN]),
        videos=traced([*abnormal, *normal][:MOST_VIDEOS_SHOWN]),
    )


def _peak_in_events(result: Result) -> float:
    values = result.scores.values
    return float(values[result.truth.abnormal > 0].max(initial=values.min()) if result.truth else values.max())


def _draw_curves(charts: Charts, pool: Pool) -> None:
    found = {
        "Frames": pool.frame_curve(),
        "Within abnormal videos": pool.frame_curve(pool.labels),
        "Videos": pool.video_curve(),
    }
    curves = {name: curve for name, curve in found.items() if curve}
    roc = {name: (curve.false_alarm_rate, curve.recall) for name, curve in curves.items()}
    charts.lines("ROC", "False-alarm rate", "Recall", roc, unit_square=True)
    precision = {name: (curve.recall, curve.precision) for name, curve in curves.items()}
    charts.lines("Precision and recall", "Recall", "Precision", precision, unit_square=True)


def _draw_training(charts: Charts, log: Sequence[dict[str, float]]) -> None:
    """A column of the log is named `<kind>.<name>`."""
    captions = {"loss": "Training loss", "distance": "Distance from the anchor", "held_out": "On the selection split"}
    for kind, caption in captions.items():
        columns = dict.fromkeys(column for row in log for column in row if column.startswith(f"{kind}."))
        lines = {
            column.partition(".")[2].replace("_", " "): tuple(
                np.transpose([(r["step"], r[column]) for r in log if column in r])
            )
            for column in columns
        }
        charts.lines(caption, "Step", "", lines)


def _sample_groups(evaluation: Evaluation) -> dict[str, list[NDArray[np.float32]]]:
    groups: list[list[NDArray[np.float32]]] = [[] for _ in KINDS_OF_ROW]
    for result in evaluation.results:
        for row, point in evaluation.samples.get(result.video.video_id, {}).items():
            truth = result.truth
            kind = 0 if not result.video.label else 1 + int(truth.abnormal[row] > truth.normal[row]) if truth else 3
            groups[kind].append(point)
    share = MOST_POINTS // max(sum(map(bool, groups)), 1)
    return {name: group[:: max(-(-len(group) // share), 1)] for name, group in zip(KINDS_OF_ROW, groups, strict=True)}
