"""What a run loses by scoring live: its frame AUC with the whole video, and row by row.

python benchmarks/live_scores.py MANIFEST STORE RUN
"""

import argparse
from pathlib import Path

import torch

from vad.core.timeline import Span
from vad.data_manifests import read_manifest
from vad.detect import LiveScores, ModelScorer, Scores
from vad.evaluate import Evaluator
from vad.evaluate.metrics import compute_metrics
from vad.runs import Run
from vad.store import Streams


def live(scorer, streams, name):
    scores, timeline, pieces = LiveScores(scorer), streams.timeline(name), []
    spans = map(Span, timeline.frames, timeline.frames[1:], timeline.starts, timeline.ends)
    for span, row in zip(spans, streams.read(name), strict=True):
        scores.add(span, row)
        pieces.append(scores.take())
    return Scores.join([piece for piece in [*pieces, scores.take(everything=True)] if piece])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("manifest", "store", "run"):
        parser.add_argument(name, type=Path)
    options = parser.parse_args()
    evaluator, run = Evaluator(read_manifest(options.manifest)), Run.load(options.run)
    scorer, streams = ModelScorer(run, torch.device("cpu")), Streams(options.store, run.record.features)
    results = evaluator.results({video.video_id: live(scorer, streams, video.video_id) for video in evaluator.videos})
    for name, metrics in [("recorded", evaluator.run(run, options.store).metrics), ("live", compute_metrics(results))]:
        print(f"{name}: AUC {metrics['auc']:.3f}, AUC_sub {metrics['auc_sub']:.3f}")


if __name__ == "__main__":
    main()
