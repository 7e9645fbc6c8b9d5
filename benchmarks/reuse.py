"""What reusing a crop's feature while its window is unchanged would gain, and what it would cost.

python benchmarks/reuse.py FOLDER_OF_VIDEOS

It uses real CLIP weights on the whole frame, and the untrained scorer. The gain counts network passes alone,
so it is an upper bound. An event is lost if no event overlaps it at an IoU of 0.5 afterwards.
"""

import sys
import tempfile
from itertools import product
from pathlib import Path

import numpy as np

from vad.core.progress import print_table
from vad.core.survey import find_videos
from vad.data_manifests import Video
from vad.evaluate import EventRule, PromptScorer, find_events, score_videos
from vad.evaluate.metrics import overlap
from vad.extract import extract_features, plan_targets
from vad.extract.decode.worker import Request, Snippet, decode
from vad.extract.geometry import view_of
from vad.store import FeatureSet, Streams, VideoWriter

RULES = {"worst patch": (np.max, (8, 16, 32, 48)), "whole window": (np.mean, (1, 2, 3, 4))}
"""How the change in each 16-pixel patch is summed up, and the thresholds to try, in grey levels."""


def sources(pictures, summarise, threshold):
    """For each snippet, the one whose feature it would take."""
    chosen = []
    for index, picture in enumerate(pictures):
        change = np.abs(picture - pictures[chosen[-1]]).reshape(14, 16, 14, -1).mean(axis=(1, 3)) if chosen else np.inf
        chosen.append(index if summarise(change) > threshold else chosen[-1])
    return chosen


def spans(scores):
    return [
        (name, (e.start_seconds, e.end_seconds))
        for name in scores
        for e in find_events(name, scores[name], EventRule())
    ]


def measure(videos, store):
    (target,), scorer, pictures = plan_targets(["clip"], crops=1), PromptScorer(), {}
    extract_features(videos, store, [target])
    exact, before = FeatureSet(store, "clip"), score_videos(scorer, Streams(store, ["clip"]), videos)
    for video in videos:
        messages = decode(Request(video.path, None, target.recipe.rate, (view_of(target.recipe),)))
        pictures[video.video_id] = [m.pictures[0][0].astype(np.int16) for m in messages if isinstance(m, Snippet)]
    for rule, (summarise, thresholds) in RULES.items():
        for threshold in thresholds:
            reused, passes, cosines = FeatureSet.create(store, "reused", target.recipe), 0, []
            for name, own in pictures.items():
                chosen, features = sources(own, summarise, threshold), exact.features(name).astype(np.float32)
                writer, unit = VideoWriter(reused, name), features / np.linalg.norm(features, axis=-1, keepdims=True)
                writer.append(features[chosen])
                writer.commit(exact.entry(name).timeline, exact.entry(name).source)
                passes += len(set(chosen))
                cosines += (unit * unit[chosen]).sum(axis=(1, 2)).tolist()
            after = score_videos(scorer, Streams(store, ["reused"]), videos)
            moved = max(np.abs(after[name].values - before[name].values).max() for name in before)
            kept = {a for a, b in product(spans(before), spans(after)) if a[0] == b[0] and overlap(a[1], b[1]) >= 0.5}
            lost = f"{len(spans(before)) - len(kept)} of {len(spans(before))}"
            yield rule, str(threshold), f"{len(cosines) / passes:.2f}×", f"{min(cosines):.3f}", f"{moved:.2f}", lost


def main():
    videos = [Video(path, str(path)) for path in find_videos(Path(sys.argv[1])).videos]
    with tempfile.TemporaryDirectory() as store:
        header = ["Change in", "Threshold", "Gain", "Lowest cosine", "Largest change in a score", "Events lost"]
        print_table(f"{len(videos)} videos", header, list(measure(videos, store)))


if __name__ == "__main__":
    main()
