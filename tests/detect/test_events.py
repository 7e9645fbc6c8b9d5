from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vad.core.errors import VadError
from vad.core.timeline import Timeline
from vad.detect import EventRule, Scores, calibrate, find_events
from vad.detect.events import smooth


def each_second(values):
    return Scores(Timeline.of_snippets(len(values), 16 * len(values), 16), np.array(values, float))


@given(st.lists(st.floats(0, 1), min_size=1, max_size=60), st.integers(0, 4), st.integers(0, 6), st.booleans())
def test_events_cover_what_is_flagged_peak_above_the_threshold_and_stay_apart(values, gap, smoothing, lulls):
    scores = each_second(values)
    events = find_events("v", scores, EventRule(smoothing=smoothing, gap=gap, lulls=lulls))
    flagged = np.flatnonzero(smooth(scores, smoothing) > 0.5).tolist()
    assert all(sum(e.start_seconds <= row < e.end_seconds for e in events) == 1 for row in flagged)
    assert all(e.peak_score > 0.5 and e.start_seconds < e.peak_seconds < e.end_seconds for e in events)
    assert all(later.start_seconds - event.end_seconds > gap for event, later in pairwise(events))


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([0, 0, 0.9, 0, 0, 0.9, 0], [(2, 6)]),
        ([0, 0, 0.9, 0, 0, 0, 0.9, 0], [(2, 3), (6, 7)]),
        ([0.4] * 9, []),
        ([0.4] * 5 + [0.9] + [0.4] * 30 + [0.9] + [0.4] * 5, [(4, 39)]),
        ([0.4] * 5 + [0.9] + [0.4] * 70 + [0.9], [(4, 8), (75, 77)]),
        ([0.9] + [0.4] * 10 + [0.1] * 3 + [0.4] * 10 + [0.9], [(0, 3), (23, 25)]),
    ],
)
def test_a_lull_joins_events_but_is_never_one(values, expected):
    assert [
        (e.start_seconds, e.end_seconds)
        for e in find_events("v", each_second(values), EventRule(smoothing=0, lulls=True))
    ] == expected


def test_smoothing_is_a_mean_over_seconds_that_shrinks_at_the_ends():
    np.testing.assert_allclose(smooth(each_second([0.9, 0, 0, 0.6, 0]), 3), [0.45, 0.3, 0.2, 0.2, 0.3])


@pytest.mark.parametrize("rate", [2, 10, 40])
def test_a_calibrated_threshold_gives_its_rate_on_other_normal_footage(rate):
    known, unseen = (each_second(np.random.default_rng(seed).random(72_000)) for seed in (0, 1))
    rule = calibrate([known], rate, EventRule())
    assert 0.9 * rate <= len(find_events("v", known, rule)) / 20 <= rate
    assert len(find_events("v", unseen, rule)) / 20 == pytest.approx(rate, rel=0.35)


def test_too_little_footage_says_how_much_it_takes():
    with pytest.raises(VadError, match=r"there is 0:01:00, and it takes at least 0:30:00"):
        calibrate([each_second([0.1] * 60)], 2, EventRule())
