"""Whatever stops a command, running it again gives what an unbroken run gives."""

import os
import random
import signal
import time

import numpy as np
import pytest

from tests.support.commands import start
from tests.support.features import assert_same_files, made_up
from tests.support.videos import write_scene

KILLS = 20


def extraction(folder):
    for number in range(12):
        write_scene(folder / f"{number}.mp4", number, (1, 2), seconds=4)
    (folder / "m.csv").write_text("path\n" + "\n".join(f"{number}.mp4" for number in range(12)))
    return lambda out: ["vad-extract", folder / "m.csv", "--backbone", "slow", "--store", out]


def importing(folder):
    (folder / "dump").mkdir()
    for number in range(150):
        np.save(folder / f"dump/{number}.npy", np.random.default_rng(number).random((40, 64)))
    (folder / "m.csv").write_text("path\n" + "\n".join(f"{number}.mp4" for number in range(150)))
    return lambda out: ["vad-import", folder / "m.csv", folder / "dump", "--name", "f", "--store", out]


def training(folder):
    made_up(folder, val=4)
    settings = ["--model", "rtfm", "--steps", 150, "--select", "val", "--set", "training.average=0.9"]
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
    """The command for a given output, the output of an unbroken run, and how long that took."""
    folder = tmp_path_factory.mktemp(request.param.__name__)
    command = request.param(folder)
    process = start(folder / "log", *command(folder / "unbroken"))
    began = time.monotonic()
    process.join()
    assert process.exitcode == 0, (folder / "log").read_text()
    return command, folder / "unbroken", time.monotonic() - began


def finish_and_compare(job, tmp_path):
    command, unbroken, _ = job
    process = start(tmp_path / "log", *command(tmp_path / "out"))
    process.join()
    assert process.exitcode == 0, (tmp_path / "log").read_text()
    assert_same_files(tmp_path / "out", unbroken)


def test_kill_9_at_random_moments(job, tmp_path):
    """Each output is killed up to five times, so that resumed runs are killed too."""
    command, _, seconds = job
    chance, killed, attempt = random.Random(0), 0, 0
    while killed < KILLS:
        (folder := tmp_path / str(attempt := attempt + 1)).mkdir()
        assert attempt < 40
        for _ in range(5):
            process = start(folder / "log", *command(folder / "out"))
            process.join(chance.uniform(0, 0.6 * seconds))
            process.kill()
            process.join()
            killed += process.exitcode == -signal.SIGKILL
        finish_and_compare(job, folder)


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_it_with_a_message(job, tmp_path, sent):
    process = start(tmp_path / "log", *job[0](tmp_path / "out"))
    while not [path for path in (tmp_path / "out").rglob("*") if path.suffix in (".npy", ".safetensors")]:
        assert process.is_alive()
        time.sleep(0.002)
    os.kill(process.pid, sent)
    process.join()
    output = (tmp_path / "log").read_text()
    assert process.exitcode == 128 + sent and "run the same command again" in output and "Traceback" not in output
    finish_and_compare(job, tmp_path)


def test_a_full_disk_stops_it_with_a_message(job, tmp_path):
    """A limit on file size fails writes just as a full disk does, and needs no privileges."""
    process = start(tmp_path / "log", *job[0](tmp_path / "out"), file_limit=1500)
    process.join()
    output = (tmp_path / "log").read_text()
    assert process.exitcode == 2 and "the disk is full" in output and "Traceback" not in output
    assert not list(tmp_path.rglob("*.vad-draft"))
    finish_and_compare(job, tmp_path)
