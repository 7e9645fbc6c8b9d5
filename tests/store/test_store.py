import csv
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from tests.support.features import put
from vad.core.errors import VadError, VideoError
from vad.data_manifests import Video
from vad.store import FeatureSet, Recipe, Streams
from vad.store.recipe import CROP_SETS


def new_set(store, name="f", crops=CROP_SETS[1], **fields):
    return FeatureSet.create(store, name, Recipe(width=3, crops=crops, **fields))


@given(
    st.text(min_size=1, max_size=300),
    arrays(np.float16, st.tuples(st.integers(1, 40), st.just(5), st.just(3)), elements=st.integers(-2000, 2000)),
)
def test_any_id_and_array_come_back(tmp_path_factory, video_id, array):
    store = tmp_path_factory.mktemp("store")
    put(new_set(store, crops=CROP_SETS[5]), video_id, array)
    (file,) = (store / "f").glob("*.npy")
    np.testing.assert_array_equal(np.load(file, mmap_mode="r"), array, strict=True)
    assert FeatureSet(store, "f").entry(video_id).timeline.frames.tolist() == list(range(0, 16 * len(array) + 1, 16))


def test_the_index_is_rebuilt_from_the_files(tmp_path):
    features = new_set(tmp_path)
    put(features, "a", np.ones((2, 1, 3)))
    features.record_failure("a", "must not replace features")
    features.record_failure("A", "empty")
    features.write_index()
    rows = csv.DictReader((features.folder / "index.csv").read_text().splitlines())
    assert [(r["video_id"], r["status"], r["snippets"], r["note"]) for r in rows] == [
        ("A", "failed", "0", "empty"),
        ("a", "done", "2", ""),
    ]


def test_another_recipe_is_refused_by_field(tmp_path):
    outrun = new_set(tmp_path)
    put(new_set(tmp_path, rate=30), "a", np.ones((2, 1, 3)))
    with pytest.raises(VadError, match="another recipe"):
        put(outrun, "b", np.ones((2, 1, 3)))
    with pytest.raises(VadError, match=r"rate: 30\.0, not 'native'"):
        new_set(tmp_path)


@pytest.mark.parametrize("file", ["recipe.json", "a_*.json"])
def test_a_newer_format_is_refused(tmp_path, file):
    put(new_set(tmp_path), "a", np.ones((2, 1, 3)))
    (path,) = (tmp_path / "f").glob(file)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 99}))
    with pytest.raises(VadError, match="newer"):
        FeatureSet(tmp_path, "f").entry("a")


@pytest.mark.parametrize(
    ("value", "cause"), [(np.nan, "not finite"), (np.inf, "not finite"), (7e4, "overflows"), (1e-7, "too small")]
)
def test_values_that_float16_would_spoil_are_refused(tmp_path, value, cause):
    with pytest.raises(VideoError, match=cause):
        put(new_set(tmp_path), "a", np.full((2, 1, 3), value))
    assert sorted(path.name for path in (tmp_path / "f").iterdir()) == [".vad-lock", "recipe.json"]


@pytest.mark.parametrize("name", ["..", "../x", "/x", "", "a/../b"])
def test_a_name_cannot_leave_the_store(tmp_path, name):
    with pytest.raises(VadError, match="cannot name"):
        new_set(tmp_path, name)


def test_crops_pair_by_name_and_one_view_pairs_with_all(tmp_path):
    codes = np.arange(10.0)[None, :, None].repeat(3, 2).repeat(4, 0)
    put(new_set(tmp_path, "ten", CROP_SETS[10]), "a", codes)
    put(new_set(tmp_path, "backwards", CROP_SETS[10][::-1]), "a", codes[:3, ::-1])
    put(new_set(tmp_path, "one"), "a", codes[:, 9:])
    streams = Streams(tmp_path, ["ten", "backwards", "one"])
    assert streams.crops == 10
    assert streams.read("a")[:, 2].tolist() == [[2] * 6 + [9] * 3] * 4
    new_set(tmp_path, "unnamed", ("crop-0", "crop-1"))
    with pytest.raises(VadError, match="--crop-order"):
        Streams(tmp_path, ["ten", "unnamed"])


def test_features_of_another_file_under_the_same_id_are_not_used(tmp_path):
    put(new_set(tmp_path, backbone="trivial"), "a", np.ones((2, 1, 3)))
    (tmp_path / "a.mp4").write_text("another site's video")
    assert "another file" in Streams(tmp_path, ["f"]).inventory([Video(tmp_path / "a.mp4", "a")]).absent["a"]
