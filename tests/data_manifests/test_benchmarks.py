import hashlib
from collections import Counter

import numpy as np
import pytest

from tests.support.commands import run
from tests.support.downloads import DOWNLOADS, EVENT
from vad.core.download import WebFile
from vad.core.timeline import Timeline
from vad.data_manifests import benchmark_manifest, read_manifest
from vad.data_manifests.official import PUBLISHED, shortfall
from vad.evaluate.truth import frame_truth

ONE_SNIPPET_SHORT = (
    *("Assault006", "Burglary037", "RoadAccidents010", "RoadAccidents016", "Shooting046"),
    *("Shoplifting010", "Shoplifting015", "Normal_Videos_881", "Normal_Videos_914"),
)


@pytest.mark.parametrize("dataset", DOWNLOADS)
def test_a_download_as_it_unpacks(tmp_path, dataset):
    DOWNLOADS[dataset](tmp_path / "root")
    run("vad-manifest", dataset, tmp_path / "root", "-o", tmp_path / "m.csv")
    videos = read_manifest(tmp_path / "m.csv")
    assert Counter((v.split, v.label) for v in videos) == {(s, label): 2 for s in ("train", "test") for label in (0, 1)}
    assert {v.anomaly_frames for v in videos if v.split == "test" and v.label} == {(EVENT,)}
    assert all(v.path.exists() and "Event_Recognition" not in str(v.path) for v in videos)


def test_missing_videos_and_bad_annotations_are_listed(tmp_path):
    DOWNLOADS["ucf-crime"](tmp_path)
    next(tmp_path.rglob("Arson001*")).unlink()
    assert "Arson001_x264" in run("vad-manifest", "ucf-crime", tmp_path, "-o", tmp_path / "m.csv")
    next(tmp_path.glob("Temporal*")).write_text("Arson002_x264 Arson 5\nArson003_x264 Arson 9 2\n")
    output = run("vad-manifest", "ucf-crime", tmp_path, "-o", tmp_path / "m.csv", status=2)
    assert "row 1" in output and "row 2" in output


@pytest.mark.parametrize(
    ("dataset", "name", "emptied"),
    [
        ("ucf-crime", "Anomaly_Train.txt", True),
        ("xd-violence", "annotations.txt", False),
        ("shanghaitech", "SH_Test.txt", False),
    ],
)
def test_a_file_that_the_download_lacks_or_has_empty_is_fetched(tmp_path, monkeypatch, server, dataset, name, emptied):
    DOWNLOADS[dataset](root := tmp_path / "root")
    whole, file = benchmark_manifest(dataset, root), next(root.rglob(name))
    server.files["/copy"] = file.read_bytes()
    file.write_bytes(b"") if emptied else file.unlink()
    monkeypatch.setitem(PUBLISHED, name, WebFile(f"{server.url}/copy"))
    assert benchmark_manifest(dataset, root) == whole


def test_the_pinned_hashes_are_those_of_the_official_files(shared):
    for name, source in PUBLISHED.items():
        assert (
            hashlib.sha256(next(shared.glob(f"data/annotations/**/{name}")).read_bytes()).hexdigest() == source.sha256
        )


def official(shared, dataset):
    root = shared / "data/annotations" / dataset
    return benchmark_manifest(dataset, root, next(root.glob("frames.csv"), None))


def count(videos, protocol="every-frame", rows=lambda video: video.frames // 16):
    truths = [frame_truth(v, Timeline.of_snippets(rows(v), v.frames, v.fps), protocol) for v in videos]
    return sum(np.sum([t.abnormal, t.normal]) for t in truths), sum(t.abnormal.sum() for t in truths)


@pytest.mark.parametrize(
    ("dataset", "train", "test", "frames"),
    [
        ("ucf-crime", 1610, 290, (1_111_808, 84_338)),
        ("xd-violence", 3954, 800, (2_335_801, 538_324)),
        ("shanghaitech", 238, 199, (40_791, 17_326)),
    ],
)
def test_the_official_counts(shared, dataset, train, test, frames):
    videos = official(shared, dataset)
    assert Counter(video.split for video in videos) == {"train": train, "test": test}
    assert (shortfall(dataset, videos), shortfall(dataset, videos[:-1]).count(" of ")) == ("", 1)
    assert count([v for v in videos if (v.label if dataset == "shanghaitech" else v.split == "test")]) == frames


def test_the_papers_protocols(shared):
    ucf, xd = ([v for v in official(shared, name) if v.split == "test"] for name in ("ucf-crime", "xd-violence"))
    assert count(ucf, "vadhoi") == (1_114_144, 84_389)
    assert count(ucf, "dtcl", lambda v: v.frames // 16 - v.video_id.startswith(ONE_SNIPPET_SHORT)) == (
        1_109_680,
        84_128,
    )
    assert count(xd, "dtcl")[0] == 2_330_384
