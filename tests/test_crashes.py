"""Whatever stops a command, running it again gives what an unbroken run gives."""

import random
import resource
import signal

import numpy as np
import pytest

from tests.support.commands import finish
from tests.support.features import assert_same_files, made_up
from tests.support.videos import write_scene

KILLS = 12


def extraction(folder):
    for number in range(6):
        write_scene(folder / f"{number}.mp4", number, (1, 2), seconds=4)
    (folder / "m.csv").write_text("path\n" + "\n".join(f"{number}.mp4" for number in range(6)))
    return lambda out: ["vad-extract", folder / "m.csv", "--backbone", "trivial", "--store", out]


def importing(folder):
    (folder / "dump").mkdir()
    for number in range(40):
        np.save(folder / f"dump/{number}.npy", np.random.default_rng(number).random((40, 64)))
    (folder / "m.csv").write_text("path\n" + "\n".join(f"{number}.mp4" for number in range(40)))
    return lambda out: ["vad-import", folder / "m.csv", folder / "dump", "--name", "f", "--store", out]


def training(folder):
    made_up(folder, val=4)
    settings = ["--model", "rtfm", "--steps", 100, "--select", "val", "--set", "training.average=0.9"]
    return lambda out: [
        "vad-train",
        folder / "m.csv",
        "--store",
        folder / "store",
        "--features",
        "signal",
        *settings,
        "--out",
        out,
    ]


@pytest.fixture(scope="module", params=[extraction, importing, training])
def job(request, tmp_path_factory):
    """The command for a given output, the output of an unbroken run, and how many changes of files that made."""
    folder = tmp_path_factory.mktemp(request.param.__name__)
    command = request.param(folder)
    status, output = finish(folder / "log", *command(folder / "unbroken"))
    assert status == 0, output
    return command, folder / "unbroken", int(output.split()[-1])


def finish_and_compare(job, folder):
    command, unbroken, _ = job
    status, output = finish(folder / "log", *command(folder / "out"))
    assert status == 0, output
    assert_same_files(folder / "out", unbroken)


def test_kill_9_at_any_change_of_a_file(job, tmp_path):
    """Half of the kills fall among the last changes, which publish the result. The resumed run is struck too."""
    command, _, changes = job
    chance, last = random.Random(0), changes - KILLS
    for count in [*chance.sample(range(1, last), KILLS // 2), *range(last + 1, changes + 1, 2)]:
        (folder := tmp_path / str(count)).mkdir()
        assert finish(folder / "log", *command(folder / "out"), strike=(count, signal.SIGKILL))[0] == -signal.SIGKILL
        finish(folder / "log", *command(folder / "out"), strike=(chance.randint(1, 6), signal.SIGKILL))
        finish_and_compare(job, folder)


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_it_with_a_message(job, tmp_path, sent):
    status, output = finish(tmp_path / "log", *job[0](tmp_path / "out"), strike=(job[2] // 3, sent))
    assert status == 128 + sent and "run the same command again" in output and "Traceback" not in output
    finish_and_compare(job, tmp_path)


def test_a_full_disk_stops_it_with_a_message(job, tmp_path):
    """A limit on file size fails writes just as a full disk does, and needs no privileges."""
    status, output = finish(tmp_path / "log", *job[0](tmp_path / "out"), limits={resource.RLIMIT_FSIZE: 1500})
    assert status == 2 and "the disk is full" in output and "Traceback" not in output
    assert not list(tmp_path.rglob("*draft*"))
    finish_and_compare(job, tmp_path)
