"""The untrained scorer, on made-up features in which each description has an axis of its own."""

import numpy as np
import pytest

from vad.core.errors import VadError
from vad.core.timeline import Timeline
from vad.detect import EventRule, PromptScorer, Scores, find_events
from vad.detect.prompts import ANOMALIES, NORMAL_SCENES, TEMPLATES

AXES = [*ANOMALIES, *NORMAL_SCENES, "a goat", "anything"]
A_MINUTE = 112


def embed(texts):
    return np.eye(len(AXES), dtype=np.float32)[[AXES.index(text) for text in texts[:: len(TEMPLATES)]]].repeat(
        len(TEMPLATES), 0
    )


def footage(*stretches):
    """Each is (minutes, what it shows, the amount of motion)."""
    rows = []
    for minutes, shown, motion in stretches:
        row = np.zeros(len(AXES) + 21, np.float32)
        row[[AXES.index(shown), AXES.index("anything"), len(AXES)]] = 0.14, 1, motion
        rows += [row] * round(minutes * A_MINUTE)
    return np.array(rows)[:, None]


def scores(features, *prompts, **options):
    scorer = PromptScorer(embed, *prompts, **options)
    return Scores(Timeline.of_snippets(len(features), 16 * len(features), 30), *scorer.score(features)), scorer


def test_an_incident_of_twenty_minutes_is_one_event_that_starts_just_before_it_and_does_not_fade():
    scored, _ = scores(footage((6, "a quiet street", 0), (20, "fire and flames", 1.5), (1, "a quiet street", 0)))
    (event,) = find_events("v", scored, EventRule(lulls=True))
    start, end = scored.timeline.starts[[6 * A_MINUTE, 26 * A_MINUTE]]
    assert start - 4 < event.start_seconds < start and event.end_seconds == pytest.approx(end, abs=3)
    assert scored.values[25 * A_MINUTE] > 0.95 * scored.values[7 * A_MINUTE]


def test_a_camera_s_usual_look_counts_for_less_than_the_same_look_when_it_is_new():
    always, _ = scores(footage((2, "thick smoke", 0), (0.2, "thick smoke", 1)))
    sudden, _ = scores(footage((2, "a quiet street", 0), (0.2, "thick smoke", 1)))
    assert always.values[-10] < sudden.values[-10] - 0.05


def test_prompts_add_replace_and_excuse():
    features = footage((1, "a quiet street", 0), (0.2, "a goat", 1), (1, "a quiet street", 0), (0.2, "a riot", 1))

    def found(*prompts, **options):
        scored, scorer = scores(features, *prompts, **options)
        return [scorer.guess(scored.readings[row]) for row in (A_MINUTE + 10, -10) if scored.values[row] > 0.5]

    assert found() == ["possibly a riot"]
    assert found(["a goat"]) == ["possibly a goat", "possibly a riot"]
    assert found(["a goat"], only_prompts=True) == ["possibly a goat"]
    assert found([], ["a riot"]) == []
    with pytest.raises(VadError, match="both"):
        found(["a goat"], ["a goat"])
