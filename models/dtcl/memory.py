"""A memory of normal or of abnormal patterns (eqs. 12 to 15), after UR-DMU (Zhou et al., 2023)."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

SLOTS = 60
TOP_SLOTS = 4


class Recall(NamedTuple):
    match: Tensor
    """(sequences, time): how well the best slots fit."""
    readout: Tensor
    """(sequences, time, channels)."""


class Memory(nn.Module):
    def __init__(self, width: int, addressing: str) -> None:
        super().__init__()
        self.addressing = addressing
        self.slots = nn.Parameter(torch.empty(SLOTS, width).uniform_(-(width**-0.5), width**-0.5))

    def forward(self, x: Tensor) -> Recall:
        # Matches lie close together, and half precision would tie them.
        logits = (x @ self.slots.T).float() / x.shape[-1] ** 0.5
        weights = logits.sigmoid() if self.addressing == "sigmoid" else logits.softmax(dim=-1)
        return Recall(weights.topk(TOP_SLOTS, dim=-1).values.mean(dim=-1), weights @ self.slots)
