"""Both reports, in a real browser."""

import csv
from dataclasses import replace

import pytest

from tests.support.commands import run
from tests.support.features import made_up
from tests.support.videos import write_scene
from vad.evaluate import Evaluator
from vad.reports import save_evaluation
from vad.train import train_model

HOSTILE = "=<script>alert(1)<\\script><img src=x onerror=alert(1)> #?%"


@pytest.fixture
def page(program, installed):
    """It fails the test on any console error, dialog or request that leaves the disk."""
    installed("playwright")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page, faults = playwright.chromium.launch(executable_path=program("chromium")).new_page(), []
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.dismiss()))
        page.on("request", lambda request: request.url.startswith(("file:", "data:")) or faults.append(request.url))
        yield page
    assert faults == []


def position_after(page, click):
    page.evaluate(
        "window.landed = null; player.onseeked = () => { player.pause(); window.landed = player.currentTime }; 0"
    )
    click()
    page.wait_for_function("window.landed !== null && player.videoWidth > 0")
    return page.evaluate("window.landed")


def test_a_click_seeks_the_player_and_names_stay_text(cameras, tmp_path, page):
    write_scene(tmp_path / f"in/{HOSTILE}.mp4", 98, (8, 11), seconds=20)
    write_scene(tmp_path / "in/old.avi", 99, (12, 15), seconds=20, codec="mpeg4")
    run("vad-detect", tmp_path / "in", "--model", cameras / "run", "--out", tmp_path / "out")
    page.goto((tmp_path / "out/report.html").as_uri())
    page.wait_for_function("player.readyState >= 2 && !player.seeking")

    assert position_after(page, page.locator(".event", has_text=HOSTILE).click) == pytest.approx(8, abs=0.6)
    assert position_after(page, page.locator("figure", has_text=HOSTILE).locator(".timeline").click) == pytest.approx(
        10, abs=0.3
    )
    # No browser plays AVI, so its clip stands in, which starts three seconds before the event.
    assert position_after(page, page.locator(".event", has_text="old.avi").click) == pytest.approx(3, abs=0.2)
    assert "event-clips" in page.evaluate("player.src")
    with (tmp_path / "out/events.csv").open() as file:
        (event,) = (row for row in csv.DictReader(file) if row["video"].endswith("old.avi"))
    seconds = float(event["end_seconds"]) - float(event["start_seconds"])
    assert page.evaluate("player.duration") == pytest.approx(seconds + 6, abs=0.2)


def test_the_evaluation_report_has_every_chart(tmp_path, page):
    videos = [replace(video, category=HOSTILE) for video in made_up(tmp_path)]
    trained = train_model(
        videos, tmp_path / "store", ["signal"], tmp_path / "run", model="dtcl", config={"training": {"steps": 2}}
    )
    save_evaluation(tmp_path / "out", Evaluator(videos).run(trained, tmp_path / "store"))
    page.goto((tmp_path / "out/report.html").as_uri())
    captions = [caption.split()[0] for caption in page.locator(".charts figcaption").all_inner_texts()]
    assert captions == ["ROC", "Precision", "t-SNE", "Training", "Distance"]
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.locator("td", has_text=HOSTILE).count() == 1
    assert page.locator(".trace").count() == 8 + 4 + 4
