"""Miniature downloads of the three benchmarks, in their official layouts."""

import numpy as np
from PIL import Image

from .videos import write_scene

FRAMES = 70
EVENT = (20, 50)


def _video(path, seed, abnormal):
    write_scene(path, seed, (EVENT[0] / 30, EVENT[1] / 30) if abnormal else None, seconds=FRAMES / 30)


def _lines(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\r\n".join(lines) + "\r\n")


def ucf_crime(root):
    abnormal, normal = (
        [f"Arson00{n}_x264" for n in range(4)],
        [f"Normal_Videos{'_' * (n > 1)}00{n}_x264" for n in range(4)],
    )
    for n in range(4):
        _video(root / "Anomaly-Videos-Part-1/Arson" / f"{abnormal[n]}.mp4", n, True)
        folder = "Testing_Normal_Videos_Anomaly" if n > 1 else "Training-Normal-Videos-Part-1"
        _video(root / folder / f"{normal[n]}.mp4", 10 + n, False)
    _video(root / "Normal_Videos_for_Event_Recognition" / f"{normal[3]}.mp4", 99, False)
    for split, part in [("Train", slice(2)), ("Test", slice(2, 4))]:
        names = [f"Arson/{n}.mp4" for n in abnormal[part]] + [
            f"Training_Normal_Videos_Anomaly/{n}.mp4" for n in normal[part]
        ]
        _lines(root / f"Anomaly_Detection_splits/Anomaly_{split}.txt", names)
    events = [f"{name}.mp4  Arson  {EVENT[0] + 1}  {EVENT[1]}  -1  -1  " for name in abnormal[2:]]
    calm = [f"{name}  Normal  -1  -1  -1  -1" for name in normal[2:]]
    _lines(root / "Temporal_Anomaly_Annotation_for_Testing_Videos.txt", events + calm)


def xd_violence(root):
    names = [f"v=A.Film.{n}__#00-0{n}_label_{'G-B2-0' if n % 2 else 'A'}" for n in range(8)]
    for n, name in enumerate(names):
        _video(root / ("videos" if n > 3 else "1-1004") / f"{name}.mp4", n, n % 2)
    _lines(root / "annotations.txt", [f"{names[5]}.mp4 {EVENT[0]} {EVENT[1]}", f"{names[7]} {EVENT[0]} {EVENT[1]}"])


def shanghaitech(root):
    mask = np.zeros(FRAMES, np.uint8)
    mask[slice(*EVENT)] = 1
    (root / "testing/test_frame_mask").mkdir(parents=True)
    for n in range(4):
        _video(root / f"training/videos/01_00{n}.avi", n, False)
        np.save(root / f"testing/test_frame_mask/01_00{n}5.npy", mask)
        (folder := root / f"testing/frames/01_00{n}5").mkdir(parents=True)
        for frame, abnormal in enumerate(mask):
            Image.new("RGB", (64, 48), (230 if abnormal else 100 + 9 * n, 100, 100)).save(folder / f"{frame:03}.jpg")
    for split, part in [("Train", range(2)), ("Test", range(2, 4))]:
        _lines(root / f"SH_{split}.txt", [f"01_00{n}{suffix}" for n in part for suffix in ("", "5")])


DOWNLOADS = {"ucf-crime": ucf_crime, "xd-violence": xd_violence, "shanghaitech": shanghaitech}
