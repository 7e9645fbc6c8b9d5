"""vad-detect on recordings, as whole commands, beside other commands on the same input.

python benchmarks/recordings.py FIXED_CAMERAS --peer 'dvr-scan -so -i {video}'

FIXED_CAMERAS is a folder of real recordings. The long, mostly still ones are synthetic, made by ffmpeg from its
`room.mp4`: 10 s of motion and 90 s of one picture, at 1080p with noise and a clock, over and over.
"""

import argparse
import shlex
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from vad.core.progress import print_table
from vad.data_manifests.containers import most_frames_and_seconds

LOOP_SECONDS = 100
RATES = {
    "constant": ["-b:v", "4M", "-minrate", "4M", "-maxrate", "4M", "-bufsize", "4M", "-x264-params", "nal-hrd=cbr"],
    "variable": ["-crf", "23"],
}
SCENE = (
    "trim=5:15,setpts=PTS-STARTPTS,fps=25,scale=1920:1080,tpad=stop_mode=clone:stop_duration=90,noise=c0s=5:c0f=t,"
    r"drawtext=text='2026-03-01 14\:%{pts\:hms}':x=30:y=30:fontsize=44:fontcolor=white"
)
OURS = f"{Path(sys.executable).with_name('vad-detect')} {{video}} --out {{out}}"


def ffmpeg(*arguments):
    subprocess.run(["ffmpeg", "-nostdin", "-v", "error", "-y", *map(str, arguments)], check=True)


def synthetic(source, folder, rate, loops):
    loop, video = folder / f"{rate}.mp4", folder / f"synthetic, {rate} bit rate, {loops} loops.mp4"
    if not loop.exists():
        coding = ["-c:v", "libx264", "-preset", "veryfast", "-bf", 0, "-g", 50, "-sc_threshold", 0, *RATES[rate]]
        ffmpeg("-i", source, "-vf", SCENE, "-t", LOOP_SECONDS, *coding, loop)
    if not video.exists():
        ffmpeg("-stream_loop", loops - 1, "-i", loop, "-c", "copy", video)
    return video


def measure(command, videos):
    """Seconds, and the most memory of the command and its children together."""
    with tempfile.TemporaryDirectory() as out:
        words = [
            word.format(out=out)
            for part in shlex.split(command)
            for word in (map(str, videos) if part == "{video}" else [part])
        ]
        start, memory = time.perf_counter(), 0
        process = psutil.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while process.poll() is None:
            with suppress(psutil.Error):
                memory = max(memory, sum(each.memory_info().rss for each in [process, *process.children()]))
            time.sleep(0.1)
        if process.returncode:
            sys.exit(f"{command} ended with status {process.returncode}")
        return time.perf_counter() - start, memory


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", type=Path)
    parser.add_argument("--peer", action="append", default=[], help="a command, with {video} and perhaps {out}")
    parser.add_argument("--loops", type=int, nargs="*", default=[36], help="the lengths of the synthetic recordings")
    parser.add_argument("--peer-loops", type=int, help="time the peers on this many, where an hour would take too long")
    parser.add_argument("--keep", type=Path, help="a folder to keep the synthetic recordings in")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        room, folder = options.recordings / "room.mp4", options.keep or Path(scratch)
        cases = [(command, sorted(options.recordings.glob("*.mp4"))) for command in [OURS, *options.peer]]
        for rate in RATES if options.loops else ():
            cases += [(OURS, [synthetic(room, folder, rate, loops)]) for loops in options.loops]
            cases += [
                (peer, [synthetic(room, folder, rate, options.peer_loops or options.loops[0])]) for peer in options.peer
            ]
        for command, videos in cases:
            # A command that takes -i for each video gets them one at a time.
            runs = [measure(command, [video]) for video in videos] if " -i " in command else [measure(command, videos)]
            seconds, length = sum(each for each, _ in runs), sum(most_frames_and_seconds(v, None)[1] for v in videos)
            name = options.recordings.name if videos[1:] else videos[0].stem
            row = [
                command,
                name,
                f"{seconds:.1f} s",
                f"{length / seconds:.1f}×",
                f"{max(m for _, m in runs) / 1e9:.2f} GB",
            ]
            print_table("", ["Command", "Input", "Time", "Real time", "Memory"], [row])


if __name__ == "__main__":
    main()
