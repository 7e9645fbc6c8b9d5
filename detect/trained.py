"""The scorer of a trained run."""

import numpy as np
import torch
from numpy.typing import NDArray

from ..core.errors import VadError
from ..runs import Run
from .stream import MARGINS_A_WINDOW, Features

ROWS_A_BATCH = 4096
LIVE_ROWS = 64


class ModelScorer:
    """It works in float32 on every device, and one video at a time, so scores depend on neither."""

    def __init__(self, run: Run, device: torch.device) -> None:
        assert run.model
        self.run, self._model, self._device = run, run.model.to(device), device
        reach, training = self._model.reach, run.record and run.record.training
        self.window = (training.window if training else None) or (reach and MARGINS_A_WINDOW * reach)
        self.memory = reach or LIVE_ROWS

    @torch.inference_mode()
    def score(self, features: Features, newest: int | None = None) -> tuple[NDArray[np.float64], NDArray[np.float32]]:
        """The mean over crops; and what the classifier read of the first, then its fit to each category."""
        scores, readings = [], list[NDArray[np.float32]]()
        for crops in torch.tensor(features).transpose(0, 1).split(max(ROWS_A_BATCH // len(features), 1)):
            scaled = self.run.scaling(crops.contiguous().to(self._device))
            logits, embedding = self._model(scaled)
            # In float32 a sigmoid reaches 1 at a logit of 17, and confident scores would tie.
            scores.append(logits.cpu().double().sigmoid())
            if not readings:
                fits = [scaled[0].cpu() @ each[:-1] + each[-1] for each in self.run.categories.values()]
                readings = [torch.column_stack([embedding[0].cpu(), *fits]).numpy()]
        if not (mean := torch.cat(scores).mean(dim=0)).isfinite().all():
            raise VadError("Some scores are not finite. The model or its features are damaged.")
        return mean.numpy(), readings[0]

    def guess(self, readings: NDArray[np.float64]) -> str | None:
        """The category that best fits rows with that sum of readings, if the run learnt any."""
        names = list(self.run.categories)
        return names[int(readings[-len(names) :].argmax())] if names else None
