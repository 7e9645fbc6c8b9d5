"""Every file is read, or named with a reason."""

import os
import re
import struct
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

from tests.faults.test_outputs import BENCHMARK, CASES
from tests.support.commands import run
from tests.support.downloads import ucf_crime
from tests.support.findings import events_of, judged, rows_of
from tests.support.videos import FRAGMENTED, cut_into_pieces, scene, write_scene
from vad.data_manifests import read_manifest
from vad.data_manifests.survey import find_videos
from vad.store import FeatureSet
from vad.workflows import detect as detection

EVENT = pytest.approx((12, 14), abs=1)  # Scores are smoothed over 2 s.


def incident(path, **options):
    return write_scene(path, 99, (12, 14), seconds=20, fps=15, **options)


def write_frames(folder, name="{:05}.jpg", seconds=20):
    folder.mkdir(parents=True, exist_ok=True)
    for number, picture in enumerate(scene(99, (12, 14), np.arange(15 * seconds) / 15), 1):
        Image.fromarray(picture).save(folder / name.format(number))


@pytest.fixture
def unreadable(monkeypatch):
    """Folders named `locked` cannot be listed, even by root."""
    scandir = os.scandir

    def refuse(path="."):
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied", str(path))
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refuse)


@pytest.mark.parametrize("command", sorted(set(CASES) - {"vad-demo"}))  # That one takes no input.
def test_every_command_ends_by_counting_what_it_passed_over(command, cameras, tmp_path, monkeypatch, unreadable):
    monkeypatch.chdir(tmp_path)
    for folder in ("footage", "dump", "ucf"):
        Path(folder, "locked").mkdir(parents=True)
    write_scene(Path("footage/normal/a.mp4"), 0, seconds=1)
    write_scene(Path("ucf/extra.mp4"), 0, seconds=1)
    Path("footage/notes.txt").touch()
    for name in ("a", "stray"):
        np.save(f"dump/{name}.npy", np.ones((3, 4)))
    Path("one.csv").write_text("path\nfootage/normal/a.mp4\n")
    Path("lost.csv").write_text("path\nfootage/normal/a.mp4\nlost.mp4\n")
    Path("m.csv").write_text(
        (cameras / "m.csv").read_text().replace("footage/", f"{cameras}/footage/") + "new.mp4,new\n"
    )
    if command == "vad-benchmark":
        ucf_crime(Path("ucf"))
    if command == "vad-review":
        clip, _ = judged(cameras, Path("found")).glob("*.mp4")
        clip.unlink()
    store, model = ("--store", cameras / "store"), ("--model", cameras / "run")
    arguments, status, lines = {
        "vad-manifest": (["folder", "footage", "-o", "out.csv"], 1, ["Passed over 2", "notes.txt: not", "locked: the"]),
        "vad-extract": (["lost.csv", "--store", "out", "--backbone", "trivial"], 1, ["lost.mp4: no such", "1 failed"]),
        "vad-import": (CASES[command].arguments, 1, ["Passed over 2", "stray.npy: named after no", "locked: the"]),
        "vad-review": (["found", "--manifest", "out.csv"], 0, ["Passed over 1", "it has no clip"]),
        "vad-watch": (
            ["footage", *model, "--out", "out", "--for", 0],
            1,
            ["Passed over 3", "a.mp4: not yet read", "notes.txt: not", "locked: the"],
        ),
        "vad-train": (
            ["m.csv", *store, "--features", "trivial", "--steps", 1, "--out", "out"],
            0,
            ["Passed over 1", "new: it has no label"],
        ),
        "vad-eval": (["m.csv", *store, *model, "--out", "out"], 0, ["Passed over 1", "new: it has no label"]),
        "vad-detect": (
            ["footage", *model, "--out", "out"],
            1,
            ["locked: the", "1 failed", "Passed over 1", "notes.txt: not"],
        ),
        "vad-benchmark": (
            ["ucf-crime", "ucf", *BENCHMARK, "--out", "out"],
            1,
            ["Passed over 3", "extra.mp4", "locked: the"],
        ),
    }[command]
    ending = "\n".join(run(command, *arguments, status=status).splitlines()[-5:])
    assert [line for line in lines if line not in ending] == []


def test_a_survey_accounts_for_every_file(tmp_path):
    incident(tmp_path / "a.mp4").rename(tmp_path / "recording.dat")
    write_frames(tmp_path / "frames", seconds=2)
    write_frames(tmp_path / "frames/thumbs", seconds=1)
    others = ["frames/preview.mp4", "frames/cover.jpg", "1.avi", "1.jpg", "2.avi", "2.jpg", ".3.mp4", "x.bin", "9.m4s"]
    for name in others:
        (tmp_path / name).write_text("something")
    survey = find_videos(tmp_path)

    def names(paths):
        return {path.relative_to(tmp_path).as_posix() for path in paths}

    assert names(survey.videos) == {"recording.dat", "frames", "frames/preview.mp4", "1.avi", "2.avi"}
    assert names(survey.other) == {"frames/thumbs", "frames/cover.jpg", "1.jpg", "2.jpg", ".3.mp4", "x.bin"}
    assert names(survey.missed) == {"9.m4s"}


def test_init_and_its_pieces_are_one_recording(cameras, tmp_path):
    whole = incident(tmp_path / "whole.mp4", muxer=FRAGMENTED, options={"g": "60"})
    assert cut_into_pieces(whole, tmp_path / "gate", range(8, 99)) > 3
    assert events_of(cameras, tmp_path / "out", tmp_path / "gate")[0] == [EVENT]
    assert rows_of(tmp_path / "out/scores.csv")[-1]["end_frame"] == "300"


@pytest.mark.parametrize(("suffix", "magic", "codec"), [("264", b"HXVS", "libx264"), ("265", b"HXVT", "libx265")])
def test_a_cheap_camera_s_own_format(cameras, tmp_path, suffix, magic, codec):
    options = {"bf": "0", "x265-params": "log-level=none:bframes=0:repeat-headers=1"}
    with av.open(str(incident(tmp_path / "plain.ts", codec=codec, options=options))) as plain:
        packets = [packet for packet in plain.demux(video=0) if packet.size]
    data = magic + struct.pack("<3I", 64, 48, 0)
    for number, packet in enumerate(packets):
        for unit in filter(None, re.split(b"\0?\0\0\1", bytes(packet))):
            header = struct.pack("<3I", len(unit) + 4, 5000 + number * 1000 // 15, 2 - packet.is_keyframe)
            data += b"HXVF" + header + b"\0\0\0\1" + unit
    (path := tmp_path / f"A260301.{suffix}").write_bytes(data)
    assert events_of(cameras, tmp_path / "out", path)[0] == [EVENT]
    last = rows_of(tmp_path / "out/scores.csv")[-1]
    assert (last["end_frame"], float(last["end_seconds"])) == ("300", pytest.approx(20, abs=0.05))


def two_tracks(path, first, second):
    with av.open(str(first)) as one, av.open(str(second)) as two, av.open(str(path), "w") as joined:
        tracks = [(source, joined.add_stream_from_template(source.streams.video[0])) for source in (one, two)]
        for source, track in tracks:
            for packet in (packet for packet in source.demux(video=0) if packet.size):
                packet.stream = track
                joined.mux(packet)
    return path


def test_the_largest_track_is_read_and_another_of_like_size_is_named(cameras, tmp_path):
    main, cover = incident(tmp_path / "main.mp4"), write_scene(tmp_path / "cover.mp4", 1, seconds=0.1)
    assert events_of(cameras, tmp_path / "out", two_tracks(tmp_path / "a.mp4", cover, main))[0] == [EVENT]
    both = two_tracks(tmp_path / "b.mp4", write_scene(tmp_path / "calm.mp4", 1, seconds=20, fps=15), main)
    assert "another video track (64×48) is not read" in events_of(cameras, tmp_path / "out", both, status=1)[1]


def test_one_series_of_pictures_is_a_video_and_stills_are_none(cameras, tmp_path):
    for name in ("{:05}-capture.jpg", "{:05}-analyse.jpg"):
        write_frames(tmp_path / "in/7", name)
    (tmp_path / "in/8").mkdir()
    for name in ("7/alarm", "7/snapshot", "8/alarm", "8/snapshot"):
        (tmp_path / f"in/{name}.jpg").write_bytes((tmp_path / "in/7/00190-capture.jpg").read_bytes())
    events, output = events_of(cameras, tmp_path / "out", tmp_path / "in", "--fps", 15)
    assert events == [EVENT] and "Passed over 304" in output
    assert rows_of(tmp_path / "out/scores.csv")[-1]["end_frame"] == "300"
    for camera in (1, 2):
        write_frames(tmp_path / "in/9", f"cam{camera}_{{:03}}.png", seconds=1)
    assert "several series" in events_of(cameras, tmp_path / "out", tmp_path / "in", "--fps", 15, status=1)[1]


XD = {
    "train": ["A.Film__#00-01_label_A", "v=a__#1_label_B1-0-0", "v=b__#1_label_A"],
    "test": ["Ann.&.Bo__#00-03_label_B2-0-0", "v=c__#1_label_A"],
}


def xd_features(root, rename):
    for split, names in XD.items():
        (root / split).mkdir(parents=True)
        for name in names:
            np.save(root / split / f"{rename(name)}.npy", np.ones((20, 8)))
    (root / "annotations.txt").write_text(f"{XD['test'][0]} 30 90\n")
    return "vad-manifest", "xd-violence", root, "-o", root.parent / "m.csv"


@pytest.mark.parametrize("ending", ["", "__0", "_i3d"])
def test_xd_violence_s_features_give_every_video(tmp_path, ending):
    run(*xd_features(tmp_path / "xd", lambda name: name + ending))
    assert {(v.split, v.video_id) for v in read_manifest(tmp_path / "m.csv")} == {(s, n) for s in XD for n in XD[s]}
    assert "5 videos stored" in run(
        "vad-import", tmp_path / "m.csv", tmp_path / "xd", "--store", tmp_path / "s", "--name", "f"
    )


def test_a_renamed_feature_file_is_refused_with_its_cause(tmp_path):
    assert f"{XD['test'][0]} renamed" in run(*xd_features(tmp_path / "xd", lambda n: n.replace("&", "_")), status=2)
    (tmp_path / "m.csv").write_text(f"path\n{XD['test'][0]}.mp4\n{XD['test'][1]}.mp4")
    arguments = tmp_path / "m.csv", tmp_path / "xd", "--store", tmp_path / "s", "--name", "f"
    assert "Ann._.Bo__#00-03_label_B2-0-0.npy is its file, renamed" in run("vad-import", *arguments, status=1)


def test_a_flag_chooses_among_a_video_s_arrays(tmp_path):
    (tmp_path / "dump").mkdir()
    for value, ending in enumerate(["rgb", "flow", "fps"]):
        np.save(tmp_path / f"dump/gate_{ending}.npy", np.full((5, 4), value))
    (tmp_path / "m.csv").write_text("path\ngate.mp4")
    arguments = "vad-import", tmp_path / "m.csv", tmp_path / "dump", "--store", tmp_path / "s", "--name", "f"
    assert "_flow, _fps, _rgb, choose it with --suffix" in run(*arguments, status=2)
    run(*arguments, "--suffix", "_flow")
    assert FeatureSet(tmp_path / "s", "f").features("gate.mp4").mean() == 1


def test_a_name_that_is_not_utf_8_costs_that_video_only(cameras, tmp_path):
    incident(tmp_path / "in/normal/good.mp4")
    write_scene(tmp_path / "x.mp4", 1).rename(tmp_path / "in/normal" / os.fsdecode(b"caf\xe9.mp4"))
    events, output = events_of(cameras, tmp_path / "out", tmp_path / "in", status=1)
    assert events == [EVENT] and r"caf\xe9.mp4: its name is not valid UTF-8" in output
    run("vad-manifest", "folder", tmp_path / "in", "-o", tmp_path / "m.csv", status=1)
    assert len(read_manifest(tmp_path / "m.csv")) == 1


def test_a_recording_deleted_while_clips_are_cut_costs_that_video_only(cameras, tmp_path, monkeypatch):
    gone, _ = (incident(tmp_path / f"in/{name}.mp4", options={"crf": crf}) for name, crf in [("a", "20"), ("b", "21")])
    save = detection.Detection.save
    monkeypatch.setattr(detection.Detection, "save", lambda *given, **named: gone.unlink() or save(*given, **named))
    events, output = events_of(cameras, tmp_path / "out", tmp_path / "in", status=1)
    assert events == [EVENT, EVENT] and "a.mp4: its events are listed" in output
    assert len(list((tmp_path / "out/event-clips").glob("*.mp4"))) == 1
