import numpy as np
import pytest

from tests.support.commands import run
from tests.support.videos import write_scene
from vad.store import FeatureSet

NAMES = ("01_001", "01_0015", "v=A.b__#1_label_A")


def truth(name, rows=7, crops=10, width=4):
    return np.random.default_rng(len(name)).normal(size=(rows, crops, width)).astype(np.float16).astype(np.float32)


def a_file_a_crop(suffix):
    return lambda name, array: {f"{name}{suffix(crop)}": array[:, crop] for crop in range(array.shape[1])}


LAYOUTS = {
    "Wu, UCF-Crime": a_file_a_crop(lambda crop: f"__{crop}" if crop else ""),
    "Wu, XD-Violence; VadCLIP": a_file_a_crop(lambda crop: f"__{crop}"),
    "PEL4VAD": a_file_a_crop(lambda crop: f"_{crop}"),
    "RTFM": lambda name, array: {f"{name}_i3d": array},
    "UR-DMU": lambda name, array: {f"{name}_i3d": array.swapaxes(0, 1)},
}


def import_files(tmp_path, files, *flags, frames=7 * 16 + 5, names=NAMES, status=0):
    for name, array in files.items():
        (path := tmp_path / "dump" / f"{name}.npy").parent.mkdir(parents=True, exist_ok=True)
        np.save(path, array)
    (tmp_path / "m.csv").write_text("\n".join(["path,video_id,frames", *(f"{n}.mp4,{n},{frames}" for n in names)]))
    return run(
        "vad-import", tmp_path / "m.csv", tmp_path / "dump", "--store", tmp_path, "--name", "f", *flags, status=status
    )


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_published_layout_gives_one_video_with_ten_crops(tmp_path, layout):
    import_files(tmp_path, {f"test/{k}": v for name in NAMES for k, v in LAYOUTS[layout](name, truth(name)).items()})
    for name in NAMES:
        np.testing.assert_array_equal(FeatureSet(tmp_path, "f").features(name), truth(name))
        assert FeatureSet(tmp_path, "f").entry(name).frames == [0, 16, 32, 48, 64, 80, 96, 117]


def test_segments_divide_the_video_evenly_and_mgfn_s_norm_is_dropped(tmp_path):
    array = truth("a", rows=32, width=2048)
    with_norm = np.concatenate([array, np.linalg.norm(array, axis=2, keepdims=True)], axis=2).swapaxes(0, 1)
    assert "--segments" in import_files(tmp_path / "x", {"a.mp4": with_norm}, names=["a"], frames=100, status=2)
    import_files(tmp_path, {"a.mp4": with_norm}, "--segments", names=["a"], frames=100)
    np.testing.assert_array_equal(FeatureSet(tmp_path, "f").features("a"), array)
    rows = np.repeat(np.arange(32), np.diff(FeatureSet(tmp_path, "f").entry("a").frames))
    assert rows.tolist() == [32 * frame // 100 for frame in range(100)]


def test_ambiguous_axes_must_be_given(tmp_path):
    files = {"a": truth("a", rows=10).swapaxes(0, 1)}
    assert "--axes" in import_files(tmp_path, files, names=["a"], frames=160, status=2)
    import_files(tmp_path, files, "--axes", "crop,time", names=["a"], frames=160)
    np.testing.assert_array_equal(FeatureSet(tmp_path, "f").features("a"), truth("a", rows=10))


def test_bad_files_are_named_and_the_rest_are_done(tmp_path):
    good = truth("a")[:, 0]
    files = {"a": good, "b": good + 1, "nan": good * np.nan, "wide": np.ones((7, 9)), "long": np.ones((70, 4))}
    (tmp_path / "dump").mkdir()
    with (tmp_path / "dump/huge.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": (10**9, 1024)})
    files["pickled"] = np.array([[{}]], object)
    output = import_files(tmp_path, files, names=[*files, "huge", "absent"], status=1)
    for line in (
        "nan: its features are not finite",
        "wide: 1 crop of width 9",
        "long: 70 rows",
        "absent: no file",
        "huge:",
        "pickled:",
    ):
        assert line in output
    assert "2 videos stored" in output


def test_two_dumps_in_one_folder_are_refused(tmp_path):
    files = {"rgb/a": truth("a"), "flow/a": truth("b")}
    assert "one folder at a time" in import_files(tmp_path, files, names=["a"], status=2)


def test_other_features_replace_stored_ones_only_by_flag(tmp_path):
    import_files(tmp_path, {"a": truth("a")}, names=["a"])
    assert "1 there already" in import_files(tmp_path, {}, names=["a"])
    assert "--replace" in import_files(tmp_path, {"a": truth("bb")}, names=["a"], status=2)
    import_files(tmp_path, {}, "--replace", names=["a"])
    np.testing.assert_array_equal(FeatureSet(tmp_path, "f").features("a"), truth("bb"))


@pytest.mark.parametrize(("rows", "flags"), [(20, []), (60, []), (32, ["--segments"])])
def test_the_video_itself_gives_the_times_that_the_manifest_leaves_open(tmp_path, rows, flags):
    write_scene(tmp_path / "a.mp4", 0, seconds=32, fps=10)
    output = import_files(tmp_path, {"a": truth("a", rows, 5), "b": truth("b", rows, 5)}, *flags, names="a", frames="")
    assert FeatureSet(tmp_path, "f").entry("a").timeline.duration == pytest.approx(32) and "assumed" not in output
    assert FeatureSet(tmp_path, "f").entry("a").frames[-1] == 320
    assert "1 there already" in import_files(tmp_path, {}, *flags, "--replace", names="a", frames="")
    if not flags:
        assert "30 frames a second are assumed for 1 video" in import_files(tmp_path, {}, names="ab", frames="")


def test_a_video_s_length_is_counted_where_its_header_misleads(tmp_path):
    times = 100 + np.append(np.arange(160) / 32, 5 + np.arange(160) / 8)
    write_scene(tmp_path / "a.mkv", 0, times=times).rename(tmp_path / "a.mp4")
    import_files(tmp_path, {"a": truth("a", 20, 5)}, names="a", frames="")
    assert FeatureSet(tmp_path, "f").entry("a").timeline.duration == pytest.approx(25, abs=0.1)


def test_a_real_rtfm_file(tmp_path, shared):
    real = np.load(shared / "data/feature-dumps/01_002_i3d.npy")
    import_files(tmp_path, {"01_002_i3d": real}, "--crop-order", "torchvision", names=["01_002"], frames="")
    np.testing.assert_allclose(FeatureSet(tmp_path, "f").features("01_002"), real, rtol=1e-3, atol=1e-6)
    assert FeatureSet(tmp_path, "f").recipe.crops[5] == "top-right-mirrored"
