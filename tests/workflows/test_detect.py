import csv
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.support.commands import run
from tests.support.videos import write_scene
from vad.data_manifests import read_manifest
from vad.detect import EventRule
from vad.detect.events import smooth
from vad.evaluate import Evaluator, read_scores
from vad.extract.network import Network
from vad.runs import Run
from vad.workflows import Detector

SNIPPET = 16 / 30


def detect(cameras, out, *arguments, status=0):
    output = run("vad-detect", *arguments, "--model", cameras / "run", "--out", out, status=status)
    return output if status == 2 else list(csv.DictReader((out / "events.csv").read_text().splitlines()))


def test_scores_are_those_of_extract_and_eval(cameras, tmp_path):
    results = Evaluator(read_manifest(cameras / "m.csv")).run(Run.load(cameras / "run"), cameras / "store").results
    detect(cameras, tmp_path, *(result.video.path for result in results))
    scores = read_scores(tmp_path / "scores.csv")
    for result in results:
        np.testing.assert_allclose(scores[str(result.video.path)].values, result.scores.values, atol=0.01)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("variable.mp4", {"times": [*np.arange(0, 4, 1 / 60), *np.arange(4, 14, 1 / 8)]}),
        ("late.ts", {"seconds": 14, "fps": 25, "muxer": {"output_ts_offset": "3600"}}),
    ],
)
def test_event_times_are_right_to_one_snippet(cameras, tmp_path, name, options):
    (event,) = detect(cameras, tmp_path / "out", write_scene(tmp_path / name, 99, (6.5, 10), **options))
    assert (float(event["start_seconds"]), float(event["end_seconds"])) == pytest.approx((6.5, 10), abs=SNIPPET)
    assert all(len(value.partition(".")[2]) <= 3 for key, value in event.items() if key.endswith("_seconds"))


def test_a_video_of_one_snippet_gets_a_picture_and_a_bad_one_is_named(cameras, tmp_path):
    write_scene(tmp_path / "short.mp4", 99, (0, 1), seconds=0.2)
    (tmp_path / "bad.mp4").write_text("no")
    for _ in range(2):  # The second run must not take the first one's clips for footage.
        assert [Path(event["video"]).name for event in detect(cameras, tmp_path / "out", tmp_path, status=1)] == [
            "short.mp4"
        ]
    page = (tmp_path / "out/report.html").read_text()
    assert "bad.mp4: not a readable video" in page and "data:image/jpeg" in page


def test_calibration_on_the_run_s_own_footage_or_on_more(cameras, tmp_path):
    cameras = shutil.copytree(cameras, tmp_path / "copy")  # A calibrated threshold is saved in the run.
    video = write_scene(tmp_path / "a.mp4", 99, (2, 4))
    assert "Too little normal footage" in detect(cameras, tmp_path, video, "--false-alarms-per-hour", 1, status=2)
    kept = read_scores(cameras / "run/calibration.csv")
    assert set(kept) == {v.video_id for v in read_manifest(cameras / "m.csv") if v.split == "val" and not v.label}
    rule = EventRule(threshold=Detector.load(cameras / "run").calibrate(1000))
    smoothed = np.concatenate([smooth(each, rule.smoothing) for each in kept.values()])
    # So generous a rate flags all that it may, and no more.
    assert (smoothed > rule.threshold).mean() <= 0.1 < (smoothed > rule.threshold - 1e-3).mean()
    write_scene(tmp_path / "normal/1.mp4", 50, seconds=40)
    flags = "--false-alarms-per-hour", 100, "--calibrate"
    assert detect(cameras, tmp_path / "out", video, *flags, tmp_path / "normal")
    assert "both learnt from and held out" in detect(
        cameras, tmp_path, video, *flags, cameras / "footage/Normal", status=2
    )


def test_after_detection_the_same_footage_is_trained_on_with_no_network(cameras, tmp_path, monkeypatch):
    detect(cameras, tmp_path / "found", cameras / "footage")
    monkeypatch.setattr(Network, "feed", lambda *_: pytest.fail("features were extracted again"))
    common = cameras / "m.csv", "--store", tmp_path / "found/features"
    assert "24 there already" in run("vad-extract", *common, "--backbone", "trivial")
    run("vad-train", *common, "--features", "trivial", "--out", tmp_path / "run")
    assert (tmp_path / "run/weights.safetensors").read_bytes() == (cameras / "run/weights.safetensors").read_bytes()


def test_the_documented_example(cameras, tmp_path, monkeypatch, request, capsys):
    guide = (request.config.rootpath / "docs/your-own-cameras.md").read_text()
    (example,) = re.findall(r"```python\n(.*?)```", guide, re.DOTALL)
    shutil.copytree(cameras / "run", tmp_path / "run")
    write_scene(tmp_path / "new/gate.mp4", 99, (2.1, 4.3))
    monkeypatch.chdir(tmp_path)
    exec(example, {})
    start, end = map(float, re.findall(r"\d+\.\d+", capsys.readouterr().out)[:2])
    assert (start, end) == pytest.approx((2.1, 4.3), abs=SNIPPET)
    assert (tmp_path / "found/report.html").exists()


def test_untrained_on_real_weights_finds_and_names_what_a_prompt_describes(tmp_path, official_weights, monkeypatch):
    official_weights("clip-b32")
    monkeypatch.chdir(tmp_path)
    write_scene(tmp_path / "=<script>.mp4", 1, (4, 7), seconds=10)
    prompt = "=<script> a bright red and grey flag"
    run("vad-detect", "=<script>.mp4", "--out", "out", "--prompt", prompt)
    (event,) = csv.DictReader(Path("out/events.csv").read_text().splitlines())
    assert (event["video"], event["guess"]) == ("'=<script>.mp4", f"possibly {prompt}")
    assert 0.5 < float(event["start_seconds"]) <= 4 and 7 <= float(event["end_seconds"]) < 9
    assert "<script>" not in (page := Path("out/report.html").read_text()) and "&lt;script&gt;" in page
