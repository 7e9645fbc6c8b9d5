"""The one training loop."""

import copy
import json
import math
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import safetensors
import torch
from torch.optim.swa_utils import get_ema_multi_avg_fn

from ..core.device import Compute
from ..core.errors import VadError
from ..core.files import write_bytes
from ..core.progress import log, progress_bar
from ..models import Batch
from ..models.checkpoints import State, serialised
from ..runs import RunRecord
from .board import Logger
from .data import TrainingData

LOGGED_ROWS = 40
CHECKPOINT_SECONDS = 20.0
DIVERGED = 1000
"""Times the first loss."""


class Trainer:
    """Holds all that changes in training. Randomness is drawn anew from the seed at each step, so none is saved."""

    def __init__(self, plan: RunRecord, compute: Compute) -> None:
        assert plan.training
        self._plan, self._compute = plan, compute
        self._settings = settings = plan.training
        torch.manual_seed(plan.seed)
        self._model = plan.build_model().to(compute.device)
        self.kept = copy.deepcopy(self._model) if settings.average else self._model
        """What a run would keep now: the weights, or their moving average."""
        fused = compute.device.type != "mps"  # There it ignores the scaling of the loss, before torch 2.13.
        self._optimiser = torch.optim.Adam(
            self._model.parameters(), settings.learning_rate, weight_decay=settings.weight_decay, fused=fused
        )
        self._loss_scaler = torch.GradScaler(compute.device.type, enabled=compute.dtype == torch.float16)
        self.step = 0
        self.log: list[dict[str, float]] = []
        self.best: State = {}
        self.best_step, self._best_value = 0, -1.0

    def fit(
        self,
        data: TrainingData,
        checkpoint: Path | None = None,
        judge: Callable[[], float] | None = None,
        logger: Logger = lambda _: None,
    ) -> None:
        """Train to the end, from `checkpoint` if there is one. `judge` rates `kept` on a held-out split."""
        if checkpoint and checkpoint.exists():
            self._restore(checkpoint)
            log.info("Resuming at step %d.", self.step)
        for earlier in self.log:
            logger(earlier)
        steps, save_at = data.steps, time.monotonic() + CHECKPOINT_SECONDS
        with progress_bar(f"Training {self._plan.model} on {self._compute}", steps, "steps", self.step) as progress:
            while self.step < steps:
                batch = data.batch(self._plan.seed, self.step, self._compute.device)
                row = self.take_step(batch)
                judged = judge and (self.step % self._settings.select_every == 0 or self.step == steps)
                if judge and judged:
                    self.kept.eval()
                    row[f"held_out.{self._settings.select}"] = self._keep_if_best(judge())
                if judged or self.step in (1, steps) or self.step % max(steps // LOGGED_ROWS, 5) == 0:
                    self.log.append({"step": self.step, **row, **self._diagnose(batch)})
                    logger(self.log[-1])
                progress.update()
                if checkpoint and (start := time.monotonic()) > save_at and self.step < steps:
                    self._save(checkpoint)
                    save_at = time.monotonic() + max(CHECKPOINT_SECONDS, 30 * (time.monotonic() - start))
        self.kept.eval()

    def take_step(self, batch: Batch) -> dict[str, float]:
        """One update. Returns the terms of the loss."""
        torch.manual_seed(int(np.random.SeedSequence([self._plan.seed, self.step]).generate_state(1)[0]))
        with self._compute.autocast():
            terms = self._model.train().losses(batch)
        if not (isinstance(terms, dict) and all(getattr(term, "ndim", None) == 0 for term in terms.values())):
            raise VadError(f"The losses of {self._plan.model} must be a dict from names to tensors of one number.")
        values = torch.stack([term.float() for term in terms.values()])
        self._optimiser.zero_grad()
        self._loss_scaler.scale(values.sum()).backward()
        settings = self._settings
        if settings.clip_norm:
            self._loss_scaler.unscale_(self._optimiser)
            torch.nn.utils.clip_grad_norm_(self._model.parameters(), settings.clip_norm)
        self._optimiser.param_groups[0]["lr"] = settings.learning_rate * min(
            (self.step + 1) / (settings.warm_up or 1), 1
        )
        self._loss_scaler.step(self._optimiser)
        self._loss_scaler.update()
        self.step += 1
        if decay := settings.average:
            # Early on it is a plain mean, so that the random initial weights do not linger.
            share = max(1 - decay, 1 / self.step)
            get_ema_multi_avg_fn(1 - share)(_numbers(self.kept), _numbers(self._model), self.step)
        row = {f"loss.{name}": value for name, value in zip(terms, values.tolist(), strict=True)}
        self._require_convergence(sum(row.values()))
        return row

    def _require_convergence(self, loss: float) -> None:
        first = sum(value for name, value in self.log[0].items() if name.startswith("loss.")) if self.log else math.inf
        if not loss < DIVERGED * max(first, 1):
            raise VadError(
                f"The loss diverged to {loss:.3g} at step {self.step}. Lower training.learning_rate "
                f"from {self._settings.learning_rate:g}, or use --precision float32."
            )

    @torch.no_grad()
    def _diagnose(self, batch: Batch) -> dict[str, float]:
        with self._compute.autocast():
            return {name: float(value) for name, value in self.kept.eval().diagnose(batch).items()}

    def _keep_if_best(self, value: float) -> float:
        if value > self._best_value:
            self.best = {key: tensor.cpu().clone() for key, tensor in self.kept.state_dict().items()}
            self.best_step, self._best_value = self.step, value
        return value

    def _save(self, path: Path) -> None:
        parts = {"model": self._model.state_dict(), "best": self.best, **self._optimiser.state_dict()["state"]}
        if self.kept is not self._model:
            parts["average"] = self.kept.state_dict()
        tensors = {f"{part}/{key}": x for part, state in parts.items() for key, x in state.items()}
        facts = [self.step, self.best_step, self._best_value, self.log, self._loss_scaler.state_dict()]
        write_bytes(path, serialised(tensors, {"facts": json.dumps(facts)}))

    def _restore(self, path: Path) -> None:
        parts: dict[str, State] = {}
        with safetensors.safe_open(path, "pt") as file:
            self.step, self.best_step, self._best_value, self.log, scaler = json.loads(file.metadata()["facts"])
            for name in file.keys():  # noqa: SIM118
                part, _, key = name.partition("/")
                parts.setdefault(part, {})[key] = file.get_tensor(name).clone()
        self._model.load_state_dict(parts.pop("model"))
        if "average" in parts:
            self.kept.load_state_dict(parts.pop("average"))
        self.best = parts.pop("best", {})
        moments = {int(index): state for index, state in parts.items()}
        self._optimiser.load_state_dict({**self._optimiser.state_dict(), "state": moments})
        if scaler:
            self._loss_scaler.load_state_dict(scaler)


def _numbers(model: torch.nn.Module) -> list[torch.Tensor]:
    """Weights and running statistics."""
    return [each for each in (*model.parameters(), *model.buffers()) if each.is_floating_point()]
