"""vad-watch against a real RTSP server and a real MQTT broker: no event is lost, or recorded twice."""

import errno
import io
import json
import resource
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count, takewhile

import av
import numpy as np
import psutil
import pytest
from PIL import Image

from tests.support.commands import run
from tests.support.findings import events_of, rows_of
from tests.support.live import PASSWORD, Broker, Camera, RtspServer, Watch, until
from tests.support.videos import FRAGMENTED, cut_into_pieces, scene, write_scene, write_video
from vad.findings import Findings, Reels
from vad.workflows.watch.alerts import Courier
from vad.workflows.watch.journal import Journal


@pytest.fixture
def watching(cameras, tmp_path):
    def start(*arguments):
        started.append(Watch(*arguments, "--model", cameras / "run", "--out", tmp_path / "out", "--gap", 1))
        return started[-1]

    started = []
    yield start
    for watch in started:
        watch.stop("kill")


@pytest.fixture
def rtsp(tmp_path, program):
    program("mediamtx")
    yield (server := RtspServer(tmp_path).start())
    server.stop()


@pytest.fixture
def broker(tmp_path, program):
    program("mosquitto")
    yield (server := Broker(tmp_path).start().listen())
    server.listener.loop_stop()
    server.stop()


@pytest.fixture
def gate(rtsp, watching, broker):
    """A camera, and a way to start watching it that returns once its calm pictures have been seen for a while."""

    def watch(*, settle=True):
        started = watching(f"gate={camera.address}", "--notify", broker.address)
        if settle:
            started.tells("offline")
            camera.frozen = False
            started.tells("online")
            time.sleep(3)
        return started

    camera = Camera(rtsp.address("gate"))
    camera.frozen, camera.watch = True, watch
    yield camera
    camera.off = True


def incident(camera, watch):
    starts, ends = len(watch.told("start")), len(watch.told("end"))
    camera.alarm = True
    line = watch.tells("start", starts + 1)
    camera.alarm = False
    assert watch.tells("end", ends + 1)["id"] == line["id"]
    return line["id"]


def assert_kept_and_sent_once(tmp_path, broker, ids):
    with Findings(tmp_path / "out") as findings:
        assert [finding.id for finding in findings.select()] == ids and not findings.select("state = 'open'")
        assert all(findings.picture_of(id).exists() for id in ids)
    until(lambda: {line["id"] for line in broker.heard} >= set(ids))
    assert [line["id"] for line in broker.heard if line["type"] == "start"] == ids


def frames_of(path):
    with av.open(str(path)) as clip:
        return [(frame.time, frame.to_ndarray(format="rgb24")[2, 2, 0] > 200) for frame in clip.decode()]


def test_an_incident_is_one_alert_with_a_clip_and_no_password_anywhere(gate, broker, tmp_path):
    watch, began = gate.watch(), time.time()
    ids = [incident(gate, watch)]
    assert not psutil.Process(watch.process.pid).children() and watch.stop() == 0
    assert_kept_and_sent_once(tmp_path, broker, ids)
    (row,) = rows_of(tmp_path / "out/events.csv")
    assert list(watch.told("start")[0]) == ["type", *row] and (row["id"], row["camera"]) == (ids[0], "gate")
    with Findings(tmp_path / "out") as findings:
        assert began - 5 < findings.select()[0].event.start_time.timestamp() < time.time()
        (under,) = Reels(findings).under(findings.select()[0])
        assert under[0].rows["score"][under[1]].max() == pytest.approx(float(row["peak_score"]))
        red = [is_red for _, is_red in frames_of(findings.clip_of(ids[0]))]
    assert any(red) and not any(red[:3] + red[-3:])
    everything = [path.read_bytes() for path in (tmp_path / "out").rglob("*") if path.is_file()]
    assert not any(PASSWORD.encode() in each for each in [*everything, repr([watch.lines, watch.messages]).encode()])


@pytest.mark.parametrize("mishap", ["the server is killed", "the stream freezes"])
def test_an_incident_goes_on_across_a_break(gate, rtsp, broker, tmp_path, mishap):
    watch = gate.watch()
    gate.alarm = True
    first = watch.tells("start")["id"]
    rtsp.stop() if "server" in mishap else setattr(gate, "frozen", True)
    watch.tells("offline", 2)
    rtsp.start() if "server" in mishap else setattr(gate, "frozen", False)
    watch.tells("online", 2)
    with Findings(tmp_path / "out") as findings:
        until(lambda: findings.select("state = 'open'"))
    gate.alarm = False
    before, after = watch.tells("end"), watch.tells("end", 2)
    assert after["id"] == first and after["end_time"] > before["end_time"]
    assert_kept_and_sent_once(tmp_path, broker, [first, incident(gate, watch)])
    assert [line["type"] for line in broker.heard][:5] == ["offline", "online", "start", "offline", "online"]


def test_a_stall_that_keeps_the_connection_raises_no_second_alert(gate, broker, tmp_path):
    watch = gate.watch()
    gate.alarm = True
    first = watch.tells("start")["id"]
    gate.frozen = True
    time.sleep(3.5)
    gate.frozen = False
    with Findings(tmp_path / "out") as findings:
        until(lambda: findings.select("end_seconds > start_seconds + 6") or watch.told("start")[1:])
    assert [line["id"] for line in watch.told("start")] == [first]


@pytest.mark.parametrize("setting", ["threshold = 1", "ignore = [[0, 0, 1, 1]]"])
def test_settings_apply_while_it_runs_and_a_faulty_file_changes_nothing(gate, broker, tmp_path, setting):
    def save(text):
        (tmp_path / "out/cameras.toml").write_text(f"[cameras.gate]\n{text}")

    watch = gate.watch()
    gate.alarm = True
    first = watch.tells("start")["id"]
    save("threshold = 7")
    watch.says("The cameras keep their settings")
    save("threshold = 0.49")
    watch.tells("end")
    with Findings(tmp_path / "out") as findings:
        until(lambda: findings.select("state = 'open'"))  # It goes on under the new threshold.
        save(setting)
        end = watch.tells("end", 2)["end_seconds"]
        until(lambda: Reels(findings).select("end > :end + 3", end=end))
        assert not findings.select("end_seconds > :end + 0.01", end=end) and len(watch.told("offline")) == 1
        assert Image.open(findings.scene_of("gate")).size == (64, 48)
    assert_kept_and_sent_once(tmp_path, broker, [first])


def test_the_resolution_changes_in_mid_incident(gate, broker, tmp_path):
    watch = gate.watch()
    gate.alarm = True
    first = watch.tells("start")["id"]
    gate.size = (160, 90)
    time.sleep(2)
    gate.alarm = False
    watch.tells("end")
    assert_kept_and_sent_once(tmp_path, broker, [first, incident(gate, watch)])
    assert not frames_of(tmp_path / f"out/event-clips/{first}.mp4")[-1][1]


def test_alerts_wait_for_a_broker_that_is_down_even_across_a_restart(gate, broker, tmp_path):
    watch = gate.watch()
    until(lambda: len(broker.heard) == 2)
    broker.stop()
    ids = [incident(gate, watch)]
    watch.says("does not take alerts")
    broker.start()
    watch.says("takes alerts again")
    until(lambda: len(broker.heard) == 3)
    broker.stop()
    ids.append(incident(gate, watch))
    assert watch.stop() == 0 and "1 alert waiting" in "".join(watch.messages)
    broker.start()
    gate.watch(settle=False)
    assert_kept_and_sent_once(tmp_path, broker, ids)


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux limits a running process")
def test_alerts_go_on_while_the_disk_is_full_and_events_are_saved_afterwards(gate, broker, tmp_path):
    watch = gate.watch()
    resource.prlimit(watch.process.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    ids = [incident(gate, watch)]
    watch.says("Nothing can be saved")
    until(lambda: len(broker.heard) == 3)
    resource.prlimit(watch.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    watch.says("All that was held is saved")
    assert_kept_and_sent_once(tmp_path, broker, [*ids, incident(gate, watch)])


def test_a_watch_that_is_killed_in_mid_incident_goes_on_with_it(gate, broker, tmp_path):
    watch = gate.watch()
    gate.alarm = True
    first = watch.tells("start")["id"]
    with Findings(tmp_path / "out") as findings:
        until(lambda: findings.select("end_seconds > start_seconds + 4") and not findings.waiting_targets())
        watch.stop("kill")
        assert any(is_red for _, is_red in frames_of(findings.clip_of(first)))
        again = gate.watch(settle=False)
        again.tells("end")
        until(lambda: findings.select("state = 'open'"))
    gate.alarm = False
    assert again.tells("end", 2)["id"] == first and not again.told("start")
    assert_kept_and_sent_once(tmp_path, broker, [first])


def test_a_recorder_s_files_are_taken_once_and_in_full(watching, tmp_path):
    (tmp_path / "in").mkdir()
    hour, watch = tmp_path / "in/2026-03-01/14/gate", watching(tmp_path / "in")
    watch.says("Watching")
    write_scene(hour / "05.00.mp4", 99, (7, 10), seconds=10)
    write_scene(hour / "05.10.mp4", 99, (0, 3), seconds=10)
    joined = watch.tells("end")
    assert (joined["start_seconds"], joined["end_seconds"]) == pytest.approx((7, 13), abs=1.2)
    assert joined["camera"] == "gate" and joined["start_time"].startswith("2026-03-01T14:05:0")
    pictures = [picture for _ in range(2) for picture in scene(99, (3, 5), np.arange(300) / 30)]
    whole = write_video(tmp_path / "whole.ts", pictures, options={"g": "30"}).read_bytes()
    (tmp_path / "in/yard").mkdir()
    (tmp_path / "in/yard/1.ts").write_bytes(whole[: len(whole) // 2])
    watch.tells("end", 2)
    watch.stop()
    assert len(watch.told("start")) == 2
    (tmp_path / "in/yard/1.ts").write_bytes(whole)  # The recorder had only paused.
    again = watching(tmp_path / "in")
    assert again.tells("end")["start_seconds"] == pytest.approx(13, abs=1.2)
    assert again.stop() == 0 and len(again.lines) == 2


def test_a_recorder_that_stops_between_two_incidents_gives_two_alerts(watching, tmp_path):
    for name in ("140500", "140630"):
        write_scene(tmp_path / f"in/gate/20260301{name}.mp4", 99, (1, 6))
    (tmp_path / "out").mkdir()
    (tmp_path / "out/cameras.toml").write_text("[cameras.gaet]\nthreshold = 1")
    watch = watching(tmp_path / "in")
    assert watch.tells("start", 2)["id"] != watch.tells("start")["id"] and watch.stop() == 0
    assert "No video is from gaet" in "".join(watch.messages)


def test_a_watch_and_vad_detect_tell_of_an_event_once_between_them(watching, cameras, tmp_path):
    hour = tmp_path / "in/2026-03-01/14/gate"
    write_scene(hour / "05.00.mp4", 99, (7, 10), seconds=10)
    second = write_scene(hour / "05.10.mp4", 99, (0, 3), seconds=10)
    events_of(cameras, tmp_path / "out", tmp_path / "in")
    with Findings(tmp_path / "out") as findings:
        (known,) = findings.select()
        watch = watching(tmp_path / "in")
        for _ in range(2):
            second.touch()
            until(lambda: findings.has_taken(second, f"{second.stat().st_size} {second.stat().st_mtime_ns}"))
        assert watch.stop() == 0 and not watch.lines and findings.select() == [known]
    assert [row["id"] for row in rows_of(tmp_path / "out/events.csv")] == [known.id]


def test_alerts_that_wait_follow_their_address_and_a_full_log_stops_none(tmp_path, monkeypatch):
    def journal(*addresses):
        couriers = [Courier(f"{each}://127.0.0.1/{topic}", 1) for each, topic in addresses]
        return Journal(findings, couriers, 1, full), couriers

    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Courier, "start", lambda _: None)
    with Findings(tmp_path) as findings:
        journal(("mqtt", "down"))[0].camera_is("offline", "gate")
        for addresses, waiting in [
            ([("json", "new"), ("mqtt", "other"), ("mqtt", "down")], [0, 0, 1]),
            ([("json", "new"), ("mqtt", "other")], [0, 0]),
            ([("json", "new"), ("mqtt", "corrected")], [0, 1]),
        ]:
            assert [len(courier.waiting) for courier in journal(*addresses)[1]] == waiting


def test_alerts_that_a_service_refuses_hold_up_no_others(monkeypatch):
    courier = Courier("json://127.0.0.1/hook", 1)
    monkeypatch.setattr(courier, "_send", lambda line: line != "bad")
    courier.begin(["bad", "bad", "good", "bad", "good"], None, lambda _, line: courier.waiting.remove(line))
    until(lambda: courier.waiting == ["bad"] * 3)
    courier.waiting.clear()


def test_an_incident_in_numbered_pieces_is_one_alert(watching, tmp_path):
    coding = {"g": "60", "sc_threshold": "0", "bf": "0"}
    whole = write_scene(tmp_path / "whole.mp4", 99, (3, 9), seconds=14, muxer=FRAGMENTED, options=coding)
    cut_into_pieces(whole, tmp_path / "in", [f"seg{number}" for number in range(7, 14)])
    end = (watch := watching(tmp_path / "in")).tells("end")
    assert end["end_seconds"] - end["start_seconds"] > 5 and watch.stop() == 0 and len(watch.told("start")) == 1


def test_a_camera_over_http_and_a_webhook_that_gets_the_picture(watching, tmp_path, monkeypatch):
    posts = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(404 if posts else 200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            for picture in takewhile(lambda _: not posts, scene(99, (60, 9999), count())):
                Image.fromarray(picture).save(jpeg := io.BytesIO(), "JPEG")
                head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % jpeg.tell()
                self.wfile.write(head + jpeg.getvalue() + b"\r\n")
                time.sleep(0.1)

        def do_POST(self):
            posts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as web:
        threading.Thread(target=web.serve_forever, daemon=True).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("SECRET", f"{PASSWORD}/#@")
        (tmp_path / "out").mkdir()
        (tmp_path / "out/cameras.toml").write_text(
            f'notify = ["json://user:${{SECRET}}@127.0.0.1:{web.server_port}/hook"]\n'
            f'[cameras.door]\nsource = "http://user:${{SECRET}}@127.0.0.1:{web.server_port}/live?key={PASSWORD}"'
        )
        watch = watching()
        until(lambda: len(posts) == 2)
        web.shutdown()
    start, offline = (json.loads(post["message"]) for post in posts)
    assert (start["camera"], offline["type"], posts[0]["attachments"][0]["mimetype"]) == (
        "door",
        "offline",
        "image/jpeg",
    )
    assert watch.stop() == 0 and PASSWORD not in repr([watch.lines, watch.messages, posts])


def test_a_recording_at_an_address_is_played_once(watching, tmp_path, server):
    server.files["/a.mp4"] = write_scene(tmp_path / "a.mp4", 99, (3, 5), muxer={"movflags": "faststart"}).read_bytes()
    watch = watching(f"{server.url}/a.mp4")
    watch.says("has been played")
    assert len(watch.told("start")) == 1


@pytest.mark.parametrize(
    "arguments",
    [
        ["vad-detect", "rtsp://admin:{}@127.0.0.1:{}/a"],
        ["vad-watch", "ftp://admin:{}@127.0.0.1:{}/a"],
        ["vad-watch", "admin:{}@127.0.0.1:{}/a"],
        ["vad-watch", "rtsp:/127.0.0.1/{}"],
        ["vad-watch", "--for", "rtsp://admin:{}@127.0.0.1:{}/a"],
        ["vad-watch", "--model", "rtsp://admin:{}@127.0.0.1:{}/a", "."],
        ["vad-watch", "--notify", "nothing://{}", "."],
        ["vad-watch", "--notify", "{}", "."],
        ["vad-watch", "--cameras", "typo.toml"],
    ],
)
def test_a_refusal_repeats_no_password(arguments, tmp_path, monkeypatch, server):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "typo.toml").write_text(
        f'[cameras.a]\nsorce = "rtsp://admin:{PASSWORD}@127.0.0.1/"\npassword = "{PASSWORD}"'
    )
    output = run(*(each.format(PASSWORD, server.server_port) for each in arguments), "--out", "out", status=2)
    assert "Error" in output and PASSWORD not in output


def test_an_unnamed_camera_is_named_by_nothing_secret():
    from vad.data_manifests.cameras import Cameras
    from vad.workflows.watch.sources import plan_sources

    given = ["rtsp://a:b@cam:554/key", "rtsp://cam/user=a&password=b", "rtsp://a:b/c@cam/", "http://cam/?p=a@b"]
    assert [source.name for source in plan_sources(given, Cameras())] == ["cam", "cam-2", "camera", "camera-2"]


def test_an_empty_folder_is_no_error_and_a_second_watch_is_refused(watching, cameras, tmp_path):
    (tmp_path / "in").mkdir()
    (watch := watching(tmp_path / "in")).says("Watching")
    assert (watching(tmp_path / "in", "--for", 0).process.wait(), watch.stop(), watch.lines) == (2, 0, [])
    assert watching(tmp_path / "in", "--for", 0).process.wait() == 0
