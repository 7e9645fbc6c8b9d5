"""Finding a video by whatever another file calls it."""

import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from .manifest import Video, clean_path
from .media import VIDEO_SUFFIXES


def without_suffix(name: str) -> str:
    """Only a video's suffix is cut: XD-Violence's names are full of dots."""
    stem, suffix = posixpath.splitext(name)
    return stem if suffix.lower() in VIDEO_SUFFIXES else name


class Names:
    """Matches an id, a path, or a path's end such as the bare file name, with or without its suffix."""

    def __init__(self, videos: Iterable[Video]) -> None:
        self._by_id: dict[str, Video] = {}
        self._by_whole_id: dict[str, dict[str, Video]] = defaultdict(dict)
        self._by_ending: dict[str, dict[str, Video]] = defaultdict(dict)
        for video in videos:
            self._by_id[video.video_id] = video
            path = video.path.as_posix()
            for name in {video.video_id, without_suffix(video.video_id)}:
                self._by_whole_id[_endings(name)[0]][video.video_id] = video
            for name in {video.video_id, path, without_suffix(video.video_id), without_suffix(path)}:
                for ending in _endings(name):
                    self._by_ending[ending][video.video_id] = video

    def find(self, name: str) -> Video | None:
        """The one video of that name. Raises ValueError if several have it."""
        if name in self._by_id:
            return self._by_id[name]
        whole, *shorter = _endings(name)
        # Leading folders are dropped only to reach a whole id, so `cam3/1.mp4` never finds `cam1/1.mp4`.
        for index, key in [(self._by_ending, whole), *((self._by_whole_id, ending) for ending in shorter)]:
            matches = index.get(key) or index.get(without_suffix(key), {})
            if len(matches) > 1:
                raise ValueError(f"{name!r} could be {' or '.join(list(matches)[:3])}; add its folder")
            if matches:
                return next(iter(matches.values()))
        return None


def _endings(path: str) -> list[str]:
    """`a/b/c`, `b/c` and `c`, in one letter case and one spelling of accents."""
    parts = unicodedata.normalize("NFC", clean_path(path)).casefold().split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]
