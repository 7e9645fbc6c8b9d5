"""Finding motion, and doing less where there is none."""

import numpy as np
import pytest

from tests.support.commands import run
from tests.support.videos import street, write_video
from vad.core.boxes import Box
from vad.core.timeline import Timeline
from vad.extract import extract_rows, plan_targets
from vad.extract.decode.snippets import View
from vad.extract.decode.watching import CROP, FRESH_SNIPPETS, WHOLE
from vad.extract.decode.worker import Request, create_decoder, decode
from vad.store import FeatureSet

FPS = 10
VIEWS = (View((), 0, 0, "motion"), View((8,), 32, 32, "crop around motion"))
CONSTANT = {"b": "200k", "minrate": "200k", "maxrate": "200k", "bufsize": "200k", "x264-params": "nal-hrd=cbr"}
QUICK = {"preset": "veryfast", "sc_threshold": "0"}


def watch(path, skips=True, ignore=()):
    """Each snippet's start, amount of motion, box and looks."""
    *snippets, end = decode(Request(path, None, 30, VIEWS, threads=2, skips=skips, ignore=ignore))
    assert not end.damage
    motion = np.concatenate([snippet.pictures[0] for snippet in snippets])
    return (
        Timeline.of_spans([s.span for s in snippets]),
        motion[:, 0],
        motion[:, 1:5],
        [s.pictures[1] for s in snippets],
    )


def clock(picture, t):
    picture[50:58, 70:100] = np.random.default_rng(int(t)).choice([0, 255], (2, 10, 1)).repeat(4, 0).repeat(3, 1)
    return picture


def pulse(picture, t):
    picture[40:, 100:] += np.random.default_rng(int(t / 2)).integers(30)
    return picture


NUISANCES = {
    "noise": lambda picture, t: (
        picture + np.random.default_rng(int(t * FPS)).normal(0, 14, picture.shape[:2])[..., None]
    ),
    "a clock in mid-picture": clock,
    "flicker": lambda picture, t: picture * (1 + 0.2 * np.sin(17 * t)),
    "a change of light": lambda picture, t: picture * (0.5 if t > 5 else 1) + 20 * (t > 5),
    "a pulse at each key frame": pulse,
}


@pytest.mark.parametrize("nuisance", NUISANCES)
def test_only_what_moves_is_motion(tmp_path, nuisance):
    pictures = street(14, FPS, (8, 11), NUISANCES[nuisance])
    timeline, amounts, boxes, _ = watch(write_video(tmp_path / "a.mp4", pictures, FPS, options=QUICK), skips=False)
    assert not amounts[(timeline.ends < 8) | (timeline.starts > 11.5)].any()
    assert amounts[(timeline.starts > 8.5) & (timeline.ends < 11)].all()
    left, top, right, bottom = boxes[timeline.starts.searchsorted(9.5)]
    assert left < 0.27 < right < left + 0.3 and top < 0.7 < bottom < top + 0.35


def test_a_zone_hides_what_moves_in_it(tmp_path):
    path = write_video(tmp_path / "a.mp4", street(6, FPS, (2, 5)), FPS, options=QUICK)
    assert watch(path, ignore=(Box(0.6, 0, 1, 1),))[1].any() and not watch(path, ignore=(Box(0, 0.5, 0.6, 1),))[1].any()


def test_the_crop_shows_the_mover_larger_than_the_whole_frame_does(tmp_path):
    timeline, *_, looks = watch(
        write_video(tmp_path / "a.mp4", street(6, FPS, (2, 5)), FPS, options=QUICK), skips=False
    )
    pictures = looks[timeline.starts.searchsorted(3.5)]
    red = {
        crop: (pictures[crop][..., 0] > 2 * pictures[crop][..., 1].astype(int) + 60).mean() for crop in (CROP, WHOLE)
    }
    assert red[CROP] > 5 * red[WHOLE] > 0


CODINGS = {
    "a.mp4": {"options": QUICK | {"g": "100", "bf": "0"}},
    "b-frames at a constant rate.ts": {"options": QUICK | CONSTANT | {"g": "100"}},
    "open groups.mkv": {"options": QUICK | {"g": "20", "x264-params": "open-gop=1:bframes=3:b-adapt=0"}},
    "hevc.mp4": {
        "codec": "libx265",
        "options": {"preset": "ultrafast", "x265-params": "log-level=none:keyint=100:scenecut=0"},
    },
    "bare.h264": {"options": QUICK | {"g": "20", "bf": "0"}},
    "every frame a key.avi": {"codec": "mjpeg", "pixels": "yuvj420p"},
}


@pytest.mark.parametrize("start", [24, 27.9])
@pytest.mark.parametrize("name", CODINGS)
def test_skipping_keeps_every_time_and_two_seconds_between_key_frames(tmp_path, name, start):
    def grain(picture, t):
        return picture + np.random.default_rng(int(t * FPS)).normal(0, 3, picture.shape[:2])[..., None]

    path = write_video(tmp_path / name, street(50, FPS, (start, start + 2), grain), FPS, **CODINGS[name])
    (timeline, amounts, _, looks), (full, every, _, _) = watch(path), watch(path, skips=False)
    np.testing.assert_array_equal(timeline.frames, full.frames)
    np.testing.assert_allclose(timeline.ends, full.ends, atol=1e-6)
    # In an open group, the few frames before the first key frame that differs are not decoded.
    assert every.sum() > 1 and amounts.sum() == pytest.approx(every.sum(), rel=0.2)
    assert sum(map(len, looks)) < len(looks) / 3 and any(looks[row] for row in np.flatnonzero(every))


@pytest.mark.parametrize("name", CODINGS)
def test_still_footage_is_not_decoded_in_full(tmp_path, name):
    from vad.extract.decode.still import StillGroups
    from vad.extract.decode.watching import Watcher

    decoder = create_decoder(write_video(tmp_path / name, street(80, FPS), FPS, **CODINGS[name]), None)
    decoder.sift = StillGroups(Watcher((False, 1, 1), (), True).grey, 2)
    frames = list(decoder)
    assert len(frames) == 800 and len({id(frame.picture) for frame in frames}) < 250 and not decoder.damage


def test_a_still_snippet_repeats_the_last_row_but_a_slow_change_is_seen(tmp_path):
    path = write_video(tmp_path / "a.mp4", street(130, 2, change=lambda picture, t: picture + t / 3), 2, options=QUICK)
    rows = np.array([row.features["trivial"] for row in extract_rows(path, plan_targets(["trivial"], crops="motion"))])
    renewed = np.flatnonzero(np.diff(rows[:, WHOLE], axis=0).any(axis=1))
    assert len(renewed) == 2 and np.diff(renewed) == FRESH_SNIPPETS and rows[-1].mean() > rows[0].mean() + 0.4


def test_motion_and_its_crops_are_recipes_for_any_backbone(tmp_path):
    write_video(tmp_path / "a.mp4", street(6, FPS, (2, 5)), FPS, options=QUICK)
    (tmp_path / "m.csv").write_text("path\na.mp4")
    command = "vad-extract", tmp_path / "m.csv", "--store", tmp_path / "s", "--crops", "motion"
    run(*command, "--backbone", "motion", "--backbone", "trivial-video")
    motion, video = (FeatureSet(tmp_path / "s", name) for name in ("motion", "trivial-video"))
    assert (motion.features("a.mp4").shape, video.features("a.mp4").shape) == ((12, 1, 21), (12, 2, 12))
    assert "skips_still: True, not False" in run(*command, "--backbone", "motion", "--every-snippet", status=2)
    assert not plan_targets(["trivial"])[0].recipe.skips_still


@pytest.mark.parametrize("rows", [30, 60, 90])
def test_a_thing_that_fills_much_of_the_picture_is_no_change_of_light(tmp_path, rows):
    def cover(picture, t):
        picture[: rows * (t > 20)] = 80
        return picture

    timeline, *_, looks = watch(write_video(tmp_path / "a.mp4", street(30, FPS, change=cover), FPS, options=QUICK))
    assert any(looks[row] for row in np.flatnonzero((timeline.ends > 20) & (timeline.starts < 21)))
