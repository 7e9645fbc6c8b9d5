import csv
import socket
import struct
import subprocess
from types import SimpleNamespace

import av
import numpy as np
import pytest
from PIL import Image

from tests.support.videos import colour_error, number_of, numbered, write_numbered, write_video
from vad.core.errors import VideoError
from vad.core.timeline import Timeline
from vad.extract.decode.snippets import Renderer, View
from vad.extract.decode.worker import Finished, Request, create_decoder, decode

EVERY_PLACE = View(tuple(range(16)), 120, 160)


def tagged(**tags):
    return lambda stream: [setattr(stream.codec_context, name, value) for name, value in tags.items()]


def resolution_change(path):
    first = write_numbered(path.with_name("a.ts"), 30)
    second = write_video(
        path.with_name("b.ts"),
        (numbered(i, 320, 240) for i in range(30, 60)),
        muxer={"mpegts_flags": "initial_discontinuity"},
    )
    path.write_bytes(first.read_bytes() + second.read_bytes())


def overstated_length(path):
    data = bytearray(write_numbered(path, codec="mpeg4").read_bytes())
    for offset in (data.index(b"avih") + 24, data.index(b"strh") + 40):
        struct.pack_into("<I", data, offset, 6000)
    path.write_bytes(data)


AWKWARD = {
    "b-frames.mp4": {"options": {"x264-params": "bframes=3:b-adapt=0:open-gop=1:keyint=24"}},
    "b-frames.avi": {"options": {"x264-params": "bframes=3:b-adapt=0"}},
    "hevc.mkv": {"codec": "libx265", "options": {"preset": "ultrafast", "x265-params": "log-level=none"}},
    "vp9.webm": {"codec": "libvpx-vp9", "options": {"deadline": "realtime", "cpu-used": "8", "crf": "20"}},
    "mjpeg.avi": {"codec": "mjpeg", "pixels": "yuvj420p"},
    "late start.ts": {"muxer": {"output_ts_offset": "3600"}},
    "no timestamps.h264": {},
    "fragmented.mp4": {"muxer": {"movflags": "frag_keyframe+empty_moov"}},
    "10-bit.mp4": {"pixels": "yuv420p10le"},
    "bt709.mp4": {"dst_colorspace": "itu709", "prepare": tagged(colorspace=1)},
    "full range.mp4": {"dst_color_range": "JPEG", "prepare": tagged(color_range=2)},
    "concat:caméra 入口 %d #1.MP4": {},
    "odd size.mp4": lambda path: write_video(path, (numbered(i, 161, 121) for i in range(60)), pixels="yuv444p"),
    "rotated.mp4": lambda path: write_video(
        path, (np.rot90(numbered(i), -1) for i in range(60)), prepare=lambda stream: stream.set_display_rotation(90)
    ),
    "mirrored.mp4": lambda path: write_video(
        path,
        (numbered(i)[:, ::-1] for i in range(60)),
        prepare=lambda stream: stream.set_display_rotation(0, hflip=True),
    ),
    "size and clock change.ts": resolution_change,
    "overstated length.avi": overstated_length,
}


def read(path, decoder="pyav", threads=1, fps=None):
    source, renderer = create_decoder(path, fps, decoder, threads), Renderer(EVERY_PLACE)
    return [(frame.number, frame.seconds, renderer.upright(frame.picture)) for frame in source], source


def snippets_of(path, rate=30, fps=None):
    *snippets, end = decode(Request(path, fps, rate, (EVERY_PLACE,)))
    assert isinstance(end, Finished), end
    timed = SimpleNamespace(**vars(end), timeline=Timeline.of_spans([snippet.span for snippet in snippets]))
    return [[number_of(picture) for picture in snippet.pictures[0]] for snippet in snippets], timed


@pytest.mark.parametrize("decoder", ["pyav", "decord"])
@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_files_give_exactly_their_frames(tmp_path, installed, name, decoder):
    installed(decoder.replace("pyav", "av"))
    path, make = tmp_path / name, AWKWARD[name]
    make(path) if callable(make) else write_numbered(path, **make)
    try:
        frames, source = read(path, decoder, threads=2)
    except VideoError as error:
        assert decoder == "decord" and "--decoder pyav" in str(error) and name != "b-frames.mp4"
        return
    assert [(number, number_of(picture)) for number, _, picture in frames] == [(i, i) for i in range(60)]
    np.testing.assert_allclose([seconds for _, seconds, _ in frames], np.arange(60) / 30, atol=0.002)
    assert max(colour_error(picture) for *_, picture in frames) < 10
    assert not source.damage


def test_the_reference_set_of_awkward_files(tmp_path, shared, program):
    program("ffmpeg")
    subprocess.run(["bash", shared / "make-awkward-videos.sh", tmp_path], check=True, capture_output=True)
    rows = list(csv.DictReader((tmp_path / "expected.csv").read_text().splitlines()))
    assert len(rows) == 40
    for row in rows:
        path = tmp_path / row["file"]
        if row["verdict"] == "unreadable":
            with pytest.raises(VideoError):
                read(path)
            continue
        frames, source = read(path, threads=2)
        assert (len(frames), bool(source.damage)) == (int(row["frames"]), row["verdict"] == "damaged"), row
        numbers = [number_of(picture) for *_, picture in frames]
        if row["verdict"] == "ok":
            assert numbers == list(range(numbers[0], numbers[0] + len(frames))), row
            assert "grey" in path.name or max(colour_error(picture) for *_, picture in frames) < 10, row
        else:
            assert frames[-1][:2] == (numbers[-1], pytest.approx(numbers[-1] / 25)), row


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("suffix", [".mp4", ".ts"])
def test_damage_in_the_middle_is_reported_and_keeps_the_time_axis(tmp_path, suffix, threads):
    path = write_numbered(tmp_path / f"a{suffix}", 120, options={"g": "15"})
    data = path.read_bytes()
    path.write_bytes(data[: len(data) // 2] + bytes(9400) + data[len(data) // 2 + 9400 :])
    frames, source = read(path, threads=threads)
    assert source.damage and len(frames) < 120
    for number, seconds, picture in frames[:40] + frames[-20:]:
        assert number == number_of(picture) == round(seconds * 30)
    assert snippets_of(path, rate=None)[1].timeline.frames.tolist() == [*range(0, 120, 16), 120]


@pytest.mark.parametrize("name", ["a.mkv", "a.avi", "a.mp4"])
def test_a_file_cut_short_is_read_and_reported(tmp_path, name):
    path = write_numbered(tmp_path / name, muxer={"movflags": "faststart"} if name == "a.mp4" else None)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    frames, source = read(path)
    assert 20 < len(frames) < 60 and source.damage


@pytest.mark.parametrize(
    "playlist",
    ["#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{}/a.ts\n#EXT-X-ENDLIST\n", "ffconcat version 1.0\nfile {}/a.ts\n"],
)
@pytest.mark.parametrize("name", ["list.mp4", "list.m3u8"])
def test_a_playlist_opens_no_connection(tmp_path, playlist, name):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        (tmp_path / name).write_text(playlist.format(f"http://127.0.0.1:{server.getsockname()[1]}"))
        with pytest.raises(VideoError, match="not a readable video"):
            read(tmp_path / name)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_frames_past_the_limit_are_refused(tmp_path):
    write_video(tmp_path / "a.avi", [np.zeros((8200, 8200, 3), np.uint8)], codec="mjpeg", pixels="yuvj420p")
    (tmp_path / "frames").mkdir()
    Image.new("1", (8200, 8200)).save(tmp_path / "frames/1.png")
    for name in ("a.avi", "frames"):
        with pytest.raises(VideoError, match=r"limit .. 67,108,864 pixels"):
            read(tmp_path / name)


def test_a_folder_of_frames_in_numeric_order_with_a_bad_picture(tmp_path):
    for index in range(20):
        Image.fromarray(numbered(index)).save(tmp_path / f"frame{index}.png")
    for index in (5, 19):
        (tmp_path / f"frame{index}.png").write_text("not a picture")
    snippets, end = snippets_of(tmp_path, rate=None, fps=10)
    assert snippets == [[0, 1, 2, 3, 4, 4, *range(6, 16)], [16, 17] + [18] * 14]
    assert (end.timeline.frames.tolist(), end.timeline.ends.tolist()) == ([0, 16, 20], [1.6, 2.0])
    assert "frame5.png" in end.damage


@pytest.mark.parametrize("count", [1, 5, 15, 16, 17, 33])
@pytest.mark.parametrize("rate", [None, 30])
def test_every_frame_is_in_one_snippet_and_the_last_is_filled(tmp_path, count, rate):
    snippets, end = snippets_of(write_numbered(tmp_path / "a.mkv", count), rate)
    assert np.ravel(snippets).tolist() == [min(place, count - 1) for place in range(-(-count // 16) * 16)]
    assert end.timeline.frames.tolist() == [*range(0, count, 16), count]


@pytest.mark.parametrize("fps", [10, 25, 30, 60])
def test_a_scene_gives_snippets_at_the_same_times_at_any_rate(tmp_path, fps):
    snippets, end = snippets_of(write_numbered(tmp_path / "a.mp4", 3 * fps, fps))
    np.testing.assert_allclose([*end.timeline.starts, end.timeline.duration], [*np.arange(6) * 16 / 30, 3])
    assert end.timeline.frames.tolist() == [*(-(-k * 16 * fps // 30) for k in range(6)), 3 * fps]
    middles = np.array(snippets)[:, 8] / fps
    np.testing.assert_allclose(middles, (np.arange(6) * 16 + 8) / 30, atol=0.51 / fps + 0.002)


def test_a_window_without_a_frame_joins_the_one_before(tmp_path):
    snippets, end = snippets_of(write_numbered(tmp_path / "a.mp4", 4, times=[0, 0.2, 2.2, 2.3]))
    assert [sorted(set(snippet)) for snippet in snippets] == [[0, 1], [2, 3]]
    np.testing.assert_allclose([end.timeline.ends[0], end.timeline.starts[1]], 64 / 30)


def test_sound_alone_is_no_video(tmp_path):
    with av.open(str(tmp_path / "a.mp4"), "w") as container:
        stream = container.add_stream("aac", 8000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 1024), np.float32), "fltp", "mono")
        frame.sample_rate = 8000
        container.mux(stream.encode(frame) + stream.encode())
    with pytest.raises(VideoError, match="no video stream"):
        read(tmp_path / "a.mp4")
