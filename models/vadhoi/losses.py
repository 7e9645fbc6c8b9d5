"""VADHOI's own losses (eqs. 12 to 17)."""

import torch
import torch.nn.functional as F
from torch import Tensor


def magnitudes(selected: Tensor) -> Tensor:
    """Eq. 16: (videos, crops, k, channels) to (videos, k).

    The norm is L1, as in MGFN, whose margin of 200 the paper takes. An L2 norm is only about 23.
    """
    return selected.float().abs().sum(dim=-1).mean(dim=1)


def contrastive_loss(u: Tensor, v: Tensor, labels: Tensor, margin: float, *, signed: bool) -> tuple[Tensor, Tensor]:
    """Eqs. 13 to 15 for two sets of magnitudes: within a class they should agree, and across, differ by `margin`."""
    distance = torch.linalg.vector_norm(u[:, None] - v[None], dim=-1)
    different = labels[:, None] != labels[None]
    same = ~different & ~torch.eye(len(labels), dtype=torch.bool, device=labels.device)
    intra = (distance.square() * same).sum() / same.sum().clamp_min(1)
    if signed:  # The same distance along the diagonal, but negative where the normal video is the larger.
        distance = (u[:, None] - v[None]).sum(dim=-1) / u.shape[1] ** 0.5 * (labels[:, None] - labels[None])
    inter = (F.relu(margin - distance).square() * different).sum() / different.sum()
    return intra, inter


def focal_loss(logits: Tensor, labels: Tensor, alpha: float, gamma: float) -> Tensor:
    """Eq. 17, on scores averaged over crops. `logits` is (videos, crops, time) and `labels` (videos, time)."""
    signed = logits.float() * (2 * labels[:, None] - 1)
    log_right = torch.logsumexp(F.logsigmoid(signed), dim=1) - torch.log(signed.new_tensor(signed.shape[1]))
    wrong = torch.sigmoid(-signed).mean(dim=1).clamp_min(1e-12)
    return -(torch.where(labels > 0, alpha, 1 - alpha) * wrong**gamma * log_right).mean()
