"""Made-up feature sets, and reading stores back."""

from pathlib import Path

import numpy as np

from vad.core.identity import Fingerprint
from vad.core.timeline import Timeline
from vad.data_manifests import Video, write_manifest
from vad.store import FeatureSet, Recipe, VideoWriter
from vad.store.recipe import CROP_SETS

ROWS = 24
EVENT_ROWS = 6


def put(feature_set, video_id, array, fingerprint=None):
    writer = VideoWriter(feature_set, video_id)
    try:
        writer.append(array)
        timeline = Timeline.of_snippets(len(array), 16 * len(array), 30)
        writer.commit(timeline, Fingerprint(fingerprint or f"{feature_set.name} of {video_id}", "whole"))
    finally:
        writer.discard()


def made_up(folder, *, train=16, val=0, test=8, scale=1.0, crops=1):
    """A manifest and a store. Anomalies show in the set `signal`, and not in `noise`."""
    random, videos = np.random.default_rng(0), []
    sets = {
        name: FeatureSet.create(folder / "store", name, Recipe(width=16, crops=CROP_SETS[count], source=name))
        for name, count in [("signal", crops), ("noise", 1)]
    }
    for number, split in enumerate(["train"] * train + ["val"] * val + ["test"] * test):
        name, label, start = f"v{number:03}", number % 2, int(random.integers(ROWS - EVENT_ROWS))
        signal = random.normal(size=(ROWS, crops, 16))
        signal[start : start + EVENT_ROWS, :, :6] += 3 * label
        put(sets["signal"], name, scale * signal)
        put(sets["noise"], name, random.normal(size=(ROWS, 1, 16)))
        events = ((16 * start, 16 * (start + EVENT_ROWS)),) * label
        videos.append(Video(folder / f"{name}.mp4", name, label, split, anomaly_frames=events))
    write_manifest(videos, folder / "m.csv")
    return videos


def assert_same_files(ours, theirs, **tolerance):
    def files(store):
        return sorted(path.relative_to(store) for path in Path(store).rglob("*") if path.is_file())

    assert files(ours) == files(theirs)
    assert any(file.suffix in (".npy", ".safetensors") for file in files(ours))
    for file in files(ours):
        if file.suffix == ".npy":
            np.testing.assert_allclose(np.load(ours / file), np.load(theirs / file), **tolerance)
        else:
            assert (ours / file).read_bytes() == (theirs / file).read_bytes(), file


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file() and path.name != ".vad-lock"}
