import os
import queue
import shutil
import signal
import threading

import numpy as np
import psutil
import pytest
import torch

from tests.support import trivial
from tests.support.commands import run, start
from tests.support.features import assert_same_files
from tests.support.videos import write_numbered, write_scene
from vad.core.errors import VideoError
from vad.data_manifests import Video
from vad.extract import extract_features, extract_rows, extractor, plan_targets
from vad.extract.decode import pool
from vad.extract.decode.snippets import View
from vad.store import FeatureSet


@pytest.fixture
def footage(tmp_path):
    for number in range(5):
        write_scene(tmp_path / f"{number}.mp4", number, (0.5, 1.5), seconds=2 + 2 * number)
    (tmp_path / "m.csv").write_text("path\n" + "\n".join(f"{number}.mp4" for number in range(5)))
    return tmp_path


def extract(folder, *flags, store="store", backbone="trivial", status=0):
    return run(
        "vad-extract", folder / "m.csv", "--store", folder / store, "--backbone", backbone, *flags, status=status
    )


def test_bad_videos_are_named_with_their_cause_and_the_rest_finish(footage):
    (footage / "1.mp4").unlink()
    (footage / "2.mp4").write_text("not a video")
    (footage / "3.mp4").unlink()
    os.mkfifo(footage / "3.mp4")
    output = extract(footage, status=1)
    for line in ("1.mp4: no such file", "2.mp4: not a readable video", "3.mp4: not a regular file", "2 videos stored"):
        assert line in output
    assert FeatureSet(footage / "store", "trivial").features("4.mp4").shape == (19, 10, 12)
    assert FeatureSet(footage / "store", "trivial").entry("2.mp4").failure


def test_damage_is_stored_and_reported_on_every_run(footage):
    data = write_numbered(footage / "0.mp4", 120).read_bytes()
    (footage / "0.mp4").write_bytes(data[:20_000] + bytes(9000) + data[29_000:])
    for _ in range(2):
        assert "0.mp4: faults in the stream" in extract(footage, status=1)
    assert FeatureSet(footage / "store", "trivial").entry("0.mp4").timeline.frame_count == 120


def test_backbones_share_one_decode_and_each_does_only_what_it_lacks(footage, monkeypatch):
    extract(footage, store="apart")
    extract(footage, store="apart", backbone="trivial-video")
    extract(footage, "--shard", "0/2")
    done = len(list((footage / "store/trivial").glob("*.npy")))
    asked = []
    monkeypatch.setattr(
        extractor, "decode_all", lambda requests, n: asked.extend(requests) or pool.decode_all(requests, n)
    )
    extract(footage, "--backbone", "trivial-video")
    assert 0 < done < 5 and sorted(len(request.views) for request in asked) == [1] * done + [2] * (5 - done)
    assert_same_files(footage / "store", footage / "apart")


def test_batches_fill_across_videos_without_mixing_them(footage, monkeypatch):
    extract(footage, "--crops", 1, "--batch", 1, "--precision", "float32", store="single")
    sizes, forward = [], trivial.Colours.forward
    monkeypatch.setattr(trivial.Colours, "forward", lambda self, x: sizes.append(len(x)) or forward(self, x))
    extract(footage, "--crops", 1, "--batch", 25, "--precision", "float32")
    assert sizes == [25, 25, 8]
    assert_same_files(footage / "store", footage / "single")


def test_a_rerun_redoes_only_what_is_lost_and_replaces_only_by_flag(footage):
    extract(footage)
    features = FeatureSet(footage / "store", "trivial")
    os.truncate(features.array_path("0.mp4"), 200)
    (footage / "1.mp4").unlink()
    assert "1 video stored, 4 there already" in extract(footage)
    shutil.copy(footage / "4.mp4", footage / "0.mp4")
    assert "--replace" in extract(footage, status=2)
    assert len(features.features("0.mp4")) == 4
    extract(footage, "--replace")
    np.testing.assert_array_equal(features.features("0.mp4"), features.features("4.mp4"))


def test_rows_come_with_their_times_and_are_what_the_store_gets(footage):
    extract(footage, "--backbone", "trivial-video")
    rows = list(extract_rows(footage / "1.mp4", plan_targets(["trivial", "trivial-video"])))
    assert [row.span for row in rows] == [
        pytest.approx((n, min(n + 16, 120), n / 30, min(n + 16, 120) / 30)) for n in range(0, 120, 16)
    ]
    for name in ("trivial", "trivial-video"):
        stored = FeatureSet(footage / "store", name).features("1.mp4")
        np.testing.assert_allclose([row.features[name] for row in rows], stored, atol=2e-3)
    with pytest.raises(VideoError, match="not a readable video"):
        next(extract_rows(footage / "m.csv", plan_targets(["trivial"])))


def test_features_of_the_same_content_and_recipe_are_reused_under_any_name(footage, monkeypatch):
    extract(footage)
    (footage / "0.mp4").rename(footage / "moved.mp4")
    (footage / "m.csv").write_text("path\nmoved.mp4\n1.mp4")
    assert "2 videos stored" in extract(footage, "--name", "other", "--crops", 5)
    monkeypatch.setattr(extractor.Extractor, "run", lambda *_: pytest.fail("features were extracted again"))
    assert "2 there already" in extract(footage, "--name", "same")
    ours, theirs = (FeatureSet(footage / "store", name) for name in ("same", "trivial"))
    np.testing.assert_array_equal(ours.features("moved.mp4"), theirs.features("0.mp4"))


def test_two_weight_files_under_one_name_are_two_recipes(footage):
    for name in "ab":
        torch.save(trivial.Weighted().state_dict(), footage / f"{name}.pth")
    extract(footage, "--weights", f"weighted={footage}/a.pth", backbone="weighted")
    assert "weights: '" in extract(footage, "--weights", f"weighted={footage}/b.pth", backbone="weighted", status=2)


@pytest.mark.parametrize(
    "flags",
    [
        ["--crops", 3],
        ["--fps", 0],
        ["--fps", "fast"],
        ["--size", 300],
        ["--shard", "2/2"],
        ["--weights", "i3d=x"],
        ["--decoder", "x"],
    ],
)
def test_a_bad_option_stores_nothing(footage, flags):
    assert str(flags[0]).lstrip("-") in extract(footage, *flags, status=2)
    assert not (footage / "store").exists()


@pytest.mark.parametrize(("flags"), [["--device", "cuda:9"], ["--weights", "weighted={}/m.csv"]])
def test_a_mistake_does_not_tie_the_store_to_a_recipe(footage, flags):
    extract(footage, *(flag.format(footage) for flag in flags), backbone="weighted", status=2)
    assert "5 videos stored" in extract(footage, "--crops", 1, backbone="weighted")


@pytest.mark.parametrize(("sent", "cause"), [(signal.SIGSTOP, "hung"), (signal.SIGSEGV, "crashed")])
def test_a_decoder_that_hangs_or_crashes_costs_one_video(tmp_path, monkeypatch, sent, cause):
    videos = [Video(write_scene(tmp_path / f"{n}.mp4", n, seconds=s), str(n)) for n, s in enumerate([200, 1])]
    forward, struck = trivial.Colours.forward, threading.Event()

    def strike(self, pictures):
        if not struck.is_set():
            struck.set()
            next(p for p in psutil.Process().children() if "serve()" in p.cmdline()[-1]).send_signal(sent)
            monkeypatch.setattr(pool, "SILENT_SECONDS", 1 if sent == signal.SIGSTOP else patience)
        return forward(self, pictures)

    def close(worker):
        """Only the decoder that was stopped is given up on quickly."""
        monkeypatch.setattr(pool, "SILENT_SECONDS", patience)
        plain_close(worker)

    patience, plain_close = pool.SILENT_SECONDS, pool._Worker.close
    monkeypatch.setattr(pool._Worker, "close", close)
    monkeypatch.setattr(trivial.Colours, "forward", strike)
    summary = extract_features(videos, tmp_path, plan_targets(["trivial-video"]), extractor.ExtractOptions(workers=1))
    assert summary.stored == {"1"} and cause in summary.failed["0"]
    assert not list(tmp_path.rglob("*draft*"))


def test_a_decoder_gets_no_further_ahead_of_a_slow_model_than_its_queue(tmp_path, monkeypatch):
    sizes, full = [], threading.Event()

    class Watched(queue.Queue):
        def put(self, item):
            if self.full():
                sizes.append(self.qsize())
                full.set()
            super().put(item)

    monkeypatch.setattr(pool.queue, "Queue", Watched)
    request = pool.Request(write_scene(tmp_path / "a.mp4", 0, seconds=20), None, 30, (View((8,), 48, 64),))
    messages = pool.decode_all([request], 1)
    next(messages)
    assert full.wait(300) and sizes == [pool.QUEUED_SNIPPETS_A_WORKER]
    messages.close()
    assert not [p for p in psutil.Process().children() if "serve()" in " ".join(p.cmdline())]


@pytest.mark.parametrize("shards", [[[], []], [["--shard", "0/2"], ["--shard", "1/2"]]])
def test_two_workers_on_one_store_leave_what_one_does(footage, shards):
    extract(footage, store="alone", backbone="trivial")
    arguments = ["vad-extract", footage / "m.csv", "--store", footage / "store", "--backbone", "trivial"]
    workers = [start(footage / f"{n}.log", *arguments, *flags) for n, flags in enumerate(shards)]
    for worker in workers:
        worker.join()
        assert worker.exitcode == 0
    assert_same_files(footage / "store", footage / "alone")


def test_ray_retries_the_video_of_a_worker_that_is_killed(footage, installed, monkeypatch, request):
    installed("ray")
    monkeypatch.setenv("VAD_TEST_DEATH_FLAG", str(flag := footage / "die"))
    monkeypatch.setenv("PYTHONPATH", str(request.config.rootpath), prepend=os.pathsep)
    extract(footage, store="local", backbone="mortal")
    flag.touch()
    assert "5 videos stored" in extract(footage, "--ray", backbone="mortal") and not flag.exists()
    assert_same_files(footage / "store", footage / "local")
