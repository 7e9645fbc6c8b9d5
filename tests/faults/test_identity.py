"""A change anywhere in a source is noticed, and nothing else is taken for one."""

import os
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from tests.support.commands import run
from tests.support.features import made_up
from tests.support.findings import events_of
from tests.support.videos import write_scene
from vad.core import identity
from vad.data_manifests import write_manifest
from vad.data_manifests.media import video_fingerprint
from vad.store import FeatureSet


@pytest.fixture(autouse=True)
def remember_at_once(monkeypatch):
    monkeypatch.setattr(identity, "SETTLED_SECONDS", -60)


def flip(path, offset):
    """As a careful tool would, it keeps the size and the time of modification."""
    before, data = path.stat(), bytearray(path.read_bytes())
    data[offset] ^= 0x20
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        path.write_bytes(data)
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("offset", [0, 70_000, 555_555, -1])
def test_an_edit_of_one_byte_is_noticed_and_a_copy_is_not(tmp_path, offset):
    (path := tmp_path / "a.mp4").write_bytes(np.random.default_rng(0).bytes(1_000_000))
    before = video_fingerprint(path)
    assert video_fingerprint(shutil.copyfile(path, tmp_path / "copy.mp4")).matches(before)
    flip(path, offset)
    assert not video_fingerprint(path).matches(before)


def test_an_edit_of_any_frame_is_noticed(tmp_path):
    for number in range(40):
        Image.new("L", (8, 8), number).save(tmp_path / f"{number}.bmp")
    before = video_fingerprint(tmp_path)
    flip(tmp_path / "13.bmp", -1)
    assert not video_fingerprint(tmp_path).matches(before)


def test_an_unchanged_file_is_not_read_again(tmp_path, monkeypatch):
    (path := tmp_path / "a.mp4").write_bytes(b"abc")
    before = video_fingerprint(path)
    monkeypatch.setattr(identity, "content_hash", lambda *_: 1 / 0)
    assert video_fingerprint(path) == before


def test_a_recorder_s_preallocated_file_is_read_again_as_it_fills(cameras, tmp_path):
    data = write_scene(tmp_path / "whole.ts", 99, (12, 14), seconds=20, options={"g": "30", "crf": "5"}).read_bytes()
    found = []
    for size in (len(data) // 188 // 2 * 188, len(data)):
        (path := tmp_path / "camera.ts").write_bytes(data[:size].ljust(16_000_000, b"\0"))
        found.append(events_of(cameras, tmp_path / "out", path)[0])
    assert found == [[], [pytest.approx((12, 14), abs=1)]]


def test_an_edited_array_is_imported_again(tmp_path):
    (tmp_path / "dump").mkdir()
    (tmp_path / "m.csv").write_text("path\na.mp4")
    arguments = "vad-import", tmp_path / "m.csv", tmp_path / "dump", "--store", tmp_path / "store", "--name", "f"
    np.save(tmp_path / "dump/a.npy", array := np.ones((2000, 256), np.float32))
    run(*arguments)
    array[100] = 7
    np.save(tmp_path / "dump/a.npy", array)
    assert "--replace" in run(*arguments, status=2)
    run(*arguments, "--replace")
    assert FeatureSet(tmp_path / "store", "f").features("a.mp4")[100, 0, 0] == 7


@pytest.mark.parametrize(
    ("flags", "row", "change"),
    [([], 16, {"label": 1}), (["--select", "val"], 17, {"anomaly_frames": ((0, 16),)}), ([], 18, {"split": "test"})],
)
def test_whatever_a_run_depends_on_is_part_of_its_identity(tmp_path, flags, row, change):
    videos = made_up(tmp_path, val=6)
    options = "--store", tmp_path / "store", "--features", "signal", "--steps", 2, "--out", tmp_path / "run", *flags
    run("vad-train", tmp_path / "m.csv", *options)
    videos[row] = replace(videos[row], **change)
    write_manifest(videos, tmp_path / "m.csv", overwrite=True)
    assert "holds another run" in run("vad-train", tmp_path / "m.csv", *options, status=2)
    run("vad-train", tmp_path / "m.csv", *options, "--overwrite")
    assert videos[row].video_id not in (tmp_path / "run/calibration.csv").read_text()


def test_a_refused_import_leaves_nothing_behind(tmp_path):
    (tmp_path / "dump").mkdir()
    lengths = {"fits": 512, "b": 900, "c": 2000}
    for name in lengths:
        np.save(tmp_path / f"dump/{name}.npy", np.ones((32, 4)))
    (tmp_path / "m.csv").write_text("path,frames\n" + "".join(f"{name}.mp4,{n}\n" for name, n in lengths.items()))
    arguments = "vad-import", tmp_path / "m.csv", tmp_path / "dump", "--store", tmp_path / "store", "--name", "f"
    assert "--segments" in run(*arguments, status=2) and not (tmp_path / "store").exists()
    assert "3 videos stored" in run(*arguments, "--segments")
