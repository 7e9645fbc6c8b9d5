"""Scores that are given live depend on no more than 2 s of the future, and on a bounded past."""

import numpy as np
import pytest

from tests.detect.test_stream import SCORERS, WIDTH
from vad.core.timeline import Span
from vad.detect import LiveScores

ROW = 16 / 30


def live(scores, features, first=0):
    values = []
    for number, row in enumerate(features, first):
        scores.add(Span(16 * number, 16 * number + 16, number * ROW, (number + 1) * ROW), row)
        values += list(piece.values) if (piece := scores.take()) else []
    return values


@pytest.mark.parametrize("name", SCORERS)
def test_a_score_comes_within_two_seconds_and_a_restart_changes_none(name):
    scorer, features = SCORERS[name](), np.random.default_rng(0).normal(size=(150, 2, WIDTH)).astype(np.float16)
    whole = live(LiveScores(scorer), features)
    assert 0 < len(features) - len(whole) < 2 / ROW
    early = live(before := LiveScores(scorer), features[:100])
    assert early == whole[: len(early)] and len(before.background) <= scorer.memory
    assert live(LiveScores(scorer, before.background), features[100:], 100) == whole[100:]


def test_a_still_camera_costs_no_scoring(monkeypatch):
    scorer, calls = SCORERS["untrained"](), []
    score = scorer.score
    monkeypatch.setattr(scorer, "score", lambda features, _: calls.append(1) or score(features))
    assert len(live(LiveScores(scorer), np.ones((500, 2, WIDTH)))) == 498 and len(calls) < 25
