"""The memory of vad-watch over a simulated day: a recorder's folder of 144 synthetic files, each with an incident.

python -m benchmarks.live_day DATA
"""

import shutil
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import psutil

from benchmarks.recordings import ffmpeg
from tests.support.live import Watch

SCENE = "trim=0:9,fps=2,tpad=start_mode=clone:start_duration=591"


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder, source = Path(scratch), Path(sys.argv[1]) / "ucf-crime-clips/Explosion021_x264.mp4"
        ffmpeg("-i", source, "-vf", SCENE, "-t", 600, "-g", 4, "-bf", 0, "-crf", 30, folder / "ten.mp4")
        for number in range(144):
            (hour := folder / f"in/2026-03-01/{number // 6:02}/gate").mkdir(parents=True, exist_ok=True)
            shutil.copy(folder / "ten.mp4", hour / f"{number % 6}0.00.mp4")
        watch, shown = Watch(folder / "in", "--out", folder / "out"), 0
        watch.says("Watching")
        with closing(sqlite3.connect(folder / "out/findings.sqlite")) as sql:
            while shown < 24:
                time.sleep(1)
                if (hours := sql.execute("SELECT count(*) / 6 FROM files").fetchall()[0][0]) >= shown + 3 - shown % 3:
                    shown, memory = hours, psutil.Process(watch.process.pid).memory_info().rss
                    print(f"{hours} hours: {memory / 1e9:.3f} GB, {len(watch.told('start'))} events", flush=True)
        watch.stop()


if __name__ == "__main__":
    main()
