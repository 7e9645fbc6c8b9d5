"""One backbone's share of a pass: it fills batches across videos, and stores each video as it completes."""

from collections import deque
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from ..core.errors import VideoError
from ..store import FeatureSet, Summary, VideoWriter
from .decode.worker import Finished
from .engines.engine import Engine
from .engines.runner import Pending
from .jobs import Job


@dataclass(eq=False)
class _Task:
    job: Job
    unwritten: int = 0
    """Snippets that are decoded but not yet on disk."""
    writer: VideoWriter | None = None
    end: Finished | None = None
    error: VideoError | None = None


class Lane:
    def __init__(self, engine: Engine, feature_set: FeatureSet, decoder: str, summary: Summary) -> None:
        self._engine, self._set, self._decoder, self._summary = engine, feature_set, decoder, summary
        feature_set.require(engine.target.recipe)
        self._tasks: dict[str, _Task] = {}
        self._batch: list[tuple[_Task, NDArray[np.uint8]]] = []
        self._under_way: deque[tuple[list[_Task], Pending]] = deque()

    def add(self, job: Job, snippet: NDArray[np.uint8], snippets_left: float) -> None:
        task = self._task(job)
        task.unwritten += 1
        self._batch.append((task, snippet))
        if len(self._batch) >= self._engine.runner.batch:
            self._submit(snippets_left)
            self._collect(keep=self._engine.runner.depth)

    def end(self, job: Job, outcome: Finished | VideoError) -> None:
        task = self._task(job)
        if isinstance(outcome, Finished):
            task.end = outcome
        else:
            task.error = outcome
        self._settle(task)

    def flush(self) -> None:
        if self._batch:
            self._submit(snippets_left=0)
        self._collect(keep=0)

    def close(self) -> None:
        for task in self._tasks.values():
            if task.writer:
                task.writer.discard()

    def _task(self, job: Job) -> _Task:
        return self._tasks.setdefault(job.video.video_id, _Task(job))

    def _submit(self, snippets_left: float) -> None:
        batch, self._batch = self._batch, []
        pending = self._engine.submit([snippet for _, snippet in batch], snippets_left)
        self._under_way.append(([task for task, _ in batch], pending))

    def _collect(self, keep: int) -> None:
        while len(self._under_way) > keep:
            tasks, pending = self._under_way.popleft()
            features, start = pending(), 0
            for task, run in groupby(tasks):
                count = len(list(run))
                self._write(task, features[start : start + count])
                start += count

    def _write(self, task: _Task, rows: NDArray[np.float32]) -> None:
        task.unwritten -= len(rows)
        if not task.error:
            task.writer = task.writer or VideoWriter(self._set, task.job.video.video_id)
            try:
                task.writer.append(rows)
            except VideoError as error:
                task.error = error
        self._settle(task)

    def _settle(self, task: _Task) -> None:
        name = task.job.video.video_id
        if task.unwritten or not (task.end or task.error):
            return
        try:
            if task.error:
                raise task.error
            assert task.writer and task.end
            compute = self._engine.compute
            task.writer.commit(
                task.end.timeline,
                task.job.fingerprint,
                damage=task.end.damage,
                remark=task.end.remark,
                assumed_fps=task.end.assumed_fps,
                given_fps=task.job.video.fps,
                made_with={"device": compute.device.type, "precision": compute.precision, "decoder": self._decoder},
            )
        except VideoError as error:
            # The task stays, so that what is still being decoded for it is dropped.
            task.error = error
            self._set.record_failure(name, str(error))
            self._summary.failed[name] = str(error)
        else:
            del self._tasks[name]
            self._summary.stored.add(name)
            self._summary.note(name, task.end.damage, task.end.remark)
        finally:
            if task.writer:
                task.writer.discard()
