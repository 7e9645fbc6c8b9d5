from dataclasses import replace

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vad.core.errors import VadError
from vad.data_manifests import Video, read_manifest, values, with_splits, write_manifest

CLEAN = """path,video_id,label,split,fps,anomaly_seconds
cam1/café.mp4,001,1,test,29.97,1.5-3
cam2/b.mp4,NA,0,train,25,
"""
SAVED = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace("29.97", "29,97").replace("1.5", "1,5").encode(),
    "tabs in UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "Windows": CLEAN.replace("\n", "\r\n").replace("/", "\\").encode("cp1252"),
    "letter case": CLEAN.replace("path,video_id", "PATH,Video ID").replace("1,test", "Abnormal,TEST").encode(),
    "spaces": CLEAN.replace(",", " , ").replace("-", " - ").encode(),
    "empty rows": CLEAN.replace("\n", "\n\n,,,,,\n").encode(),
    "title": f"Site A, spring\n\n{CLEAN}".encode(),
    "own column": CLEAN.replace("\n", ",note\n").encode(),
    "exponents": CLEAN.replace("25", "2.5E+01").encode(),
    "clock times": CLEAN.replace("1.5-3", "0:01.5–0:00:03").encode(),
}


def read(tmp_path, content):
    (tmp_path / "m.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_manifest(tmp_path / "m.csv")


def expected(folder):
    return [
        Video(folder / "cam1/café.mp4", "001", 1, "test", fps=29.97, anomaly_seconds=((1.5, 3.0),)),
        Video(folder / "cam2/b.mp4", "NA", 0, "train", fps=25),
    ]


@pytest.mark.parametrize("form", SAVED)
def test_files_as_people_save_them(tmp_path, form):
    assert read(tmp_path, SAVED[form]) == expected(tmp_path)


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes on another sheet"])
    sheet = book.create_sheet()
    for row in (["Title"], CLEAN.splitlines()[0].split(","), ["cam1/café.mp4", 1, 1, "test", 29.97, "1.5-3"]):
        sheet.append(row)
    sheet.append(["cam2/b.mp4", "NA", 0, "train", 25])
    sheet["B3"].number_format = "000"
    book.save(tmp_path / "m.xlsx")
    assert read_manifest(tmp_path / "m.xlsx") == expected(tmp_path)


def test_what_is_written_reads_back_and_edits_are_not_overwritten(tmp_path):
    videos = [
        *expected(tmp_path),
        Video(tmp_path / "=x.mp4", "=x", 1, "val", "g", "Fire", 99, None, ((0, 10), (20, 30))),
    ]
    write_manifest(videos, tmp_path / "m.csv")
    assert set(read_manifest(tmp_path / "m.csv")) == set(videos)
    with pytest.raises(VadError, match="--overwrite"):
        write_manifest(videos[:1], tmp_path / "m.csv")


@pytest.mark.parametrize("text", ["13699", "13699.0", "13,699", "13.699", "13\xa0699"])
def test_frame_counts_as_spreadsheets_show_them(text):
    assert values.parse_frame(text) == 13699


def test_ids_come_from_the_whole_path(tmp_path):
    assert [v.video_id for v in read(tmp_path, "path\ncam2/001.mp4\n./cam1/001.mp4")] == [
        "cam1/001.mp4",
        "cam2/001.mp4",
    ]


def test_an_abnormal_video_without_intervals_has_no_frame_labels(tmp_path):
    videos = read(tmp_path, "path,label,anomaly_frames\na,1,\nb,0,\nc,,5-9")
    assert [(v.label, v.has_frame_labels) for v in videos] == [(1, False), (0, True), (1, True)]


def test_all_bad_rows_are_reported_in_one_pass(tmp_path):
    rows = ["a,maybe,", "b,1,9-5", "c,0,1-2", ",1,", "http://127.0.0.1/d.mp4,1,", "e,1,1-2,3", "fine,1,1-2"]
    with pytest.raises(VadError) as error:
        read(tmp_path, "\n".join(["path,label,anomaly_frames", *rows]))
    causes = ["label 'maybe'", "end after it starts", "label is normal", "path is empty", "only local", "more cells"]
    lines = str(error.value).splitlines()[1:]
    for number, (line, cause) in enumerate(zip(lines, causes, strict=True), 2):
        assert f"row {number}:" in line and cause in line


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("path,video_id,split\na.mp4,x,train\n./a.mp4,y,test", "same video as row 2"),
        ("path,video_id\na,x\nb,x", "also in row 2"),
        ("path,label,split\na,1,train\nb,0,", "row 3: split is empty"),
        ("path,lable\na,1", "rename it to 'label'"),
        ("path,label,Label\na,1,0", "repeats columns"),
        ('path,anomaly_seconds\na,"1,200-1,300"', "ambiguous"),
        ("path,frames\na,15.000", "ambiguous"),
        ("file,label\na,1", "no header row"),
        ("path\n", "no videos"),
    ],
)
def test_refusals(tmp_path, content, cause):
    with pytest.raises(VadError, match=cause):
        read(tmp_path, content)


@given(st.lists(st.tuples(st.integers(0, 200), st.integers(1, 30)), min_size=1), st.sampled_from([";", " ; "]))
def test_parsed_intervals_cover_the_frames_that_were_typed(spans, separator):
    parsed = values.parse_intervals(separator.join(f"{a}-{a + n}" for a, n in spans), values.parse_frame)
    assert [f for a, b in parsed for f in range(a, b)] == sorted({f for a, n in spans for f in range(a, a + n)})
    assert values.parse_intervals(values.format_intervals(parsed), values.parse_frame) == parsed


@given(st.integers(0, 99), st.integers(0, 59), st.integers(0, 599))
def test_clock_times(hours, minutes, tenths):
    seconds = values.parse_seconds(f"{hours}:{minutes:02}:{tenths / 10:04.1f}")
    assert seconds == pytest.approx(3600 * hours + 60 * minutes + tenths / 10)


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 9)), max_size=60), st.randoms())
def test_a_split_has_both_classes_on_both_sides_in_any_order(rows, random):
    rows += [(0, 0), (0, 1), (1, 0), (1, 1)]
    videos = [Video(f"{i}.mp4", str(i), label, group=str(group)) for i, (label, group) in enumerate(rows)]
    split = with_splits(videos)
    assert {(v.split, v.label) for v in split} == {("train", 0), ("train", 1), ("test", 0), ("test", 1)}
    assert set(with_splits(random.sample(videos, len(videos)))) == set(split)


def test_groups_stay_whole_unless_a_side_would_lack_a_class():
    videos = [Video(f"{i}.mp4", str(i), i % 2, group=str(i // 10)) for i in range(100)]
    split = with_splits(videos, val=0.1)
    assert len({(v.group, v.split) for v in split}) == 10
    assert [sum(v.split == name for v in split) for name in ("train", "val", "test")] == [70, 10, 20]
    by_class = with_splits([replace(video, group=str(video.label)) for video in videos])
    assert [sum(v.split == "test" and v.label == label for v in by_class) for label in (0, 1)] == [10, 10]
