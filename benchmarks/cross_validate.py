"""Models beside a linear probe, under grouped cross-validation of a manifest's training clips.

python benchmarks/cross_validate.py M.csv STORE contrast:clip dtcl:clip vadhoi:clip+detr [--spliced]

With --spliced, the clips of each group are first joined into long sequences, normal ones too, so that there
are frame labels and a cut gives nothing away. The test split is never read.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from vad.core.identity import Fingerprint
from vad.core.progress import print_table
from vad.core.records import read_config
from vad.core.timeline import Timeline
from vad.data_manifests import Video, in_split, read_manifest
from vad.evaluate import Evaluator
from vad.store import FeatureSet, Streams, VideoWriter
from vad.train import train_model

FOLDS = 5
CLIPS_A_SEQUENCE = 60
SEQUENCES_A_GROUP = 4


def folds(videos):
    splitter = StratifiedGroupKFold(FOLDS).split(videos, [v.label for v in videos], [v.group for v in videos])
    for _, held_out in splitter:
        yield [replace(video, split="val" if index in held_out else "train") for index, video in enumerate(videos)]


def probe(videos, store, features):
    """Logistic regression on each clip's standardised mean feature."""
    streams = Streams(store, features)

    def data(split):
        chosen = in_split(videos, split)
        rows = [[streams.read(v.video_id)[:, crop] for crop in range(streams.crops)] for v in chosen]
        return [np.mean(each, axis=(0, 1), dtype=np.float64) for each in rows], [v.label for v in chosen]

    model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=5000)).fit(*data("train"))
    means, labels = data("val")
    return {"video_auc": roc_auc_score(labels, model.decision_function(means))}


def splice(videos, store, names, out):
    """Half of a group's sequences get one run of 3 to 10 abnormal clips, at a random place."""
    random, sequences = np.random.default_rng(0), []
    sets = [(each := FeatureSet(store, name), FeatureSet.create(out, name, each.recipe)) for name in names]
    for group in sorted({video.group for video in videos}):
        normal, abnormal = ([v.video_id for v in videos if (v.group, v.label) == (group, label)] for label in (0, 1))
        for number in range(SEQUENCES_A_GROUP if normal and abnormal else 0):
            clips, name = random.choice(normal, CLIPS_A_SEQUENCE).tolist(), f"{group}-{number}"
            length = int(random.integers(3, 11)) * (number % 2)
            start = int(random.integers(CLIPS_A_SEQUENCE - length))
            clips[start : start + length] = random.choice(abnormal, length).tolist()
            for source, target in sets:
                writer, edges = VideoWriter(target, name), [0]
                for clip in clips:
                    writer.append(source.features(clip))
                    edges.append(16 * writer.rows)
                writer.commit(Timeline.of_snippets(writer.rows, edges[-1], 30), Fingerprint(name, name))
            event = ((edges[start], edges[start + length]),) if length else ()
            sequences.append(Video(out / name, name, number % 2, group=group, anomaly_frames=event))
    return sequences


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest")
    parser.add_argument("store")
    parser.add_argument("models", nargs="+", metavar="MODEL:SET+SET", help="a model's name, or probe")
    parser.add_argument("--spliced", action="store_true")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--set", action="append", default=[], metavar="TABLE.KEY=VALUE")
    options = parser.parse_args()
    plans = [(spec.partition(":")[0], spec.partition(":")[2].split("+")) for spec in options.models]
    videos, store = in_split(read_manifest(options.manifest), "train"), options.store
    metrics = ["auc", "auc_sub"] if options.spliced else ["video_auc"]

    def measure(fold, model, features, seed):
        if model == "probe":
            return probe(fold, store, features)
        with tempfile.TemporaryDirectory() as out:
            run = train_model(fold, store, features, out, model=model, seed=seed, config=read_config(None, options.set))
            return Evaluator(fold, split="val").run(run, store).metrics

    with tempfile.TemporaryDirectory() as scratch:
        if options.spliced:
            videos, store = splice(videos, store, {n for _, names in plans for n in names}, Path(scratch)), scratch
        rows = []
        for spec, plan in zip(options.models, plans, strict=True):
            results = [measure(fold, *plan, seed) for fold in folds(videos) for seed in range(options.seeds)]
            rows.append([spec, *(f"{np.mean([each[metric] for each in results]):.3f}" for metric in metrics)])
    title = f"{len(videos)} videos, mean of {FOLDS} folds and {options.seeds} seeds {' '.join(options.set)}"
    print_table(title, ["Model", *metrics], rows)


if __name__ == "__main__":
    main()
