"""The results of vad-eval: scores, metrics and the report."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.files import prepare_folder, write_json
from ..core.outputs import PAGE_MARK, Output, table_mark
from ..data_manifests.tables import write_table
from ..evaluate import Comparison, Evaluation, wording, write_scores
from ..evaluate.curves import Curve
from ..evaluate.errors import Error
from ..evaluate.metrics import FEWEST_VIDEOS, Pool
from ..evaluate.score_files import COLUMNS
from .charts import Charts
from .errors import MOST_CLIPS, describe, ranked_errors
from .page import write_page

MEANINGS = [metric.meaning for metric in wording.METRICS.values()]
CURVES = ("Frames", "Within abnormal videos", "Videos")
MOST_POINTS = 600
KINDS_OF_ROW = ("Normal video", "Outside the events", "In an event", "Abnormal video, times unknown")
_MARKS = {
    "report.html": PAGE_MARK + b".*<title>(Evaluation|Mean) of",
    "scores.csv": table_mark(*COLUMNS),
    "metrics.json": rb'{\n  "auc"',
}
EVALUATION = Output("vad-eval", _MARKS | {f"run-[0-9]*/{name}": mark for name, mark in _MARKS.items()})


def save_evaluation(folder: Path | str, *evaluations: Evaluation | Comparison, clips: bool = True) -> dict[str, Any]:
    """Returns the metrics. Several are compared, and each gets a numbered sub-folder.

    With `clips`, errors in recordings that no browser plays are cut out for the report.
    """
    own = [e for each in evaluations for e in (each.evaluations if isinstance(each, Comparison) else [each])]
    folder, most_clips = Path(folder), MOST_CLIPS * clips
    with EVALUATION.replace(folder) as stage:
        if not own[1:]:
            return _write_one(stage, folder, own[0], most_clips)
        comparison, links = Comparison(own), {}
        for number, each in enumerate(comparison.evaluations, 1):
            _write_one(prepare_folder(stage / f"run-{number}"), folder / f"run-{number}", each, most_clips)
            links[f"run-{number}/report.html"] = _subject(each.metrics)
        _write_comparison(stage, comparison, links)
        return comparison.metrics


def _subject(metrics: dict[str, Any]) -> str:
    run, seed = metrics.get("run"), metrics.get("seed")
    details = ", ".join(filter(None, [run != metrics["scorer"] and run, seed and f"seed {seed}"]))
    return f"{metrics['scorer']} ({details})" if details else str(metrics["scorer"])


def _data(metrics: dict[str, Any]) -> str:
    split = "all videos" if metrics["split"] == "all" else f"the {metrics['split']} split"
    return f"{split} of {metrics['data']}" if metrics["data"] else split


def _write_comparison(stage: Path, comparison: Comparison, links: dict[str, str]) -> None:
    charts, (first, *others) = Charts(stage), comparison.columns
    pools = {column.name: [Pool(each.results) for each in column.seeds] for column in comparison.columns}
    frames, within, videos = (
        {name: [_curves(pool)[kind] for pool in own] for name, own in pools.items()} for kind in CURVES
    )
    charts.roc("roc", "ROC over frames", frames)
    charts.roc("roc-within", "ROC within abnormal videos", within)
    charts.roc("roc-videos", "ROC over videos", videos)
    charts.precision("precision", "Precision and recall over frames", frames)
    subject = " against ".join(pools) if others else f"{first.name}, over {len(first.seeds)} seeds,"
    title = f"{'Evaluation' if others else 'Mean'} of {subject} on {_data(first.seeds[0].metrics)}"
    write_page(
        stage / "report.html",
        "comparison.html",
        title=title,
        comparison=comparison,
        meanings=MEANINGS,
        charts=charts.drawn,
        links=links,
    )
    write_json(stage / "metrics.json", comparison.metrics)


def _write_one(stage: Path, home: Path, evaluation: Evaluation, most_clips: int) -> dict[str, Any]:
    results, metrics, charts, errors = (
        evaluation.results,
        evaluation.metrics,
        Charts(stage),
        ranked_errors(evaluation.results),
    )
    write_scores(stage / "scores.csv", {result.video.video_id: result.scores for result in results})
    write_table(stage / "errors.csv", Error._fields[:-1], (error[:-1] for error in errors))
    curves = {kind: [curve] for kind, curve in _curves(Pool(results)).items()}
    charts.roc("roc", "ROC", curves)
    charts.precision("precision", "Precision and recall", curves)
    charts.tsne("snippets", "t-SNE of what the scorer makes of snippets", _sample_groups(evaluation))
    _draw_training(charts, evaluation.training_log)
    method = (
        "Chance is what the same scores and alarms get if they fall at random. An interval comes from resampling the "
        f"videos, and needs {FEWEST_VIDEOS} of each class that do not all agree. Protocol: {metrics['protocol']}."
    )
    write_page(
        stage / "report.html",
        "evaluation.html",
        title=f"Evaluation of {_subject(metrics)} on {_data(metrics)}",
        metrics=metrics,
        headline=wording.headline(metrics),
        basis=wording.basis(metrics),
        caveats=wording.caveats(metrics),
        by_threshold=[(row["threshold"], row) for row in metrics["detections"]["by_threshold"]],
        table=wording.metric_table(metrics),
        meanings=MEANINGS,
        notes=[*wording.flattery(metrics), method, *wording.weights_of(metrics)],
        charts=charts.drawn,
        errors=errors,
        data=describe(evaluation, errors, stage, home, most_clips),
    )
    write_json(stage / "metrics.json", metrics)
    return metrics


def _curves(pool: Pool) -> dict[str, Curve | None]:
    return dict(zip(CURVES, [pool.frame_curve(), pool.frame_curve(pool.labels), pool.video_curve()], strict=True))


def _draw_training(charts: Charts, log: Sequence[dict[str, float]]) -> None:
    """A column of the log is named `<kind>.<name>`."""
    captions = {
        "loss": ("Training loss", "Loss"),
        "distance": ("Distance from the anchor", "Distance"),
        "held_out": ("On the selection split", "Metric"),
    }
    for kind, (caption, up) in captions.items():
        columns = dict.fromkeys(column for row in log for column in row if column.startswith(f"{kind}."))
        points = {column: np.transpose([(r["step"], r[column]) for r in log if column in r]) for column in columns}
        lines = {column.partition(".")[2].replace("_", " "): [(x, y)] for column, (x, y) in points.items()}
        charts.lines(kind.replace("_", "-"), caption, "Step", up, lines)


def _sample_groups(evaluation: Evaluation) -> dict[str, list[NDArray[np.float32]]]:
    groups: list[list[NDArray[np.float32]]] = [[] for _ in KINDS_OF_ROW]
    for result in evaluation.results:
        for row, point in evaluation.samples.get(result.video.video_id, {}).items():
            truth = result.truth
            kind = 0 if not result.video.label else 1 + int(truth.abnormal[row] > truth.normal[row]) if truth else 3
            groups[kind].append(point)
    share = MOST_POINTS // max(sum(map(bool, groups)), 1)
    return {name: group[:: max(-(-len(group) // share), 1)] for name, group in zip(KINDS_OF_ROW, groups, strict=True)}
