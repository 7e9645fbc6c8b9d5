"""Time and peak memory of the commands on small and large inputs, with the tests' trivial backbone.

python benchmarks/scale.py [start] [video] [manifest] [scoring]
"""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
from footage import write_footage

from vad.core.identity import Fingerprint
from vad.core.progress import print_table
from vad.core.timeline import Timeline
from vad.data_manifests import Video, write_manifest
from vad.data_manifests.media import video_fingerprint
from vad.extract import plan_targets
from vad.store import FeatureSet, Recipe, VideoWriter

ROOT = Path(__file__).parents[1]
HOUR = 108_000
TRIVIAL = ("--backbone", "trivial-video", "--crops", 1)
# A small parent measures each command, since a child starts with the peak memory of whatever forked it.
MEASURE = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def run(label, command, *arguments, with_trivial=False):
    program = [Path(sys.executable).with_name(command)]
    if with_trivial or TRIVIAL[1] in arguments:
        program = [sys.executable, "-m", "tests.support.commands", command]
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", MEASURE, *map(str, [*program, *arguments])], cwd=ROOT, capture_output=True
    )
    if done.returncode:
        sys.exit(done.stderr.decode())
    return command, label, f"{time.perf_counter() - start:.2f} s", f"{int(done.stdout) / 1e3:,.0f} MB"


def store(feature_set, video, array, fingerprint):
    writer = VideoWriter(feature_set, video.video_id)
    writer.append(array)
    writer.commit(Timeline.of_snippets(len(array), 16 * len(array), 30), fingerprint)


def clips(folder, count):
    """Two seconds each, in folders by label. An empty box of another size makes each file a different one."""
    data, videos = write_footage(folder / "clip.mp4", 60).path.read_bytes(), []
    for number in range(count):
        (path := folder / str(count) / ("normal", "odd")[number % 2] / f"{number}.mp4").parent.mkdir(
            parents=True, exist_ok=True
        )
        path.write_bytes(data + b"\0\0\0\x10free" + number.to_bytes(8))
        videos.append(Video(path, str(number), number % 2))
    write_manifest(videos, folder / f"{count}.csv")
    return videos


def start(folder):
    for point in distribution("vad-pipeline").entry_points:
        yield run("--help", point.name, "--help")
    features = FeatureSet.create(folder / "store", "clip", plan_targets(["clip"], crops=1)[0].recipe)
    for video in clips(folder, 1900):  # With as many snippets as UCF-Crime's videos have.
        store(features, video, np.ones((453, 1, 512), np.float32), video_fingerprint(video.path))
    arguments = "--store", folder / "store", "--backbone", "clip", "--crops", 1
    yield run("clip, 1,900 videos, nothing to do", "vad-extract", folder / "1900.csv", *arguments)


def video(folder):
    for label, frames, size in [
        ("6 minutes at 240p", HOUR // 10, (320, 240)),
        ("1 hour at 240p", HOUR, (320, 240)),
        ("1 minute at 1080p", HOUR // 60, (1920, 1080)),
        ("1 hour at 48p", HOUR, (64, 48)),
        ("10 hours at 48p", 10 * HOUR, (64, 48)),
    ]:
        write_manifest([write_footage(folder / f"{label}.mp4", frames, size)], folder / "m.csv", overwrite=True)
        yield run(label, "vad-extract", folder / "m.csv", "--store", folder / "store", *TRIVIAL)


def manifest(folder):
    for count in (10_000, 100_000):
        for number in range(count):
            (path := folder / str(count) / ("normal", "odd")[number % 2] / f"cam{number // 1000}").mkdir(
                parents=True, exist_ok=True
            )
            (path / f"{number}.mp4").touch()
        sheet = "".join(f"{number}.mp4,1,2\n" for number in range(1, count, 2))
        (folder / "events.csv").write_text(f"file,start,end\n{sheet}")
        output = folder / f"{count}.csv"
        yield run(
            f"{count:,} rows",
            "vad-manifest",
            "folder",
            folder / str(count),
            "--labels",
            folder / "events.csv",
            "-o",
            output,
        )
        rows = "".join(f"{n}.mp4,0,90,0.{n}\n" for n in range(count))
        (folder / "scores.csv").write_text(f"video,start_frame,end_frame,score\n{rows}")
        yield run(
            f"{count:,} rows, --scores", "vad-eval", output, "--scores", folder / "scores.csv", "--out", folder / "out"
        )


def scoring(folder):
    from vad.models import MODELS
    from vad.train import train_model

    random, lengths = np.random.default_rng(0), {"a": 32, "b": 32, "6100": 6100, "61000": 61_000}
    videos = {name: Video(folder / name, name, int(name == "a"), "train") for name in lengths}
    for name, width in {"action": 2048, "hoi": 256}.items():
        features = FeatureSet.create(folder, name, Recipe(width=width, crops=("whole",)))
        for key, rows in lengths.items():
            store(features, videos[key], random.random((rows, 1, width), np.float32), Fingerprint(key, key))
    for model in MODELS:
        names, config = ["action", "hoi"][: 1 + (model == "vadhoi")], {"training": {"steps": 1}}
        train_model([videos["a"], videos["b"]], folder, names, folder / model, model=model, config=config)
        for key in ("6100", "61000"):
            write_manifest([replace(videos[key], split="test")], folder / "m.csv", overwrite=True)
            arguments = "--store", folder, "--model", folder / model, "--out", folder / "out"
            yield run(f"{model}, {int(key):,} snippets", "vad-eval", folder / "m.csv", *arguments)


def main():
    parts = {part.__name__: part for part in (start, video, manifest, scoring)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            print_table(
                f"{name}, on {os.cpu_count()} cores",
                ["Command", "Input", "Time", "Memory"],
                list(parts[name](Path(folder))),
            )


if __name__ == "__main__":
    main()
