"""What a camera owner gets: events with a camera, a time and a box, at a safe threshold."""

import shutil
from dataclasses import replace

import av
import numpy as np
import pytest

from tests.support.commands import run
from tests.support.features import made_up, put
from tests.support.findings import events_of, rows_of
from tests.support.videos import street, write_scene, write_video
from vad.data_manifests import Video, read_manifest
from vad.detect import EventRule, EventTracker, ModelScorer
from vad.evaluate import Evaluator, score_pieces
from vad.runs import Run
from vad.store import FeatureSet, Recipe, Streams
from vad.train import train_model
from vad.workflows import Detector


def test_one_incident_in_a_recorder_s_consecutive_files_is_one_event(cameras, tmp_path):
    hour = tmp_path / "in/2026-03-01/14"
    for name, event in {
        "gate/05.00": (7, 10),
        "gate/05.10": (0, 3),
        "gate/07.00": (0, 3),
        "yard/05.20": (0, 3),
    }.items():
        write_scene(hour / f"{name}.mp4", 99, event, seconds=10)
    events_of(cameras, tmp_path / "out", tmp_path / "in")
    rows = sorted(rows_of(tmp_path / "out/events.csv"), key=lambda row: row["video"])
    assert [(row["camera"], row["video"][-9:-4]) for row in rows] == [
        ("gate", "05.00"),
        ("gate", "07.00"),
        ("yard", "05.20"),
    ]
    joined = rows[0]
    assert (float(joined["start_seconds"]), float(joined["end_seconds"])) == pytest.approx((7, 13), abs=1.2)
    assert "2026-03-01T14:05:05" < joined["start_time"] < "2026-03-01T14:05:07" and joined["end_time"].endswith(
        "+00:00"
    )
    assert joined["guess"] == "alarm"
    lengths = []
    for path in (tmp_path / "out/event-clips").glob("*.mp4"):
        with av.open(str(path)) as clip:
            lengths.append(clip.duration / av.time_base)
    assert max(lengths) == pytest.approx(float(joined["end_seconds"]) - float(joined["start_seconds"]) + 6, abs=0.2)


def test_an_event_has_a_box_and_its_clip_shows_it_however_far_into_the_file(cameras, tmp_path):
    def alarm(picture, t):
        picture[: 48 * (50 <= t < 53)] = (255, 30, 30)
        return picture

    video = write_video(tmp_path / "a.mp4", street(60, 10, change=alarm), 10, options={"g": "20"})
    events_of(cameras, tmp_path / "out", video)
    (row,) = rows_of(tmp_path / "out/events.csv")
    left, top, right, bottom = map(float, row["box"].split())
    assert (left, right, row["start_time"]) == (0, 1, "") and (top, bottom) == pytest.approx((0, 0.4), abs=0.03)
    with av.open(str(tmp_path / f"out/event-clips/{row['id']}.mp4")) as clip:
        red = [frame.time for frame in clip.decode() if frame.to_ndarray(format="rgb24")[5, 5, 0] > 200]
    assert np.add([red[0], red[-1]], float(row["start_seconds"]) - 3) == pytest.approx([50, 52.9], abs=0.11)


def test_a_camera_s_zones_and_threshold_apply_to_it_alone(cameras, tmp_path):
    for name in ("gate", "yard", "shed"):
        write_scene(tmp_path / f"in/{name}/1.mp4", 99, (2, 4))
    (out := tmp_path / "out").mkdir()

    def seen(*flags):
        events_of(cameras, out, tmp_path / "in", *flags)
        return sorted(row["camera"] for row in rows_of(out / "events.csv"))

    assert seen() == ["gate", "shed", "yard"]
    (out / "cameras.toml").write_text("[cameras.gate]\nignore = [[0, 0, 1, 0.6]]\n[cameras.yard]\nthreshold = 1")
    assert seen() == ["shed"]
    assert seen("--threshold", 0.5) == ["shed", "yard"]


def test_a_calibrated_threshold_travels_with_the_run_until_it_is_trained_again(cameras, tmp_path):
    shutil.copytree(cameras / "run", tmp_path / "run")
    threshold = Detector.load(tmp_path / "run").calibrate(1000)
    moved = (tmp_path / "run").rename(tmp_path / "moved")
    assert Detector.load(moved).rule.threshold == threshold != Run.load(moved).threshold
    evaluation = Evaluator(read_manifest(cameras / "m.csv")).run(Run.load(moved), cameras / "store")
    assert evaluation.metrics["events"]["threshold"] == threshold
    flags = "--store", cameras / "store", "--features", "trivial", "--steps", 3, "--overwrite"
    run("vad-train", cameras / "m.csv", *flags, "--out", moved)
    assert Detector.load(moved).rule.threshold == Run.load(moved).threshold


def test_a_run_s_threshold_comes_from_cameras_that_it_did_not_see(tmp_path):
    """Scenes differ far more than events do, so that a model learns its cameras by heart."""
    random, videos = np.random.default_rng(0), []
    features = FeatureSet.create(tmp_path, "f", Recipe(width=32, crops=("whole",)))
    for number in range(240):
        label, array = number % 2, 2 * random.normal(size=32) + random.normal(size=(16, 1, 32))
        array[:6, :, :4] += label
        put(features, str(number), array)
        videos.append(Video(tmp_path / str(number), str(number), label, "train" if number < 90 else "test"))
    trained = train_model(videos, tmp_path, ["f"], tmp_path / "run")
    evaluation = Evaluator(videos).run(Run.load(tmp_path / "run"), tmp_path)
    normal = np.concatenate([result.scores.values for result in evaluation.results if not result.video.label])
    assert (normal > 0.5).mean() > 0.1 > 0.05 > (normal > trained.threshold).mean()
    assert evaluation.metrics["events"]["threshold"] == trained.threshold


def test_a_run_names_the_category_of_an_event(tmp_path):
    videos, signal = made_up(tmp_path, train=32, test=12), FeatureSet(tmp_path / "store", "signal")
    for index, video in enumerate(videos):
        if video.label:
            array, (start, end) = np.array(signal.features(video.video_id)), np.array(video.anomaly_frames[0]) // 16
            array[start:end, :, 8:12] += 3 if index % 4 == 1 else -3
            put(signal, video.video_id, array)
            videos[index] = replace(video, category="fall" if index % 4 == 1 else "theft")
    train_model(videos, tmp_path / "store", ["signal"], tmp_path / "run")
    trained, streams = Run.load(tmp_path / "run"), Streams(tmp_path / "store", ["signal"])
    scorer = ModelScorer(trained, "cpu")
    for video in (video for video in videos[32:] if video.label):
        tracker = EventTracker("v", EventRule(threshold=trained.threshold), scorer.guess)
        events = [e for piece in score_pieces(scorer, streams, video.video_id) for e in tracker.push(piece)]
        assert [event.guess for event in events + tracker.finish()] == [video.category]


def test_untrained_on_real_footage_skipping_loses_no_event_and_the_features_serve_training(
    shared, official_weights, tmp_path
):
    official_weights("clip-b32")
    (tmp_path / "in").mkdir()
    for source in ("ucf-crime-clips/Explosion021_x264.mp4", "incidents/timed/Normal_Videos_881_x264.mp4"):
        shutil.copy(shared / "data" / source, tmp_path / "in")
    for flags in (["--every-snippet"], []):
        run("vad-detect", tmp_path / "in", "--out", tmp_path / "out", *flags)
        (event,) = rows_of(tmp_path / "out/events.csv")
        assert "Explosion" in event["video"] and 1 < float(event["start_seconds"]) < 134 / 30 < 9 < float(
            event["end_seconds"]
        )
    run("vad-manifest", "folder", tmp_path / "in", "-o", tmp_path / "m.csv")
    recipe = "--backbone", "clip-b32", "--backbone", "motion", "--crops", "motion"
    assert "2 there already" in run("vad-extract", tmp_path / "m.csv", "--store", tmp_path / "out/features", *recipe)
