"""Fills the current folder as a user of format 1 would. It runs on that release's own code, not on ours."""

import pkgutil
import tomllib
from pathlib import Path

import numpy as np

from tests.support import commands
from tests.support.commands import run
from tests.support.downloads import ucf_crime
from tests.support.videos import write_scene

PROJECT = tomllib.loads(Path(commands.__file__).parents[2].joinpath("pyproject.toml").read_text())["project"]
commands.app_of = lambda command: pkgutil.resolve_name(PROJECT["scripts"][command])

for number in range(12):
    event = (1 + number % 3, 3.5 + number % 3) if number % 2 else None
    write_scene(Path("footage", "alarm" if event else "normal", f"{number:02}.mp4"), number, event)
run("vad-manifest", "folder", "footage", "--val", 0.2, "-o", "m.csv")
run("vad-extract", "m.csv", "--store", "store", "--backbone", "trivial", "--backbone", "trivial-video", "--crops", 1)
for model in ("contrast", "dtcl", "rtfm", "vadhoi"):
    features = "--features", "trivial", "--features", "trivial-video"
    steps = "--steps", 100 if model == "contrast" else 3, "--set", "training.batch=2"
    run("vad-train", "m.csv", "--store", "store", *features, "--model", model, *steps, "--out", model)
    run("vad-eval", "m.csv", "--store", "store", "--model", model, "--out", f"{model}-rated")

write_scene(Path("new/a.mp4"), 99, (2, 4))
write_scene(Path("new/leap.mp4"), 98, times=[*np.arange(0, 5, 0.1), *np.arange(9000, 9005, 0.1)])
run("vad-detect", "new", "--model", "contrast", "--out", "found")

Path("dump").mkdir()
np.save("dump/a.npy", np.ones((2000, 256), np.float32))
Path("one.csv").write_text("path\na.mp4")
run("vad-import", "one.csv", "dump", "--store", "store", "--name", "imported")

ucf_crime(Path("ucf"))
run("vad-benchmark", "ucf-crime", "ucf", "--model", "contrast:trivial:2", "--crops", 1, "--seeds", 1, "--out", "table")
