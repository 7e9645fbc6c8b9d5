"""vad-watch with its defaults on many RTSP cameras: its own load, its delay, its memory, and how soon an alert comes.

python -m benchmarks.live DATA --cameras 16 --minutes 30

All cameras but one loop a synthetic recording, made from `fixed-cameras/room.mp4`: 640×360 at 10 frames a second, with
noise, moving for 20 s of every 100. The last shows the start of `ucf-crime-clips/Explosion021_x264.mp4`, and now and
then goes on into the explosion. The server, the broker and the publishers are other processes, and are not counted.
"""

import argparse
import itertools
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import av
import psutil

from benchmarks.recordings import ffmpeg
from tests.support.live import Broker, Camera, RtspServer, Watch, until

SCENE = "trim=5:25,setpts=PTS-STARTPTS,fps=10,scale=640:360,tpad=stop_mode=clone:stop_duration=80,noise=c0s=5:c0f=t"
FIRST_ABNORMAL_FRAME = 134
CALM_SECONDS = 25


def explosion(data):
    with av.open(str(data / "ucf-crime-clips/Explosion021_x264.mp4")) as source:
        frames = [
            frame.to_ndarray(width=640, height=360, format="rgb24") for frame in itertools.islice(source.decode(), 300)
        ]
    place = FIRST_ABNORMAL_FRAME

    def picture(alarm):
        nonlocal place
        place = min(place + 3, len(frames) - 1) if alarm else FIRST_ABNORMAL_FRAME - 3
        return frames[place if alarm else 30]

    return picture


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cameras", type=int, default=16)
    parser.add_argument("--minutes", type=float, default=3)
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        coding = "-preset", "veryfast", "-bf", 0, "-g", 20, "-sc_threshold", 0, "-b:v", "500k"
        ffmpeg("-i", options.data / "fixed-cameras/room.mp4", "-vf", SCENE, "-an", *coding, folder / "loop.mp4")
        stack.callback((server := RtspServer(folder).start()).stop)
        stack.callback((broker := Broker(folder).start().listen()).stop)
        names = [f"cam{number}" for number in range(1, options.cameras)]
        for number, name in enumerate(names):
            turn = "-ss", 2 * (50 * number // len(names)), "-t", 100, "-c", "copy"
            ffmpeg("-stream_loop", 1, "-i", folder / "loop.mp4", *turn, folder / f"{name}.mp4")
            publish = f"ffmpeg -nostdin -v quiet -re -stream_loop -1 -i {name}.mp4 -c copy -f rtsp -rtsp_transport tcp"
            stack.callback(subprocess.Popen([*publish.split(), server.address(name)], cwd=folder).kill)
        camera = Camera(server.address("blast"), explosion(options.data), size=(640, 360))
        sources = [f"{name}={server.address(name)}" for name in [*names, "blast"]]
        watch = Watch(*sources, "--out", folder / "out", "--notify", broker.address)
        watch.says("Watching")
        process, began, said = psutil.Process(watch.process.pid), time.monotonic(), 0
        process.cpu_percent()
        while time.monotonic() < began + 60 * options.minutes:
            time.sleep(CALM_SECONDS)
            broker.heard.clear()
            camera.alarm, started = True, time.time()
            alert = until(lambda: next((line for line in broker.heard if line["camera"] == "blast"), None))
            time.sleep(2)
            camera.alarm = False
            print(
                f"{(time.monotonic() - began) / 60:4.1f} min: {alert['type']} after {alert['at'] - started:.2f} s, "
                f"{process.cpu_percent() / 100:.2f} cores, {process.memory_info().rss / 1e9:.3f} GB"
            )
            print("".join(watch.messages[said : (said := len(watch.messages))]), end="", flush=True)
        camera.off = True
        print(f"Status {watch.stop()}, {len(watch.told('start'))} events, {len(watch.told('offline'))} times offline")


if __name__ == "__main__":
    main()
