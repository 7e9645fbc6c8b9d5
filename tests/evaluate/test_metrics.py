from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from vad.core.timeline import Timeline
from vad.data_manifests import Video
from vad.data_manifests.values import join_overlaps
from vad.detect import EventRule, Scores, find_events
from vad.evaluate import metrics
from vad.evaluate.metrics import compute_metrics
from vad.evaluate.results import Result
from vad.evaluate.truth import frame_truth


@pytest.fixture(autouse=True, scope="module")
def few_resamples():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(metrics, "RESAMPLES", 5)
        yield


def result(values, timeline, events=(), label=None, category=None):
    video = Video(Path(), "v", int(bool(events)) if label is None else label, anomaly_frames=events, category=category)
    scores = Scores(timeline, np.array(values, float))
    truth = frame_truth(video, timeline) if video.has_frame_labels else None
    return Result(video, scores, truth, find_events("v", scores, EventRule(smoothing=0, gap=0)))


@st.composite
def videos(draw):
    """A result, with its scores and labels frame by frame, worked out another way."""
    count, segments = draw(st.integers(1, 90)), draw(st.none() | st.integers(1, 32))
    row_of = np.arange(count) * segments // count if segments else np.arange(count) // 16
    rows = segments or int(row_of[-1]) + 1
    timeline = (Timeline.of_segments if segments else Timeline.of_snippets)(rows, count, 30)
    values = draw(st.lists(st.sampled_from([0, 0.5, 1]) | st.floats(0, 1), min_size=rows, max_size=rows))
    spans = draw(st.lists(st.tuples(st.integers(0, count - 1), st.integers(1, 16)), max_size=3))
    labels = [any(a <= frame < a + n for a, n in spans) for frame in range(count)]
    return (
        result(values, timeline, join_overlaps((a, a + n) for a, n in spans)),
        np.array(values)[row_of],
        np.array(labels),
    )


@given(st.lists(videos(), min_size=1, max_size=5))
def test_metrics_equal_scikit_learn_s_on_frames(cases):
    def trapezoid(labels, scores):
        precision, recall, _ = sk.precision_recall_curve(labels, scores)
        return sk.auc(recall, precision)

    def on(measure, chosen):
        scores, labels = (np.concatenate([[], *(case[part] for case in chosen)]) for part in (1, 2))
        return measure(labels, scores) if len(set(labels)) == 2 else None

    abnormal, normal = ([case for case in cases if case[2].any() == label] for label in (True, False))
    expected = {
        "auc": on(sk.roc_auc_score, cases),
        "ap": on(sk.average_precision_score, cases),
        "pr_auc": on(trapezoid, cases),
        "auc_sub": on(sk.roc_auc_score, abnormal),
        "ap_sub": on(sk.average_precision_score, abnormal),
        "video_auc": on(sk.roc_auc_score, [(None, [c[0].scores.values.max()], [c[2].any()]) for c in cases]),
        "far": np.mean(np.concatenate([case[1] for case in normal]) >= 0.5) if normal else None,
        "frames": sum(len(case[2]) for case in cases),
        "abnormal_frames": sum(case[2].sum() for case in cases),
    }
    ours = compute_metrics([case[0] for case in cases])
    assert {name: ours[name] for name in expected} == pytest.approx(expected, abs=1e-12)
    assert all(name in ours["reasons"] for name, value in expected.items() if value is None)


def test_an_abnormal_video_without_intervals_counts_only_as_a_video():
    timeline = Timeline.of_snippets(2, 32, 30)
    ours = compute_metrics([result([0.9, 0.8], timeline, label=1), result([0.1, 0.2], timeline)])
    assert (ours["auc"], ours["video_auc"], ours["frames"], ours["videos"]) == (None, 1, 32, 2)


def test_events_categories_and_false_alarms():
    timeline = Timeline.of_segments(10, 300, 30)
    found = result([0, 0.9, 0.9, 0, 0, 0, 0, 0, 0, 0], timeline, ((30, 90), (240, 270)), category="fire")
    loosely = result([0.6, 0, 0, 0, 0, 0, 0, 0, 0, 0], timeline, ((0, 120),), category="fall")
    ours = compute_metrics([found, loosely, result([0, 0, 0, 0.7, 0, 0, 0, 0, 0, 0], timeline)])
    # By peak: a hit, a false alarm, and a hit at an IoU of 0.25; of three true events.
    assert ours["event_ap"] == pytest.approx({"0.1": 5 / 9, "0.2": 5 / 9, "0.3": 1 / 3, "0.4": 1 / 3, "0.5": 1 / 3})
    assert ours["false_alarms_per_hour"] is None and "10 minutes" in ours["reasons"]["false_alarms_per_hour"]
    long = result([0, 0, 0, 0.7, 0, 0, 0, 0, 0, 0], Timeline.of_segments(10, 36000, 30))
    assert compute_metrics([found, long])["false_alarms_per_hour"] == pytest.approx(3)
    assert {name: own["video_auc"] for name, own in ours["categories"].items()} == {"fall": 0, "fire": 1}


def test_an_event_just_past_its_video_is_clipped_and_one_far_past_is_refused():
    timeline = Timeline.of_snippets(3, 40, 30)
    assert result([0] * 3, timeline, ((30, 42),)).truth.abnormal.tolist() == [0, 2, 8]
    with pytest.raises(ValueError, match="30-400 runs past its 40 frames"):
        result([0] * 3, timeline, ((30, 400),))


@given(st.sampled_from([10, 25, 29.97, 60]), st.integers(0, 50), st.integers(1, 49))
def test_seconds_mark_the_frames_shown_in_them(fps, start, length):
    times, edges = (np.arange(round(10 * fps) + 1) / fps, np.append(np.arange(19) * 16 / 30, round(10 * fps) / fps))
    timeline = Timeline.unbroken(np.searchsorted(times, edges - 1e-9), edges)
    event = start / 10, (start + length) / 10
    marked = frame_truth(Video(Path(), "v", 1, anomaly_seconds=(event,)), timeline).abnormal.sum()
    assert marked == np.sum((times >= event[0] - 4e-4) & (times < event[1] - 4e-4))
