"""The review page, in a real browser, from an empty findings folder to a run that is used."""

import re
import shlex
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from tests.support.commands import run
from tests.support.findings import events_of, rows_of
from tests.support.live import Watch
from tests.support.pages import HOSTILE, VIDEO, click_on, drag, fits, is_dark, landing, point_on, shows_red
from tests.support.review import Reviewing
from tests.support.videos import write_scene
from vad.data_manifests import read_manifest
from vad.data_manifests.cameras import Cameras
from vad.findings import Findings


@pytest.fixture
def review(tmp_path, cameras):
    def verdicts():
        with Findings(out) as findings:
            return {finding.id: finding.event.verdict for finding in findings.select("verdict NOT NULL")}

    (out := tmp_path / "out").mkdir()
    server = Reviewing(out)
    yield SimpleNamespace(
        url=server.url,
        server=server,
        out=out,
        verdicts=verdicts,
        detect=lambda: events_of(cameras, out, tmp_path / "in"),
    )
    server.stop()


def current(page):
    return page.locator("#events [aria-current=true]").get_attribute("data-id")


@pytest.mark.parametrize("width", [1280, 390])
def test_the_whole_loop(review, browse, tmp_path, width):
    def press(name):
        return page.keyboard.press(name[0]) if width > 400 else page.locator(f"#{name}").tap()

    page = browse(review.url, width, has_touch=width < 400, color_scheme="dark" if width < 400 else "light")
    expect(page.locator("#events")).to_contain_text("No events yet")
    for tab, words in {
        "Cameras": "Cameras appear here",
        "Learn": "Judge some events first",
        "Events": "No events",
    }.items():
        page.get_by_role("tab", name=tab).click()
        expect(page.get_by_role("tabpanel")).to_contain_text(words)

    for minute in range(3):
        write_scene(tmp_path / f"in/gate_2026030{1 + minute}140{minute}00.mp4", 99, (5, 8), seconds=12)
    write_scene(tmp_path / f"in/{HOSTILE}/a.avi", 98, (5, 8), seconds=20, codec="mpeg4")
    review.detect()
    expect(page.locator("#events .event")).to_have_count(4)
    page.locator("[name=camera]").select_option(HOSTILE)
    expect(page.locator(".player .title")).to_contain_text(HOSTILE)
    page.locator("[name=camera]").select_option("gate")
    page.locator("[name=order]").select_option("newest")
    expect(page.locator("#events .event")).to_contain_text(["03-03", "03-02", "03-01"])
    expect(page.locator(".player .time")).to_contain_text("2026-03-03 14:02:0")
    page.wait_for_function(f"() => !{VIDEO}.paused && {VIDEO}.currentSrc.includes('{current(page)}')")
    ids = page.locator("#events .event").evaluate_all("all => all.map(each => each.dataset.id)")

    assert re.match(r"2026-03-02 14:01:0[12]", landing(page, lambda: press("right"))[0])
    assert review.verdicts() == {ids[0]: "right"} and current(page) == ids[1]
    landing(page, lambda: press("undo"))
    assert review.verdicts() == {} and current(page) == ids[0]
    for name in ("next", "previous", "wrong", "wrong"):
        press(name)
    expect(page.locator("#tally")).to_have_text("4 events · 0 right · 2 wrong · 2 to judge")
    assert review.verdicts() == dict.fromkeys(ids[:2], "wrong")
    expect(page.locator("video")).to_be_in_viewport(ratio=1)
    page.locator("[name=verdict]").select_option("open")
    expect(page.locator("#events .event")).to_have_count(1)

    page.get_by_role("tab", name="Learn").click()
    page.get_by_text("Learn from my verdicts").click()
    expect(page.locator(".outcome")).to_have_text("On verdicts that it had not seen, it is better.")
    assert not list(review.out.glob("run*"))
    page.get_by_text("Keep it").click()
    command = shlex.split(page.locator("#learn code", has_text="vad-detect").inner_text())
    page.get_by_text("Export as a manifest").click()
    assert [video.label for video in read_manifest(page.locator("#learn code", has_text=".csv").inner_text())] == [0, 0]
    assert fits(page) and is_dark(page) == (width < 400)

    later = write_scene(tmp_path / "later/gate_20260304140000.mp4", 99, (3, 7), seconds=12)
    run(*(later if word == "FOOTAGE" else word for word in command))
    assert rows_of(review.out / "events.csv") == []


def test_timelines_marks_thresholds_and_zones(review, browse, tmp_path):
    write_scene(tmp_path / "in/yard/a.avi", 98, (5, 8), seconds=20, codec="mpeg4")
    for day in (1, 8):
        write_scene(tmp_path / f"in/gate_2026030{day}140000.mp4", 99, (5, 8), seconds=12)
    review.detect()
    page = browse(review.url)
    week, yard = page.locator(".timeline").first, page.get_by_role("slider", name="Timeline of yard")
    expect(week.locator(".axis")).to_contain_text("4 Mar")
    expect(week.locator(".footage")).to_have_attribute("d", re.compile("^(M[^M]+){2}$"))
    click_on(page, week.locator(".lane"), 0.5)()
    expect(page.locator(".cover")).to_have_text("There are no pictures from this time.")
    expect(page.locator("#wrong")).to_be_disabled()
    landing(page, page.locator(".event", has_text="03-08").click)
    for _ in range(8):
        week.get_by_label("Zoom in").click()
    expect(week.locator(".axis")).to_contain_text(re.compile(r"14:00:0\d"))

    for share, is_red in [(0.32, True), (0.7, False)]:
        assert "blob:" in landing(page, click_on(page, yard, share))[1] and shows_red(page) == is_red
    page.keyboard.press("m")
    expect(page.locator("#search .event").first).to_be_visible()

    for _ in range(2):
        drag(page, point_on(yard, 0.6), point_on(yard, 0.8))
        landing(page, page.get_by_text("Mark as a missed event").click)
        with Findings(review.out) as findings:
            (marked,) = findings.select("verdict = 'right'")
            assert (marked.event.start_seconds, marked.event.end_seconds) == pytest.approx((12, 16), abs=0.1)
            assert marked.clip == pytest.approx((9, 19), abs=0.2)
        page.keyboard.press("u")
        expect(page.locator("#tally")).to_contain_text("3 events · 0 right")
        assert not findings.clip_of(marked.id).exists()

    page.get_by_role("tab", name="Cameras").click()
    page.locator("#cameras select").select_option("gate")
    expect(page.locator("#gives")).to_contain_text("2 events in 0:24 of footage: 7,200 a day")
    page.get_by_label("Threshold").press("End")
    expect(page.locator("#gives")).to_contain_text("0 events")
    page.get_by_text("Save threshold").click()
    expect(page.locator("#cameras")).to_contain_text("Saved in")
    page.wait_for_function("() => document.querySelector('.zones img').naturalWidth")
    box = page.locator(".zones").bounding_box()
    drag(page, *((box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in [(0.8, 0.5), (0.1, 0.1)]))
    page.get_by_text("Save zones").click()
    expect(page.get_by_text("Saved in")).to_have_count(2)
    gate = Cameras.load(review.out / "cameras.toml").cameras["gate"]
    assert gate.threshold == 0.99 and gate.ignore[0] == pytest.approx((0.1, 0.1, 0.8, 0.5), abs=0.01)
    assert len(review.detect()[0]) == 1


def test_a_watch_s_events_appear_and_a_verdict_that_was_not_saved_is_not_shown(review, browse, tmp_path, cameras):
    (tmp_path / "in").mkdir()
    page, watch = browse(review.url), Watch(tmp_path / "in", "--model", cameras / "run", "--out", review.out)
    try:
        write_scene(tmp_path / "in/gate_20260301140000.mp4", 99, (5, 8), seconds=14)
        expect(page.locator("#events .event")).to_have_count(1)
        expect(page.locator(".lane .scores")).to_have_attribute("d", re.compile("^M"))
    finally:
        watch.stop()
    review.server.stop("kill")
    page.keyboard.press("w")
    expect(page.get_by_role("alert")).to_contain_text("nothing can be saved")
    assert page.locator(".judged").count() == 0 and review.verdicts() == {}


def test_a_verdict_that_cannot_be_saved_says_so(review, browse, tmp_path):
    write_scene(tmp_path / "in/a.mp4", 99, (2, 4))
    review.detect()
    page = browse(review.url)
    page.route("**/verdict", lambda route: route.fulfill(status=500, json={"detail": "the disk is full"}))
    page.locator("#wrong").click()
    expect(page.locator("#trouble")).to_have_text("the disk is full")
    assert not review.verdicts()
