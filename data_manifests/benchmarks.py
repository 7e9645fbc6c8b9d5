"""Manifests for the official benchmarks, from their annotation files as they are downloaded."""

import difflib
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from ..core.errors import VadError, listing, look_up, refuse_any
from ..core.progress import counted, log, pass_over
from . import values
from .manifest import Video, clean_path
from .names import without_suffix
from .official import PUBLISHED, shortfall
from .survey import find_videos
from .tables import read_table, read_text

T = TypeVar("T")
Intervals = tuple[tuple[int, int], ...]

XD_CATEGORIES = {
    **{"B1": "Fighting", "B2": "Shooting", "B4": "Riot"},
    **{"B5": "Abuse", "B6": "CarAccident", "G": "Explosion"},
}
XD_NAME = re.compile(r".+_label_(?:A|([BG]\d?)(?:-\w+)*)")


class Download:
    """Everything under a benchmark's root, by name, since each mirror unpacks to other folders."""

    def __init__(self, root: Path, lengths: Path | None) -> None:
        self.root = root
        if not root.is_dir():
            raise VadError(f"{root} is not a folder.")
        self.survey = find_videos(root)
        self.videos: dict[str, Path] = {}
        # UCF-Crime repeats 50 videos for another task, and ShanghaiTech's masks may be folders of pictures.
        for path in sorted(self.survey.videos, key=lambda path: bool(re.search("Event_Recog|_mask", str(path)))):
            self.videos.setdefault(without_suffix(path.name), path)
        self.files = sorted(
            path for path in self.survey.other if path.suffix.lower() in (".txt", ".npy") and path.name[0] != "."
        )
        self.lengths: dict[str, int] = {}
        self.splits: dict[str, str | None] = {}
        if lengths:
            read_table(lengths, ["video"]).parse(self._read_length)

    def _read_length(self, cells: dict[str, str]) -> None:
        name = _name(values.required(cells, "video", str))
        frames = values.required(cells, "frames", values.parse_length)
        if self.lengths.setdefault(name, frames) != frames:
            raise ValueError(f"{name} already has {self.lengths[name]} frames in an earlier row")
        self.splits[name] = values.cell(cells, "split", values.parse_split)

    def require(self, *names: str) -> Path:
        """The first such file that is not empty, or else its authors' copy."""
        wanted = {name.lower() for name in names}
        present = [path for path in self.files if path.name.lower() in wanted]
        if filled := next((path for path in present if read_text(path).strip()), None):
            return filled
        state = f"{present[0]} is empty" if present else f"{' or '.join(names)} is nowhere under {self.root}"
        if names[0] not in PUBLISHED:
            raise VadError(f"{state}. It comes with the download.")
        log.info("%s, so its authors' copy is used.", state)
        return PUBLISHED[names[0]].fetch(f"put it anywhere under {self.root}")

    def names(self, path: Path) -> list[str]:
        """From a split file."""

        def parse(words: list[str]) -> str:
            name, *extra = self.without_length(words)
            if extra or not re.search(r"\d", name):
                raise ValueError("expected one video's name" + ", but there is an extra column" * bool(extra))
            return _name(name)

        return _parse_lines(path, parse)

    def without_length(self, words: list[str]) -> list[str]:
        """Some copies of UCF-Crime's files have an extra column after the name: its number of frames."""
        if len(words) < 2 or not words[1].isdecimal() or int(words[1]) < 2 or (words[2:] and not words[2].isalpha()):
            return words
        self.lengths.setdefault(_name(words[0]), int(words[1]))
        return [words[0], *words[2:]]

    def video(self, name: str, split: str, category: str | None, fps: float, events: Intervals = ()) -> Video:
        return Video(
            path=self.videos.get(name, self.root / f"{name}.mp4"),
            video_id=name,
            label=int(category is not None),
            split=split,
            category=category,
            frames=self.lengths.get(name),
            fps=fps,
            anomaly_frames=events,
        )


def ucf_crime(download: Download) -> Iterator[Video]:
    annotation = download.require(
        "Temporal_Anomaly_Annotation_for_Testing_Videos.txt", "Temporal_Anomaly_Annotation.txt"
    )
    # The file counts frames from 1 and includes the end.
    events = dict(_parse_lines(annotation, lambda words: _events(download.without_length(words), 2, first_frame=1)))
    for split in ("train", "test"):
        for name in download.names(download.require(f"Anomaly_{split.title()}.txt")):
            category = None if name.lower().startswith("normal") else re.split(r"\d", name)[0]
            if split == "test" and category and not events.get(name):
                raise VadError(f"{annotation} has no event for the abnormal test video {name}.")
            yield download.video(name, split, category, 30, events.get(name, ()))


def xd_violence(download: Download) -> Iterator[Video]:
    """The download has no split file: test videos are annotated, or lie in a folder named for testing."""
    events = dict(_parse_lines(download.require("annotations.txt"), partial(_events, skip=1, first_frame=0)))
    # Published features stand in for the videos: `<name>.npy` or `<name>__<crop>.npy`.
    arrays = (path for path in download.files if path.suffix.lower() == ".npy")
    features = {without_suffix(re.sub(r"__?\d$|_(i3d|rgb|flow)$", "", path.stem)): path for path in arrays}
    places = features | download.videos
    test_folders = {places[name].parent for name in events if name in places}
    for name in sorted({*events, *places, *download.lengths}):
        if not (match := XD_NAME.fullmatch(name)):
            pass_over({features[name]: "not named as a video of xd-violence"} if name in features else {})
            continue
        split = "test" if name in events else download.splits.get(name)
        if not split and name in places:
            folder = places[name].parent
            named = "test" in str(folder.relative_to(download.root)).lower()
            split = "test" if named or folder in test_folders else "train"
        if not split:
            raise VadError(f"Cannot tell if {name} is for training or testing. Give --frames a split column.")
        if split == "test" and match[1] and name not in events:
            near = difflib.get_close_matches(name, events.keys() - places.keys(), 1, cutoff=0.9)
            advice = f"It seems to be {near[0]} renamed: give it that name." if near else "Keep the splits apart."
            raise VadError(f"{name} lies among the test videos but has no annotation. {advice}")
        yield download.video(name, split, match[1] and XD_CATEGORIES.get(match[1], match[1]), 24, events.get(name, ()))


def shanghaitech(download: Download) -> Iterator[Video]:
    """Zhong et al.'s split for weak supervision, which draws on both official folders."""
    masks = {path.stem: path for path in download.files if path.parent.name.lower() == "test_frame_mask"}
    for split in ("train", "test"):
        for name in download.names(download.require(f"SH_{split.title()}.txt")):
            abnormal = re.fullmatch(r"\d+_\d{4}", name)
            video = replace(download.video(name, split, None, 24), group=name.partition("_")[0])
            if abnormal:
                if name not in masks:
                    raise VadError(f"test_frame_mask/{name}.npy is nowhere under {download.root}.")
                frames, events = _read_mask(masks[name])
                video = replace(video, label=1, frames=frames, anomaly_frames=events)
            yield video


BENCHMARKS = {"ucf-crime": ucf_crime, "xd-violence": xd_violence, "shanghaitech": shanghaitech}


def benchmark_manifest(dataset: str, root: Path | str, frames: Path | str | None = None) -> list[Video]:
    """The official split and events of `dataset`. `frames` is a table of lengths: `video,frames`."""
    build = look_up("data set", dataset, BENCHMARKS)
    download = Download(Path(root), Path(frames) if frames else None)
    videos = [replace(video, benchmark=dataset) for video in build(download)]
    listed = {video.path for video in videos}
    pass_over({path: f"not a video of {dataset}" for path in download.survey.videos if path not in listed})
    pass_over(download.survey.missed, footage=True)
    if lacking := shortfall(dataset, videos):
        log.warning("This is not the whole of %s: it has %s.", dataset, lacking)
    missing = [video.video_id for video in videos if video.video_id not in download.videos]
    if len(missing) == len(videos):
        log.info("None of the videos is under %s, so this manifest serves for imported features only.", root)
    elif missing:
        log.warning(listing(f"{counted(len(missing), 'video')} missing under {root}:", missing))
    return videos


def _name(text: str) -> str:
    return without_suffix(clean_path(text).rpartition("/")[2])


def _parse_lines(path: Path, parse: Callable[[list[str]], T]) -> list[T]:
    parsed, problems = [], []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        try:
            if words := re.findall(r'[^\s,;"]+', line):
                parsed.append(parse(words))
        except ValueError as error:
            problems.append(f"row {number}: {line.strip()!r:.100}: {error}")
    refuse_any(f"{path} has bad rows:", problems)
    return parsed


def _events(words: list[str], skip: int, first_frame: int) -> tuple[str, Intervals]:
    if extra := [word for word in words[skip:] if word[0].isalpha()]:
        raise ValueError(f"{extra[0]!r} stands where a frame should; is there an extra column?")
    ends = [values.parse_frame(word) for word in words[skip:] if word != "-1"]
    pairs = [(max(start - first_frame, 0), end) for start, end in zip(ends[::2], ends[1::2], strict=False)]
    if len(words) <= skip or len(ends) % 2 or any(end <= start for start, end in pairs):
        raise ValueError(
            f"expected a name{', a class' * (skip > 1)}, then pairs of a start and a later end; "
            "is there an extra column?"
        )
    return _name(words[0]), values.join_overlaps(pairs)


def _read_mask(path: Path) -> tuple[int, Intervals]:
    try:
        mask = np.load(path, mmap_mode="r").ravel() > 0
    except (ValueError, EOFError) as error:
        raise VadError(f"{path} is not a frame mask ({error}). Download it again.") from None
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return len(mask), tuple(zip(edges[::2], edges[1::2], strict=True))
