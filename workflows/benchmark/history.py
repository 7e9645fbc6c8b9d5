"""What earlier benchmarks left in an output folder, so that a later one adds to their table."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ...core.errors import VadError
from ...data_manifests.official import COUNTS
from ...models import code_of
from ...runs import RunFolder
from .plan import Experiment
from .table import Row
from .trial import RESULTS_FILE, run_folder

RECORD_FILE = "record.json"


def earlier_rows(out: Path, dataset: str) -> list[Row]:
    if not (out / RECORD_FILE).exists():
        return []
    record, rows = json.loads((out / RECORD_FILE).read_bytes()), []
    if record["dataset"] != dataset:
        raise VadError(f"{out} holds a benchmark on {record['dataset']}. Choose another --out for {dataset}.")
    for each in record["experiments"]:
        experiment = Experiment(
            each["model"],
            tuple(each["features"]),
            each["config"],
            each["variant"],
            each["paper"],
            each.get("as_paper", True),
        )
        files = [run_folder(out, experiment, seed) / RESULTS_FILE for seed in each.get("seeds", record["seeds"])]
        if results := [json.loads(file.read_bytes()) for file in files if file.exists()]:
            tested, whole = results[0]["last"]["videos"], COUNTS.get(dataset, {}).get("test")
            if whole and tested != whole:  # Format 1 does not say so.
                results[0].setdefault("partial", f"{tested:,} of {whole:,} test videos")
            rows.append(Row(experiment, results, each.get("notes", ())))
    return rows


def with_a_free_name(experiment: Experiment, out: Path) -> Experiment:
    """An experiment whose name an earlier one with other settings has is named after what differs."""
    while other := RunFolder(run_folder(out, experiment, 0)).started():
        if other.code != (code := code_of(experiment.model)):
            experiment = replace(experiment, variant=", ".join(filter(None, [experiment.variant, f"code {code:.6}"])))
            continue
        ours = {key: value for table in experiment.settings for key, value in table}
        theirs = dict(type(experiment.settings[0]).parse(other.model_settings, "the run")) | dict(other.training or {})
        if not (changes := [f"{key} {value}" for key, value in ours.items() if value != theirs[key]]):
            break
        experiment = replace(experiment, variant=", ".join(filter(None, [experiment.variant, *changes[:3]])))
    return experiment


def merged(earlier: Sequence[Row], new: Sequence[Row]) -> list[Row]:
    """A row that is run again with fewer seeds keeps the others, if they saw the same data."""
    rows = {row.experiment.name: row for row in earlier}
    for row in new:
        old = rows.get(row.experiment.name)
        more = old.seeds[len(row.seeds) :] if old else []
        more = [seed for seed in more if row.was_tested_like(seed) and row.was_trained_like(seed)]
        more = [seed for seed in more if not seed["inputs"][2:] or seed["inputs"][1] == row.seeds[0]["inputs"][1]]
        rows[row.experiment.name] = replace(row, seeds=[*row.seeds, *more])
    return list(rows.values())
