"""What a benchmark will cost on this machine, before it starts."""

from collections.abc import Mapping, Sequence

from ...core.device import Compute
from ...core.progress import clock, counted, print_table
from ...core.timeline import SNIPPET_FRAMES
from ...data_manifests import Video
from ...extract.backbones.registry import find_backbone
from ...store import Recipe
from ...store.recipe import MOTION_CROPS
from .data import Data
from .trial import Trial

SHARE_LOOKED_AT = 0.5
"""Of the snippets of short videos, with crops around motion."""
SHARE_OF_PEAK = {"cpu": 0.8, "mps": 0.5, "cuda": 0.25}
"""Roughly how much of the matrix-multiply peak the networks reach."""


def print_estimate(
    data: Data, lacking: Mapping[str, Sequence[Video]], recipes: Mapping[str, Recipe], trials: Sequence[Trial]
) -> None:
    """`lacking` holds the videos that each feature set has yet to get."""
    compute = Compute.choose(trials[0].options.device, trials[0].options.precision)
    rate = compute.peak_flops() * SHARE_OF_PEAK[compute.device.type]

    def snippets(videos: Sequence[Video]) -> float:
        return sum(video.frames or data.facts.mean_frames for video in videos) / SNIPPET_FRAMES

    stages = []
    for name, videos in lacking.items():
        recipe = recipes[name]
        crops = snippets(videos) * len(recipe.crops)
        seen = snippets(videos) * SHARE_LOOKED_AT if recipe.crops == MOTION_CROPS else crops
        gflop = find_backbone(recipe.backbone).gflop if recipe.backbone else 0
        stages.append(
            (f"Extract {name}: {counted(len(videos), 'video')}", 2 * crops * recipe.width, 1e9 * gflop * seen / rate)
        )
    sizes: dict[str, int] = {}
    for trial in trials:
        used, (_, settings) = [recipes[name] for name in trial.experiment.features], trial.experiment.settings
        if (name := trial.experiment.name) not in sizes:
            sizes[name] = sum(each.numel() for each in trial.experiment.outline([r.width for r in used]).parameters())
        size = sizes[name]
        steps, crops = settings.steps or settings.max_steps, max(len(recipe.crops) for recipe in used)
        test = [video for video in trial.videos if video.split == "test"]
        pooled = used[0].rows == "segments"
        segments = min(settings.segments, 32) if pooled else settings.segments
        trained = steps * 2 * settings.batch * segments * (crops if settings.all_crops else 1)
        looks = 0 if settings.select == "last" else steps // settings.select_every
        scored = (looks + 2) * crops * (len(test) * segments if pooled else snippets(test))
        # A row costs two operations a weight forwards and four backwards. Scoring is in float32, at a quarter the rate.
        seconds = size * (6 * trained + 8 * scored) / rate
        stages.append(
            (
                f"Train {trial.experiment.name}, seed {trial.seed}: {steps:,} steps",
                4 * size * (1 + bool(looks)),
                seconds,
            )
        )
    stages.append(("In all", sum(size for _, size, _ in stages), sum(seconds for *_, seconds in stages)))
    rows = [(stage, f"{size / 1e9:,.2f} GB", clock(seconds)) for stage, size, seconds in stages]
    print_table(f"The plan for {data.name}, with rough estimates for {compute}", ["Stage", "Disk", "Time"], rows)
