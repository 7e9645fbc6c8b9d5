"""The default model without each of its parts, on held-out training videos. The test split is never read.

python benchmarks/ablate_default.py ucf.csv STORE rgb --glances GLANCES.csv --duplicates PAIRS.csv
python benchmarks/ablate_default.py clips.csv STORE clip
"""

import argparse
import csv
import re
import tempfile
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold

from vad.core.progress import print_table
from vad.data_manifests import in_split, read_manifest
from vad.store import Streams
from vad.train import train_model

PARTS = ["contrast_weight", "change_weight", "channel_dropout", "context", "pooling_radius"]
VARIANTS = {
    "default": {},
    "one member": {"model": {"members": 1}},
    **{f"one member, {part} = 0": {"model": {"members": 1, part: 0}} for part in PARTS},
    "one member, average = 0": {"model": {"members": 1}, "training": {"average": 0}},
}
MOST_FRAMES = 30_000, 10_000
"""The most that a normal and an abnormal video weigh, so that a few of several hours decide no figure."""
SAME_EVENT = 6
"""Glances at most this many segments apart are joined into one event."""


def read_rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def numbered_folds(videos, duplicates):
    """Every fourth video by its number, twice. A video with a duplicate is never held out."""
    paired = {Path(row[side]).stem for row in read_rows(duplicates) for side in "ab"}
    single = [video for video in videos if video.path.stem not in paired]
    return [[v for v in single if int(re.search(r"\d+", v.path.stem)[0]) % 4 == rest] for rest in (1, 3)]


def grouped_folds(videos):
    splits = StratifiedGroupKFold(5).split(videos, [v.label for v in videos], [v.group for v in videos])
    return [[videos[index] for index in held_out] for _, held_out in splits]


def glance_aucs(scores, glances):
    """Events' segments, against those of normal videos and against the rest of abnormal videos."""
    columns = []
    for video, score in scores.items():
        marked = sorted(frame * len(score) // video.frames for frame in glances.get(video.path.stem, []))
        marked += [at for a, b in pairwise(marked) if b - a <= SAME_EVENT for at in range(a, b)]
        hit, weight = np.isin(range(len(score)), marked), min(video.frames, MOST_FRAMES[video.label])
        columns.append(np.broadcast_arrays(hit, score, weight, video.label))
    hit, score, weight, label = np.concatenate(columns, axis=1)
    pools = (hit == 1) | (label == 0), label == 1
    return [roc_auc_score(hit[pool], score[pool], sample_weight=weight[pool]) for pool in pools]


def spliced(clips):
    """Four sequences for each source with both classes. All are spliced, and two hold abnormal clips."""
    random = np.random.default_rng(0)
    for group in sorted({clip.group for clip in clips}):
        normal, abnormal = ([c for c in clips if (c.group, c.label) == (group, label)] for label in (0, 1))
        for label in (0, 1, 0, 1) if normal and abnormal else ():
            sequence = list(random.choice(normal, random.integers(50, 100)))
            for _ in range(label * random.integers(1, 4)):
                at = random.integers(len(sequence))
                sequence[at:at] = random.choice(abnormal, random.integers(1, 5))
            yield sequence


@torch.inference_mode()
def score_joined(run, streams, videos):
    crops = [np.concatenate([streams.read(v.video_id)[:, crop] for v in videos]) for crop in range(streams.crops)]
    logits = run.model(run.scaling(torch.from_numpy(np.stack(crops)))).logits
    return logits.double().sigmoid().mean(dim=0).numpy()


def measure(videos, folds, args, config, glances):
    streams, scores, truth, frames = Streams(args.store, args.features), {}, [], []
    for held_out in folds:
        training = sorted(set(videos) - set(held_out), key=lambda video: video.video_id)
        with tempfile.TemporaryDirectory() as out:
            run = train_model(training, args.store, args.features, out, config=config, device="cpu")
        scores |= {video: score_joined(run, streams, [video]) for video in held_out}
        for sequence in () if glances else spliced(held_out):
            truth += [clip.label for clip in sequence for _ in scores[clip]]
            frames += list(score_joined(run, streams, sequence))
    video_auc = roc_auc_score([video.label for video in scores], [each.max() for each in scores.values()])
    return [video_auc, *(glance_aucs(scores, glances) if glances else [roc_auc_score(truth, frames)])]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("store", type=Path)
    parser.add_argument("features", nargs="+")
    parser.add_argument("--glances", type=Path, help="UCF-Crime only: a CSV of video-id,glance")
    parser.add_argument("--duplicates", type=Path, help="with --glances: a CSV of file names, columns a and b")
    args, glances = parser.parse_args(), {}
    if bool(args.glances) != bool(args.duplicates):
        parser.error("give --glances and --duplicates together")
    for row in read_rows(args.glances) if args.glances else ():
        glances.setdefault(row["video-id"], []).append(int(row["glance"]))
    videos = in_split(read_manifest(args.manifest), "train")
    folds = numbered_folds(videos, args.duplicates) if glances else grouped_folds(videos)
    rows = [
        [name, *(f"{value:.3f}" for value in measure(videos, folds, args, config, glances))]
        for name, config in VARIANTS.items()
    ]
    columns = ["Against normal videos", "Within abnormal videos"] if glances else ["Spliced frame AUC"]
    print_table("Held-out training videos", ["Variant", "Video AUC", *columns], rows)


if __name__ == "__main__":
    main()
