"""A command replaces only its own, unedited files, and only with a whole result."""

import csv
import shutil
import signal
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import pytest

from tests.support.commands import finish, run
from tests.support.downloads import ucf_crime
from tests.support.features import contents, made_up
from tests.support.findings import judged
from tests.support.videos import write_scene
from vad.core.errors import VadError
from vad.core.files import locked
from vad.runs import Run
from vad.train import training
from vad.workflows import demo, plan_experiments, run_benchmark

BENCHMARK = "--model", "contrast:trivial", "--crops", 1, "--seeds", 1, "--steps", 2


@dataclass
class Case:
    arguments: list
    """They write in `out`."""
    file: str
    """One of the files that it writes there."""
    source: str | None
    """The argument to mistype."""


CASES = {
    "vad-manifest": Case(["folder", "{}/footage", "-o", "out/m.csv"], "m.csv", "{}/footage"),
    "vad-extract": Case(
        ["{}/m.csv", "--store", "out", "--backbone", "trivial", "--shard", "0/12"], "trivial/index.csv", "{}/m.csv"
    ),
    "vad-import": Case(["one.csv", "dump", "--store", "out", "--name", "f"], "f/index.csv", "dump"),
    "vad-train": Case(
        ["{}/m.csv", "--store", "{}/store", "--features", "trivial", "--steps", 2, "--out", "out", "--overwrite"],
        "log.csv",
        "{}/store",
    ),
    "vad-eval": Case(["{}/m.csv", "--store", "{}/store", "--model", "{}/run", "--out", "out"], "scores.csv", "{}/run"),
    "vad-detect": Case(
        ["{}/footage/alarm/01.mp4", "--model", "{}/run", "--out", "out"], "events.csv", "{}/footage/alarm/01.mp4"
    ),
    "vad-watch": Case(["dump", "--model", "{}/run", "--out", "out", "--for", 0], "events.csv", "dump"),
    "vad-review": Case(["found", "--learn", "out"], "run.json", "found"),
    "vad-benchmark": Case(["ucf-crime", "ucf", *BENCHMARK, "--out", "out"], "results.csv", "ucf"),
    "vad-demo": Case(["--out", "out"], "synthetic-scenes/events.csv", None),
}


def test_every_command_has_a_case():
    assert set(CASES) == {point.name for point in distribution("vad-pipeline").entry_points}


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("command", CASES)
def test_no_command_replaces_a_file_that_it_did_not_write_or_that_was_edited(command, cameras, here, monkeypatch):
    case, (trivial,) = CASES[command], demo.plan_targets(["trivial"], crops=1)
    monkeypatch.setattr(demo, "plan_targets", lambda *_, **__: [type(trivial)(**vars(trivial) | {"name": "clip"})])
    monkeypatch.setattr(demo, "SCENES", 6)
    monkeypatch.setattr(demo, "RECORDING_SECONDS", 2)
    Path("dump").mkdir()
    np.save("dump/a.npy", np.ones((3, 4)))
    Path("one.csv").write_text("path\na.mp4")
    if command == "vad-benchmark":
        ucf_crime(here / "ucf")
    if command == "vad-review":
        judged(cameras, here / "found")

    def attempt(status, slip=""):
        words = (f"{word}{slip * (word == case.source)}".format(cameras) for word in case.arguments)
        return run(command, *words, status=status)

    (file := Path("out", case.file)).parent.mkdir(parents=True)
    file.write_text("file,start,end\nmine.mp4,1,2\n")
    (notes := file.with_name("notes.txt")).write_text("mine")
    before = contents("out")
    assert file.name in attempt(2) and contents("out") == before

    file.unlink()
    attempt(0)
    output = attempt(0)
    assert command != "vad-demo" or output.endswith("vad-review out/found\n")
    finished = contents("out")
    if case.source:
        attempt(2, slip="x")
        assert contents("out") == finished

    with file.open("a") as edited:
        edited.write("my,own,row\n")
    before = contents("out")
    assert file.name in attempt(2) and contents("out") == before and notes.read_text() == "mine"


def detect(cameras, *videos, status=0):
    return run("vad-detect", *videos, "--model", cameras / "run", "--out", "out", status=status)


def test_the_user_s_own_clips_outlast_the_retention(cameras, here):
    Path("out/event-clips").mkdir(parents=True)
    Path("out/event-clips/event-mine.mp4").write_text("mine")
    detect(cameras, cameras / "footage/alarm/01.mp4", "--keep-gb", 0)
    assert [path.name for path in Path("out/event-clips").iterdir()] == ["event-mine.mp4"]
    Path("out/event-clips/event-002.mp4").write_text("mine too")
    assert "event-002.mp4" in detect(cameras, cameras / "footage/alarm/01.mp4", status=2)


def test_a_slip_among_good_inputs_or_nothing_readable_leaves_the_results(cameras, here):
    detect(cameras, video := cameras / "footage/alarm/01.mp4")
    before = Path("out/events.csv").read_bytes()
    assert "footgae: no such file" in detect(cameras, video, "footgae", status=2)
    Path("bad.mp4").write_text("no")
    assert "bad.mp4: not a readable video" in detect(cameras, "bad.mp4", status=1)
    assert Path("out/events.csv").read_bytes() == before


def test_no_command_writes_over_its_own_input(cameras, here):
    detect(cameras, cameras / "footage/alarm/01.mp4")
    assert "its own input" in detect(cameras, "out/report.html", status=2)
    run("vad-eval", cameras / "m.csv", "--store", cameras / "store", "--model", cameras / "run", "--out", "rated")
    assert "its own input" in run(
        "vad-eval", cameras / "m.csv", "--scores", "rated/scores.csv", "--out", "rated", status=2
    )
    shutil.copy(cameras / "events.csv", "e.csv")
    flags = "--labels", "e.csv", "-o", "e.csv", "--overwrite"
    assert "its own input" in run("vad-manifest", "folder", cameras / "footage", *flags, status=2)
    assert "not a manifest" in run("vad-manifest", "folder", cameras / "footage", *flags[2:], status=2)


def test_one_command_leaves_the_results_of_another(cameras, here):
    run("vad-eval", cameras / "m.csv", "--store", cameras / "store", "--model", cameras / "run", "--out", "out")
    assert "a result of vad-eval" in detect(cameras, cameras / "footage/alarm/01.mp4", status=2)


def test_a_second_command_on_one_folder_is_refused(cameras, here):
    Path("out").mkdir()
    arguments = "vad-detect", cameras / "footage/alarm/01.mp4", "--model", cameras / "run", "--out", here / "out"
    with locked(Path("out")):
        status, output = finish(here / "log", *arguments)
    assert status == 2 and "Another command is writing" in output


def test_a_benchmark_adds_to_the_table_of_an_earlier_one(here):
    ucf_crime(here / "ucf")
    for flags in (["--seeds", 2], ["--model", "rtfm:trivial"], ["--steps", 3]):
        run("vad-benchmark", "ucf-crime", "ucf", "--out", "out", *BENCHMARK, *flags)
    rows = csv.DictReader(Path("out/results.csv").read_text().splitlines())
    assert [(row["model"], row["steps"], row["seeds"]) for row in rows] == [
        ("contrast", "2", "2"),
        ("rtfm", "2", "1"),
        ("contrast", "3", "1"),
    ]
    write_scene(next(Path("ucf").rglob("Arson000*")), 77, (0, 1), seconds=2)
    run(
        "vad-extract",
        "out/manifest.csv",
        "--store",
        "out/store",
        "--backbone",
        "trivial",
        "--crops",
        1,
        "--fps",
        "native",
        "--replace",
    )
    output = run("vad-benchmark", "ucf-crime", "ucf", "--out", "out", *BENCHMARK, status=2)
    assert "other training videos" in output and "--overwrite" not in output


def test_a_benchmark_takes_paths_as_text(here):
    ucf_crime(here / "ucf")
    experiments = plan_experiments("ucf-crime", ["contrast:trivial:2"])
    run_benchmark("ucf-crime", "ucf", "out", experiments, store="store", seeds=1, crops=1)
    assert Path("out/results.csv").exists() and Path("store/trivial").exists()


def train(folder, steps):
    options = "--store", folder / "store", "--features", "signal", "--out", folder / "run", "--overwrite"
    return "vad-train", folder / "m.csv", *options, "--steps", steps


def test_the_old_run_stays_until_the_new_one_is_whole(tmp_path, monkeypatch):
    made_up(tmp_path, val=4)
    run(*train(tmp_path, 2))

    def fail(*_):
        raise VadError("scoring failed")

    monkeypatch.setattr(training, "score_videos", fail)
    run(*train(tmp_path, 3), status=2)
    assert Run.load(tmp_path / "run").record.kept_step == 2 and (tmp_path / "run/calibration.csv").exists()


def test_a_kill_never_leaves_a_mixture_of_two_runs(tmp_path):
    made_up(tmp_path, val=4)
    changes = int(finish(tmp_path / "log", *train(tmp_path, 2))[1].split()[-1])
    for count in range(changes - 10, changes + 4, 2):
        finish(tmp_path / "log", *train(tmp_path, 3), strike=(count, signal.SIGKILL))
        if (tmp_path / "run/run.json").exists():
            loaded = Run.load(tmp_path / "run")
            assert loaded.record.kept_step == loaded.log[-1]["step"]
        run(*train(tmp_path, 2))
