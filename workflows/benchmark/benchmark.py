"""The stages of a benchmark, in order. Each one resumes."""

import os
import platform
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, TypeVar

import torch

from ...core.cluster import ATTEMPTS, ray_session
from ...core.device import Compute
from ...core.errors import VadError, look_up, refuse_any
from ...core.files import write_bytes, write_json
from ...core.outputs import PAGE_MARK, Output, table_mark
from ...core.progress import counted, log, progress_bar
from ...core.versions import versions
from ...data_manifests import Video, benchmark_manifest
from ...data_manifests.writing import format_manifest
from ...extract import BACKBONES, STAND_IN, Execution, WeightFiles, extract_features, plan_targets, target_for
from ...extract.backbones.registry import TIMM, find_backbone
from ...store import FeatureSet, Recipe, Summary
from ...store.recipe import named_crops
from ...train.training import TEACHER_MODEL
from .estimate import print_estimate
from .history import RECORD_FILE, earlier_rows, merged, with_a_free_name
from .papers import DATASETS
from .plan import Experiment
from .table import Row, write_results
from .trial import Trial

T = TypeVar("T")

RECORDED_PACKAGES = ("vad-pipeline", "torch", "torchvision", "open_clip_torch", "timm", "openvino", "av", "numpy")
TABLE = Output(
    "vad-benchmark",
    {
        "report.html": PAGE_MARK + b".*<title>[^<]*, in per cent",
        "results.csv": table_mark(r"model,features,variant,steps,seeds,\S*,paper"),
        RECORD_FILE: rb'{\n  "dataset"',
        "manifest.csv": table_mark(r"path,video_id,label,split,\S*,benchmark"),
    },
)


def run_benchmark(
    dataset: str,
    root: Path | str,
    out: Path | str,
    experiments: Sequence[Experiment],
    *,
    store: Path | str | None = None,
    seeds: int = 3,
    frames: Path | str | None = None,
    crops: int | None = None,
    weights: WeightFiles | None = None,
    execution: Execution | None = None,
    ray: str | None = None,
    dry_run: bool = False,
) -> Summary:
    """Manifest, features, teachers, models, table. Returns what extraction did."""
    out, execution, weights = Path(out).absolute(), execution or Execution(), weights or {}
    store, crops = Path(store or out / "store").absolute(), crops or look_up("data set", dataset, DATASETS).crops
    videos = sorted(benchmark_manifest(dataset, Path(root).absolute(), frames), key=lambda video: video.video_id)
    names = list(dict.fromkeys(name for experiment in experiments for name in experiment.features))
    stored = {
        name: FeatureSet(store, name) for name in names if FeatureSet.is_started(store, name) or not _is_backbone(name)
    }
    recipes = {name: stored[name].recipe if name in stored else _outline(name, crops) for name in names}
    lacking = {name: [v for v in videos if name not in stored or not _has(stored[name], v)] for name in names}
    lacking = {name: each for name, each in lacking.items() if each and recipes[name].backbone}
    refuse_any("--weights names a backbone that is not in use:", set(weights) - {r.backbone for r in recipes.values()})

    experiments = [with_a_free_name(each, out) for each in experiments]
    trials = [Trial(each, seed, videos, store, out, execution) for each in experiments for seed in range(seeds)]
    trials = [_with_teacher(trial, [recipes[name].width for name in trial.experiment.features]) for trial in trials]
    teachers = list({trial.teacher.folder: trial.teacher for trial in trials if trial.teacher}.values())
    if dry_run:
        print_estimate(dataset, lacking, recipes, [*teachers, *trials])
        return Summary()

    if lacking and not any(video.path.exists() for video in videos):
        raise VadError(
            f"None of the videos is under {root}, and {store} lacks {', '.join(lacking)} features. "
            "Add the videos, or bring in published features with vad-import and pass --store and --features."
        )
    with TABLE.reserve(out, [Path(frames)] if frames else []):
        earlier = earlier_rows(out, dataset)
        targets = [
            target_for(name, recipes[name], weights)
            if name in stored
            else plan_targets(
                [name], crops=crops, fps="native", weights={k: v for k, v in weights.items() if k == name}
            )[0]
            for name in names
            if name in lacking or recipes[name].backbone in weights
        ]
        summary = extract_features(videos, store, targets, execution, ray=ray) if targets else Summary()
        if targets:
            summary.report()

        recipes = {name: FeatureSet(store, name).recipe for name in names}
        _each(Trial.train_only, teachers, ray)
        results = _each(Trial.measure, trials, ray)
        rows = [
            Row(each, results[index * seeds : (index + 1) * seeds], _notes(trials[index * seeds], recipes, summary))
            for index, each in enumerate(experiments)
        ]
        rows = merged(earlier, rows)
        with TABLE.replace(out) as stage:
            write_bytes(stage / "manifest.csv", format_manifest(videos, out))
            write_json(stage / RECORD_FILE, _record(dataset, rows, recipes, seeds, execution))
            write_results(dataset, rows, stage)
    return summary


def _notes(trial: Trial, recipes: dict[str, Recipe], summary: Summary) -> list[str]:
    notes = [
        f"{name} ran on stand-in weights, so its figures mean nothing."
        for name in trial.experiment.features
        if recipes[name].weights == STAND_IN
    ]
    if trial.teacher:
        notes.append(f"vadhoi's teacher is {TEACHER_MODEL}, since the paper's cannot be had.")
    if summary.failed:
        notes.append(f"Left out of training: {counted(len(summary.failed), 'video')} that could not be read.")
    return notes


def _is_backbone(name: str) -> bool:
    return name in BACKBONES or name.startswith(TIMM)


def _has(feature_set: FeatureSet, video: Video) -> bool:
    """A failure is tried again only if the video is there to try."""
    entry = feature_set.entry(video.video_id)
    return entry is not None and not (entry.failure and video.path.exists())


def _outline(backbone: str, crops: int) -> Recipe:
    """As much of a recipe as is known without the weights."""
    return Recipe(backbone=backbone, width=find_backbone(backbone).width, crops=named_crops(crops))


def _with_teacher(trial: Trial, widths: Sequence[int]) -> Trial:
    """Ablations share the teacher of their action features and seed."""
    if not trial.experiment.outline(widths).needs_teacher:
        return trial
    steps = trial.experiment.settings[1].steps
    teacher = Experiment(TEACHER_MODEL, trial.experiment.features[:1], {"training": {"steps": steps}}, "teacher")
    return replace(trial, teacher=replace(trial, experiment=with_a_free_name(teacher, trial.out)))


def _each(work: Callable[[Trial], T], trials: Sequence[Trial], address: str | None) -> list[T]:
    if not address or not trials:
        results = []
        for number, trial in enumerate(trials, 1):
            log.info("%d of %d: %s, seed %d", number, len(trials), trial.experiment.name, trial.seed)
            results.append(work(trial))
        return results
    with ray_session(address) as workers:
        import ray

        task: Any = ray.remote(work).options(**workers.resources, max_retries=ATTEMPTS - 1)
        pending = [task.remote(trial) for trial in trials]
        try:
            with progress_bar("Runs over Ray", len(trials), "runs") as progress:
                for each in pending:
                    ray.get(each)
                    progress.update()
        except ray.exceptions.RayTaskError as error:
            raise error.cause from None
        return list(ray.get(pending))


def _record(
    dataset: str, rows: Sequence[Row], recipes: dict[str, Recipe], seeds: int, execution: Execution
) -> dict[str, Any]:
    compute = Compute.choose(execution.device, execution.precision)
    gpus = [torch.cuda.get_device_name(compute.device)] if compute.device.type == "cuda" else []
    return {
        "dataset": dataset,
        "seeds": list(range(seeds)),
        "versions": {"python": platform.python_version(), **versions(*RECORDED_PACKAGES)},
        "hardware": {
            "system": platform.platform(),
            "cores": os.cpu_count(),
            "instructions": torch.backends.cpu.get_cpu_capability(),
            "gpus": gpus,
            "compute": str(compute),
        },
        "recipes": {name: recipe.model_dump() for name, recipe in recipes.items()},
        "experiments": [
            asdict(row.experiment)
            | {"preset": row.experiment.preset, "seeds": list(range(len(row.seeds))), "notes": row.notes}
            for row in rows
        ],
    }
