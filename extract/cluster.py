"""Extraction over Ray. Every machine must see the videos and the store at the same paths."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..core.cluster import ATTEMPTS, ray_session
from ..core.errors import VadError
from ..core.files import prepare_folder
from ..core.progress import log, progress_bar
from ..store import FeatureSet, Summary
from .execution import Execution
from .jobs import Job, plan_jobs
from .targets import Target, target_for

MOST_VIDEOS_AT_ONCE = 16
"""Several a call keep a GPU's decoders busy; few keep the workers' loads even."""


class Worker:
    def __init__(self, targets: Sequence[Target], store: Path, execution: Execution) -> None:
        self._targets, self._store, self._execution = targets, store, execution
        self._extractor: Any = None

    def extract(self, jobs: Sequence[Job]) -> Summary | VadError | OSError:
        """Errors are returned, so that users see them as they are and not as Ray's traceback."""
        from .extractor import Extractor

        try:
            if not self._extractor:
                # Weights that lie in the caller's cache alone are downloaded again here.
                here = [
                    t if not t.weights.path or t.weights.path.exists() else target_for(t.name, t.recipe)
                    for t in self._targets
                ]
                self._extractor = Extractor(here, self._execution)
            # A worker that died may have finished some of them.
            sets = [FeatureSet(self._store, target.name) for target in self._targets]
            left, summary = plan_jobs([job.video for job in jobs], sets, replace=True)
            summary = replace(summary, stored=summary.skipped, skipped=set())
            summary.update(self._extractor.run(left, self._store))
        except (VadError, OSError) as error:
            return error
        return summary


def extract_on_cluster(
    jobs: Sequence[Job], targets: Sequence[Target], store: Path, execution: Execution, address: str
) -> Summary:
    """The longest videos go first, and a dead worker's videos are tried again, one at a time."""
    summary, store = Summary(), store.absolute()
    ordered = [replace(job, video=replace(job.video, path=job.video.path.absolute())) for job in jobs]
    ordered.sort(key=lambda job: -job.weight)
    with (
        ray_session(address) as workers,
        progress_bar("Extracting over Ray", sum(j.weight for j in jobs) / 1e6, "MB") as progress,
    ):
        import ray

        def start_worker() -> Any:
            return ray.remote(Worker).options(**workers.resources).remote(targets, store, execution)

        waiting = deque((share, 1) for share in _shares(ordered, workers.number))
        idle = [start_worker() for _ in range(min(workers.number, len(waiting)))]
        running: dict[Any, tuple[Any, list[Job], int]] = {}
        while waiting or running:
            while waiting and idle:
                worker, (share, attempt) = idle.pop(), waiting.popleft()
                running[worker.extract.remote(share)] = worker, share, attempt
            (done,), _ = ray.wait(list(running))
            worker, share, attempt = running.pop(done)
            try:
                outcome = ray.get(done)
            except (ray.exceptions.RayActorError, ray.exceptions.OutOfMemoryError):
                log.warning("A worker died on %s.", ", ".join(job.video.video_id for job in share))
                idle.append(start_worker())
                if attempt < ATTEMPTS:
                    waiting.extendleft(([job], attempt + 1) for job in reversed(share))
                else:
                    summary.failed |= {job.video.video_id: f"{ATTEMPTS} workers died on it" for job in share}
                continue
            if not isinstance(outcome, Summary):
                raise outcome
            idle.append(worker)
            summary.update(outcome)
            progress.update(sum(job.weight for job in share) / 1e6)
    for target in targets:
        prepare_folder(FeatureSet(store, target.name).folder)
    return summary


def _shares(longest_first: Sequence[Job], workers: int) -> list[list[Job]]:
    most_bytes = sum(job.weight for job in longest_first) / (8 * workers)
    shares: list[list[Job]] = []
    for job in longest_first:
        if (
            not shares
            or len(shares[-1]) == MOST_VIDEOS_AT_ONCE
            or sum(j.weight for j in [*shares[-1], job]) > most_bytes
        ):
            shares.append([])
        shares[-1].append(job)
    return shares
