"""Live cameras share the networks fairly, and keep their secrets."""

import subprocess
import sys
from dataclasses import replace

import numpy as np

from tests.support import trivial  # noqa: F401
from tests.support.videos import write_scene
from vad.extract import ExtractOptions, SharedNetworks, StreamDecoder, live, plan_targets, view_of
from vad.extract.backends.pytorch import TorchBackend


def test_when_the_networks_cannot_keep_up_cameras_take_turns_and_see_their_newest_picture(monkeypatch):
    monkeypatch.setattr(live, "ROUND_SECONDS", 1e-9)  # One look a round.
    targets = plan_targets(["trivial"], crops=1)
    networks, view, rows = SharedNetworks(targets, ExtractOptions()), view_of(targets[0].recipe), []
    for level in range(9):
        for camera in "abc":
            networks.offer(camera, [np.full((1, view.height, view.width, 3), 20 * level, np.uint8)])
        networks.run()
        rows.append([row[0].mean() if (row := networks.row(camera)) else -9 for camera in "abc"])
    assert (np.diff(rows, axis=0) > 0).tolist() == np.eye(3, dtype=bool)[np.arange(1, 9) % 3].tolist()
    assert np.ptp(np.diff(np.max(rows, axis=1))) < 0.02 and networks.looks + networks.dropped == 25


def test_what_ffmpeg_says_of_a_stream_is_not_shown_while_a_file_is_read():
    code = """
import av, threading, vad.extract.decode.stream
from vad.data_manifests.containers import complaints
with complaints():
    (other := threading.Thread(target=av.logging.log, args=(av.logging.ERROR, "hls", "secret"))).start()
    other.join()
"""
    assert not subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stderr


def test_a_stream_loses_no_picture_to_a_missing_stamp_or_one_that_goes_back(server, tmp_path, monkeypatch):
    server.files["/a.ts"] = write_scene(tmp_path / "a.ts", 0, seconds=1).read_bytes()
    stamps = [None, 50.0, 50.1, 3.0, 3.1, None]
    monkeypatch.setattr(StreamDecoder, "_pictures", lambda *_: (("picture", stamp) for stamp in stamps))
    steps = np.diff([frame.seconds for frame in StreamDecoder(f"{server.url}/a.ts")])
    assert len(steps) == 5 and steps.min() > 0 and np.allclose(steps[[1, 3]], 0.1)


def test_a_network_is_compiled_before_the_first_camera_and_gives_torch_s_features(installed, monkeypatch):
    installed("openvino")
    monkeypatch.setattr(live, "LOOKS_TO_COME", 1e12)
    targets = plan_targets(["trivial"], crops=1)
    view, options = view_of(targets[0].recipe), ExtractOptions("cpu", "float32")
    compiled, plain = (SharedNetworks(targets, replace(options, compiles=each)) for each in (True, False))
    assert not isinstance(compiled._networks["trivial"].backend, TorchBackend)
    pictures = np.random.default_rng(0).integers(0, 255, (5, 1, view.height, view.width, 3), np.uint8)
    for networks in (compiled, plain):
        for camera, picture in enumerate(pictures):
            networks.offer(camera, [picture])
        while any(map(networks.wants, range(5))):
            networks.run()
    np.testing.assert_allclose(*([each.row(camera) for camera in range(5)] for each in (compiled, plain)), atol=1e-4)
