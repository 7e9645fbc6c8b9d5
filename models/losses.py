"""Losses that several models use. They work in float32, whatever precision the network ran in."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

# RTFM weighs one norm and one sum over 32 videos by 8e-3 and 8e-4. These are the same, a video.
RTFM_SPARSITY = 8e-3 * 32**0.5
RTFM_SMOOTHNESS = 8e-4 * 32


def mean_score_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy between each row's mean score and its label.

    It stays in logarithms, so a score that has saturated still has a gradient.
    """
    signed = logits.float() * (2 * labels[:, None] - 1)
    return math.log(logits.shape[1]) - torch.logsumexp(F.logsigmoid(signed), dim=1).mean()


def top_k_loss(logits: Tensor, labels: Tensor, k: int) -> Tensor:
    """A video is as abnormal as the mean of its k highest scores."""
    return mean_score_loss(logits.topk(k, dim=1).values, labels)


def sparsity_loss(scores: Tensor) -> Tensor:
    """Anomalies are rare: the L2 norm of each video's scores (videos, time), as in every code base."""
    norms: Tensor = torch.linalg.vector_norm(scores, dim=1)
    return norms.mean()


def smoothness_loss(scores: Tensor) -> Tensor:
    """Squared steps within each video, never from the end of one to the start of the next."""
    return scores.diff(dim=1).square().sum(dim=1).mean()
