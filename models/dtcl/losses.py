"""Mining the four samples, and the losses on them (eqs. 16 to 22)."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ..layers import rows_at
from .settings import DtclSettings


class Samples(NamedTuple):
    """Each is (pairs, channels) of unit length. The i-th normal video is paired with the i-th abnormal one."""

    anchor: Tensor
    """What looks most normal in a normal video."""
    positive: Tensor
    """What looks most normal in an abnormal video."""
    hard: Tensor
    """What looks most abnormal in a normal video."""
    negative: Tensor
    """What looks most abnormal in an abnormal video."""

    def distances(self) -> dict[str, Tensor]:
        """From the anchor to each of the others: (pairs,)."""
        others = {"positive": self.positive, "hard": self.hard, "negative": self.negative}
        return {name: F.pairwise_distance(self.anchor, sample) for name, sample in others.items()}


def mine(x: Tensor, normality: Tensor, abnormality: Tensor, k: int) -> Samples:
    """Eqs. 16 to 19. The rankings (sequences, time) only pick rows of `x`, so they get no gradient here."""

    def pick(ranking: Tensor) -> tuple[Tensor, ...]:
        return F.normalize(rows_at(x, ranking.topk(k, dim=1).indices).float().mean(dim=1), dim=-1).chunk(2)

    return Samples(*pick(normality), *pick(abnormality))


def dual_triplet_loss(samples: Samples, settings: DtclSettings) -> Tensor:
    """Eqs. 20 to 22: the positive and the hard sample should both be nearer the anchor than the negative is."""
    distance = samples.distances()
    penalty = F.relu if settings.triplet == "hinge" else F.softplus
    positive, hard = (
        penalty(distance[name] - distance["negative"] + settings.margin).mean() for name in ("positive", "hard")
    )
    return settings.positive_weight * positive + settings.hard_weight * hard


def memory_loss(normality: Tensor, abnormality: Tensor, k: int) -> Tensor:
    """UR-DMU's four terms: a normal video fits the normal memory alone; part of an abnormal one, the reverse."""
    normal_in_normal, normal_in_abnormal = normality.chunk(2)
    abnormal_in_normal, abnormal_in_abnormal = abnormality.chunk(2)
    should_be_one = [
        normal_in_normal,
        1 - abnormal_in_normal,
        abnormal_in_abnormal.topk(k, dim=1).values.mean(dim=1),
        (1 - normal_in_abnormal).topk(k, dim=1).values.mean(dim=1),
    ]
    return -torch.stack([match.clamp_min(1e-7).log().mean() for match in should_be_one]).sum()
