"""The detection report, in a real browser."""

import shutil

import av
import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support.commands import run
from tests.support.findings import rows_of
from tests.support.pages import HOSTILE, VIDEO, click_on, fits, is_dark, landing, seconds_in
from tests.support.videos import scene, write_scene, write_video


@pytest.fixture(scope="module")
def original(cameras, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    write_scene(folder / f"in/{HOSTILE}.mp4", 98, (8, 11), seconds=20)
    write_scene(folder / "in/plain.mp4", 97, (8, 11), seconds=20, options={"g": "15"}, muxer={"movflags": "faststart"})
    for camera in ("gate", "yard"):
        write_scene(folder / f"in/{camera}/0001.avi", 99, (12, 15), seconds=20, codec="mpeg4")
    wide = (picture.repeat(6, 0).repeat(11, 1) for picture in scene(99, (4, 7), np.arange(100) / 10))
    write_video(folder / "in/wide.avi", wide, 10, codec="mpeg4")
    # It is reddest near its end, and the camera's usual look takes in much of the rest.
    pictures = [np.array(picture) for picture in scene(99, (200, 300), np.arange(2500) / 5)]
    for picture in pictures[1000:1450]:
        picture[:24] = (190, 60, 60)
    write_video(folder / "in/long.avi", pictures, 5, codec="mpeg4")
    run("vad-detect", folder / "in", "--model", cameras / "run", "--out", folder / "out")
    return folder


@pytest.fixture
def here(original, tmp_path):
    return shutil.copytree(original, tmp_path / "copy")


def event(page, name):
    return page.locator(".event", has_text=name)


def lane(page, name):
    figure = page.locator("figure", has_text=name)
    figure.scroll_into_view_if_needed()
    return figure.locator(".lane")


def test_events_and_timelines_play_in_the_source_s_own_time_and_names_stay_text(original, browse):
    page = browse(original / "out/report.html")
    label, address = landing(page, event(page, HOSTILE).click)
    assert seconds_in(label) == pytest.approx(5, abs=1.1) and "event-clips" in address
    label, address = landing(page, click_on(page, lane(page, HOSTILE), 0.75))
    assert seconds_in(label) == pytest.approx(15, abs=0.3) and "/in/" in address
    for name in ("gate/0001.avi", "yard/0001.avi"):
        assert seconds_in(landing(page, event(page, name).click)[0]) == pytest.approx(9, abs=1.1)
        expect(page.locator(".player .title")).to_have_text(name)


def test_the_current_event_stays_marked_and_differs_from_one_under_the_pointer(original, browse):
    page = browse(original / "out/report.html")
    landing(page, page.locator(".event").nth(3).click)
    page.locator(".event").nth(1).hover()
    page.evaluate("document.activeElement.blur()")
    colours = page.locator(".event").evaluate_all("all => all.map(each => getComputedStyle(each).backgroundColor)")
    assert len({colours[0], colours[1], colours[3]}) == 3
    assert page.locator(".event").nth(3).get_attribute("aria-current") == "true"


def test_on_a_phone_a_tapped_event_plays_on_the_screen(original, browse):
    page = browse(original / "out/report.html", 390, color_scheme="dark", has_touch=True)
    page.evaluate("scrollTo(0, 400)")
    landing(page, page.locator(".event").last.tap)
    expect(page.locator("video")).to_be_in_viewport(ratio=1)
    assert fits(page) and is_dark(page) and not is_dark(browse(original / "out/report.html"))


def test_a_clip_that_starts_late_says_so(original, browse):
    page = browse(original / "out/report.html")
    (row,) = (row for row in rows_of(original / "out/events.csv") if "long" in row["video"])
    label, _ = landing(page, event(page, "long.avi").click)
    late = seconds_in(label) - float(row["start_seconds"])
    assert late > 10
    expect(page.locator(".status")).to_contain_text(f"starts 0:{late:.0f} into the event")


def test_what_cannot_be_played_says_why_and_leaves_nothing_else_playing(here, browse):
    (gate,) = (row for row in rows_of(here / "out/events.csv") if "gate" in row["video"])
    (here / f"out/event-clips/{gate['id']}.mp4").unlink()
    (here / f"in/{HOSTILE}.mp4").unlink()
    page = browse(here / "out/report.html")
    for action, name, reason in [
        (event(page, "gate/").click, "gate/0001.avi", "clip is missing"),
        (click_on(page, lane(page, "yard/"), 0.1), "yard/0001.avi", "browsers do not play"),
        (click_on(page, lane(page, HOSTILE), 0.9), HOSTILE, "no longer where it was"),
    ]:
        landing(page, event(page, "plain").click)
        action()
        expect(page.locator(".cover")).to_contain_text(reason)
        expect(page.locator(".player .title")).to_contain_text(name)
        assert page.evaluate(f"{VIDEO}.paused && !{VIDEO}.readyState")
    label, address = landing(page, click_on(page, lane(page, HOSTILE), 0.5))
    assert seconds_in(label) == pytest.approx(10, abs=0.3) and "event-clips" in address


def test_a_source_that_was_replaced_never_plays_as_the_event(here, browse):
    write_scene(here / "in/plain.mp4", 1, seconds=20)
    write_scene(here / f"in/{HOSTILE}.mp4", 1, seconds=30)
    page = browse(here / "out/report.html")
    assert "event-clips" in landing(page, event(page, "plain").click)[1]
    click_on(page, lane(page, HOSTILE), 0.05)()
    expect(page.locator(".cover")).to_contain_text("has changed since it was scored")


def test_a_damaged_source_stops_and_does_not_rewind(here, browse):
    with av.open(str(path := here / "in/plain.mp4")) as video:
        start = next(packet.pos for packet in video.demux() if packet.pts * packet.time_base >= 17)
    path.write_bytes(path.read_bytes()[:start].ljust(path.stat().st_size, b"\xff"))
    page = browse(here / "out/report.html")
    click_on(page, lane(page, "plain"), 0.75)()
    expect(page.locator(".status")).to_contain_text("damaged at")
    assert seconds_in(page.locator(".player .time").inner_text()) > 14.5 and page.evaluate(f"{VIDEO}.paused")


def test_half_height_footage_keeps_its_shape(original, browse):
    page = browse(original / "out/report.html")
    landing(page, event(page, "wide.avi").click)
    assert page.evaluate(f"{VIDEO}.videoWidth / {VIDEO}.videoHeight") == pytest.approx(4 / 3, abs=0.01)


def test_a_timeline_has_an_axis_and_a_key_and_works_by_keyboard(original, browse):
    page = browse(original / "out/report.html")
    own, figure = lane(page, "plain"), page.locator("figure", has_text="plain")
    expect(figure.locator(".axis")).to_contain_text("0:10")
    expect(page.locator(".key")).to_contain_text("threshold")
    landing(page, event(page, "wide").click)
    figure.get_by_role("button", name="Save").focus()
    for key in ["Tab", *["ArrowRight"] * 10]:
        page.keyboard.press(key)
    expect(own).to_be_focused()
    assert seconds_in(landing(page, lambda: page.keyboard.press("Enter"))[0]) == pytest.approx(4, abs=0.1)
    page.keyboard.press("+")
    expect(figure.locator(".axis")).not_to_contain_text("0:15")
