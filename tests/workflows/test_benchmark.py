import csv
import json
import os

import pytest

from tests.support.commands import run
from tests.support.downloads import DOWNLOADS
from vad.workflows import plan_experiments

QUICK = (
    "--features",
    "trivial",
    "--features",
    "trivial-video",
    "--steps",
    2,
    "--crops",
    1,
    "--set",
    "training.segments=4",
)


def table(out):
    return list(csv.DictReader((out / "results.csv").read_text().splitlines()))


@pytest.mark.parametrize(
    ("dataset", "models"), [("ucf-crime", ["dtcl", "vadhoi"]), ("xd-violence", ["dtcl"]), ("shanghaitech", ["vadhoi"])]
)
def test_from_a_download_to_the_table_and_again_without_work(tmp_path, dataset, models):
    DOWNLOADS[dataset](tmp_path / "root")
    arguments = "vad-benchmark", dataset, tmp_path / "root", "--out", tmp_path / "out", "--seeds", 1, *QUICK
    output = run(*arguments)
    assert "the paper's figure is for other features" in output
    assert output.count("Warning: Selecting on the test split") == 1
    rows = table(tmp_path / "out")
    assert [row["model"] for row in rows] == models
    assert all(0 <= float(v) <= 1 for row in rows for k, v in row.items() if k.endswith(("auc", "paper")))
    record = json.loads((tmp_path / "out/record.json").read_text())
    assert record["recipes"]["trivial"]["rate"] == "native" and record["seeds"] == [0] and record["versions"]["torch"]

    made = {
        path: path.stat().st_mtime_ns
        for pattern in ("*.npy", "*.safetensors", "scores.csv")
        for path in tmp_path.rglob(pattern)
    }
    run(*arguments)
    assert table(tmp_path / "out") == rows and made == {path: path.stat().st_mtime_ns for path in made}


def test_ray_spreads_the_seeds(tmp_path, installed, monkeypatch, request):
    installed("ray")
    monkeypatch.setenv("PYTHONPATH", str(request.config.rootpath), prepend=os.pathsep)
    DOWNLOADS["ucf-crime"](tmp_path)
    arguments = (
        "vad-benchmark",
        "ucf-crime",
        tmp_path,
        "--store",
        tmp_path / "store",
        "--model",
        "rtfm",
        "--seeds",
        2,
        *QUICK,
    )
    run(*arguments, "--precision", "float32", "--out", tmp_path / "local")
    run(*arguments, "--precision", "float32", "--out", tmp_path / "ray", "--ray")
    (local,), (spread,) = table(tmp_path / "local"), table(tmp_path / "ray")
    for column in ("last_auc", "last_auc_std"):
        assert float(spread[column]) == pytest.approx(float(local[column]), abs=0.02)


def test_a_dry_run_prints_the_papers_plan_and_writes_nothing(tmp_path):
    DOWNLOADS["ucf-crime"](tmp_path / "root")
    output = run("vad-benchmark", "ucf-crime", tmp_path / "root", "--out", tmp_path / "out", "--dry-run")
    for stage in (
        "Extract hotr: 8 videos",
        "dtcl_i3d, seed 2: 3,000 steps",
        "vadhoi_i3d-r50+hotr",
        "rtfm_clip_teacher",
        "In all",
    ):
        assert stage in output
    assert not (tmp_path / "out").exists()


def test_every_ablation_and_sweep_is_a_valid_run_of_its_own():
    experiments = plan_experiments("ucf-crime", ablations=True, sweeps=True)
    assert len({experiment.name for experiment in experiments}) == 3 + 16 + 12 + 2 * 10
    for experiment in experiments:
        main = next(e for e in experiments if e.model == experiment.model)
        assert (experiment.settings == main.settings) == (not experiment.variant)
