import os
import time
from pathlib import Path

import av
import pytest

from tests.support.videos import write_scene
from vad.core.errors import VadError
from vad.core.progress import log
from vad.data_manifests.cameras import Cameras
from vad.data_manifests.recordings import origin_of


@pytest.fixture(autouse=True)
def two_hours_east():
    before = dict(os.environ)
    os.environ["TZ"] = "XXX-2"
    time.tzset()
    yield
    os.environ.pop("TZ")
    os.environ.update(before)
    time.tzset()


@pytest.mark.parametrize(
    ("path", "camera", "start"),
    [
        ("recordings/2026-03-01/14/gate/05.10.mp4", "gate", "2026-03-01T14:05:10+00:00"),
        ("segments/gate/1772373910.m4s", "gate", "2026-03-01T14:05:10+00:00"),
        ("event_clips/gate/2026-03-01/14-05-10.mp4", "gate", "2026-03-01T14:05:10+02:00"),
        ("recordings/2026-03-01/gate/14-05-10.mp4", "gate", "2026-03-01T14:05:10+02:00"),
        ("gate/2026-03-01/001/dav/14/14.05.10-14.10.00[R][0@0][0].dav", "gate 001", "2026-03-01T14:05:10+02:00"),
        ("usb/NVR_ch1_main_20260301140510_20260301141000.dav", "NVR_ch1_main", "2026-03-01T14:05:10+02:00"),
        ("usb/192.168.1.64_01_20260301140510123.mp4", "192.168.1.64_01", "2026-03-01T14:05:10+02:00"),
        ("gate/2026/2026-03-01_14-05-10.mkv", "gate", "2026-03-01T14:05:10+02:00"),
        ("gate/A260301_140510_140520.264", "gate", "2026-03-01T14:05:10+02:00"),
        ("192.168.1.64/2026-03-01/20260301140510.mp4", "192.168.1.64", "2026-03-01T14:05:10+02:00"),
        ("gate/Recordings/RecM01_20260301_140510_140520.mp4", "gate", "2026-03-01T14:05:10+02:00"),
        ("gate/RecM03_DST20260301_140510_140520.mp4", "gate", "2026-03-01T14:05:10+02:00"),
        ("gate/01-Mar-2026/17-20260301140510.mkv", "gate", "2026-03-01T14:05:10+02:00"),
        ("gate/2026-03-01T14/ch01_20260301140510.mp4", "gate ch01", "2026-03-01T14:05:10+02:00"),
        ("gate/videos/2026-03-01/14-05-10.mp4", "gate", "2026-03-01T14:05:10+02:00"),
        ("events/7/2026-03-01/412/412-video.mp4", "7", None),
        ("gate/2026/March/01/a.mp4", "gate", None),
        ("cams/2026-03-01/2/14-05-10.mp4", "2", "2026-03-01T14:05:10+02:00"),
        ("cams/2-20260301140510.mp4", "cams 2", "2026-03-01T14:05:10+02:00"),
        ("cams/video2_20260301140510.mp4", "cams video2", "2026-03-01T14:05:10+02:00"),
        ("gate/main/00123_20260301140510.mp4", "gate main", "2026-03-01T14:05:10+02:00"),
        ("gate/yard/../clips/a.mp4", "gate", None),
        ("1-" * 60 + "x/a.mp4", "1-" * 60 + "x", None),
        ("cams/2/a.mp4", "2", None),
        ("Sam/2026Y03M01D14H/a.mp4", "Sam", None),
        ("gate/2026-03-01T14-05-10.250Z.mp4", "gate", "2026-03-01T14:05:10+00:00"),
        ("gate/20260301T140510-0500.mp4", "gate", "2026-03-01T14:05:10-05:00"),
        ("gate/20260301_140510+05:30.mp4", "gate", "2026-03-01T14:05:10+05:30"),
        ("gate/20260301_120510-1230.mp4", "gate", "2026-03-01T12:05:10+02:00"),
        ("gate/20260301_140510_Zone1.mp4", "gate", "2026-03-01T14:05:10+02:00"),
        ("gate/2026-03-01 at 2.05.10 PM.mp4", "gate", "2026-03-01T14:05:10+02:00"),
        ("gate/2026-03-01_12-05-10am.mp4", "gate", "2026-03-01T00:05:10+02:00"),
        ("gate/2026-03-01_12-05-10_amcrest.mp4", "gate", "2026-03-01T12:05:10+02:00"),
        ("gate/20269901140510.mp4", "gate", None),
        ("gate/0412.mp4", "gate", None),
    ],
)
def test_a_recorder_s_layout_gives_the_camera_and_the_time(tmp_path, path, camera, start):
    origin = origin_of(tmp_path / path)
    assert (origin.camera, origin.start and origin.start.isoformat()) == (camera, start)


def test_metadata_gives_the_time_and_the_time_of_modification_never_does(tmp_path):
    plain = write_scene(tmp_path / "a.mp4", 0, seconds=1)
    assert origin_of(plain).start is None
    with av.open(str(plain)) as source, av.open(str(tmp_path / "b.mp4"), "w") as dated:
        dated.metadata["creation_time"] = "2026-03-01T14:05:10Z"
        track = dated.add_stream_from_template(source.streams.video[0])
        for packet in (packet for packet in source.demux() if packet.size):
            packet.stream = track
            dated.mux(packet)
    assert origin_of(tmp_path / "b.mp4").start.isoformat() == "2026-03-01T14:05:10+00:00"


def load(folder, text):
    (folder / "cameras.toml").write_text(text)
    return Cameras.load(folder / "cameras.toml")


def test_settings_are_found_by_source_or_by_name(tmp_path):
    text = """
        [cameras.shed]
        source = "odd"
        time_pattern = "%d.%m.%y/%Hh%M*"
        timezone = "America/New_York"
        [cameras.Gate]
        threshold = 0.7
    """
    shed, gate, other = load(tmp_path, text).identify(
        [tmp_path / p for p in ("odd/01.03.26/14h05 x.avi", "gate/1.mp4", "yard/1.mp4")]
    )
    assert (shed.camera, shed.start.isoformat()) == ("shed", "2026-03-01T14:05:00-05:00")
    assert (gate.camera, gate.settings.threshold, other.camera, other.settings.threshold) == ("Gate", 0.7, "yard", None)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[gate]\nthreshold = 0.7", r"\[cameras.gate\]"),
        ("[cameras.gate]\nignore = [[0, 0, 640, 480]]", "shares of the frame"),
        ("[cameras.gate]\ntime_pattern = '%H%M'", "once each"),
        ("[cameras.gate]\ntimezone = 'Mars'", "timezone"),
        ("[cameras.gate]\nzones = []", "unknown key"),
    ],
)
def test_bad_settings_are_refused(tmp_path, text, cause):
    with pytest.raises(VadError, match=cause):
        load(Path(tmp_path), text)


def test_a_camera_that_a_pattern_names_takes_its_own_table_too(tmp_path):
    (tmp_path / "c.toml").write_text(
        '[cameras.all]\nsource = "."\ntime_pattern = "{camera}/%s"\nprompts = ["fox"]\n[cameras.gate]\nthreshold = 0.7'
    )
    gate, yard = (
        Cameras.load(tmp_path / "c.toml").recording(tmp_path / name / "1772373910.mp4") for name in ("gate", "yard")
    )
    assert (gate.settings.threshold, yard.settings.threshold, gate.settings.prompts) == (0.7, None, ("fox",))


def test_settings_that_fit_no_file_are_named(tmp_path, monkeypatch):
    (tmp_path / "c.toml").write_text('[cameras.gate]\ntime_pattern = "%d.%m.%Y %H%M"\n[cameras.yrad]\nthreshold = 1')
    said = []
    monkeypatch.setattr(log, "warning", lambda text, *values: said.append(text % values))
    Cameras.load(tmp_path / "c.toml").identify([tmp_path / "gate/1.mp4", tmp_path / "gate/2.mp4"])
    assert len(said) == 2 and "does not fit" in said[0] and "No video is from yrad" in said[1]


def test_a_table_may_name_a_folder_that_any_camera_might_have(tmp_path):
    cameras = load(tmp_path, "[cameras.Videos]\nthreshold = 0.7\n[cameras.gate]")
    assert [cameras.recording(tmp_path / f"{home}/videos/1.mp4").camera for home in ("nas", "gate")] == [
        "Videos",
        "gate",
    ]


@pytest.mark.parametrize("ending", ["", "*"])
def test_a_camera_that_ends_a_name_does_not_take_the_extension(tmp_path, ending):
    assert origin_of(tmp_path / "20260301_140500_gate.mp4", "%Y%m%d_%H%M%S_{camera}" + ending).camera == "gate"
