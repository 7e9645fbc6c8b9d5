import json
import os
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tests.support.commands import run
from tests.support.features import ROWS, made_up, put
from vad.core.errors import VadError
from vad.evaluate import Evaluator
from vad.models import MODELS
from vad.reports import save_evaluation
from vad.runs import Run, resolve_settings
from vad.store import FeatureSet, Streams
from vad.train import train_model
from vad.train.data import TrainingData, pool_segments
from vad.train.pseudo_labels import pseudo_label

SMALL_VADHOI = {"width": 16}


def train(folder, videos, out="run", features=("signal",), *, settings=None, training=None, **options):
    config = {"model": settings or {}, "training": training or {"steps": 5}}
    return train_model(videos, folder / "store", features, folder / out, config=config, **options)


def measure(folder, videos, trained):
    return Evaluator(videos).run(trained, folder / "store").metrics


def weights(folder):
    return (folder / "weights.safetensors").read_bytes()


def command(folder, *flags, status=0):
    arguments = "--store", folder / "store", "--features", "signal", "--out", folder / "run"
    return run("vad-train", folder / "m.csv", *arguments, *flags, status=status)


@given(st.integers(1, 300), st.integers(1, 64))
def test_segments_are_means_of_their_rows_and_short_videos_repeat(count, segments):
    rows = np.arange(count, dtype=np.float16)[:, None]
    starts = [i * count // segments for i in range(segments + 1)]
    expected = [np.mean(range(starts[i], starts[i + 1]) or [starts[i]]) for i in range(segments)]
    np.testing.assert_allclose(pool_segments(rows, segments)[:, 0], expected, rtol=1e-6)


def test_batches_are_balanced_and_go_round_every_video(tmp_path):
    videos = made_up(tmp_path, train=12, test=0)
    videos = [video for video in videos if not video.label] + [videos[1]]
    settings = resolve_settings("dtcl", None, {"training": {"batch": 4}})[1]
    streams = Streams(tmp_path / "store", ["signal"])
    data = TrainingData(streams, streams.inventory(videos), settings, tmp_path)
    batches = [data.batch(0, step, torch.device("cpu")) for step in range(3)]
    assert all(
        batch.labels.tolist() == [0] * 4 + [1] * 4 and batch.features.shape == (8, 1, ROWS, 16) for batch in batches
    )
    normal = torch.cat([batch.features[:4] for batch in batches])
    assert normal.unique(dim=0, return_counts=True)[1].tolist() == [2] * 6


@pytest.mark.parametrize("name", [name for name in MODELS if name != "vadhoi"])
def test_every_model_learns_from_fewer_videos_than_a_batch_and_loads_as_it_was(tmp_path, name):
    videos = made_up(tmp_path, crops=5)
    steps = {"dtcl": {"steps": 25, "batch": 4}, "rtfm": {"steps": 150}}.get(name, {"steps": 100})
    trained = train(tmp_path, videos, features=["signal", "noise"], model=name, training=steps)
    metrics = measure(tmp_path, videos, trained)
    assert metrics["auc"] > 0.85
    assert measure(tmp_path, videos, Run.load(tmp_path / "run")) == metrics


@pytest.mark.parametrize("scale", [1e-3, 5e3])
def test_features_of_any_magnitude_work(tmp_path, scale):
    videos = made_up(tmp_path, scale=scale)
    assert measure(tmp_path, videos, train(tmp_path, videos, training={"steps": 100}))["auc"] > 0.9


def test_only_the_seed_and_the_training_videos_labels_decide_the_weights(tmp_path):
    videos = made_up(tmp_path)
    train(tmp_path, videos, "first")
    for video in videos[16:]:
        put(FeatureSet(tmp_path / "store", "signal"), video.video_id, np.ones((3, 1, 16)))
    changed = [replace(v, anomaly_frames=(), label=v.label if v.split == "train" else 0) for v in reversed(videos)]
    train(tmp_path, changed, "second")
    train(tmp_path, videos, "other", seed=1)
    assert weights(tmp_path / "first") == weights(tmp_path / "second") != weights(tmp_path / "other")


def test_a_finished_run_is_replaced_only_by_flag(tmp_path):
    made_up(tmp_path)
    command(tmp_path, "--steps", 3)
    before = weights(tmp_path / "run")
    assert "holds this run already" in command(tmp_path, "--steps", 3)
    assert "steps: 3, not 4" in command(tmp_path, "--steps", 4, status=2)
    assert weights(tmp_path / "run") == before
    command(tmp_path, "--steps", 4, "--overwrite")
    assert weights(tmp_path / "run") != before
    assert sorted(path.name for path in (tmp_path / "run").iterdir()) == [
        ".vad-files.json",
        ".vad-lock",
        "log.csv",
        "run.json",
        "weights.safetensors",
    ]


def test_a_run_records_what_made_it(tmp_path):
    train(tmp_path, made_up(tmp_path), precision="float32")
    made_with = Run.load(tmp_path / "run").record.made_with
    assert made_with["processor"] and (made_with["threads"], made_with["precision"]) == (
        str(torch.get_num_threads()),
        "float32",
    )


def test_a_run_of_a_newer_format_is_refused(tmp_path):
    train(tmp_path, made_up(tmp_path))
    (path := tmp_path / "run/run.json").write_text(json.dumps(json.loads(path.read_text()) | {"format": 99}))
    with pytest.raises(VadError, match="newer"):
        Run.load(tmp_path / "run")


def test_absent_and_cut_files_are_all_listed_and_failed_videos_are_skipped(tmp_path):
    made_up(tmp_path)
    features = FeatureSet(tmp_path / "store", "signal")
    features.array_path("v001").unlink()
    os.truncate(features.array_path("v002"), 150)
    output = command(tmp_path, status=2)
    assert "v001: not in signal" in output and "v002: not in signal" in output
    for name in ("v001", "v002"):
        features.record_failure(name, "unreadable")
    assert "v001, v002: unreadable" in command(tmp_path, "--steps", 2)
    assert len(Run.load(tmp_path / "run").record.videos) == 14


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--model", "rtfm", "--set", "training.learning_rate=1e6"], "diverged"),
        (["--set", "training.learning_rate=1e30"], "diverged"),
        (["--model", "dtcl", "--set", "model.fusoin=sum"], "unknown key; choose from"),
        (["--set", "training.batch=0"], "batch = '0'"),
        (["--set", "steps=1"], "TABLE.KEY=VALUE"),
        (["--preset", "nope"], "Choose from"),
        (["--model", "nope"], "dtcl, rtfm, vadhoi"),
        (["--features", "nope"], "It has: noise, signal"),
        (["--select", "val"], "normal and abnormal videos in that split"),
    ],
)
def test_refusals(tmp_path, flags, cause):
    made_up(tmp_path)
    assert cause in command(tmp_path, *flags, status=2)
    assert not (tmp_path / "run/run.json").exists()


def test_one_class_and_a_video_on_both_sides_are_refused(tmp_path):
    videos = made_up(tmp_path)
    with pytest.raises(VadError, match="8 normal and 0 abnormal"):
        train(tmp_path, [video for video in videos if not video.label])
    put(FeatureSet(tmp_path / "store", "signal"), "v020", np.ones((ROWS, 1, 16)), fingerprint="signal of v002")
    with pytest.raises(VadError, match="v020 is a copy of v002"):
        train(tmp_path, videos)


def test_settings_come_from_the_preset_then_the_file_then_the_flags(tmp_path):
    made_up(tmp_path)
    (tmp_path / "c.toml").write_text("[training]\nsteps = 9\nbatch = 2\n[model]\ntop_k = 2")
    command(tmp_path, "--model", "rtfm", "--preset", "paper", "--config", tmp_path / "c.toml", "--steps", 2)
    record = Run.load(tmp_path / "run").record
    assert (record.training.steps, record.training.batch, record.training.window, record.model_settings["top_k"]) == (
        2,
        2,
        None,
        2,
    )


@pytest.mark.parametrize("split", ["val", "test"])
def test_selection_keeps_the_best_look_and_says_so(tmp_path, split):
    videos = made_up(tmp_path, val=8)
    settings = {"steps": 12, "select": split, "select_every": 2}
    selected = train(tmp_path, videos, features=["noise"], model="rtfm", training=settings)
    looks = [row[f"held_out.{split}"] for row in selected.log if f"held_out.{split}" in row]
    evaluation = Evaluator(videos, split=split).run(Run.load(tmp_path / "run"), tmp_path / "store")
    assert len(looks) == 6 and evaluation.metrics["auc"] == max(looks)
    save_evaluation(tmp_path / "out", evaluation)
    assert ("SELECTED ON THE TEST" in (tmp_path / "out/report.html").read_text()) == (split == "test")
    train(tmp_path, videos, "plain", ["noise"], model="rtfm", training={"steps": 12})
    assert weights(tmp_path / "run/last") == weights(tmp_path / "plain")


def test_pseudo_labels():
    scores = torch.tensor([0.0, 0.0, 0.3, 0.3, 0.0, 0.9])  # Smoothed by 3: 0, .1, .2, .2, .4, .45
    assert pseudo_label(scores, 3, "median").tolist() == [0, 0, 0, 0, 1, 1]
    assert pseudo_label(scores, 1, "mean").tolist() == [0, 0, 1, 1, 0, 1]
    assert pseudo_label(scores, 1, "median").tolist() == [0, 0, 1, 1, 0, 1]
    assert not pseudo_label(torch.full([7], 0.3), 5, "median").any()


def test_vadhoi_finds_what_shows_only_in_its_second_stream(tmp_path):
    videos, results = made_up(tmp_path, train=64, test=24), {}
    for name, settings in {"full": SMALL_VADHOI, "actions": SMALL_VADHOI | {"hoi_encoder": False}}.items():
        training = {"steps": 150, "batch": 8, "segments": 12}
        trained = train(
            tmp_path, videos, name, ["noise", "signal"], model="vadhoi", settings=settings, training=training
        )
        results[name] = measure(tmp_path, videos, trained)["auc"]
    assert results["full"] > 0.85 and results["actions"] < 0.65
    assert Run.load(tmp_path / "full/teacher").record.videos.keys() == {
        v.video_id for v in videos if v.split == "train"
    }
    assert len((tmp_path / "full/pseudo_labels.csv").read_text().splitlines()) == 65


def test_a_teacher_may_be_a_run_or_its_scores_but_must_not_have_seen_held_out_videos(tmp_path):
    videos, options = (made_up(tmp_path), {"model": "vadhoi", "settings": SMALL_VADHOI, "training": {"steps": 1}})
    teacher = train(tmp_path, videos, "teacher", model="rtfm")
    unknowing = replace(teacher, record=teacher.record.model_copy(update={"videos": {}}))
    save_evaluation(tmp_path / "scores", Evaluator(videos, split="train").run(unknowing, tmp_path / "store"))
    train(tmp_path, videos, "a", ["signal", "noise"], teacher=tmp_path / "teacher", **options)
    train(tmp_path, videos, "b", ["signal", "noise"], teacher=tmp_path / "scores/scores.csv", **options)
    assert (tmp_path / "a/pseudo_labels.csv").read_text() == (tmp_path / "b/pseudo_labels.csv").read_text()
    with pytest.raises(VadError, match="both learnt from and held out"):
        moved = [replace(videos[0], split="val"), *videos[1:]]
        train(tmp_path, moved, "c", ["signal", "noise"], teacher=tmp_path / "teacher", **options)


@pytest.mark.parametrize("precision", ["auto", "float16"])
@pytest.mark.parametrize("name", MODELS)
def test_a_model_trained_on_cuda_scores_the_same_on_the_cpu(tmp_path, cuda, name, precision):
    videos = made_up(tmp_path, train=64)
    options = {"model": name, "training": {"steps": 150}, "device": cuda, "precision": precision}
    train(tmp_path, videos, features=["signal", "noise"], **options)
    gpu, cpu = (Evaluator(videos).run(Run.load(tmp_path / "run"), tmp_path / "store", device=d) for d in (cuda, "cpu"))
    assert gpu.metrics["auc"] > 0.8
    for ours, theirs in zip(gpu.results, cpu.results, strict=True):
        np.testing.assert_allclose(ours.scores.values, theirs.scores.values, atol=0.01)
