"""Ten-crop extraction beside the stock way: alternating, in one run, on the same threads.

python benchmarks/extraction.py [BACKBONE ...] [--videos DIR] [--precision float32] [--device cuda]
"""

import argparse
import multiprocessing
import resource
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from footage import write_footage
from stock import Stock

from vad.core.device import Compute
from vad.core.progress import print_table
from vad.data_manifests import Video
from vad.data_manifests.survey import find_videos
from vad.extract import STAND_IN, ExtractOptions, Extractor, extract_features, plan_targets
from vad.extract.decode.worker import Request, decode
from vad.extract.geometry import view_of

COMPARED_SNIPPETS = 4


class Contender:
    """Each lives in a process of its own, so that its peak memory is its own."""

    current: "Contender"

    def __init__(self, target, execution, sample, ours):
        self.target, self.execution = target, execution
        if ours:
            self.extractor = Extractor([target], execution)
            self.network = self.extractor.networks[target.name]
            self.network.submit(sample[:1], snippets_left=np.inf)()
        else:
            self.stock = Stock(target, Compute.choose(execution.device).device)
        self.ours, self.sample = ours, sample
        Contender.current = self

    def features(self):
        if self.ours:
            return np.concatenate([self.network.submit([snippet], 0)() for snippet in self.sample])
        return torch.stack([self.stock.features(torch.from_numpy(snippet)) for snippet in self.sample]).numpy()

    def seconds_a_snippet(self, videos, most_stock_snippets):
        """From files to features, decoding included."""
        with tempfile.TemporaryDirectory() as store:
            start = time.perf_counter()
            if not self.ours:
                count = self.stock.extract(videos, most_stock_snippets)
                return (time.perf_counter() - start) / count
            extract_features(videos, store, [self.target], self.execution, extractor=self.extractor)
            seconds = time.perf_counter() - start
            return seconds / sum(len(np.load(file, mmap_mode="r")) for file in Path(store).rglob("*.npy"))

    def peak_gigabytes(self):
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6

    def precision(self):
        return self.network.compute.precision


def call(method, *arguments):
    return getattr(Contender.current, method)(*arguments)


def agreement(ours, exact):
    """The lowest cosine; the same with the mean feature taken away; and that again for the wrong crops."""
    ours, exact = torch.from_numpy(ours), torch.from_numpy(exact)
    mean = exact.mean(dim=(0, 1))
    pairs = [(ours, exact), (ours - mean, exact - mean), (ours.roll(1, 1) - mean, exact - mean)]
    return [float(F.cosine_similarity(a, b, dim=-1).min()) for a, b in pairs]


def compare(name, videos, options):
    real = name in options.real_weights
    (target,) = plan_targets([name], fps="native", weights={} if real else {name: STAND_IN})
    execution, views = ExtractOptions(options.device, options.precision), (view_of(target.recipe),)
    sample = [next(decode(Request(video.path, None, None, views))).pictures[0] for video in videos[:COMPARED_SNIPPETS]]
    spawn = multiprocessing.get_context("spawn")
    with (
        ProcessPoolExecutor(1, spawn, Contender, (target, execution, sample, True)) as ours,
        ProcessPoolExecutor(1, spawn, Contender, (target, execution, sample, False)) as stock,
    ):
        cosines = agreement(*(side.submit(call, "features").result() for side in (ours, stock)))
        rounds = [
            [side.submit(call, "seconds_a_snippet", videos, options.stock_snippets).result() for side in (ours, stock)]
            for _ in range(options.rounds)
        ]
        memory, precision = (ours.submit(call, method).result() for method in ("peak_gigabytes", "precision"))
    fast, slow = map(statistics.median, zip(*rounds, strict=True))
    ratios = [theirs / own for own, theirs in rounds]
    share = 10e9 * target.backbone.gflop / fast / Compute.choose(options.device, precision).peak_flops()
    return [
        f"{name}, {'real' if real else 'stand-in'}",
        precision,
        f"{16 / fast:,.1f}",
        f"{16 / slow:,.1f}",
        f"{statistics.median(ratios):.2f}× ({min(ratios):.2f}–{max(ratios):.2f})",
        f"{share:.0%}",
        f"{memory:.1f} GB",
        *(f"{cosine:.5f}" for cosine in cosines),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backbones", nargs="*", default=["clip", "i3d", "i3d-r50", "hotr"])
    parser.add_argument("--videos", type=Path, help="real footage; by default it is generated, at 240p")
    parser.add_argument("--count", type=int, help="how many videos")
    parser.add_argument("--real-weights", nargs="*", default=[], help="backbones to download weights for")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    compute = Compute.choose(options.device, options.precision)
    count, frames, options.stock_snippets = (5, 96, 3) if compute.device.type == "cpu" else (28, 1920, 100)
    with tempfile.TemporaryDirectory() as folder:
        if options.videos:
            paths, wanted = find_videos(options.videos).videos, options.count or count
            videos = [Video(path, str(path)) for path in paths[:: max(len(paths) // wanted, 1)][:wanted]]
        else:
            videos = [write_footage(Path(folder, f"{n}.mp4"), frames, seed=n) for n in range(options.count or count)]
        header = ["Backbone, weights", "Precision", "Frames a second", "Stock", "Ratio", "Of peak", "Memory"]
        for name in options.backbones:
            title = f"{compute.device}, {torch.get_num_threads()} threads"
            print_table(title, [*header, "Cosine", "Centred", "Wrong crop"], [compare(name, videos, options)])


if __name__ == "__main__":
    main()
