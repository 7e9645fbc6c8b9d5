"""The evaluation report: is it good, and where does it fail?"""

import json
import re
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support.commands import run
from tests.support.features import made_up
from tests.support.findings import rows_of
from tests.support.pages import HOSTILE, box_of, fits, landing, seconds_in
from tests.support.videos import write_scene
from vad.core.timeline import Timeline
from vad.data_manifests import Video, write_manifest
from vad.detect import Scores
from vad.evaluate import Evaluator, write_scores
from vad.reports import save_evaluation
from vad.train import train_model

CASES = {
    # The label, the true events, the alarms, and the camera.
    "found.mp4": (1, [(4, 8)], [(4, 8)], "gate"),
    "half.avi": (1, [(2, 6), (20, 24)], [(2, 6), (12, 16)], "gate"),
    "quiet.mp4": (0, [], [], "yard"),
    "noisy.mp4": (0, [], [(8, 12)], "yard"),
}


def evaluate(folder, cases, *flags, scale=1.0, seconds=30):
    timeline, videos, scores = Timeline.of_segments(seconds, 10 * seconds, 10), [], {}
    for name, (label, true, alarms, camera) in cases.items():
        videos.append(
            Video(folder / name, name, label, "test", camera, "fall" * label or None, anomaly_seconds=tuple(true))
        )
        high = np.array([any(start <= second < end for start, end in alarms) for second in range(seconds)])
        scores[name] = Scores(timeline, scale * np.where(high, 0.8, 0.1))
    write_manifest(videos, folder / "m.csv")
    write_scores(folder / "theirs.csv", scores)
    output = run("vad-eval", folder / "m.csv", "--scores", folder / "theirs.csv", "--out", folder / "out", *flags)
    return output, json.loads((folder / "out/metrics.json").read_text())


def test_it_leads_with_what_was_found_and_lists_every_real_error_and_they_play(tmp_path, browse):
    for name in CASES:
        write_scene(tmp_path / name, 0, seconds=30, fps=10, codec="mpeg4" if "avi" in name else "libx264")
    output, _ = evaluate(tmp_path, CASES)
    page = browse(tmp_path / "out/report.html")
    assert page.title() == "Evaluation of theirs.csv on the test split of m.csv"
    assert page.locator(".lead").inner_text() == output.splitlines()[0] == "Found 2 of 3 events, with 2 false alarms."
    rows = [row.split("\t")[:3] for row in page.locator(".tallies tbody tr").all_inner_texts()]
    for row in (
        ["0.5", "2 of 3", "2"],
        ["0.9", "0 of 3", "0"],
        ["gate", "2 of 3", "1"],
        ["yard", "", "1"],
        ["fall", "2 of 3", "1"],
    ):
        assert row in rows
    listed = [(row["kind"], row["video"], float(row["start_seconds"])) for row in rows_of(tmp_path / "out/errors.csv")]
    assert listed == [("miss", "half.avi", 20), ("false alarm", "half.avi", 12), ("false alarm", "noisy.mp4", 8)]
    assert page.locator(".event").count() == 3 and "in an abnormal video" in page.locator(".event").nth(1).inner_text()
    for number, (_, video, start) in enumerate(listed):
        label, address = landing(page, page.locator(".event").nth(number).click)
        assert seconds_in(label) == pytest.approx(start - 3, abs=0.2) and ("error-clips" in address) == ("avi" in video)
    assert fits(browse(tmp_path / "out/report.html", 390))


def test_with_no_errors_it_lists_none(tmp_path, browse):
    evaluate(tmp_path, {name: CASES[name] for name in ("found.mp4", "quiet.mp4")})
    page = browse(tmp_path / "out/report.html")
    assert (
        page.locator(".event").count() == 0 and page.get_by_text(re.compile("(Misses|False alarms): none")).count() == 2
    )


def test_each_metric_has_its_meaning_and_its_chance_and_the_labels_alone_are_no_result(tmp_path, browse):
    output, metrics = evaluate(tmp_path, CASES, seconds=300)
    rows = browse(tmp_path / "out/report.html").locator(".metrics tbody tr")
    assert rows.count() == rows.locator("td:first-child .note").count() == 9 and "label" not in str(
        rows.all_inner_texts()
    )
    assert all(map(float, rows.locator("td:nth-child(4)").all_inner_texts()[:-2]))
    assert metrics["chance"]["ap"] == pytest.approx(12 / 1200) and metrics["chance"]["ap_sub"] == pytest.approx(
        12 / 600
    )
    assert metrics["chance"]["false_alarms_per_hour"] == pytest.approx(12) and metrics["false_alarms_per_hour"] == 6
    assert "flatters" in output and not re.search(r"│.*label", output)


def test_it_says_what_each_figure_rests_on_and_claims_nothing_from_too_little(tmp_path):
    untimed = {f"{number}.mp4": (1, [], [(1, 5)] * (number % 2), None) for number in range(6)}
    cases = {"found.mp4": (1, [(2, 6)], [(2, 6)], None), "quiet.mp4": CASES["quiet.mp4"], **untimed}
    output, metrics = evaluate(tmp_path, cases, seconds=7)
    assert metrics["auc"] == 1 and metrics["intervals"] == {} and metrics["false_alarms_per_hour"] is None
    for shown in (output, (tmp_path / "out/report.html").read_text()):
        assert "1 normal and 1 of 7 abnormal videos" in shown and "no event times for 6 of 7" in shown
        assert "3 of 6 abnormal videos without times" in shown and "1.000 to 1.000" not in shown


def test_many_videos_that_all_agree_give_no_interval_either(tmp_path):
    _, metrics = evaluate(tmp_path, {f"{n}.mp4": CASES["found.mp4" if n % 2 else "quiet.mp4"] for n in range(12)})
    assert metrics["auc"] == 1 and "auc" not in metrics["intervals"]


def test_small_scores_fill_their_curve_which_has_axes_and_saves_as_svg(tmp_path, browse):
    evaluate(tmp_path, CASES, "--threshold", 5e-5, scale=1e-4)
    page = browse(tmp_path / "out/report.html", color_scheme="dark")
    (figure := page.locator(".timeline", has_text="found.mp4")).scroll_into_view_if_needed()
    expect(figure.locator(".axis")).to_contain_text(re.compile("0:10.*0.00001.*0.00008"))
    assert box_of(figure, ".scores")["height"] > 0.7 * box_of(figure, ".ground")["height"]
    for part, label in [(figure, "Score"), (page.locator(".charts figure").first, "True-positive rate")]:
        with page.expect_download() as saving:
            part.get_by_text("Save").click()
        assert label in "".join(ElementTree.parse(saving.value.path()).getroot().itertext())
    assert saving.value.path().read_bytes() == (tmp_path / "out/figures/roc.svg").read_bytes()


def test_a_run_s_report_has_every_chart_and_in_print_each_stays_with_its_title(tmp_path, browse, program):
    videos = [replace(video, category=HOSTILE, group=HOSTILE) for video in made_up(tmp_path)]
    config = {"training": {"steps": 2}, "model": {"width": 8}}
    trained = train_model(videos, tmp_path / "store", ["signal"], tmp_path / "mine", model="dtcl", config=config)
    save_evaluation(tmp_path / "out", Evaluator(videos).run(trained, tmp_path / "store"))
    page = browse(tmp_path / "out/report.html")
    assert page.title() == "Evaluation of dtcl (mine) on the test split"
    assert page.locator("td", has_text=HOSTILE).count() == 2
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    charts = {"ROC": "True-positive", "t-SNE": "Normal video", "Training loss": "Loss", "Distance from": "Step"}
    for height in range(130, 290, 30):
        page.pdf(path=tmp_path / "r.pdf", width="210mm", height=f"{height}mm")
        text = subprocess.run([program("pdftotext"), tmp_path / "r.pdf", "-"], capture_output=True, text=True).stdout
        for title, label in charts.items():
            (sheet,) = (sheet for sheet in text.split("\f") if title in sheet)
            assert label in sheet
        assert all("0:10" in sheet for sheet in text.split("\f") if "· abnormal ·" in sheet) and "· abnormal ·" in text
