import datetime

import openpyxl
import pytest

from tests.support.commands import run
from vad.core.errors import VadError
from vad.data_manifests import folder_manifest, read_manifest


def tree(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


def test_folders_give_labels_categories_and_groups(tmp_path):
    names = ["gate/NORMAL/1.MP4", "gate/fire/1.avi", "yard/normal/f/1.jpg", "yard/normal/f/2.jpg", "loose.ts"]
    run(
        "vad-manifest", "folder", tree(tmp_path, *names, "gate/fire/._1.avi", "notes.txt"), "-o", tmp_path / "out/m.csv"
    )
    videos = read_manifest(tmp_path / "out/m.csv")
    assert [(v.video_id, v.label, v.category, v.group) for v in videos] == [
        ("gate/NORMAL/1.MP4", 0, None, "gate"),
        ("gate/fire/1.avi", 1, "fire", "gate"),
        ("loose.ts", None, None, None),
        ("yard/normal/f", 0, None, "yard"),
    ]
    assert all(video.path.exists() for video in videos)


def test_without_a_normal_folder_nothing_is_guessed(tmp_path):
    tree(tmp_path, "calm/1.mp4", "fight/1.mp4")
    assert "calm, fight" in run("vad-manifest", "folder", tmp_path, "-o", tmp_path / "m.csv", status=2)
    assert [video.label for video in folder_manifest(tmp_path, normal=["Calm"])] == [0, 1]


def labelled(tmp_path, sheet):
    (tmp_path / "events.csv").write_text(sheet)
    tree(tmp_path, "cam1/a.mp4", "cam1/b.mp4", "cam2/b.mp4")
    return [(video.label, video.anomaly_seconds) for video in folder_manifest(tmp_path, labels=tmp_path / "events.csv")]


@pytest.mark.parametrize(
    "sheet",
    [
        "file,start,end\na.mp4,4,7.5\na.mp4,60,70\ncam2/b.mp4,,",
        "Events\nFile;Start;End\nA;0:04;0:07,5\nC:\\footage\\cam1\\a.mp4;1:00;1:10\ncam2\\b;;",
        "video,start,end\na.mp4,00:00:04,00:00:07.5\na.mp4,00:01:00,00:01:10\ncam2/b.mp4",
    ],
)
def test_a_sheet_of_events(tmp_path, sheet):
    assert labelled(tmp_path, sheet) == [(1, ((4, 7.5), (60, 70))), (0, ()), (1, ())]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("b.mp4,1,2", "could be cam1/b.mp4 or cam2/b.mp4"),
        ("cam3/a.mp4,1,2", "no video is named"),
        ("a.mp4,00:04:00,00:07:00", "ambiguous"),
        ("a.mp4,12:04:00 AM,12:07:00 AM", "ambiguous"),
        ("a.mp4,5,", "end is empty"),
        ("a.mp4,5,4", "not after"),
    ],
)
def test_a_doubtful_row_is_named(tmp_path, row, cause):
    with pytest.raises(VadError, match=f"row 2: .*{cause}"):
        labelled(tmp_path, f"file,start,end\n{row}")


def test_times_that_a_workbook_made_into_times_of_day_are_read_as_typed(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["file", "start", "end"])
    book.active.append(["a.mp4", datetime.time(0, 4), datetime.time(0, 0, 7, 500_000)])
    book.active["B2"].number_format, book.active["C2"].number_format = "h:mm", "mm:ss.0"
    book.save(tmp_path / "events.xlsx")
    (video,) = folder_manifest(tree(tmp_path, "a.mp4"), labels=tmp_path / "events.xlsx")
    assert video.anomaly_seconds == ((4, 7.5),)
