"""Which videos lack which features."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..core.errors import VadError, VideoError, refuse_any
from ..core.media import video_fingerprint
from ..core.timeline import DEFAULT_FPS
from ..data_manifests import Video
from ..store import Entry, FeatureSet, Summary

BYTES_A_PICTURE = 20_000


@dataclass(frozen=True)
class Job:
    video: Video
    fingerprint: str
    sets: tuple[str, ...]
    """The feature sets that lack the video."""

    @property
    def weight(self) -> int:
        """Bytes, which stand for length until the video is opened."""
        pictures, _, size = self.fingerprint.partition("-")[0].rpartition("x")
        return int(pictures) * BYTES_A_PICTURE if pictures else max(int(size), 1)


def plan_jobs(videos: Sequence[Video], sets: Sequence[FeatureSet], *, replace: bool) -> tuple[list[Job], Summary]:
    """The work to do, and what is known without it."""
    jobs, summary, changed = [], Summary(), []
    for video in videos:
        name = video.video_id
        stored = {each.name: entry for each in sets if (entry := each.entry(name)) and not entry.failure}
        try:
            fingerprint = video_fingerprint(video.path)
        except VideoError as error:
            if len(stored) < len(sets):
                summary.failed[name] = str(error)
                for each in sets:
                    each.record_failure(name, str(error))
                continue
        else:
            current = {key: entry for key, entry in stored.items() if _is_current(entry, video, fingerprint)}
            changed += [name] * (len(current) < len(stored))
            if lacking := tuple(each.name for each in sets if each.name not in current):
                jobs.append(Job(video, fingerprint, lacking))
                continue
        summary.skipped.add(name)
        if damage := next((entry.damage for entry in stored.values() if entry.damage), None):
            summary.damaged[name] = damage
    if not replace:
        refuse_any("These videos were stored from another file or at another fps. Pass --replace:", changed)
    return jobs, summary


def _is_current(entry: Entry, video: Video, fingerprint: str) -> bool:
    return entry.fingerprint == fingerprint and entry.assumed_fps in (None, video.fps or DEFAULT_FPS)


def take_shard(videos: Sequence[Video], shard: str) -> list[Video]:
    """Share I of N, from 0. It ignores what is done already, so shards that start at different times agree."""
    index, _, count = shard.partition("/")
    if not (index.isdecimal() and count.isdecimal() and int(index) < int(count)):
        raise VadError(f"--shard {shard}: write I/N, with I from 0 to N - 1.")
    return sorted(videos, key=lambda video: video.video_id)[int(index) :: int(count)]
