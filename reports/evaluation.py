"""The results of vad-eval: scores, metrics and the report."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.files import prepare_folder, write_json
from ..core.outputs import PAGE_MARK, Output, table_mark
from ..evaluate import Evaluation, across_seeds, write_scores
from ..evaluate.metrics import Pool, Result, caveats, metric_rows
from ..evaluate.score_files import COLUMNS
from .charts import Charts
from .page import Trace, write_page

WORST_SHOWN = 5
MOST_VIDEOS_SHOWN = 1000
MOST_POINTS = 600
KINDS_OF_ROW = ("Normal video", "Outside the events", "In an event", "Abnormal video, times unknown")
_MARKS = {
    "report.html": PAGE_MARK + b".*<title>(Evaluation|Mean) of",
    "scores.csv": table_mark(*COLUMNS),
    "metrics.json": rb'{\n  "auc"',
}
EVALUATION = Output("vad-eval", _MARKS | {f"run-[0-9]*/{name}": mark for name, mark in _MARKS.items()})


def save_evaluation(folder: Path | str, *evaluations: Evaluation) -> dict[str, Any]:
    """Returns the metrics. Several runs of one model get a numbered sub-folder each, under their mean and spread."""
    with EVALUATION.replace(Path(folder)) as stage:
        return _write_seeds(stage, evaluations) if evaluations[1:] else _write_one(stage, evaluations[0])


def _write_seeds(folder: Path, evaluations: Sequence[Evaluation]) -> dict[str, Any]:
    runs = {f"run-{n}": _write_one(prepare_folder(folder / f"run-{n}"), each) for n, each in enumerate(evaluations, 1)}
    summary = across_seeds(list(runs.values()))
    summary["selection"] = "; ".join(dict.fromkeys(metrics["selection"] for metrics in runs.values()))
    write_page(
        folder / "report.html",
        "table.html",
        title=f"Mean of {len(runs)} runs",
        notes=[f"Weights: {summary['selection']}.", *caveats(summary)],
        header=["Metric", "Mean", "Spread"],
        rows=metric_rows(summary),
        links={f"{name}/report.html": f"{each['scorer']}, seed {each['seed']}" for name, each in runs.items()},
    )
    write_json(folder / "metrics.json", summary)
    return summary


def _write_one(folder: Path, evaluation: Evaluation) -> dict[str, Any]:
    write_scores(folder / "scores.csv", {result.video.video_id: result.scores for result in evaluation.results})
    _write_report(folder / "report.html", evaluation)
    write_json(folder / "metrics.json", evaluation.metrics)
    return evaluation.metrics


def _write_report(path: Path, evaluation: Evaluation) -> None:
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
