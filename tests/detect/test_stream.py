"""Rows fed in pieces of any size give the same scores and events as all at once."""

from functools import partial
from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from vad.core.timeline import Timeline
from vad.detect import EventRule, EventTracker, ModelScorer, PromptScorer, Scores, ScoreStream, Sights, TaughtScorer
from vad.models import MODELS
from vad.runs import Lessons, Run, RunRecord, Scaling, resolve_settings

WIDTH = 8


def trained(name, model, window):
    torch.manual_seed(0)
    model_settings, training = resolve_settings(name, None, {"model": model, "training": {"window": window}})
    record = RunRecord.model_construct(training=training)
    run = Run(name, MODELS[name]([WIDTH // 2] * 2, model_settings).eval(), Scaling.identity(WIDTH), record)
    return ModelScorer(run, torch.device("cpu"))


def untrained():
    return PromptScorer(lambda texts: np.random.default_rng(0).normal(size=(len(texts), WIDTH)).astype(np.float32))


def taught():
    random = np.random.default_rng(0)
    memories = random.normal(size=(3, 2, WIDTH))
    memories /= np.linalg.norm(memories, axis=2, keepdims=True)
    lessons = Lessons(random.normal(size=WIDTH + 4), memories, np.full(3, 0.4), np.array([-2.0, -1, 1]), np.zeros(3))
    return TaughtScorer(untrained(), lessons, partial(Sights.of, widths=[("clip", WIDTH)]))


SCORERS = {
    "contrast": lambda: trained("contrast", {"hidden": 4, "members": 1, "background_radius": 5}, None),
    "dtcl": lambda: trained("dtcl", {"width": 8}, 64),
    "rtfm": lambda: trained("rtfm", {}, 64),
    "rtfm on whole videos": lambda: trained("rtfm", {}, None),
    "vadhoi": lambda: trained("vadhoi", {"width": 8}, 64),
    "untrained": untrained,
    "taught": taught,
}


def video(rows, seed):
    """With rows of uneven length, and a few gaps."""
    random = np.random.default_rng(seed)
    lengths, gaps = random.choice([0.25, 0.5, 1.5], rows), random.choice([0, 2.5, 40], rows, p=[0.96, 0.02, 0.02])
    ends = np.cumsum(lengths + gaps)
    return Timeline(np.arange(rows + 1) * 16, ends - lengths, ends), random.normal(size=(rows, 2, WIDTH)).astype(
        np.float32
    )


def cut(rows, shares):
    return [slice(*ends) for ends in pairwise(sorted({0, rows, *(int(share * rows) for share in shares)}))]


def scored(scorer, timeline, features, pieces):
    stream = ScoreStream(scorer)
    return [each for rows in pieces for each in stream.push(timeline[rows], features[rows])] + stream.finish()


def tracked(pieces, rule):
    tracker = EventTracker("v", rule, lambda readings: f"{readings.sum():.0f}")
    return [event for piece in pieces for event in tracker.push(piece)] + tracker.finish()


@pytest.mark.parametrize("name", SCORERS)
@given(st.floats(0, 1), st.lists(st.floats(0, 1), max_size=30), st.integers(0, 99))
@settings(max_examples=15)
def test_pieces_give_the_scores_and_events_of_the_whole(name, length, shares, seed):
    scorer = SCORERS[name]()
    timeline, features = video(rows := 1 + int(length * 2.2 * (scorer.window or 50)), seed)
    whole = Scores.join(scored(scorer, timeline, features, [slice(0, rows)]))
    pieces = scored(scorer, timeline, features, cut(rows, shares))
    np.testing.assert_array_equal(Scores.join(pieces).values, whole.values)
    np.testing.assert_array_equal(Scores.join(pieces).timeline.frames, timeline.frames)
    rule = EventRule(threshold=float(np.median(whole.values)))
    assert tracked(pieces, rule) == tracked([whole], rule)


@given(
    st.integers(1, 300),
    st.lists(st.floats(0, 1), max_size=80),
    st.integers(0, 999),
    st.integers(0, 9),
    st.integers(0, 5),
)
@settings(max_examples=300)
def test_scores_in_any_pieces_give_the_same_events(rows, shares, seed, smoothing, gap):
    timeline, features = video(rows, seed)
    scores = Scores(timeline, (features[:, 0, 0] * 0.15 + 0.35).round(1).astype(float), np.ones((rows, 1), np.float32))
    rule = EventRule(threshold=0.5 + seed % 3 / 10, smoothing=smoothing, gap=gap, lulls=seed % 4 > 0)
    assert tracked([scores[part] for part in cut(rows, shares)], rule) == tracked([scores], rule)


@pytest.mark.parametrize("name", ["contrast", "untrained"])
def test_windows_change_no_score_of_a_scorer_whose_reach_is_bounded(name):
    scorer = SCORERS[name]()
    timeline, features = video(3 * scorer.window, 0)
    windowed = Scores.join(scored(scorer, timeline, features, [slice(None)]))
    np.testing.assert_allclose(windowed.values, scorer.score(features)[0], atol=1e-5)


def test_row_by_row_the_look_ahead_and_the_memory_are_bounded():
    scorer, (timeline, features) = SCORERS["rtfm"](), video(1000, 0)
    stream, tracker, done, held = ScoreStream(scorer), EventTracker("v", EventRule(threshold=-1)), 0, []
    for row in range(1000):
        for piece in stream.push(timeline[row : row + 1], features[row : row + 1]):
            done += len(piece.values)
            tracker.push(piece)
        assert row - done < scorer.window
        held.append(sum(len(part) for part, _ in stream._held) + len(tracker._held.values if tracker._held else ()))
    assert max(held) < 2 * scorer.window + 20
