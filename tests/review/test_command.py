"""vad-review without its page: verdicts from a table, learning, search and the manifest."""

import csv
import io
import json
import shutil

import pytest

from tests.support.commands import run
from tests.support.findings import events_of, judged, rows_of
from tests.support.live import Watch, until
from tests.support.videos import write_scene
from vad.data_manifests import read_manifest
from vad.findings import Findings, Reels, prune
from vad.runs import Run
from vad.workflows import scenes


def verdicts_in(out):
    with Findings(out) as findings:
        return {finding.id: finding.event.verdict for finding in findings.select()}


def reject_all(out):
    (table := out.with_name("verdicts.csv")).write_text(
        "id,verdict\n" + "".join(f"{id},wrong\n" for id in verdicts_in(out))
    )
    return "--verdicts", table


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("My verdicts\n\nID;Verdict;note\n{A};WRONG ;x\n;;\n{b};;\n", None),
        ("id,verdict\n{a},wrong\n{b},maybe", "write right or wrong"),
        ("id,verdict\n{a},wrong\nnothing,right", "no events with these ids"),
        ("id,verdict\n{a},wrong\n{a},right", "both right and wrong"),
        ("event,verdict\n{a},wrong", "no column named 'id'"),
        ("id,verdict\n{a},", "holds no verdicts"),
    ],
)
def test_a_table_of_verdicts_is_taken_whole_or_not_at_all(cameras, tmp_path, table, cause):
    judged(cameras, out := tmp_path / "out")
    a, b = verdicts_in(out)
    (tmp_path / "v.csv").write_text(table.format(a=a, A=a.upper(), b=b))
    output = run("vad-review", out, "--verdicts", tmp_path / "v.csv", status=2 if cause else 0)
    assert (cause or "Recorded 1 verdict") in output
    assert verdicts_in(out) == {a: "right" if cause else "wrong", b: "right"}


def test_clear_refusals(cameras, tmp_path):
    assert "holds no findings" in run("vad-review", cameras, status=2) and not (cameras / "findings.sqlite").exists()
    assert "no footage to search" in run("vad-review", tmp_path, "--search", "a van", status=2)
    assert "No event has a verdict" in run("vad-review", tmp_path, "--learn", tmp_path / "run", status=2)
    judged(cameras, out := tmp_path / "out")
    assert "needs CLIP" in run("vad-review", out, "--search", "a van", status=2)
    assert "a result of vad-train" in run(
        "vad-review", out, "--learn", shutil.copytree(cameras / "run", tmp_path / "theirs"), status=2
    )


def test_verdicts_export_as_a_manifest_that_extracts(cameras, tmp_path):
    judged(cameras, out := tmp_path / "out")
    for _ in range(2):
        run("vad-review", out, "--manifest", tmp_path / "m.csv")
    assert "exists" in run("vad-review", out, *reject_all(out), "--manifest", tmp_path / "m.csv", status=2)
    assert [(video.label, len(video.anomaly_seconds)) for video in read_manifest(tmp_path / "m.csv")] == [(1, 1)] * 2
    assert "2 videos stored" in run(
        "vad-extract", tmp_path / "m.csv", "--store", tmp_path / "s", "--backbone", "trivial"
    )


def test_lessons_outlast_the_recordings_and_do_not_pile_up(cameras, tmp_path):
    videos = [write_scene(tmp_path / f"in/{n}.mp4", 99, (n + 2, n + 5), seconds=10) for n in range(2)]
    events_of(cameras, out := tmp_path / "out", *videos)
    run("vad-review", out, *reject_all(out), "--learn", tmp_path / "first")
    run("vad-detect", *videos, "--model", tmp_path / "first", "--out", out)
    assert rows_of(out / "events.csv") == []
    write_scene(videos[0], 5, seconds=10)  # The recorder has used that name again.
    run("vad-detect", videos[0], "--model", tmp_path / "first", "--out", out)
    shutil.rmtree(tmp_path / "in")
    assert "unused" not in run("vad-review", out, "--learn", tmp_path / "second")
    first, second = (Run.load(tmp_path / name).lessons for name in ("first", "second"))
    assert second.shifts == pytest.approx(first.shifts, abs=1e-3)


def test_scoring_again_keeps_one_copy_of_each_reel(cameras, tmp_path):
    video = write_scene(tmp_path / "in/a.mp4", 99, (2, 4))
    for flags in ([], [], ["--threshold", 0.6]):
        events_of(cameras, tmp_path / "out", video, *flags)
        video = video.rename(video.with_name(f"{len(flags)}.mp4"))
    with Findings(tmp_path / "out") as findings:
        (reel,) = Reels(findings).select()
        assert reel.scores.values == pytest.approx(
            [float(row["score"]) for row in rows_of(tmp_path / "out/scores.csv")]
        )


def test_a_watch_learns_too_and_its_reels_expire_unless_they_were_judged(cameras, tmp_path):
    def watch(model, name, event):
        write_scene(tmp_path / f"in/gate_2026030114{name}00.mp4", 99, event, seconds=12)
        watching = Watch(tmp_path / "in", "--model", model, "--out", out)
        try:
            watching.says("Watching")
            with Findings(out) as findings:
                until(lambda: len(findings.ask("SELECT * FROM files", [])) == len([*(tmp_path / "in").iterdir()]))
        finally:
            watching.stop()
        return watching.told("start")

    out = tmp_path / "out"
    write_scene(tmp_path / "in/gate_20260301140000.mp4", 99, (4, 7), seconds=12)
    assert len(watch(cameras / "run", 10, (5, 8))) == 2
    run("vad-review", out, *reject_all(out), "--learn", tmp_path / "run")
    assert watch(tmp_path / "run", 20, (3, 6)) == []
    with Findings(out) as findings:
        assert len(Reels(findings).select()) == 3
        prune(findings, 0)
        assert [reel.origin.zero.minute for reel in Reels(findings).select("true ORDER BY began")] == [0, 10]


def test_with_clip_a_false_alarm_that_was_rejected_twice_stays_away_and_words_find_moments(tmp_path, official_weights):
    """On the demo's synthetic streets. A fire on one is called wrong, as a brazier would be."""
    official_weights("clip-b32")
    for name, street, fire in [
        ("in/gate/1", 101, (2, 5)),
        ("in/gate/2", 101, (5, 9)),
        ("later/gate/same", 101, (3, 8)),
        ("later/yard/other", 103, (3, 8)),
    ]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        scenes.write_scene(tmp_path / f"{name}.mp4", street, fire)

    def alarmed(*model):
        run("vad-detect", tmp_path / "later", *model, "--out", tmp_path / "other")
        return sorted(row["video"].rpartition("/")[2] for row in rows_of(tmp_path / "other/events.csv"))

    run("vad-detect", tmp_path / "in", "--out", out := tmp_path / "out")
    assert "would raise 0 of the 2" in run("vad-review", out, *reject_all(out), "--learn", tmp_path / "run")
    assert (alarmed(), alarmed("--model", tmp_path / "run")) == (["other.mp4", "same.mp4"], ["other.mp4"])

    found = list(csv.DictReader(io.StringIO(run("vad-review", out, "--search", "a fire with smoke"))))
    assert list(found[0]) == ["video", "start_seconds", "end_seconds", "score"]
    starts = {row["video"][-5]: float(row["start_seconds"]) for row in found}
    assert 1.5 < starts["1"] < 5 and 4.5 < starts["2"] < 9

    (tmp_path / "m.csv").write_text("path,label,split\nlater/gate/same.mp4,0,test\nlater/yard/other.mp4,1,test\n")
    store = "--store", tmp_path / "other/features"
    run(
        "vad-extract", tmp_path / "m.csv", *store, "--backbone", "clip-b32", "--backbone", "motion", "--crops", "motion"
    )
    run("vad-eval", tmp_path / "m.csv", *store, "--model", tmp_path / "run", "--zero-shot", "--out", tmp_path / "rated")
    models = json.loads((tmp_path / "rated/metrics.json").read_text())["models"]
    assert [each["detections"]["false_alarms"] for each in models.values()] == [0, 1]
