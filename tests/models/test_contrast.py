"""The default model's behaviour, on synthetic features."""

from functools import cache

import pytest
import torch

from vad.models import Batch
from vad.models.contrast import SEGMENTS, Contrast, ContrastSettings, moving_mean

WIDTHS = (24, 8)
ANOMALY = torch.randn(sum(WIDTHS), generator=torch.Generator().manual_seed(1))


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(2)


def footage(time, event=slice(0), motion=1.0):
    """Noise around a scene of its own, which the anomaly shifts during `event`."""
    features = torch.randn(time, sum(WIDTHS)) / 2
    features[event] = motion * features[event] + ANOMALY
    return features + torch.randn(sum(WIDTHS)) / 2


@cache
def trained(motion=1.0):
    with torch.random.fork_rng():
        torch.manual_seed(0)
        videos = [footage(SEGMENTS) for _ in range(12)]
        videos += [footage(SEGMENTS, slice(2 * i, 2 * i + 6), motion) for i in range(12)]
        batch = Batch(torch.stack(videos)[:, None], torch.tensor([0.0, 1.0]).repeat_interleave(12))
        model = Contrast(WIDTHS, ContrastSettings())
        optimiser = torch.optim.Adam(model.parameters(), 3e-3, weight_decay=1e-2)
        for _ in range(120):
            optimiser.zero_grad()
            sum(model.losses(batch).values()).backward()
            optimiser.step()
    return model.eval()


@torch.no_grad()
def scores(model, features):
    return model(features[None]).logits[0].sigmoid()


@pytest.mark.parametrize("time", [32, 320, 3200])
def test_an_event_is_found_at_any_length(time):
    start, end = time // 2, time // 2 + time // 8
    found = scores(trained(), footage(time, slice(start, end))) > 0.5
    assert found[start:end].float().mean() > 0.9
    assert torch.cat([found[:start], found[end:]]).float().mean() < 0.1


def test_two_seconds_in_an_hour_are_not_smoothed_away():
    peak, when = scores(trained(), footage(6750, slice(5000, 5004))).max(dim=0)
    assert peak > 0.5 and 5000 <= when < 5004


@pytest.mark.parametrize("time", [1, 4, 32, 1000])
def test_a_video_that_is_abnormal_throughout_scores_as_abnormal(time):
    normal, abnormal = (
        torch.stack([scores(trained(), footage(time, event)) for _ in range(20)]) for event in (slice(0), slice(None))
    )
    assert normal.mean() < 0.3 and abnormal.mean() > 0.55


def test_an_anomaly_may_be_stiller_than_its_background():
    score = scores(trained(motion=0.0), footage(32, slice(10, 16), motion=0.0))
    assert score[10:16].min() > torch.cat([score[:9], score[17:]]).max()


@pytest.mark.parametrize("time", [32, 700])
def test_position_in_the_video_counts_for_nothing(time):
    still = scores(trained(), footage(1).expand(time, -1))
    torch.testing.assert_close(still, still[:1].expand(time), atol=1e-4, rtol=1e-3)
    features = footage(time, slice(3, 9))
    torch.testing.assert_close(scores(trained(), features.flip(0)).flip(0), scores(trained(), features))


def test_length_counts_for_nothing():
    row = footage(1, slice(None))
    torch.testing.assert_close(scores(trained(), row.expand(900, -1))[:1], scores(trained(), row))


def test_extreme_features_give_finite_logits():
    assert trained()(1e4 * torch.randn(8, 40, sum(WIDTHS))).logits.isfinite().all()


@pytest.mark.parametrize("radius", [0, 1, 3, 6, 100])
def test_a_moving_mean_counts_only_rows_that_exist(radius):
    x = torch.randn(2, 7, 3)
    expected = [x[:, max(t - radius, 0) : t + radius + 1].mean(dim=1) for t in range(7)]
    torch.testing.assert_close(moving_mean(x, radius), torch.stack(expected, dim=1))


@pytest.mark.parametrize("part", ["separate_streams", "channel_dropout", "change_weight", "contrast_weight"])
def test_it_trains_without_any_one_part(part):
    model = Contrast(WIDTHS, ContrastSettings(**{part: 0}))
    with torch.autocast("cpu", torch.bfloat16):
        terms = model.losses(Batch(torch.randn(4, 2, 6, sum(WIDTHS)), torch.tensor([0.0, 0, 1, 1])))
    sum(terms.values()).backward()
    assert all(weight.grad.any() for weight in model.parameters())
