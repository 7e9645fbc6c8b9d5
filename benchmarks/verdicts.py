"""A simulated reviewer answers from the labels; the lessons are then tried on videos that it has not reviewed.

python -m benchmarks.verdicts ../shared/data/fights/clips.csv --out DIR
"""

import argparse
import random
from pathlib import Path

import numpy as np

from vad.data_manifests import read_manifest
from vad.data_manifests.cameras import Camera, Cameras
from vad.detect import find_events
from vad.detect.events import smooth
from vad.evaluate.alarms import Alarms
from vad.evaluate.curves import Curve
from vad.evaluate.results import Result
from vad.evaluate.truth import Truth, frame_truth
from vad.findings import Findings
from vad.review import learn_from_verdicts
from vad.workflows import Detector

COUNTS = (10, 20, 50)
REVIEWED = 0.6
QUEUE_THRESHOLD = 0.3
"""Low enough for fifty events in these sets."""
ONE_CAMERA = Cameras({"all": Camera(source="/")})
"""Folders such as fight/ would be taken for cameras, and so give the labels away."""
RECALLS = (0.5, 0.6, 0.7, 0.8)
QUIET_SECONDS, CLEAR_SECONDS = 10, 3


def truth_of(video, timeline):
    """An abnormal video without times is one event."""
    return frame_truth(video, timeline) if video.has_frame_labels else Truth(None, None, [(0, timeline.duration)])


def measure(detector, videos, cache):
    """Event AP at IoU 0.1; and the 10 s stretches clear of any event that pass a threshold which finds most events."""
    detector.cameras = ONE_CAMERA
    scores, results, true, quiet = detector.detect(*videos, cache=cache).scores, [], [], []
    for name, own in scores.items():
        truth, timeline, levels = (
            truth_of(videos[name], own.timeline),
            own.timeline,
            smooth(own, detector.rule.smoothing),
        )
        results.append(Result(videos[name], own, truth, find_events(name, own, detector.rule)))
        clear = np.ones(len(levels), bool)
        for start, end in truth.events:
            true.append(levels[(timeline.ends > start) & (timeline.starts < end)].max())
            clear &= (timeline.ends < start - CLEAR_SECONDS) | (timeline.starts > end + CLEAR_SECONDS)
        stretch = timeline.starts // QUIET_SECONDS
        quiet += [levels[clear & (stretch == each)].max() for each in np.unique(stretch[clear])]
    is_true = np.arange(len(true) + len(quiet)) < len(true)
    curve = Curve.of(true + quiet, is_true, ~is_true)
    return Alarms(results).precisions()["0.1"], curve.false_alarms[curve.recall.searchsorted(RECALLS)].mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifests", nargs="+")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--split", help="Use only this split's videos.")
    parser.add_argument("--seeds", type=int, default=10)
    options = parser.parse_args()
    listed = [video for path in options.manifests for video in read_manifest(path)]
    videos = {str(video.path): video for video in listed if options.split in (None, video.split)}
    untrained, cache = Detector.untrained(), options.out / "features"
    untrained.rule = untrained.rule.model_copy(update={"threshold": QUEUE_THRESHOLD})
    untrained.cameras = ONE_CAMERA
    detection = untrained.detect(*videos, cache=cache)
    detection.save(options.out)
    with Findings(options.out) as findings:
        answers = {}
        for finding in findings.select():
            event = finding.event
            if event.video in videos:
                true = truth_of(videos[event.video], detection.scores[event.video].timeline).events
                answers[event] = (
                    "right" if any(event.start_seconds < b and event.end_seconds > a for a, b in true) else "wrong"
                )
        for order in ("strongest first", "as they come"):
            figures, used = [], []
            for seed in range(options.seeds):
                names = random.Random(seed).sample(sorted(videos), len(videos))
                reviewed, rest = np.split(np.array(names), [round(REVIEWED * len(names))])
                queue = [event for name in reviewed for event in answers if event.video == name]
                queue = sorted(queue, key=lambda event: -event.peak_score) if order == "strongest first" else queue
                unseen = {str(name): videos[name] for name in rest}
                figures.append([measure(untrained, unseen, cache)])
                for count in COUNTS:
                    findings.judge(
                        {each.id: None for each in findings.select()} | {e.id: answers[e] for e in queue[:count]}
                    )
                    learn_from_verdicts(findings).save(options.out / "run")
                    figures[-1].append(measure(Detector.load(options.out / "run"), unseen, cache))
                used.append([[answers[e] for e in queue[: COUNTS[-1]]].count(kind) for kind in ("right", "wrong")])
            print(f"{order}; at the end, {np.mean(used, axis=0)} right and wrong")
            gains = np.array(figures)[..., 0] - np.array(figures)[:, :1, 0]
            for count, (ap, alarms), worst in zip(
                [0, *COUNTS], np.mean(figures, axis=0), gains.min(axis=0), strict=True
            ):
                print(
                    f"  {count:2} verdicts: AP {ap:.3f} (worst change {worst:+.3f}), {alarms:.1f} false alarms",
                    flush=True,
                )


if __name__ == "__main__":
    main()
