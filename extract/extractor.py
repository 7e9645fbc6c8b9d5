"""One pass over some videos: each is decoded once, for all the backbones that lack it."""

import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path

import torch

from ..core.device import Compute
from ..core.progress import clock, log, progress_bar
from ..store import FeatureSet, Summary
from .decode.pool import decode_all
from .decode.worker import Request, Snippet
from .engines.engine import Engine
from .execution import Execution
from .geometry import view_of
from .jobs import Job
from .lane import Lane
from .targets import Target

MOST_WORKERS = 16
LONG_JOB_SECONDS = 1800
SETTLED_SECONDS = 60
"""By then compiling is over, and the rate means something."""


class Extractor:
    """Holds the networks, so that one pass after another finds them warm."""

    def __init__(self, targets: Sequence[Target], execution: Execution) -> None:
        self._execution = execution
        self.compute = Compute.choose(execution.device, execution.precision)
        self.engines = {
            target.name: Engine(target, self.compute, guard=execution.precision == "auto", batch=execution.batch)
            for target in targets
        }

    def run(self, jobs: Sequence[Job], store: Path | str) -> Summary:
        summary, estimate, done, began = Summary(), _Estimate(jobs), 0, time.monotonic()
        advice_at = time.monotonic() + SETTLED_SECONDS if self._could_be_cheaper() else None
        with ExitStack() as stack:
            lanes = {
                name: Lane(engine, FeatureSet(store, name), self._execution.decoder, summary)
                for name, engine in self.engines.items()
            }
            for lane in lanes.values():
                stack.callback(lane.close)
            messages = stack.enter_context(closing(decode_all(*self._requests(jobs))))
            progress = stack.enter_context(progress_bar(f"Extracting on {self.compute}", 0, "snippets"))
            for index, message in messages:
                job = jobs[index]
                progress.total = round(
                    estimate.update(index, message.expected if isinstance(message, Snippet) else None)
                )
                if isinstance(message, Snippet):
                    for name, pictures in zip(job.sets, message.pictures, strict=True):
                        lanes[name].add(job, pictures, progress.total - done)
                    done += 1
                    progress.update()
                else:
                    for name in job.sets:
                        lanes[name].end(job, message)
                seconds_left = (time.monotonic() - began) * (progress.total / max(done, 1) - 1)
                if advice_at and time.monotonic() > advice_at and seconds_left > LONG_JOB_SECONDS:
                    log.info(
                        "About %s left. --crops 1, into a new --name, is up to ten times as fast.", clock(seconds_left)
                    )
                    advice_at = None
            for lane in lanes.values():
                lane.flush()
        return summary

    def _could_be_cheaper(self) -> bool:
        many_crops = any(len(engine.target.recipe.crops) > 1 for engine in self.engines.values())
        return many_crops and self.compute.device.type == "cpu"

    def _requests(self, jobs: Sequence[Job]) -> tuple[list[Request], int]:
        """What to ask of the decoders, and how many of them to start."""
        cores = torch.get_num_threads()
        # On a CPU the networks need the cores. Beside a GPU, decoding is what takes them.
        wanted = max(2, cores // 4 if self.compute.device.type == "cpu" else min(cores - 2, MOST_WORKERS))
        workers = min(self._execution.workers or wanted, len(jobs))
        threads = min(max(cores // max(workers, 1), 1), 8)
        requests = []
        for job in jobs:
            recipes = [self.engines[name].target.recipe for name in job.sets]
            rate = None if recipes[0].rate == "native" else recipes[0].rate
            views = tuple(view_of(recipe) for recipe in recipes)
            requests.append(Request(job.video.path, job.video.fps, rate, views, self._execution.decoder, threads))
        return requests, workers


class _Estimate:
    """The number of snippets in all. Videos not yet opened are taken to be like the others, byte for byte."""

    def __init__(self, jobs: Sequence[Job]) -> None:
        self._weights = [job.weight for job in jobs]
        self._total_weight = sum(self._weights)
        self._decoded = [0] * len(jobs)
        self._lengths: dict[int, int] = {}
        self._known_weight = self._known_length = 0

    def update(self, index: int, promised: int | None) -> float:
        """Count a snippet of a video whose header promises so many; or with None, the video's end."""
        self._decoded[index] += promised is not None
        length = max(self._decoded[index], promised or 0)
        if index not in self._lengths:
            self._known_weight += self._weights[index]
        self._known_length += length - self._lengths.get(index, 0)
        self._lengths[index] = length
        return self._known_length * self._total_weight / self._known_weight
