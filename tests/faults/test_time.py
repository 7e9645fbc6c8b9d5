"""Event times are those that a player shows, and time without pictures is not footage."""

from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from tests.faults.test_accounting import EVENT, incident, write_frames
from tests.support.commands import run
from tests.support.findings import events_of, rows_of
from tests.support.videos import write_scene
from vad.evaluate import read_scores
from vad.extract.decode.clock import Clock

PLAIN = {"bf": "0", "g": "30", "sc_threshold": "0"}
TICKS = 90_000


def restamped(source, path, ticks_of):
    """`ticks_of` gives a frame's stamp from its number, or None to drop it."""
    with av.open(str(source)) as plain, av.open(str(path), "w") as changed:
        track = changed.add_stream_from_template(plain.streams.video[0])
        track.time_base = Fraction(1, TICKS)
        for number, packet in enumerate(packet for packet in plain.demux(video=0) if packet.size):
            if (ticks := ticks_of(number)) is not None:
                packet.stream, packet.time_base, packet.duration = track, Fraction(1, TICKS), 6000
                packet.pts = packet.dts = ticks
                changed.mux(packet)
    return path


@pytest.fixture
def base(tmp_path):
    return incident(tmp_path / "base.mp4", options=PLAIN)


@pytest.mark.parametrize("first", [120, 1])
def test_stamps_a_tick_apart_give_way_to_the_rate(cameras, base, tmp_path, first):
    path = restamped(base, tmp_path / "a.mp4", lambda n: min(n, first) * 6000 + max(n - first, 0))
    events, output = events_of(cameras, tmp_path / "out", path, status=1)
    assert events == [EVENT] and f"implausible from {first / 15:.1f} s" in output
    slower = first / 15 + (np.array([180, 210]) - first) / 10
    assert events_of(cameras, tmp_path / "out", path, "--fps", 10, status=1)[0] == [pytest.approx(slower, abs=1)]


def test_frames_that_a_network_held_up_keep_their_stamps():
    stamps = [*np.arange(0, 4, 0.1), *(7 + np.arange(30) / 5000), *np.arange(7.1, 9, 0.1)]
    clock = Clock(0.1)
    np.testing.assert_allclose([(clock.advance(stamp), clock.seconds)[1] for stamp in stamps], stamps, atol=0.45)


def test_a_leap_is_neither_event_nor_footage(cameras, base, tmp_path):
    def leap(number):
        return number * 6000 + 19_800 * TICKS * ((number >= 195) + (number >= 196))

    events, output = events_of(cameras, tmp_path / "out", restamped(base, tmp_path / "a.mp4", leap))
    assert (
        sum(end - start for start, end in events) == pytest.approx(2.5, abs=1) and "no pictures for 11:00:00" in output
    )
    assert (events[0][0], events[-1][1]) == pytest.approx((12, 39_614), abs=1)
    (scores,) = read_scores(tmp_path / "out/scores.csv").values()
    assert scores.timeline.footage == pytest.approx(20, abs=0.01)

    calm = restamped(write_scene(tmp_path / "c.mp4", 50, seconds=20, fps=15, options=PLAIN), tmp_path / "b.mp4", leap)
    flags = "--false-alarms-per-hour", 1, "--calibrate", calm, "--model", cameras / "run", "--out", tmp_path / "out"
    assert "there is 0:00:20" in run("vad-detect", base, *flags, status=2)


def test_a_broadcast_clock_that_leaps_is_closed_up(cameras, base, tmp_path):
    path = restamped(base, tmp_path / "a.ts", lambda number: number * 6000 + 3600 * TICKS * (number >= 150))
    events, output = events_of(cameras, tmp_path / "out", path)
    assert events == [EVENT] and "leaps at 10.0 s" in output and "lost" not in output


@pytest.mark.parametrize("suffix", ["mp4", "ts", "mkv"])
def test_a_recording_that_starts_before_a_key_frame(cameras, tmp_path, suffix):
    source = incident(tmp_path / "long.mp4", options=PLAIN | {"g": "150"})
    path = restamped(source, tmp_path / f"a.{suffix}", lambda number: (number - 30) * 6000 if number >= 30 else None)
    events, output = events_of(cameras, tmp_path / "out", path, status=1)
    assert events == [pytest.approx((10, 12), abs=1)] and "starts at 8.0 s: 120 frames lost" in output
    assert float(rows_of(tmp_path / "out/scores.csv")[0]["start_seconds"]) == pytest.approx(8, abs=0.01)


@pytest.mark.parametrize(("name", "muxer"), [("a.mp4", {"movflags": "faststart"}), ("a.mkv", None), ("a.avi", None)])
def test_a_copy_cut_short_says_where_it_ends(cameras, tmp_path, name, muxer):
    path = incident(tmp_path / name, muxer=muxer, options=PLAIN)
    with av.open(str(path)) as whole:
        cut = [packet.pos + packet.size // 2 for packet in whole.demux(video=0) if packet.size][217]
    path.write_bytes(path.read_bytes()[:cut])
    assert "ends at 14.5 s of 20 s" in events_of(cameras, tmp_path / "out", path, status=1)[1]


def test_what_follows_a_large_hole_is_read(cameras, tmp_path):
    data = (path := incident(tmp_path / "a.ts", options=PLAIN)).read_bytes()
    start, end = (len(data) * share // 188 // 10 * 188 for share in (2, 3))
    path.write_bytes(data[:start] + bytes(188 * 1000) + data[end:])
    assert events_of(cameras, tmp_path / "out", path, status=1)[0] == [EVENT]


def test_the_rate_of_a_folder_of_frames_is_given_or_said(cameras, tmp_path):
    write_frames(tmp_path / "frames")
    events, output = events_of(cameras, tmp_path / "out", tmp_path / "frames")
    assert events == [pytest.approx((6, 7), abs=1)] and "30 a second is assumed (--fps)" in output
    events, output = events_of(cameras, tmp_path / "out", tmp_path / "frames", "--fps", 15)
    assert events == [EVENT] and "assumed" not in output


def test_a_hole_in_the_numbering_of_frames_is_said(cameras, tmp_path):
    (tmp_path / "frames").mkdir()
    for number in [*range(1, 21), *range(41, 61)]:
        Image.new("RGB", (64, 48), "grey").save(tmp_path / f"frames/cam2_{number:03}.png")
    assert "numbering skips after cam2_020.png" in events_of(cameras, tmp_path / "out", tmp_path / "frames")[1]
