"""One experiment with one seed: train it, and evaluate it under both selection rules."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...core.files import sha256, write_json
from ...data_manifests import Video
from ...evaluate import Evaluator
from ...extract import Execution
from ...runs import Run
from ...runs.run import RECORD_FILE
from ...train import train_model
from ...train.folder import LAST_FOLDER
from .plan import Experiment


@dataclass(frozen=True)
class Trial:
    experiment: Experiment
    seed: int
    videos: Sequence[Video]
    store: Path
    out: Path
    execution: Execution
    teacher: "Trial | None" = None

    @property
    def folder(self) -> Path:
        return self.out / "runs" / self.experiment.name / f"seed-{self.seed}"

    def train(self) -> Run:
        return train_model(
            self.videos,
            self.store,
            self.experiment.features,
            self.folder,
            model=self.experiment.model,
            preset=self.experiment.preset,
            config=self.experiment.config,
            seed=self.seed,
            teacher=self.teacher.folder if self.teacher else None,
            device=self.execution.device,
            precision=self.execution.precision,
        )

    def train_only(self) -> None:
        self.train()

    def measure(self) -> dict[str, Any]:
        """Its steps, and the metrics of `last` (every frame), `last_as_paper` and `best_as_paper`."""
        run, file = self.train(), self.folder / "results.json"
        inputs = [sha256(self.folder / RECORD_FILE), sha256(self.out / "manifest.csv")]
        if file.exists() and (results := dict(json.loads(file.read_bytes())))["inputs"] == inputs:
            return results
        selected = (self.folder / LAST_FOLDER).exists()
        last = Run.load(self.folder / LAST_FOLDER) if selected else run
        evaluation = Evaluator(self.videos).run(last, self.store, device=self.execution.device)
        evaluation.save(self.folder / "evaluation")
        as_paper = Evaluator(self.videos, protocol=self.experiment.protocol)
        results = {
            "inputs": inputs,
            "steps": int(run.log[-1]["step"]),
            "last": evaluation.metrics,
            "last_as_paper": as_paper.score_file(self.folder / "evaluation" / "scores.csv").metrics,
            "best_as_paper": as_paper.run(run, self.store, device=self.execution.device).metrics if selected else None,
        }
        write_json(file, results)
        return results
