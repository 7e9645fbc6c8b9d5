"""What a released version stored opens whole. The release itself, taken from git, writes the files."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tests.conftest import lacks
from tests.support.commands import run
from tests.support.findings import rows_of
from vad.data_manifests import read_manifest, write_manifest
from vad.evaluate import read_scores
from vad.extract.network import Network
from vad.findings import Findings, open_findings

ROOT = Path(__file__).parents[1]
FORMAT_1 = "ffb7de3"
FEATURES = "--features", "trivial", "--features", "trivial-video"


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    code, folder = tmp_path_factory.mktemp("release"), tmp_path_factory.mktemp("written")
    archive = subprocess.run(["git", "archive", "--prefix=vad/", FORMAT_1], cwd=ROOT, capture_output=True)
    if archive.returncode:
        lacks(f"this checkout lacks the commit {FORMAT_1}")
    subprocess.run(["tar", "-x", "-C", code], input=archive.stdout, check=True)
    settings = os.environ | {"PYTHONPATH": f"{code}{os.pathsep}{code / 'vad'}"}
    subprocess.run([sys.executable, "-P", ROOT / "tests/support/format_1.py"], cwd=folder, env=settings, check=True)
    assert '"format": 1' in (folder / "dtcl/run.json").read_text()
    return folder


@pytest.fixture(autouse=True)
def a_copy(written, tmp_path, monkeypatch):
    """In which no network may run. Weights are linked, since they are large."""

    def copy(source, target):
        (os.link if source.endswith(".safetensors") else shutil.copy2)(source, target)

    monkeypatch.chdir(shutil.copytree(written, tmp_path / "copy", copy_function=copy))
    monkeypatch.setattr(Network, "feed", lambda *_: pytest.fail("features were extracted again"))


def assert_same_scores(before, path):
    after = read_scores(Path(path))
    assert before.keys() == after.keys()
    for name, scores in before.items():
        np.testing.assert_allclose(after[name].values, scores.values, atol=1e-4)


@pytest.mark.parametrize("model", ["contrast", "dtcl", "rtfm", "vadhoi"])
def test_a_run_gives_the_same_scores_and_still_refuses_leaks(model):
    before, flags = read_scores(Path(f"{model}-rated/scores.csv")), ("--store", "store", "--model", model)
    assert "12 there already" in run("vad-extract", "m.csv", "--store", "store", "--backbone", "trivial", "--crops", 1)
    run("vad-eval", "m.csv", *flags, "--out", f"{model}-rated")
    assert_same_scores(before, f"{model}-rated/scores.csv")
    assert "both learnt from and held out" in run("vad-eval", "m.csv", *flags, "--split", "all", "--out", "x", status=2)


def test_a_copy_of_a_learnt_video_is_refused_in_a_new_store(monkeypatch, tmp_path):
    monkeypatch.undo()
    monkeypatch.chdir(tmp_path / "copy")
    learnt = next(video for video in read_manifest("m.csv") if video.split == "train")
    write_manifest([replace(learnt, path=Path(shutil.copy(learnt.path, "c.mp4")), video_id="c", split="test")], "c.csv")
    run("vad-extract", "c.csv", "--store", "s", "--backbone", "trivial", "--backbone", "trivial-video", "--crops", 1)
    assert "c is a copy of" in run("vad-eval", "c.csv", "--store", "s", "--model", "rtfm", "--out", "x", status=2)


def test_a_run_is_known_for_what_it_is_and_can_be_replaced():
    command = "vad-train", "m.csv", "--store", "store", *FEATURES, "--steps", 100, "--set", "training.batch=2"
    assert "holds this run already" in run(*command, "--out", "contrast")
    videos = [replace(v, label=1) if v.split == "val" else v for v in read_manifest("m.csv")]
    write_manifest(videos, "m.csv", overwrite=True)
    assert "other normal val videos" in run(*command, "--out", "contrast", status=2)
    run(*command, "--out", "vadhoi", "--overwrite")
    assert {path.name for path in Path("vadhoi").rglob("[!.]*") if path.is_file()} == {
        "run.json",
        "log.csv",
        "weights.safetensors",
    }


def test_findings_are_ours_and_keep_their_features_but_lose_a_leap():
    before = read_scores(Path("found/scores.csv"))
    run("vad-detect", "new", "--model", "contrast", "--out", "found")
    assert_same_scores(before, "found/scores.csv")
    assert read_scores(Path("found/scores.csv"))["new/leap.mp4"].timeline.footage == pytest.approx(10, abs=1)


def test_the_events_of_a_result_folder_become_findings_with_their_clips():
    before, clips = rows_of(Path("found/events.csv")), {p.read_bytes() for p in Path("found/event-clips").glob("*.mp4")}
    assert '"start"' not in run("vad-detect", "new", "--model", "contrast", "--out", "found", "--json")
    with Findings(Path("found")) as findings:
        adopted = findings.select()[: len(before)]
        assert before and {findings.clip_of(finding.id).read_bytes() for finding in adopted} == clips


@pytest.mark.parametrize("edit", [lambda text: text.replace(b"guess", b"guess,mine"), lambda text: text + b"a,1,2\n"])
def test_findings_that_were_edited_are_left(edit):
    Path("found/events.csv").write_bytes(edit(Path("found/events.csv").read_bytes()))
    assert "events.csv" in run("vad-detect", "new", "--model", "contrast", "--out", "found", status=2)


@pytest.mark.parametrize("seen_since", [True, False])
def test_an_edit_that_samples_miss_is_noticed(seen_since):
    command = "vad-import", "one.csv", "dump", "--store", "store", "--name", "imported"
    if seen_since:
        assert "1 there already" in run(*command)
    np.lib.format.open_memmap("dump/a.npy")[100] = 7
    os.utime("dump/a.npy")
    assert "--replace" in run(*command, status=2 if seen_since else 0)
    assert "1 video stored" in run(*command, "--replace")


def test_a_benchmark_s_table_grows():
    run("vad-benchmark", "ucf-crime", "ucf", "--model", "contrast:trivial:3", "--seeds", 1, "--out", "table")
    assert [row["steps"] for row in rows_of(Path("table/results.csv"))] == ["2", "3"]
    assert all("of 290 test videos" in row["partial"] for row in rows_of(Path("table/results.csv")))


def test_released_results_can_be_reviewed_and_their_verdicts_teach_once_the_footage_is_scored_again():
    with open_findings("found") as findings:
        findings.judge({finding.id: "wrong" for finding in findings.select()})
    run("vad-review", "found", "--manifest", "judged.csv")
    assert {video.label for video in read_manifest("judged.csv")} == {0}
    assert "Run vad-detect" in run("vad-review", "found", "--learn", "taught", status=2)
    run("vad-detect", "new", "--model", "contrast", "--out", "found")
    assert "unused" not in run("vad-review", "found", "--learn", "taught")
    run("vad-detect", "new", "--model", "taught", "--out", "found")
    assert rows_of(Path("found/events.csv")) == []
