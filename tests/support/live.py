"""Real servers on loopback, a camera that does as it is told, and vad-watch in a process of its own."""

import json
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import av
from paho.mqtt.client import CallbackAPIVersion, Client

from .videos import scene

PATIENCE_SECONDS = 120
PASSWORD = "hunter2secret"


def until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


class Server:
    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.folder = folder

    def start(self):
        self.process = subprocess.Popen(
            self.command(), cwd=self.folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        until(self.answers)
        return self

    def answers(self):
        assert self.process.poll() is None
        with socket.socket() as probe:
            return not probe.connect_ex(("127.0.0.1", self.port))

    def stop(self):
        self.process.kill()
        self.process.wait()


class RtspServer(Server):
    def command(self):
        user = {"user": "admin", "pass": PASSWORD, "permissions": [{"action": "read"}, {"action": "publish"}]}
        settings = dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False) | {
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            "authInternalUsers": [user],
            "paths": {"all_others": None},
        }
        (self.folder / "mediamtx.yml").write_text(json.dumps(settings))
        return ["mediamtx", "mediamtx.yml"]

    def address(self, name):
        return f"rtsp://admin:{PASSWORD}@127.0.0.1:{self.port}/{name}"


class Broker(Server):
    """It keeps what is published for its listener, so that no test depends on who connects first."""

    def command(self):
        lines = [f"listener {self.port} 127.0.0.1", "allow_anonymous true", "persistence true", "user root"]
        (self.folder / "mosquitto.conf").write_text(
            "\n".join([*lines, "autosave_on_changes true", "autosave_interval 1", ""])
        )
        return ["mosquitto", "-c", "mosquitto.conf"]

    def listen(self):
        self.heard, self.address = [], f"mqtt://user:{PASSWORD}@127.0.0.1:{self.port}/vad?qos=1"
        self.listener, subscribed = Client(CallbackAPIVersion.VERSION2, "listener", clean_session=False), []
        self.listener.on_message = lambda *told: self.heard.append(json.loads(told[2].payload) | {"at": time.time()})
        self.listener.on_subscribe = lambda *_: subscribed.append(True)
        self.listener.reconnect_delay_set(1, 1)
        self.listener.connect("127.0.0.1", self.port)
        self.listener.subscribe("vad", qos=1)
        self.listener.loop_start()
        until(lambda: subscribed)
        return self

    def stop(self):
        self.process.terminate()
        self.process.wait()


class Camera(threading.Thread):
    """It publishes the tests' scene at 10 frames a second, and connects again if it must."""

    def __init__(self, address, pictures=None, size=(64, 48)):
        super().__init__(daemon=True)
        self.address, self.size, self.alarm, self.frozen, self.off = address, size, False, False, False
        self.pictures = pictures or dict(zip([False, True], scene(99, (1, 2), [0, 1]), strict=True)).get
        self.start()

    def run(self):
        while not self.off:
            with suppress(av.FFmpegError), av.open(self.address, "w", "rtsp", {"rtsp_transport": "tcp"}) as out:
                self.publish(out)
            time.sleep(0.1)

    def publish(self, out):
        def encoder(codec):
            codec.width, codec.height, codec.pix_fmt, codec.time_base = *self.size, "yuv420p", Fraction(1, 10)
            codec.options = {"preset": "ultrafast", "tune": "zerolatency", "g": "10", "x264-params": "repeat-headers=1"}
            return codec

        stream, began, number = out.add_stream("libx264", rate=10), time.monotonic(), 0
        codec = encoder(stream.codec_context)
        while not self.off:
            time.sleep(max(began + (number := number + 1) / 10 - time.monotonic(), 0))
            if self.size != (codec.width, codec.height):
                codec = encoder(av.CodecContext.create("libx264", "w"))
            frame = av.VideoFrame.from_ndarray(self.pictures(self.alarm), format="rgb24")
            frame.pts, frame.time_base = number, Fraction(1, 10)
            for packet in () if self.frozen else codec.encode(frame):
                packet.stream = stream
                out.mux(packet)


class Watch:
    def __init__(self, *arguments):
        self.lines, self.messages = [], []
        self.process = subprocess.Popen(
            [sys.executable, "-m", "tests.support.commands", "vad-watch", *map(str, arguments)],
            cwd=Path(__file__).parents[2],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.readers = [
            threading.Thread(target=lambda: self.lines.extend(map(json.loads, self.process.stdout))),
            threading.Thread(target=lambda: self.messages.extend(self.process.stderr)),
        ]
        for reader in self.readers:
            reader.start()

    def told(self, kind):
        return [line for line in self.lines if line["type"] == kind]

    def tells(self, kind, count=1):
        until(lambda: self._lives() and len(self.told(kind)) >= count)
        return self.told(kind)[count - 1]

    def says(self, text):
        until(lambda: self._lives() and any(text in line for line in self.messages))

    def stop(self, how="terminate"):
        getattr(self.process, how)()
        for reader in self.readers:
            reader.join()
        print(*self.messages, sep="", file=sys.stderr)
        return self.process.wait()

    def _lives(self):
        assert self.process.poll() is None, "".join(self.messages)
        return True
