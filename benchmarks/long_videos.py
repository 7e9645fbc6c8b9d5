"""The default model on long real videos that are all abnormal, such as shops.csv.

python -m benchmarks.long_videos MANIFEST STORE SET [SET ...]

Such a table has no normal video, so the quiet stretches of its training videos serve as those. The abnormal ones are
whole, with no times. The figure is the frame AUC within the test videos, over five seeds.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from tests.support.features import put
from vad.data_manifests import read_manifest
from vad.evaluate import Evaluator
from vad.store import FeatureSet, Recipe, Streams
from vad.train import train_model

MARGIN_ROWS, LEAST_ROWS = 4, 16


def quiet_stretches(video, timeline):
    edges = [0, *timeline.frames.searchsorted(np.ravel(video.anomaly_frames)), len(timeline)]
    stretches = [
        slice(start + MARGIN_ROWS, stop - MARGIN_ROWS) for start, stop in zip(edges[::2], edges[1::2], strict=True)
    ]
    return [rows for rows in stretches if rows.stop - rows.start >= LEAST_ROWS]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("store", type=Path)
    parser.add_argument("sets", nargs="+")
    options = parser.parse_args()
    videos, streams = read_manifest(options.manifest), Streams(options.store, options.sets)
    with tempfile.TemporaryDirectory() as scratch:
        pieces, crops = [], max((recipe.crops for recipe in streams.recipes), key=len)
        sets = [
            FeatureSet.create(scratch, n, Recipe(width=w, crops=crops))
            for n, w in zip(options.sets, streams.widths, strict=True)
        ]
        for video in (video for video in videos if video.split == "train"):
            for number, rows in enumerate([slice(None), *quiet_stretches(video, streams.timeline(video.video_id))]):
                name = f"{video.video_id}#{number}"
                arrays = np.split(streams.read(video.video_id, rows), np.cumsum(streams.widths)[:-1], axis=2)
                for features, array in zip(sets, arrays, strict=True):
                    put(features, name, array)
                pieces.append(
                    replace(video, path=Path(scratch, name), video_id=name, label=int(not number), anomaly_frames=())
                )
        figures = []
        for seed in range(5):
            run = train_model(pieces, scratch, options.sets, Path(scratch, f"run-{seed}"), seed=seed)
            figures.append(Evaluator(videos).run(run, options.store, trust_recipe=True).metrics["auc_sub"])
    print(f"AUC_sub {np.mean(figures):.3f} ± {np.std(figures, ddof=1):.3f}")


if __name__ == "__main__":
    main()
