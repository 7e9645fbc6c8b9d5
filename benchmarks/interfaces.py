"""Each command beside its Python function, on 20 and on 2,000 clips of 2 s, with the tests' trivial backbone.

python benchmarks/interfaces.py [COUNT...] [demo]

A command's time includes its start. A function's does not, since it runs here, after a first call on other input.
"""

import contextlib
import io
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import psutil
from scale import ROOT, run

sys.path.append(str(ROOT))
from tests.support import trivial  # noqa: F401
from tests.support.live import Watch
from tests.support.videos import write_scene
from vad.core.progress import print_table
from vad.data_manifests import folder_manifest, read_manifest, write_manifest
from vad.evaluate import Evaluator
from vad.extract import extract_features, plan_targets
from vad.findings import Findings
from vad.reports import save_evaluation
from vad.review import learn_from_verdicts
from vad.runs import Run
from vad.store import import_features
from vad.train import train_model
from vad.workflows import Detector, plan_experiments, run_benchmark, run_demo
from vad.workflows.watch.sources import Folder
from vad.workflows.watch.watch import watch

NEED_THE_BACKBONE = ("vad-extract", "vad-detect")
"""Registering it imports torch, which a real vad-extract with nothing to do does not."""


def write_input(folder, count):
    """One clip in ten has an event. An empty box at its end makes each file a different one."""
    kinds = {
        name: write_scene(folder / "one.mp4", 0, event, seconds=2).read_bytes()
        for name, event in [("normal", None), ("alarm", (0.5, 2))]
    }
    (folder / "dump").mkdir()
    for number in range(count):
        kind = "alarm" if number % 10 == 0 or (count < 100 and number % 2) else "normal"
        (path := folder / "footage" / kind / f"{number}.mp4").parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(kinds[kind] + b"\0\0\0\x10free" + number.to_bytes(8))
        np.save(folder / f"dump/{number}.npy", np.random.default_rng(number).random((4, 1024), np.float32))


def until_taken(out, data):
    count = len(list((data / "dump").iterdir()))
    with Findings(out) as findings:
        while findings.ask("SELECT count(*) FROM files", [])[0][0] < count:
            time.sleep(0.1)


def watch_command(data, _, *arguments):
    began, watching = time.perf_counter(), Watch(*arguments)
    until_taken(arguments[-1], data)
    memory = psutil.Process(watching.process.pid).memory_info().rss
    with contextlib.redirect_stderr(io.StringIO()):
        watching.stop()
    return f"{time.perf_counter() - began:.2f} s", f"{memory / 1e6:,.0f} MB"


def stages(data, out):
    """Each is a label, a command that writes in `out`/command, and a function that writes in `out`/function."""
    ours, theirs, footage = out / "function", out / "command", data / "footage"
    manifest, store, model = theirs / "m.csv", ("--store", theirs / "store"), ("--model", theirs / "run")
    benchmark = manifest, *store, "--model", "contrast:trivial", "--seeds", 1, "--out", theirs / "table"

    def videos():
        return read_manifest(manifest)

    def detect():
        Detector.load(ours / "run").detect(footage, cache=ours / "found/features").save(ours / "found")

    def learn():
        with Findings(ours / "found") as findings:
            learn_from_verdicts(findings).save(ours / "taught")

    def catch_up():
        stop = threading.Event()
        threading.Thread(target=lambda: (until_taken(ours / "live", data), stop.set())).start()
        watch(Detector.load(ours / "run"), [Folder(None, footage)], ours / "live", stop=stop)

    def table(**how):
        run_benchmark(
            manifest,
            None,
            ours / "table",
            plan_experiments(manifest, ["contrast:trivial"]),
            store=ours / "store",
            seeds=1,
            **how,
        )

    yield (
        "",
        ["vad-manifest", "folder", footage, "-o", manifest],
        lambda: write_manifest(folder_manifest(footage), ours / "m.csv"),
    )
    yield (
        "",
        ["vad-import", manifest, data / "dump", *store, "--name", "f"],
        lambda: import_features(videos(), data / "dump", ours / "store", "f"),
    )
    for label in ("", "again"):
        command = ["vad-extract", manifest, *store, "--backbone", "trivial", "--crops", 1]
        yield label, command, lambda: extract_features(videos(), ours / "store", plan_targets(["trivial"], crops=1))
    command = ["vad-train", manifest, *store, "--features", "trivial", "--out", theirs / "run"]
    yield "", command, lambda: train_model(videos(), ours / "store", ["trivial"], ours / "run")
    command = ["vad-eval", manifest, *store, *model, "--out", theirs / "rated"]
    yield (
        "",
        command,
        lambda: save_evaluation(ours / "rated", Evaluator(videos()).run(Run.load(ours / "run"), ours / "store")),
    )
    for label in ("", "again"):
        yield label, ["vad-detect", footage, *model, "--out", theirs / "found"], detect
    for side in (ours, theirs):
        with Findings(side / "found") as findings:
            findings.judge({finding.id: ["right", "wrong"][n % 2] for n, finding in enumerate(findings.select())})
    yield "--learn", ["vad-review", theirs / "found", "--learn", theirs / "taught"], learn
    yield "", ["vad-watch", footage, *model, "--out", theirs / "live"], catch_up
    yield "--dry-run", ["vad-benchmark", *benchmark, "--dry-run"], lambda: table(dry_run=True)
    yield "", ["vad-benchmark", *benchmark], table


def both(label, command, function, data=None):
    if command[0] == "vad-watch":
        seconds, memory = watch_command(data, *command)
    else:
        _, _, seconds, memory = run(label, *command, with_trivial=command[0] in NEED_THE_BACKBONE)
    with contextlib.redirect_stdout(io.StringIO()):
        began = time.perf_counter()
        function()
    return f"{command[0]} {label}", seconds, f"{time.perf_counter() - began:.2f} s", memory


def measure(count):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if count == "demo":
            return [both("", ["vad-demo", "--out", folder / "a"], lambda: run_demo(folder / "b"))]
        write_input(folder, int(count))
        return [both(*stage, folder) for stage in stages(folder, folder)]


if __name__ == "__main__":
    measure(20)
    for count in sys.argv[1:] or (20, 2000, "demo"):
        print_table(str(count), ["", "Command", "Function", "The command's memory"], measure(count))
