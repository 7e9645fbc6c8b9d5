import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch

from tests.support.commands import run
from tests.support.features import made_up, put
from vad.core.errors import VadError
from vad.data_manifests import Video, read_manifest, write_manifest
from vad.evaluate import Evaluator, read_scores
from vad.runs import Run
from vad.store import FeatureSet, Recipe
from vad.train import train_model


def evaluate(manifest, out, *flags, status=0):
    output = run("vad-eval", manifest, "--out", out, *flags, status=status)
    return output if status else json.loads((out / "metrics.json").read_text())


def with_run(cameras):
    return "--store", cameras / "store", "--model", cameras / "run"


def test_a_run_finds_the_events_and_its_scores_read_back_exactly(cameras, tmp_path):
    metrics = evaluate(cameras / "m.csv", tmp_path, *with_run(cameras))
    assert min(metrics["auc"], metrics["auc_sub"]) > 0.85  # Events start and end in mid-snippet.
    assert (metrics["frames"], metrics["abnormal_frames"]) == (4 * 180, 2 * 75)
    again = evaluate(cameras / "m.csv", tmp_path / "again", "--scores", tmp_path / "scores.csv")
    assert (again["auc"], again["pr_auc"]) == (metrics["auc"], metrics["pr_auc"])
    assert (tmp_path / "again/scores.csv").read_bytes() == (tmp_path / "scores.csv").read_bytes()


def test_learnt_videos_are_refused_under_any_name(cameras, tmp_path):
    assert "both learnt from and held out" in evaluate(
        cameras / "m.csv", tmp_path, *with_run(cameras), "--split", "all", status=2
    )
    learnt = next(video for video in read_manifest(cameras / "m.csv") if video.split == "train")
    copy = Video(shutil.copy(learnt.path, tmp_path / "copy.mp4"), "copy", 0, "test")
    write_manifest([copy], tmp_path / "m.csv")
    run("vad-extract", tmp_path / "m.csv", "--store", tmp_path, "--backbone", "trivial")
    flags = "--store", tmp_path, "--model", cameras / "run"
    assert f"copy is a copy of {learnt.video_id}" in evaluate(tmp_path / "m.csv", tmp_path, *flags, status=2)
    write_manifest([replace(copy, benchmark="ucf-crime")], tmp_path / "official.csv")
    assert evaluate(tmp_path / "official.csv", tmp_path, *flags)["duplicates"] == [
        f"copy is a copy of {learnt.video_id}"
    ]


@pytest.mark.parametrize(
    ("flags", "field"), [(["--frames-per-snippet", 2], "places: (4, 12), not (8,)"), (["--fps", "native"], "rate:")]
)
def test_features_of_another_recipe_are_refused_by_field(cameras, tmp_path, flags, field):
    run("vad-extract", cameras / "m.csv", "--store", tmp_path, "--backbone", "trivial", *flags)
    assert field in evaluate(cameras / "m.csv", tmp_path, "--store", tmp_path, "--model", cameras / "run", status=2)


def test_a_missing_test_video_is_refused_or_recorded(cameras, tmp_path):
    write_manifest(
        [*read_manifest(cameras / "m.csv"), Video(tmp_path / "x.mp4", "lost", 0, "test")], tmp_path / "m.csv"
    )
    assert "lost: not in trivial" in evaluate(tmp_path / "m.csv", tmp_path, *with_run(cameras), status=2)
    assert list(evaluate(tmp_path / "m.csv", tmp_path, *with_run(cameras), "--allow-missing")["missing"]) == ["lost"]


def test_an_event_far_past_its_video_is_refused_by_name(cameras):
    videos = [replace(v, anomaly_seconds=((1, 60),)) if v.label else v for v in read_manifest(cameras / "m.csv")]
    with pytest.raises(VadError, match=r"alarm/\d+\.mp4: the event 1-60 s runs past"):
        Evaluator(videos).run(Run.load(cameras / "run"), cameras / "store")


def test_several_runs_give_a_mean_and_a_spread(tmp_path):
    videos, flags = made_up(tmp_path), ["--store", tmp_path / "store"]
    for seed in range(2):
        train_model(
            videos, tmp_path / "store", ["noise"], tmp_path / str(seed), seed=seed, config={"training": {"steps": 3}}
        )
        flags += ["--model", tmp_path / str(seed)]
    summary = evaluate(tmp_path / "m.csv", tmp_path / "out", *flags)
    a, b = (json.loads((tmp_path / f"out/run-{n}/metrics.json").read_text())["auc"] for n in (1, 2))
    assert a != b and (summary["auc"], summary["spread"]["auc"]) == pytest.approx(((a + b) / 2, abs(a - b) / 2**0.5))


def test_a_published_checkpoint_needs_the_user_to_vouch(tmp_path, shared, fill):
    torch.save(fill.state_dict("rtfm"), tmp_path / "rtfm.pkl")
    features = FeatureSet.create(tmp_path, "i3d", Recipe(width=2048, crops=tuple("0123456789")))
    put(features, "a", fill.network_input((1, 10, 45, 2048))[0].transpose(0, 1).numpy())
    (tmp_path / "m.csv").write_text("path,label,split\na,0,test")
    flags = "--store", tmp_path, "--model", tmp_path / "rtfm.pkl", "--features", "i3d"
    assert "--trust-recipe" in evaluate(tmp_path / "m.csv", tmp_path, *flags, status=2)
    assert evaluate(tmp_path / "m.csv", tmp_path, *flags, "--trust-recipe")["recipe_trusted"]
    expected = np.load(shared / "parity/rtfm.npz")["scores"]
    np.testing.assert_allclose(read_scores(tmp_path / "scores.csv")["a"].values, expected, atol=1e-3)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("video,start_frame,end_frame,score\na,0,16,0.1\na,20,40,0.2", "should start at 16"),
        ("video,start_frame,end_frame,score\na,0,400,0.1", "cover 400 frames"),
        ("video,s0,s1\na,0.1,nan", "finite number"),
        ("video,s0,s1\na,0.1,0.2\nA.mp4,0.1,0.2", "2 rows"),
        ("video,value\na,1", "needs the columns"),
    ],
)
def test_scores_that_cannot_be_aligned_are_refused(tmp_path, rows, cause):
    (tmp_path / "s.csv").write_text(rows)
    with pytest.raises(VadError, match=cause):
        read_scores(tmp_path / "s.csv", [Video(tmp_path / "a.mp4", "a", frames=40)])


def test_another_tool_s_scores_on_ucf_crime(tmp_path, shared):
    root = shared / "data/annotations/ucf-crime"
    run("vad-manifest", "ucf-crime", root, "--frames", root / "frames.csv", "-o", tmp_path / "m.csv")
    metrics = evaluate(tmp_path / "m.csv", tmp_path, "--scores", shared / "data/scores/ucf-crime-segment-scores.csv")
    expected = {
        "auc": 0.690058,
        "ap": 0.191871,
        "pr_auc": 0.191018,
        "auc_sub": 0.620590,
        "ap_sub": 0.265493,
        "far": 0.000769,
    }
    assert {name: metrics[name] for name in expected} == pytest.approx(expected, abs=1e-5)
    assert metrics["label_only_auc"] == pytest.approx(0.816, abs=5e-4)
    low, high = metrics["intervals"]["auc"]
    assert 0.55 < low < metrics["auc"] < high < 0.8
