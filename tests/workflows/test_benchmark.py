import csv
import json
import os
import shutil
import subprocess
from dataclasses import replace
from html import escape

import numpy as np
import pytest
from markdown_it import MarkdownIt
from sklearn.metrics import auc, precision_recall_curve

from tests.support.commands import run
from tests.support.downloads import DOWNLOADS, EVENT, FRAMES
from tests.support.features import made_up
from vad.core.download import WebFile
from vad.data_manifests import write_manifest
from vad.evaluate import read_scores
from vad.extract import BACKBONES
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
    arguments = (
        "vad-benchmark",
        dataset,
        tmp_path / "root",
        "--out",
        tmp_path / "out",
        "--seeds",
        1,
        *QUICK,
        "--set",
        "model.width=16",
    )
    output = run(*arguments)
    assert "the paper's figure is for other features" in output
    assert output.count("Warning: Selecting on the test split") == 1
    rows = table(tmp_path / "out")
    assert [row["model"] for row in rows] == models
    record = json.loads((tmp_path / "out/record.json").read_text())
    assert record["recipes"]["trivial"]["rate"] == "native" and record["seeds"] == [0] and record["versions"]["torch"]

    made = {
        path: path.stat().st_mtime_ns
        for pattern in ("*.npy", "*.safetensors", "scores.csv")
        for path in tmp_path.rglob(pattern)
    }
    run(*arguments)
    assert table(tmp_path / "out") == rows and made == {path: path.stat().st_mtime_ns for path in made}


def small(tmp_path, *flags, status=0):
    options = "--out", tmp_path / "out", "--seeds", 1, "--crops", 1, "--steps", 2
    return run("vad-benchmark", "xd-violence", tmp_path / "root", *options, *flags, status=status)


def test_missing_videos_are_counted_first_and_the_result_is_marked_as_partial(tmp_path):
    DOWNLOADS["xd-violence"](tmp_path / "root")
    next(tmp_path.rglob("*Film.7*")).unlink()
    output = small(tmp_path, "--model", "dtcl:trivial", "--set", "model.width=8")
    counts = "4 of 3,954 train videos, 3 of 800 test videos"
    assert output.index(f"marked as partial: there are {counts}") < output.index("videos stored")
    assert table(tmp_path / "out")[0]["partial"] == counts
    for shown in (output, (tmp_path / "out/report.html").read_text()):
        assert "PARTIAL" in shown and "83.47" not in shown


def test_a_download_that_cannot_be_trained_on_is_refused_before_any_work(tmp_path):
    DOWNLOADS["xd-violence"](tmp_path / "root")
    shutil.rmtree(tmp_path / "root/1-1004")
    assert "0 of 3,954 train videos" in small(tmp_path, "--model", "contrast:trivial", status=2)
    assert not (tmp_path / "out").exists()


def test_an_unreachable_backbone_stops_only_the_experiments_that_need_it(tmp_path, server, monkeypatch):
    DOWNLOADS["xd-violence"](tmp_path / "root")
    monkeypatch.setitem(BACKBONES, "weighted", replace(BACKBONES["weighted"], weights=WebFile(f"{server.url}/gone")))
    assert "404" in small(tmp_path, "--model", "rtfm:weighted", status=2)
    output = small(tmp_path, "--model", "rtfm:trivial-video+weighted", "--model", "contrast:trivial", status=1)
    assert "--weights weighted=FILE" in output and [row["model"] for row in table(tmp_path / "out")] == ["contrast"]
    assert [path.name for path in (tmp_path / "out/store").iterdir()] == ["trivial"]


def test_vadhoi_runs_on_actions_alone(tmp_path):
    DOWNLOADS["xd-violence"](tmp_path / "root")
    small(tmp_path, "--model", "vadhoi:trivial", "--set", "model.width=16")
    assert table(tmp_path / "out")[0]["variant"] == "actions only"


def test_the_table_holds_the_figures_of_the_trained_model(tmp_path):
    DOWNLOADS["xd-violence"](tmp_path / "root")
    small(tmp_path, "--model", "contrast:trivial:100")
    scores = read_scores(next(tmp_path.rglob("evaluation/scores.csv")))
    frames = np.concatenate([np.repeat(each.values, np.diff(each.timeline.frames)) for each in scores.values()])
    truth = [EVENT[0] <= frame < EVENT[1] and "label_A" not in name for name in scores for frame in range(FRAMES)]
    precision, recall, _ = precision_recall_curve(truth, frames)
    assert float(table(tmp_path / "out")[0]["last_pr_auc"]) == pytest.approx(auc(recall, precision))
    assert auc(recall, precision) > 0.8  # Chance gets 0.21.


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


def test_any_manifest_gives_a_table_that_never_saw_the_test_split_and_whose_latex_compiles(tmp_path, program):
    manifest = tmp_path / r"R&D_50% #1 {x}|$^~\y [é 日].csv"
    write_manifest([replace(video, anomaly_frames=()) for video in made_up(tmp_path)], manifest)
    flags = (
        "--store",
        tmp_path / "store",
        "--features",
        "signal",
        "--seeds",
        2,
        "--steps",
        20,
        "--out",
        tmp_path / "out",
    )
    run("vad-benchmark", manifest, *flags, "--model", "contrast", "--model", "rtfm")
    rows, markdown = table(tmp_path / "out"), (tmp_path / "out/results.md").read_text()
    assert [(row["model"], row["best_as_paper_video_auc"]) for row in rows] == [("contrast", ""), ("rtfm", "")]
    figure = f"{100 * float(rows[0]['last_video_auc']):.2f} ± {100 * float(rows[0]['last_video_auc_std']):.2f}"
    assert f"| contrast | signal | 20 | 2 | {figure} |" in markdown and "no event times for 4 of 4" in markdown
    assert escape(manifest.name, quote=False) in MarkdownIt().render(markdown)
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{graphicx}\begin{document}\input{out/results}End\end{document}"
    )
    for source, last in [("out/results", "rtfm"), ("paper", "End")]:
        subprocess.run(
            [program("pdflatex"), "-halt-on-error", "-jobname=x", source], cwd=tmp_path, check=True, capture_output=True
        )
        text = subprocess.check_output([program("pdftotext"), "-layout", "x.pdf", "-"], cwd=tmp_path, text=True)
        assert "50% #1" in text and figure in text and last in text


def test_a_manifest_of_a_papers_data_set_runs_as_that_data_set(tmp_path):
    DOWNLOADS["xd-violence"](tmp_path / "root")
    run("vad-manifest", "xd-violence", tmp_path / "root", "-o", tmp_path / "m.csv")
    assert plan_experiments(tmp_path / "m.csv") == plan_experiments("xd-violence")
    assert "Give no folder" in run("vad-benchmark", tmp_path / "m.csv", tmp_path, "--out", tmp_path / "out", status=2)


def test_rows_that_rest_on_other_data_or_on_val_say_so_and_bad_settings_stop_it_first(tmp_path):
    def benchmark(*flags, status=0):
        common = "--store", tmp_path / "store", "--seeds", 1, "--steps", 2, "--out", tmp_path / "out"
        return run("vad-benchmark", tmp_path / "m.csv", *common, *flags, status=status)

    videos = made_up(tmp_path, val=4)
    benchmark("--model", "contrast:signal", "--model", "rtfm:signal", "--set", "model.nothing=1", status=2)
    assert not (tmp_path / "out").exists()
    output = benchmark("--model", "contrast:signal", "--set", "training.select=val")
    assert "optimistic" not in output and "Best on val" in (tmp_path / "out/results.md").read_text()
    shifted = replace(videos[-1], anomaly_frames=((0, 96),))
    write_manifest([*videos[2:-1], shifted], tmp_path / "m.csv", overwrite=True)
    output = benchmark("--model", "contrast:noise")
    assert all(f"contrast_signal was {done} on other videos or labels" in output for done in ("trained", "tested"))
