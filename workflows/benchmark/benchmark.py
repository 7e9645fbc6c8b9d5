"""The stages of a benchmark, in order. Each one resumes."""

import os
import platform
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from ...core.device import Compute
from ...core.errors import VadError, refuse_any
from ...core.files import write_bytes, write_json
from ...core.outputs import PAGE_MARK, Output, table_mark
from ...core.progress import counted, log
from ...core.versions import versions
from ...data_manifests import Video
from ...data_manifests.official import shortfall
from ...data_manifests.writing import format_manifest
from ...extract import STAND_IN, ExtractOptions, WeightFiles
from ...extract.cluster import map_on_ray, ray_session
from ...models import DEFAULT_MODEL
from ...runs import RunFolder
from ...store import Recipe, Streams, Summary
from ...train.board import require_board
from .data import Data
from .estimate import print_estimate
from .features import Features
from .history import RECORD_FILE, earlier_rows, merged, with_a_free_name
from .plan import Experiment
from .table import Row, write_results
from .trial import Trial

RECORDED_PACKAGES = ("vad-pipeline", "torch", "torchvision", "open_clip_torch", "timm", "openvino", "av", "numpy")
TABLE = Output(
    "vad-benchmark",
    {
        "report.html": PAGE_MARK + b".*<title>[^<]*, in per cent",
        "results.csv": table_mark(r"model,features,variant,steps,seeds,\S*,paper(,partial)?"),
        **dict.fromkeys(["results.md", "results.tex"], rb"(?!)"),
        RECORD_FILE: rb'{\n  "dataset"',
        "manifest.csv": table_mark(r"path,video_id,label,split,\S*,benchmark"),
    },
)


def run_benchmark(
    dataset: Path | str,
    root: Path | str | None,
    out: Path | str,
    experiments: Sequence[Experiment],
    *,
    store: Path | str | None = None,
    seeds: int = 3,
    frames: Path | str | None = None,
    crops: int | str | None = None,
    weights: WeightFiles | None = None,
    options: ExtractOptions | None = None,
    ray: str | None = None,
    tensorboard: Path | None = None,
    dry_run: bool = False,
) -> Summary:
    """Manifest, features, models, table. Returns what extraction did. `dataset` may be a manifest, with no `root`."""
    out, options, weights = Path(out).absolute(), options or ExtractOptions(), weights or {}
    data = Data(str(dataset))
    store = Path(store or out / "store").absolute()
    videos, board = data.videos(root, frames), tensorboard and tensorboard.absolute()
    if board:
        require_board()
    features = Features(store, experiments, videos, crops or data.facts.crops, weights)
    features.refuse_unlike(crops)
    experiments = [with_a_free_name(each, out) for each in experiments]

    def trials_of(experiment: Experiment, usable: Sequence[Video]) -> list[Trial]:
        return [Trial(data.name, experiment, seed, usable, store, out, options, board) for seed in range(seeds)]

    if dry_run:
        trials = [trial for each in experiments for trial in trials_of(each, videos)]
        print_estimate(data, features.lacking, features.recipes, trials)
        return Summary()

    for each in experiments:
        each.outline([features.recipes[name].width for name in each.features])  # Bad settings are refused first.
        _check_counts(data, root or dataset, features.obtainable(each.features))
    with TABLE.reserve(out, map(Path, filter(None, [frames, data.manifest]))):
        earlier, summary = earlier_rows(out, data.name), features.extract(options, ray)
        experiments = [each for each in experiments if features.unreachable.keys().isdisjoint(each.features)]
        planned = [trials_of(each, _usable(Streams(store, each.features), videos)) for each in experiments]
        trials = [trial for own in planned for trial in own]
        results = iter(_measure(trials, ray))
        rows = [
            Row(own[0].experiment, [next(results) for _ in own], _notes(own[0], features.recipes)) for own in planned
        ]
        rows = merged(earlier, rows)
        with TABLE.replace(out) as stage:
            write_bytes(stage / "manifest.csv", format_manifest(videos, out))
            write_json(stage / RECORD_FILE, _record(data.name, rows, features.recipes, seeds, options))
            write_results(data, rows, stage)
    for name, cause in features.unreachable.items():
        log.warning("The experiments on %s were not run. %s", name, cause)
    return replace(summary, failed=summary.failed | features.unreachable)


def _check_counts(data: Data, root: Path | str, videos: Sequence[Video]) -> None:
    """Before any work, since extraction takes hours."""
    lacking, kinds = shortfall(data.name, videos), {(video.split, video.label) for video in videos}
    needed = {(split, label) for split in ("train", "test") for label in (0, 1)}
    if not kinds >= needed:
        raise VadError(
            f"{root} and the store have {lacking or counted(len(videos), 'usable video')}, and the train and "
            "test splits each need normal and abnormal ones. Add the videos, or bring in published features with "
            "vad-import and pass --store and --features."
        )
    if lacking:
        log.warning("The results will be marked as partial: there are %s.", lacking)


def _usable(streams: Streams, videos: Sequence[Video]) -> list[Video]:
    """A video whose features are stale stays, so that training names it and the fix."""
    return [v for v in videos if all((e := each.entry(v.video_id)) and not e.failure for each in streams.sets)]


def _notes(trial: Trial, recipes: dict[str, Recipe]) -> list[str]:
    notes = [
        f"{name} ran on stand-in weights, so its figures mean nothing."
        for name in trial.experiment.features
        if recipes[name].weights == STAND_IN
    ]
    if RunFolder(trial.folder).teacher.exists():
        notes.append(f"vadhoi's teacher is {DEFAULT_MODEL}, since the paper's cannot be had.")
    return notes


def _measure(trials: Sequence[Trial], address: str | None) -> list[dict[str, Any]]:
    if address:
        with ray_session(address) as workers:
            spread = map_on_ray(Trial.measure, trials, workers, "Runs over Ray")
        refuse_any(
            "These runs kill their workers:", [str(t.folder) for t, r in zip(trials, spread, strict=True) if not r]
        )
        return [results for results in spread if results]
    measured = []
    for number, trial in enumerate(trials, 1):
        log.info("%d of %d: %s, seed %d", number, len(trials), trial.experiment.name, trial.seed)
        measured.append(trial.measure())
    return measured


def _record(
    dataset: str, rows: Sequence[Row], recipes: dict[str, Recipe], seeds: int, options: ExtractOptions
) -> dict[str, Any]:
    compute = Compute.choose(options.device, options.precision)
    return {
        "dataset": dataset,
        "seeds": list(range(seeds)),
        "versions": {"python": platform.python_version(), **versions(*RECORDED_PACKAGES)},
        "hardware": {"system": platform.platform(), "cores": os.cpu_count(), **compute.describe()},
        "recipes": {name: recipe.model_dump() for name, recipe in recipes.items()},
        "experiments": [
            asdict(row.experiment)
            | {"preset": row.experiment.preset, "seeds": list(range(len(row.seeds))), "notes": row.notes}
            for row in rows
        ],
    }
