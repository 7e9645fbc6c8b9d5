"""Who gets an answer, and what is served."""

import io
import os
import shutil
import sqlite3
import stat
from urllib.parse import quote, urlencode

import av
import psutil
import pytest

from tests.support.commands import run
from tests.support.findings import events_of, rows_of
from tests.support.review import Reviewing
from tests.support.videos import number_of, write_numbered, write_scene
from vad.findings import Findings

SECRET = "hunter2secret"
SETTINGS = f"""# Mine.
[cameras.Gate]
source = "rtsp://admin:{SECRET}@127.0.0.1/a"  # The front.
prompts = ["a fox"]
"""
CODECS = {"a.avi": "mpeg4", "b.mkv": "libx264", "c.mp4": "libx265", "d.ts": "libx264"}


@pytest.fixture(scope="module")
def served(cameras, tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    write_scene(folder / "in/gate/gate_20260301140000.mp4", 99, (2, 4), seconds=10)
    write_scene(folder / "in/gate/gate_20260301140100.mp4", 99, (5, 8), seconds=10)
    for name, codec in CODECS.items():
        write_numbered(folder / "in/old" / name, 250, 5, codec=codec, options={"g": "20", "b": "1M"})
    events_of(cameras, folder / "out", folder / "in")
    (folder / "out/cameras.toml").write_text(SETTINGS)
    (folder / "out/cameras.toml").chmod(0o600)
    server = Reviewing(folder / "out")
    server.folder, server.id = (
        folder,
        next(row["id"] for row in rows_of(folder / "out/events.csv") if "gate" in row["video"]),
    )
    yield server
    assert server.stop() == 0


def verdict_of(server):
    with Findings(server.folder / "out") as findings:
        return findings.select("id = :id", id=server.id)[0].event.verdict


def test_it_listens_on_loopback_alone_and_its_port_cannot_be_taken_twice(served):
    listening = [each.laddr for each in psutil.Process(served.process.pid).net_connections() if each.status == "LISTEN"]
    assert listening == [("127.0.0.1", served.port)]
    assert "is in use" in run("vad-review", served.folder / "out", "--port", served.port, status=2)


@pytest.mark.parametrize("path", ["", "queue", "static/main.js", "events/{}/clip", "recordings/1"])
def test_a_request_without_the_token_or_from_elsewhere_is_refused(served, path):
    path = path.format(served.id)
    assert served.request(path)[0] == 200
    for root in ("/", "/x/", f"{served.root[:-2]}/", f"{served.root[:-1]}0/"):
        assert served.request(root + path)[0] == 403
    others = [
        {"Host": "rebound.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec_Fetch_Site": "same-site"},
    ]
    assert [served.request(path, **headers)[0] for headers in others] == [403] * 4


def test_no_other_origin_gives_a_verdict(served):
    assert (
        served.request(f"events/{served.id}/verdict", "PUT", {"verdict": "wrong"}, Origin="http://elsewhere.example")[0]
        == 403
    )
    assert verdict_of(served) is None


@pytest.mark.parametrize(
    "path",
    [
        *(
            "cameras.toml",
            "findings.sqlite",
            "static/../../cameras.toml",
            "static/..%2Fapp.py",
            "static/%2Fetc%2Fpasswd",
        ),
        *(
            "events/..%2Fcameras.toml/clip",
            "events/mine/clip",
            "recordings/..%2F..%2Fcameras.toml",
            f"recordings/{10**30}",
        ),
    ],
)
def test_nothing_that_the_findings_do_not_name_is_served(served, path):
    (served.folder / "out/event-clips/mine.mp4").write_text("mine")
    assert served.request(path)[0] == 404


def test_a_link_or_a_doctored_row_leads_to_no_other_file(served, tmp_path):
    out = shutil.copytree(served.folder / "out", tmp_path / "out", ignore=shutil.ignore_patterns("*-shm"))
    (private := tmp_path / "private.mp4").write_bytes((out / f"event-clips/{served.id}.mp4").read_bytes())
    (out / f"event-clips/{served.id}.jpg").unlink()
    (out / f"event-clips/{served.id}.jpg").symlink_to(private)
    with sqlite3.connect(out / "findings.sqlite") as sql:
        sql.execute("UPDATE reels SET path = ?", [str(private)])
    server = Reviewing(out)
    assert [server.request(path)[0] for path in (f"events/{served.id}/picture", "recordings/1")] == [404, 400]
    assert server.request(f"events/{served.id}/verdict", "PUT", {"verdict": "right"})[0] == 200
    server.stop("kill")
    server.folder, server.id = tmp_path, served.id
    assert verdict_of(server) == "right"


@pytest.mark.parametrize("name", CODECS)
@pytest.mark.parametrize("seconds", [3, 45])
def test_any_moment_plays_whatever_its_codec(served, name, seconds):
    lane = next(lane for lane in served.request("lanes")[1] if lane["camera"] == "old")
    at = next(start for file, start, _ in lane["files"] if file == name) + seconds
    _, moment = served.request(f"moment?{urlencode({'lane': lane['key'], 'at': at})}")
    with av.open(io.BytesIO(served.request(moment["url"])[1])) as piece:
        assert piece.streams.video[0].codec_context.name == "h264"
        shown = [frame for frame in piece.decode() if frame.time <= at - moment["origin"] + 0.01][-1]
    assert number_of(shown.to_ndarray(format="rgb24")) == 5 * seconds


def test_a_gap_is_a_gap(served):
    lane = next(lane for lane in served.request("lanes")[1] if lane["camera"].lower() == "gate")
    query = f"lane={quote(lane['key'])}"
    _, view = served.request(f"timeline?{query}&start={lane['start']}&seconds=70&pixels=700")
    assert sum(end - start for start, end, _ in view["steps"]) == pytest.approx(20, abs=0.1) and len(view["spans"]) == 2
    assert "no pictures" in served.request(f"moment?{query}&at={lane['start'] + 30}")[1]["note"]
    span = {"lane": lane["key"], "start": lane["start"] + 20, "end": lane["start"] + 30}
    assert served.request("events", "POST", span)[0] == 400


def test_settings_are_saved_beside_the_user_s_own_lines_and_no_password_is_shown(served):
    file = served.folder / "out/cameras.toml"
    answers = [served.request("camera/threshold?name=gate", "PUT", {"threshold": 0.7})]
    answers.append(served.request("camera/zones?name=gate", "PUT", {"zones": [[0, 0, 0.5, 0.25]]}))
    assert served.request("camera/zones?name=gate", "PUT", {"zones": [], "was": []})[0] == 400
    assert served.request("camera/zones?name=gate", "PUT", {"zones": [[0.5, 0, 0.1, 2]]})[0] == 400
    assert served.request("camera/threshold?name=gate", "PUT", {"threshold": 7})[0] == 400
    assert file.read_text() == f"{SETTINGS}threshold = 0.7\nignore = [[0.0, 0.0, 0.5, 0.25]]\n"
    assert stat.S_IMODE(os.stat(file).st_mode) == 0o600  # noqa: PTH116
    file.write_text(SETTINGS.replace("source", "sorce"))
    answers.append(served.request("camera?name=gate"))
    file.write_text(SETTINGS)
    assert [status for status, _ in answers] == [200, 200, 400] and SECRET not in repr(answers)


def test_the_slider_s_counts_are_what_vad_detect_finds(served, cameras, tmp_path):
    counts = served.request("camera/counts?name=gate")[1]
    assert counts["seconds"] == pytest.approx(20)
    for threshold in (0.01, 0.5, 0.99):
        found, _ = events_of(cameras, tmp_path, served.folder / "in/gate", "--threshold", threshold)
        assert counts["events"][counts["thresholds"].index(threshold)] == len(found)
    assert len(set(counts["events"])) > 1


def test_no_other_recording_stands_in_for_an_event_s_own(cameras, tmp_path):
    paths = [
        write_scene(tmp_path / f"in/gate_20260301140000{end}.mp4", 99, event)
        for end, event in [("", (4, 6)), (" b", None)]
    ]
    paths += [write_scene(tmp_path / f"in/yard/{name}.mp4", 98, event) for name, event in [("a", (4, 6)), ("b", None)]]
    events_of(cameras, tmp_path / "out", *paths)
    server, played = Reviewing(tmp_path / "out"), {}
    for event in server.request("events?" + urlencode({"id": server.request("queue")[1]["ids"]}, True))[1]:
        asked = (
            {"lane": event["lane"], "event": event["id"], "at": event["zero"] + seconds} for seconds in (5, 6.3, 8)
        )
        played[event["file"]] = [server.request(f"moment?{urlencode(query)}")[1].get("file") for query in asked]
    server.stop()
    assert played == {path.name: [path.name, None, None] for path in paths[::2]}
