"""One experiment with one seed: train it, and evaluate it under both selection rules."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ... import evaluate, reports, train
from ...core.files import write_json
from ...core.identity import sha256
from ...core.outputs import Output
from ...data_manifests import Video, in_split
from ...data_manifests.official import shortfall
from ...extract import ExtractOptions
from ...runs import OtherRunError, Run, RunFolder
from ...store import Streams
from .plan import Experiment

RESULTS_FILE = "results.json"
RESULTS = Output("vad-benchmark", {RESULTS_FILE: rb'{\n  "inputs"'})


def run_folder(out: Path, experiment: Experiment, seed: int) -> Path:
    return out / "runs" / experiment.name / f"seed-{seed}"


@dataclass(frozen=True)
class Trial:
    data: str
    experiment: Experiment
    seed: int
    videos: Sequence[Video]
    store: Path
    out: Path
    options: ExtractOptions
    tensorboard: Path | None = None

    @property
    def folder(self) -> Path:
        return run_folder(self.out, self.experiment, self.seed)

    def train(self) -> Run:
        try:
            return self._train()
        except OtherRunError as error:
            advice = f"Choose another --out, with --store {self.store} to keep the features."
            raise OtherRunError(error.folder, error.differences, advice) from None

    def _train(self) -> Run:
        return train.train_model(
            self.videos,
            self.store,
            self.experiment.features,
            self.folder,
            model=self.experiment.model,
            preset=self.experiment.preset,
            config=self.experiment.config,
            seed=self.seed,
            device=self.options.device,
            precision=self.options.precision,
            tensorboard=self.tensorboard and self.tensorboard / self.experiment.name / f"seed-{self.seed}",
        )

    def measure(self) -> dict[str, Any]:
        """Its steps, and the metrics of `last` (every frame), `last_as_paper` and `best_as_paper`."""
        run, folder, file = self.train(), RunFolder(self.folder), self.folder / RESULTS_FILE
        test = in_split(self.videos, "test")
        sources = Streams(self.store, self.experiment.features).inventory(test).fingerprints
        labels = [(v.video_id, v.label, v.category, v.frames, v.fps, v.anomaly_frames, v.anomaly_seconds) for v in test]
        inputs = [sha256(folder.record), _hash(sources), _hash(labels)]
        if file.exists() and (results := dict(json.loads(file.read_bytes())))["inputs"] == inputs:
            return results
        selected = folder.last.exists()
        last = Run.load(folder.last) if selected else run
        evaluation = evaluate.Evaluator(self.videos, name=self.data).run(last, self.store, device=self.options.device)
        reports.save_evaluation(self.folder / "evaluation", evaluation, clips=self.seed == 0)
        as_paper, scores = (
            evaluate.Evaluator(self.videos, protocol=self.experiment.protocol),
            self.folder / "evaluation/scores.csv",
        )
        is_plain = self.experiment.protocol == "every-frame"
        results = {
            "inputs": inputs,
            "learnt_from": run.record and _hash([sorted(run.record.videos), run.record.labels]),
            "steps": int(run.log[-1]["step"]),
            "partial": shortfall(self.videos[0].benchmark or "", self.videos),
            "last": evaluation.metrics,
            "last_as_paper": (evaluation if is_plain else as_paper.score_file(scores)).metrics,
            "best_as_paper": as_paper.run(run, self.store, device=self.options.device).metrics if selected else None,
        }
        with RESULTS.replace(self.folder) as stage:
            write_json(stage / RESULTS_FILE, results)
        return results


def _hash(facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()
