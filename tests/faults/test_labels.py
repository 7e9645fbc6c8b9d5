"""Nothing becomes normal or abnormal by accident of a folder, a link or a tab."""

import json
import shutil

import openpyxl
import pytest

from tests.support.commands import run
from tests.support.features import made_up
from tests.support.findings import events_of
from tests.support.videos import write_scene
from vad.data_manifests import read_manifest


def tree(folder, *names):
    for name in names:
        (folder / "footage" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "footage" / name).touch()


def make(folder, *flags, status=0):
    return run("vad-manifest", "folder", folder / "footage", "-o", folder / "m.csv", *flags, status=status)


def listed(folder, field="label"):
    return {video.video_id: getattr(video, field) for video in read_manifest(folder / "m.csv")}


@pytest.mark.parametrize(
    "name",
    [
        *("Normal_night", "unsorted", "nromal", "NonViolence", "no_fight", "2026-03-01", "cam2", "test", "gate"),
        *("notheft", "peaceful", "ignore", "duplicates", "day1", "Camera A", "May 2024", "holdout"),
    ],
)
def test_a_doubtful_folder_is_asked_about(tmp_path, name):
    tree(tmp_path, "normal/gate/1.mp4", "theft/gate/2.mp4", f"{name}/3.mp4")
    assert f"  {name}: " in make(tmp_path, status=2) and not (tmp_path / "m.csv").exists()
    for flag, label in {"--normal": 0, "--abnormal": 1, "--unlabelled": None}.items():
        make(tmp_path, flag, f"./{name}", "--overwrite")
        assert listed(tmp_path) == {"normal/gate/1.mp4": 0, "theft/gate/2.mp4": 1, f"{name}/3.mp4": label}


def test_a_name_that_fits_folders_at_several_depths_is_asked_about(tmp_path):
    tree(tmp_path, "normal/1.mp4", "theft/gate/2.mp4", "gate/3.mp4")
    assert "give a path" in make(tmp_path, "--normal", "gate", status=2)


def test_plain_categories_are_not_asked_about(tmp_path):
    names = ["abnormal", "Anomaly", "RoadAccidents", "Fighting", "fall_down", "Vandalism", "盗窃", "car theft"]
    tree(tmp_path, "normal/0.mp4", *(f"{name}/1.mp4" for name in names))
    make(tmp_path)
    assert listed(tmp_path, "category") == {"normal/0.mp4": None} | {f"{name}/1.mp4": name for name in names}


def test_a_folder_with_no_normal_one_beside_it_is_asked_about(tmp_path):
    tree(tmp_path, "gate/normal/1.mp4", "gate/fire/2.mp4", "yard/fire/3.mp4", "shed/monday/4.mp4")
    output = make(tmp_path, status=2)
    assert "shed/monday" in output and "yard" not in output


def test_our_own_output_is_never_footage(cameras, tmp_path):
    tree(tmp_path, "normal/1.mp4", "theft/2.mp4")
    events_of(cameras, tmp_path / "footage/found", cameras / "footage/alarm/01.mp4")
    assert "our own output" in make(tmp_path)
    assert listed(tmp_path) == {"normal/1.mp4": 0, "theft/2.mp4": 1}


@pytest.mark.parametrize("link", ["folder", "file", "hard"])
def test_a_link_gives_no_video_a_second_label(tmp_path, link):
    tree(tmp_path, "normal/gate/1.mp4", "alarm/2.mp4")
    root = tmp_path / "footage"
    if link == "hard":
        (root / "alarm/x.mp4").hardlink_to(root / "normal/gate/1.mp4")
    else:
        (root / "alarm/x.mp4").symlink_to(root / ("normal/gate" if link == "folder" else "normal/gate/1.mp4"))
    assert "two labels" in make(tmp_path, status=2)
    (root / "alarm/x.mp4").rename(root / "normal/x.mp4")
    make(tmp_path)
    assert sorted(listed(tmp_path).values()) == [0, 1]


def workbook(path, **tabs):
    book = openpyxl.Workbook()
    for name, rows in tabs.items():
        tab = book.create_sheet(name)
        tab.sheet_state = "hidden" if name == "hidden" else "visible"
        for row in rows:
            tab.append(row)
    book.save(path)
    return path


def test_every_tab_with_the_header_is_read(tmp_path):
    tree(tmp_path, "gate1.mp4", "gate2.mp4", "yard1.mp4")
    gate, yard = [["file", "start", "end"], ["gate1.mp4", 1, 2]], [["Yard"], ["End", "Start", "Video"], [4, 3, "yard1"]]
    make(tmp_path, "--labels", workbook(tmp_path / "e.xlsx", gate=gate, yard=yard, notes=[["Typed in May"]]))
    assert listed(tmp_path, "anomaly_seconds") == {"gate1.mp4": ((1, 2),), "gate2.mp4": (), "yard1.mp4": ((3, 4),)}
    for tabs, cause in [({"yard": yard[2:]}, "lacks the header"), ({"hidden": yard}, "hidden tab")]:
        assert cause in make(tmp_path, "--labels", workbook(tmp_path / "e.xlsx", gate=gate, **tabs), status=2)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,start,end,lable\na,1,2,1\nb,,,0", "rename it to 'label'"),
        ("file,start,end,Start 2,End 2\na,1,2,4,5", "a row of its own"),
        ("file,start,end,category\na,1,2,theft\nb,,,Normal", "category is 'Normal'"),
        ("file,start,end,is_anomaly\na,1,2,1\nb,,,0", "is_anomaly is '0'"),
        ("file,start,end,category\na,0,6,Normal", "category is 'Normal'"),
        ("file,start,end,label\na,1,2,1\nb,,,", "neither times nor a label"),
        ("file,start,end,,\na,1,2,4,5", "a column with no name"),
        ("file,start,end\na,1,2\nb,,\nc,,", "lists every video"),
    ],
)
def test_a_sheet_that_may_mean_something_else_is_refused(tmp_path, text, cause):
    tree(tmp_path, "a.mp4", "b.mp4", "c.mp4")
    (tmp_path / "e.csv").write_text(text)
    assert cause in make(tmp_path, "--labels", tmp_path / "e.csv", status=2)


def test_a_sheet_s_own_columns_are_left_alone(tmp_path):
    tree(tmp_path, "a.mp4", "b.mp4")
    (tmp_path / "e.csv").write_text(",file,start,end,labeler,checked,class,start_date\n0,a,1,2,A,ok,0,2026-03-01")
    make(tmp_path, "--labels", tmp_path / "e.csv")
    assert listed(tmp_path) == {"a.mp4": 1, "b.mp4": 0}


def test_a_folder_that_is_set_aside_among_abnormal_videos_is_asked_about(tmp_path):
    tree(tmp_path, "normal/1.mp4", "theft/2.mp4", "theft/false_alarms/3.mp4")
    assert "theft/false_alarms: " in make(tmp_path, status=2)
    make(tmp_path, "--normal", "false_alarms")
    assert list(listed(tmp_path).values()) == [0, 1, 0]


def test_a_formula_without_a_result_is_no_empty_cell(tmp_path):
    tree(tmp_path, "a.mp4", "b.mp4")
    sheet = workbook(tmp_path / "e.xlsx", gate=[["file", "start", "end"], ["a", "=1+1", "=B2+1"]])
    assert "a formula with no result" in make(tmp_path, "--labels", sheet, status=2)


def test_copies_with_both_labels_are_named(tmp_path):
    tree(tmp_path, *(names := ["normal/1.mp4", "theft/2.mp4", "theft/3.mp4"]))
    for name, content in zip(names, ["same", "same", "else"], strict=True):
        (tmp_path / "footage" / name).write_text(content)
    output = make(tmp_path)
    assert "theft/2.mp4 and normal/1.mp4" in output and "3.mp4" not in output


def test_a_sheet_that_covers_few_videos_says_so_first(tmp_path):
    tree(tmp_path, *(f"{number}.mp4" for number in range(400)))
    (sheet := tmp_path / "e.csv").write_text("file,start,end\n1,1,2\n2,1,2\n3,1,2")
    assert "3 of 400 videos. Another 397 are taken as normal" in make(tmp_path, "--labels", sheet).splitlines()[0]
    make(tmp_path, "--labels", sheet, "--only-listed", "--overwrite")
    assert list(listed(tmp_path).values()).count(None) == 397


def test_frame_numbers_are_refused_as_seconds_and_accepted_as_frames(tmp_path):
    write_scene(tmp_path / "footage/a.mp4", 0, seconds=6)
    (sheet := tmp_path / "e.csv").write_text("file,start,end\na.mp4,60,120")
    assert "start_frame and end_frame" in make(tmp_path, "--labels", sheet, status=2)
    sheet.write_text("file,start_frame,end_frame\na.mp4,60,999")
    assert "frame 999 of 180" in make(tmp_path, "--labels", sheet, status=2)
    sheet.write_text("file,start_frame,end_frame\na.mp4,60,120")
    make(tmp_path, "--labels", sheet)
    assert listed(tmp_path, "anomaly_frames") == {"a.mp4": ((60, 120),)}


def cameras_named(folder, names):
    tree(folder, *(f"{kind}/{name}/{n}.mp4" for name in names for kind in ("normal", "theft") for n in range(3)))


def test_a_manifest_grows_without_disturbing_its_old_rows(tmp_path):
    cameras_named(tmp_path, "abcde")
    make(tmp_path)
    header, first, *rest = (tmp_path / "m.csv").read_text().replace(",", ";").splitlines()
    edited = ["Site A", f"{header};My note", first.replace(";0;", ";1;") + ";café", *rest]
    (tmp_path / "m.csv").write_text("\n".join(edited), encoding="cp1252")
    before = read_manifest(tmp_path / "m.csv")

    cameras_named(tmp_path, "fghij")
    tree(tmp_path, "normal/a/new.mp4")
    assert "--update" in make(tmp_path, status=2)
    assert "31 of them new" in make(tmp_path, "--update")
    after, splits = read_manifest(tmp_path / "m.csv"), listed(tmp_path, "split")
    assert set(before) < set(after) and (tmp_path / "m.csv").read_text("utf-8-sig").splitlines()[:3] == edited[:3]
    assert splits["normal/a/new.mp4"] == splits["normal/a/1.mp4"]
    assert len({(v.group, v.split) for v in after}) == 10 and len({v.group for v in after if v.split == "test"}) == 2


def test_rows_without_a_split_keep_the_one_that_they_had_by_default(tmp_path):
    from vad.data_manifests import with_splits

    tree(tmp_path, *(names := [f"{kind}/{n}.mp4" for kind in ("normal", "theft") for n in range(10)]))
    (tmp_path / "m.csv").write_text("path,label\n" + "".join(f"footage/{n},{int('theft' in n)}\n" for n in names))
    before = with_splits(read_manifest(tmp_path / "m.csv"))
    tree(tmp_path, *(f"normal/new{n}.mp4" for n in range(30)))
    make(tmp_path, "--update")
    assert set(before) < set(read_manifest(tmp_path / "m.csv"))


def test_a_flag_names_the_test_groups(tmp_path):
    cameras_named(tmp_path, ["gate", "yard", "shed"])
    make(tmp_path, "--test-group", "Yard")
    assert {name.split("/")[1] for name, split in listed(tmp_path, "split").items() if split == "test"} == {"yard"}
    assert "gate, shed, yard" in make(tmp_path, "--test-group", "roof", status=2)
    assert "keep their split" in make(tmp_path, "--update", "--test-group", "gate", status=2)


def test_a_split_by_video_says_so_and_so_do_the_metrics(tmp_path):
    cameras_named(tmp_path, ["gate"])
    assert "The split is by video" in make(tmp_path)
    shutil.move(tmp_path / "m.csv", tmp_path / "first.csv")
    made_up(tmp_path)
    text = (tmp_path / "m.csv").read_text().splitlines()
    (tmp_path / "m.csv").write_text("\n".join([f"{text[0]},group", *(f"{row},gate" for row in text[1:])]))
    common = tmp_path / "m.csv", "--store", tmp_path / "store"
    run("vad-train", *common, "--features", "signal", "--steps", 1, "--out", tmp_path / "run")
    assert "by video" in run("vad-eval", *common, "--model", tmp_path / "run", "--out", tmp_path / "out")
    assert "gate gave both" in json.loads((tmp_path / "out/metrics.json").read_text())["split_caveat"]
    assert "by video" in (tmp_path / "out/report.html").read_text()
