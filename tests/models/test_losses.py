"""Each expected value is worked out by hand from the equation."""

from math import exp, log, sqrt

import pytest
import torch
from torch import tensor

from vad.models.dtcl import DtclSettings
from vad.models.dtcl.losses import Samples, dual_triplet_loss, memory_loss, mine
from vad.models.losses import mean_score_loss, smoothness_loss, sparsity_loss, top_k_loss
from vad.models.mtn import Selection
from vad.models.rtfm import magnitude_loss
from vad.models.vadhoi.losses import contrastive_loss, focal_loss, magnitudes

LABELS = tensor([0.0, 1.0])


def test_top_k_classification():
    scores = tensor([[0.1, 0.3, 0.5], [0.9, 0.2, 0.7]])
    assert top_k_loss(scores.logit(), LABELS, 2) == pytest.approx(-(log(1 - 0.4) + log(0.8)) / 2)


def test_a_saturated_score_still_has_a_gradient():
    logits = tensor([[200.0]], requires_grad=True)
    mean_score_loss(logits, tensor([0.0])).backward()
    assert logits.grad == 1


def test_classification_by_magnitude_takes_the_largest_features_not_the_highest_scores():
    features = tensor([[3.0, 1, 2], [1, 5, 4]]).view(2, 1, 3, 1)
    logits = tensor([[0.2, 0.9, 0.4], [0.99, 0.5, 0.7]]).logit().view(2, 1, 3)
    loss = Selection.by_magnitude(features, 2).classification_loss(logits, LABELS)
    assert loss == pytest.approx(-(log(0.7) + log(0.6)) / 2)


def test_sparsity_and_smoothness_stay_within_each_video():
    scores = tensor([[0.0, 0.3, 0.4], [1.0, 1.0, 1.0]])
    assert sparsity_loss(scores) == pytest.approx((0.5 + sqrt(3)) / 2)
    assert smoothness_loss(scores) == pytest.approx((0.09 + 0.01) / 2)


def test_magnitude():
    selected = tensor([[[2.0, 4], [4, 4]], [[6, 0], [6, 16]]]).view(2, 1, 2, 2)
    assert magnitude_loss(selected, margin=100) == pytest.approx((90 + 5) ** 2)


def test_the_four_samples():
    x = tensor([[[2.0, 0], [0, 2]], [[-3, 0], [3, 4]]])
    samples = mine(x, normality=tensor([[1.0, 0], [1, 0]]), abnormality=tensor([[0.0, 1], [0, 1]]), k=1)
    expected = Samples(anchor=[[1.0, 0]], positive=[[-1.0, 0]], hard=[[0.0, 1]], negative=[[0.6, 0.8]])
    torch.testing.assert_close(torch.stack(samples), tensor(expected))


def test_dual_triplet():
    samples = Samples(*tensor([[[1.0, 0]], [[1, 0]], [[0, 1]], [[-1, 0]]]))
    assert dual_triplet_loss(samples, DtclSettings()) == pytest.approx(0 + 0.01 * (sqrt(2) - 2 + 1), rel=1e-4)
    soft = dual_triplet_loss(samples, DtclSettings(triplet="softplus", hard_weight=1))
    assert soft == pytest.approx(log(1 + exp(-1)) + log(1 + exp(sqrt(2) - 1)), rel=1e-4)


def test_memory():
    normality, abnormality = tensor([[0.8, 0.5], [0.9, 0.3]]), tensor([[0.1, 0.4], [0.2, 0.6]])
    expected = -(log(0.8) + log(0.5)) / 2 - (log(0.9) + log(0.6)) / 2 - log(0.6) - log(0.7)
    assert memory_loss(normality, abnormality, k=1) == pytest.approx(expected)


def test_cross_domain_contrast():
    assert magnitudes(tensor([[[[1.0, -2]], [[3, 4]]]])).tolist() == [[5]]
    u, v = tensor([[0.0], [2], [10], [14]]), tensor([[1.0], [1], [9], [30]])
    intra, inter = contrastive_loss(u, v, tensor([0.0, 0, 1, 1]), margin=10, signed=False)
    assert intra == pytest.approx((1 + 1 + 20**2 + 5**2) / 4)
    assert inter == pytest.approx((1**2 + 3**2 + 1 + 1) / 8)


def test_a_signed_margin_is_met_only_by_abnormal_features_that_are_the_larger():
    larger, smaller = tensor([[0.0], [30]]), tensor([[30.0], [0]])
    assert [contrastive_loss(u, u, LABELS, margin=10, signed=True)[1] for u in (larger, smaller)] == [0, 40**2]


def test_focal():
    two_crops = tensor([[[0.7, 0.2], [0.9, 0.4]]]).logit()
    expected = (-0.25 * 0.2**2 * log(0.8) - 0.75 * 0.3**2 * log(0.7)) / 2
    assert focal_loss(two_crops, tensor([[1.0, 0]]), alpha=0.25, gamma=2) == pytest.approx(expected, rel=1e-5)
