"""Several runs of one model, as a mean and a spread."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..core.files import prepare_folder, write_json
from .evaluation import EVALUATION, Evaluation
from .metrics import across_seeds, caveats, metric_rows
from .reports.page import write_page


def save_seeds(evaluations: Sequence[Evaluation], folder: Path) -> dict[str, Any]:
    """Each run's results go in a numbered sub-folder. Returns the summary, which goes in `folder` itself."""
    with EVALUATION.replace(folder) as stage:
        return _write(evaluations, stage)


def _write(evaluations: Sequence[Evaluation], folder: Path) -> dict[str, Any]:
    runs = {f"run-{number}": each for number, each in enumerate(evaluations, 1)}
    for name, evaluation in runs.items():
        evaluation.write(prepare_folder(folder / name))
    summary = across_seeds([evaluation.metrics for evaluation in evaluations])
    summary["selection"] = "; ".join(dict.fromkeys(each.metrics["selection"] for each in evaluations))
    write_page(
        folder / "report.html",
        "table.html",
        title=f"Mean of {len(runs)} runs",
        notes=[f"Weights: {summary['selection']}.", *caveats(summary)],
        header=["Metric", "Mean", "Spread"],
        rows=metric_rows(summary),
        links={f"{name}/report.html": f"{e.metrics['scorer']}, seed {e.metrics['seed']}" for name, e in runs.items()},
    )
    write_json(folder / "metrics.json", summary)
    return summary
