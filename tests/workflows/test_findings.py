"""Findings accumulate: an event keeps its id, its clip and its verdict, and is new only once."""

import json
import shutil
import sqlite3
from datetime import UTC, datetime

import pytest

from tests.support.commands import run
from tests.support.findings import events_of, rows_of
from tests.support.videos import FRAGMENTED, cut_into_pieces, write_scene
from vad.detect import Event
from vad.findings import Finding, Findings, Reels, Source


@pytest.fixture
def news(cameras, tmp_path):
    def detect(*flags):
        output = run(
            "vad-detect", tmp_path / "in", "--model", cameras / "run", "--out", tmp_path / "out", "--json", *flags
        )
        return [json.loads(line) for line in output.splitlines() if line.startswith("{")]

    return detect


def judge(tmp_path, id):
    with Findings(tmp_path / "out") as findings:
        findings.judge({id: "right"})


def test_over_a_growing_folder_each_event_is_printed_once(news, tmp_path):
    hour = tmp_path / "in/2026-03-01/14/gate"
    write_scene(hour / "05.00.mp4", 99, (7, 10), seconds=10)
    (first,) = news()
    clip = tmp_path / f"out/event-clips/{first['id']}.mp4"
    short = clip.stat().st_size
    assert list(first) == ["type", *rows_of(tmp_path / "out/events.csv")[0]] and not news()
    write_scene(hour / "05.10.mp4", 99, (0, 3), seconds=10)
    write_scene(hour / "06.00.mp4", 99, (4, 6), seconds=10)
    (second,) = news()
    rows = {row["id"]: row for row in rows_of(tmp_path / "out/events.csv")}
    assert rows.keys() == {first["id"], second["id"]} and float(rows[first["id"]]["end_seconds"]) > 12
    assert clip.stat().st_size > short


def test_an_event_outlasts_another_threshold_a_new_name_and_its_recording(news, tmp_path):
    video = write_scene(tmp_path / "in/a.mp4", 99, (2, 4))
    (event,) = news()
    judge(tmp_path, event["id"])
    clip = (tmp_path / f"out/event-clips/{event['id']}.mp4").read_bytes()
    video = video.rename(video.with_name("b.mp4"))
    assert not news("--threshold", 1) + news("--threshold", 0.6)
    assert [(row["id"], row["verdict"]) for row in rows_of(tmp_path / "out/events.csv")] == [(event["id"], "right")]
    write_scene(video, 98, (2, 4))  # The recorder has used that name again.
    assert len(news()) == 1
    with Findings(tmp_path / "out") as findings:
        assert [finding.event.verdict for finding in findings.select()] == ["right", None]
        assert findings.clip_of(event["id"]).read_bytes() == clip


def test_the_same_pictures_in_a_second_file_or_at_another_time_are_another_event(news, tmp_path):
    video = write_scene(tmp_path / "in/gate_20260301140500.mp4", 99, (2, 4))
    ids = [event["id"] for event in news()]
    shutil.copy(video, video.with_name("gate_20260301140500 copy.mp4"))
    ids += [event["id"] for event in news()]
    video.rename(video.with_name("gate_20260301150000.mp4"))
    ids += [event["id"] for event in news()]
    assert len(set(ids)) == 3


def kept(tmp_path):
    with Findings(tmp_path / "out") as findings:
        return findings.select(), sum(reel.end - reel.start for reel in Reels(findings).select())


def test_an_event_stays_whole_when_the_recorder_removes_the_file_in_which_it_began(news, tmp_path):
    first = write_scene(tmp_path / "in/2026-03-01/14/gate/59.50.mp4", 99, (7, 10), seconds=10)
    write_scene(tmp_path / "in/2026-03-01/15/gate/00.00.mp4", 99, (0, 3), seconds=10)
    assert len(news()) == 1
    (before,), _ = kept(tmp_path)
    first.unlink()
    assert not news()
    (after,), _ = kept(tmp_path)
    assert (after.id, after.source, after.clip, after.span) == (before.id, before.source, before.clip, before.span)


def test_an_event_stays_whole_when_its_files_are_given_one_at_a_time(news, cameras, tmp_path):
    files = [
        write_scene(tmp_path / f"in/gate/2026030114{name}.mp4", 99, event, seconds=10)
        for name, event in {"0500": (6, 10), "0509": (0, 5)}.items()
    ]
    news()
    ((whole,), _) = kept(tmp_path)
    for file in files[::-1]:
        events_of(cameras, tmp_path / "out", file)
        ((finding,), _) = kept(tmp_path)
        assert (finding.id, finding.clip) == (whole.id, whole.clip) and finding.span == pytest.approx(whole.span, abs=1)


@pytest.mark.parametrize("second", ["140500", "140503"])
def test_two_cameras_that_get_one_name_hide_none_of_each_other_s_events(news, tmp_path, second):
    gate = write_scene(tmp_path / "in/20260301_140500_gate.mp4", 98, (5, 9), seconds=12)
    judge(tmp_path, news()[0]["id"])
    gate.unlink()
    write_scene(tmp_path / f"in/20260301_{second}_yard.mp4", 99, (4, 8), seconds=12)
    assert len(news()) == 1 and len(kept(tmp_path)[0]) == 2


@pytest.mark.parametrize("name", ["20260301140500", "a"])
def test_a_file_that_is_finished_under_another_name_is_the_same_recording(news, tmp_path, name):
    whole = write_scene(tmp_path / f"in/{name}.ts", 99, (2, 4), seconds=12, options={"g": "30"})
    data, part = whole.read_bytes(), whole.rename(whole.with_suffix(".ts.part"))
    part.write_bytes(data[: len(data) * 3 // 4 // 188 * 188])
    assert len(news()) == 1
    part.rename(whole).write_bytes(data)
    assert not news() and len(kept(tmp_path)[0]) == 1


def test_a_judged_event_follows_its_camera_s_new_name_and_time_zone(news, tmp_path):
    write_scene(tmp_path / "in/cam/20260301140500.mp4", 99, (2, 4))
    judge(tmp_path, news()[0]["id"])
    (tmp_path / "in/cam").rename(tmp_path / "in/gate")
    assert not news()
    (tmp_path / "out/cameras.toml").write_text('[cameras.gate]\ntimezone = "Pacific/Chatham"')
    assert not news()
    ((finding,), seconds), (row,) = kept(tmp_path), rows_of(tmp_path / "out/events.csv")
    assert (finding.event.camera, finding.event.verdict, seconds) == ("gate", "right", 6)
    assert finding.event.start_time == datetime.fromisoformat(row["start_time"]) and "+13:45" in row["start_time"]


def test_the_clip_of_an_event_seen_live_keeps_its_place_in_the_recording(news, tmp_path):
    def at(second):
        return datetime(2026, 3, 1, 14, 5, second, tzinfo=UTC)

    write_scene(tmp_path / "in/2026-03-01/14/gate/05.00.mp4", 99, (4, 6), seconds=10)
    live = Event("gate", 904, 906, 0.9, 905, 0, 1, camera="gate", start_time=at(4), end_time=at(6))
    with Findings(tmp_path / "out") as findings:
        findings.keep([Finding(findings.named(live, Source()), clip=(901, 909))])
    assert not news() and kept(tmp_path)[0][0].clip == pytest.approx((1, 9))


def test_a_recording_in_pieces_keeps_its_clock_across_a_break_and_is_kept_once(news, tmp_path):
    def record(start, event):
        coding = {"g": "60", "sc_threshold": "0", "bf": "0"}
        whole = write_scene(tmp_path / "whole.mp4", 99, event, seconds=12, muxer=FRAGMENTED, options=coding)
        assert cut_into_pieces(whole, tmp_path / "in/gate", range(start, start + 12, 2)) == 6

    record(start := 1772373900, (6, 9))
    judge(tmp_path, news()[0]["id"])
    (tmp_path / f"in/gate/{start}.m4s").unlink()
    assert not news() and kept(tmp_path)[1] == pytest.approx(10)
    record(start + 3600, (6, 9))
    (later,) = news()
    assert datetime.fromisoformat(later["start_time"]).timestamp() == pytest.approx(start + 3606, abs=1.5)
    assert not news() and len(kept(tmp_path)[0]) == 2 and kept(tmp_path)[1] == pytest.approx(22)


def test_retention_takes_the_oldest_clips_but_none_with_a_verdict_and_nothing_is_new_again(news, tmp_path):
    ids = []
    for number in range(3):
        write_scene(tmp_path / f"in/{number}.mp4", 90 + number, (2, 4))
        ids += [event["id"] for event in news()]
    judge(tmp_path, ids[0])
    clips = tmp_path / "out/event-clips"
    assert not news("--keep-gb", (sum(path.stat().st_size for path in clips.iterdir()) - 1) / 1e9)
    assert {path.stem for path in clips.iterdir()} == {ids[0], ids[2]}
    assert not news("--keep-gb", 0) and {path.stem for path in clips.iterdir()} == {ids[0]}
    assert (tmp_path / "out/report.html").read_text().count(">clip</a>") == 1


@pytest.mark.parametrize(("statement", "message"), [("PRAGMA user_version = 99", "newer than"), (None, "is damaged")])
def test_a_database_that_cannot_be_read_is_refused_and_left_alone(news, cameras, tmp_path, statement, message):
    write_scene(tmp_path / "in/a.mp4", 99, (2, 4))
    news()
    database = tmp_path / "out/findings.sqlite"
    sqlite3.connect(database).execute(statement).connection.close() if statement else database.write_text("no" * 99)
    before = database.read_bytes()
    assert message in run(
        "vad-detect", tmp_path / "in", "--model", cameras / "run", "--out", tmp_path / "out", status=2
    )
    assert database.read_bytes() == before
