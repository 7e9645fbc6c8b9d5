"""Findings accumulate: an event keeps its id, its clip and its verdict, and is new only once."""

import json
import shutil
import sqlite3

import pytest

from tests.support.commands import run
from tests.support.findings import rows_of
from tests.support.videos import write_scene
from vad.findings import Findings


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
