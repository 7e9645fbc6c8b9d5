"""Bad input is refused with its cause, in plain words."""

import re

import pytest

from tests.faults.test_outputs import CASES
from tests.support.commands import run
from tests.support.downloads import EVENT, FRAMES, ucf_crime
from tests.support.findings import events_of
from tests.support.videos import write_scene
from vad.data_manifests import read_manifest


@pytest.mark.parametrize(
    ("command", "flag", "value"),
    [
        *(("vad-manifest", flag, value) for flag in ("--test", "--val", "--fps") for value in ("nan", "inf", "-1")),
        *(("vad-eval", "--threshold", value) for value in ("50", "nan", "-1")),
        *(("vad-extract", "--fps", value) for value in ("nan", "inf")),
        *(
            ("vad-detect", flag, value)
            for flag in ("--threshold", "--false-alarms-per-hour", "--fps", "--gap", "--smoothing")
            for value in ("nan", "inf", "-1")
        ),
    ],
)
def test_a_number_out_of_range_is_refused(cameras, tmp_path, monkeypatch, command, flag, value):
    monkeypatch.chdir(tmp_path)
    arguments = (str(word).format(cameras) for word in CASES[command].arguments)
    assert flag.lstrip("-") in run(command, *arguments, flag, value, status=2)
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and path.name != ".vad-lock"]


def test_a_prompt_that_clip_would_cut_is_refused(cameras, tmp_path, official_weights):
    official_weights("clip-b32")
    flags = "--prompt", "a person " * 40, "--out", tmp_path
    assert "77 tokens" in run("vad-detect", cameras / "footage", *flags, status=2)


def test_one_of_a_thing_is_singular(cameras, tmp_path):
    output = events_of(cameras, tmp_path, cameras / "footage/alarm/01.mp4")[1]
    assert "1 event in 1 video," in output and not re.search(r"\b1 (event|video)s", output)


def test_an_unfinished_mp4_is_refused_with_its_cause(cameras, tmp_path):
    data = (path := write_scene(tmp_path / "a.mp4", 0)).read_bytes()
    path.write_bytes(data[: data.index(b"moov") - 100])
    assert "an unfinished MP4" in run("vad-detect", path, "--model", cameras / "run", "--out", tmp_path / "o", status=1)


def test_an_extra_column_is_read_if_it_is_the_length_and_named_if_not(tmp_path):
    ucf_crime(tmp_path)
    for file in [*tmp_path.rglob("Anomaly_Train.txt"), annotation := next(tmp_path.glob("Temporal*"))]:
        file.write_text(re.sub(r"(?m)^(\S+)", rf"\1 {FRAMES}", file.read_text()))
    run("vad-manifest", "ucf-crime", tmp_path, "-o", tmp_path / "m.csv")
    videos = read_manifest(tmp_path / "m.csv")
    assert {v.frames for v in videos} == {FRAMES} and {v.anomaly_frames for v in videos} == {(), (EVENT,)}
    annotation.write_text(annotation.read_text().replace(" Arson ", " Arson night "))
    assert "extra column" in run("vad-manifest", "ucf-crime", tmp_path, "-o", tmp_path / "n.csv", status=2)


@pytest.mark.parametrize("command", [*CASES, "vad-manifest folder", "vad-manifest ucf-crime"])
def test_help_has_an_example_and_no_python_types(command):
    text = " ".join(run(*command.split(), "--help").split())
    assert f"Example: {command.split()[0]} " in text and "list[" not in text
    assert command != "vad-extract" or "Ten crops cost ten times as much" in text
