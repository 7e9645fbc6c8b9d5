"""Extraction, training and scoring on CUDA, compared with the CPU. It needs no data and no weights.

python benchmarks/gpu_check.py [--device cuda]

The video is generated and the weights are stand-ins, so this checks the code paths, not accuracy.
It exits with 1 if the devices disagree.
"""

import argparse
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from extraction import agreement
from footage import write_footage

from vad.core.progress import print_table
from vad.evaluate import Evaluator
from vad.extract import STAND_IN, ExtractOptions, extract_features, plan_targets
from vad.models import MODELS
from vad.runs import Run
from vad.store import FeatureSet
from vad.train import train_model

BACKBONES = ["clip", "i3d", "i3d-r50", "hotr"]


def timed(work, *arguments, **options):
    start = time.perf_counter()
    return work(*arguments, **options), f"{time.perf_counter() - start:.1f} s"


def check(folder, device):
    """Yields each stage's name, its time on `device`, what was compared, and whether that is within tolerance."""
    videos = [
        replace(
            write_footage(folder / f"{n}.mp4", 32 if n < 2 else 160, seed=n),
            label=n % 2,
            split="test" if n < 4 else "train",
        )
        for n in range(12)
    ]
    for target in plan_targets(BACKBONES, weights=dict.fromkeys(BACKBONES, STAND_IN)):
        _, seconds = timed(extract_features, videos, folder / "gpu", [target], ExtractOptions(device))
        extract_features(videos[:2], folder / "cpu", [target], ExtractOptions("cpu", "float32"))
        ours, exact = (
            np.concatenate(
                [FeatureSet(folder / side, target.name).features(v.video_id) for v in videos[:2]], dtype=np.float32
            )
            for side in ("gpu", "cpu")
        )
        cosine, centred, wrong = agreement(ours, exact)
        found = f"cosine {cosine:.5f}; centred {centred:.4f}, against {wrong:.4f} for the wrong crops"
        yield f"Extract {target.name}", seconds, found, cosine >= 0.999 and centred > wrong
    for model in MODELS:
        options = {"model": model, "config": {"training": {"steps": 100}}, "device": device}
        _, seconds = timed(train_model, videos, folder / "gpu", ["clip", "hotr"], folder / model, **options)
        ours, exact = (
            Evaluator(videos).run(Run.load(folder / model), folder / "gpu", device=d).results for d in (device, "cpu")
        )
        gap = max(np.abs(a.scores.values - b.scores.values).max() for a, b in zip(ours, exact, strict=True))
        yield f"Train {model}, 100 steps", seconds, f"scores differ by at most {gap:.1e}", gap <= 0.01


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    device = parser.parse_args().device
    with tempfile.TemporaryDirectory() as folder:
        stages = list(check(Path(folder), device))
    rows = [[*cells, "ok" if agrees else "DIFFERS"] for *cells, agrees in stages]
    print_table(f"{device} against the CPU", ["Stage", "Time, start-up included", "Agreement", ""], rows)
    sys.exit(not all(agrees for *_, agrees in stages))


if __name__ == "__main__":
    main()
