"""Seeds of one model give a mean; different models, a column each."""

import json
from dataclasses import replace

import numpy as np
import pytest

from tests.support.commands import run
from tests.support.features import made_up
from vad.core.errors import VadError
from vad.evaluate import Comparison, Evaluator, write_scores
from vad.evaluate.wording import caveats
from vad.runs import Run
from vad.train import train_model

RUNS = {
    "good": ("signal", 0, {"steps": 60}),
    "good again": ("signal", 1, {"steps": 60}),
    "blind": ("noise", 0, {"steps": 3, "select": "test"}),
    "hasty": ("signal", 2, {"steps": 3}),
}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    videos = made_up(folder := tmp_path_factory.mktemp("comparison"), test=24)
    for name, (features, seed, training) in RUNS.items():
        train_model(videos, folder / "store", [features], folder / name, seed=seed, config={"training": training})
    return folder, videos


def test_each_model_has_a_column_its_caveats_and_a_paired_interval(trained, tmp_path):
    folder, _ = trained
    models = [word for name in RUNS for word in ("--model", folder / name)]
    output = run("vad-eval", folder / "m.csv", "--store", folder / "store", *models, "--out", tmp_path)
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    own = [json.loads((tmp_path / f"run-{n}/metrics.json").read_text())["auc"] for n in (1, 2, 3, 4)]
    assert {name: each["auc"] for name, each in metrics["models"].items()} == pytest.approx(
        {"good": np.mean(own[:2]), "blind": own[2], "hasty": own[3]}
    )
    change = metrics["differences"]["blind"]["auc"]
    assert change["interval"][0] < change["difference"] == pytest.approx(own[2] - np.mean(own[:2]))
    assert change["difference"] < change["interval"][1] < 0
    for shown in (output, (tmp_path / "report.html").read_text()):
        assert "[blind] Weights: step 3, SELECTED ON THE TEST SPLIT" in shown and "good is the mean of 2 seeds" in shown
    assert all(f">{name}<" in (tmp_path / "figures/roc.svg").read_text() for name in metrics["models"])


def test_the_interval_is_paired_and_a_video_that_one_lacks_counts_for_neither(trained, tmp_path):
    folder, videos = trained
    evaluator = Evaluator(videos, allow_missing=True)
    ours = evaluator.run(Run.load(folder / "blind"), folder / "store")
    noise = np.random.default_rng(0).normal(0, ours.results[0].scores.values.std() / 10, 24)
    theirs = {r.video.video_id: replace(r.scores, values=r.scores.values + noise) for r in ours.results[1:]}
    write_scores(tmp_path / "theirs.csv", theirs)
    comparison = Comparison([ours, evaluator.score_file(tmp_path / "theirs.csv")])
    assert [column.metrics["videos"] for column in comparison.columns] == [23, 23]
    assert comparison.caveats()[-1] == f"Left out, for lack of scores: {ours.results[0].video.video_id}."
    low, high = comparison.metrics_frame().loc[("theirs.csv", "auc"), ["low", "high"]]
    assert 0 < high - low < np.ptp(ours.metrics["intervals"]["auc"]) / 3


def test_results_as_data_frames(trained):
    folder, videos = trained
    evaluation = Evaluator(videos).run(Run.load(folder / "blind"), folder / "store")
    counts, errors = evaluation.metrics["detections"], evaluation.errors_frame()
    assert len(evaluation.scores_frame()) == 24 * 24
    assert len(evaluation.events_frame()) == sum(len(result.events) for result in evaluation.results)
    assert (errors.kind == "miss").sum() == counts["events"] - counts["found"]
    assert evaluation.metrics_frame().loc["auc"].tolist() == [
        evaluation.metrics["auc"],
        *evaluation.metrics["intervals"]["auc"],
        0.5,
    ]


def test_videos_that_had_a_part_in_the_run_are_never_taken_for_unseen(tmp_path):
    videos, store = made_up(tmp_path, val=8), tmp_path / "store"
    trained = train_model(
        videos, store, ["signal"], tmp_path / "run", config={"training": {"steps": 2, "select": "val"}}
    )
    assert not caveats(Evaluator(videos).run(trained, store).metrics)
    moved = [replace(video, split="test") if video.split == "val" else video for video in videos]
    weights, threshold = caveats(Evaluator(moved).run(trained, store).metrics)
    assert "8 OF THESE VIDEOS" in weights and "set on 4 of these videos" in threshold
    with pytest.raises(VadError, match="both learnt from and held out"):
        Evaluator(videos, split="all").run(trained, store, ["noise"], trust_recipe=True)


def test_score_files_of_one_name_are_told_apart_by_their_folders(trained, tmp_path):
    folder, videos = trained
    evaluator, files = Evaluator(videos), [tmp_path / name / "scores.csv" for name in ("ours", "theirs")]
    results = evaluator.run(Run.load(folder / "blind"), folder / "store").results
    for file in files:
        file.parent.mkdir()
        write_scores(file, {result.video.video_id: result.scores for result in results})
    columns = Comparison([evaluator.score_file(file) for file in files]).columns
    assert [column.name for column in columns] == ["ours/scores.csv", "theirs/scores.csv"]
