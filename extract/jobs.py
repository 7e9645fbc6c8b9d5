"""Which videos lack which features."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..core.errors import VadError, VideoError, refuse_any
from ..core.identity import Fingerprint
from ..core.media import source_files, video_fingerprint
from ..core.progress import progress_bar
from ..data_manifests import Video
from ..store import Entry, FeatureSet, Summary


@dataclass(frozen=True)
class Job:
    video: Video
    fingerprint: Fingerprint
    sets: tuple[str, ...]
    """The feature sets that lack the video."""
    weight: int
    """Bytes, which stand for length until the video is opened."""


def plan_jobs(videos: Sequence[Video], sets: Sequence[FeatureSet], *, replace: bool) -> tuple[list[Job], Summary]:
    """The work to do, and what is known without it."""
    jobs, summary, changed = [], Summary(), []
    with progress_bar("Checking", len(videos), "videos") as progress:
        for video in videos:
            name = video.video_id
            stored = {each: entry for each in sets if (entry := each.entry(name)) and not entry.failure}
            try:
                source = video_fingerprint(video.path)
                lacking = [each for each in sets if not _is_current(each, stored.get(each), video, source, replace)]
                if lacking:
                    weight = max(sum(file.stat().st_size for file in source_files(video.path)), 1)
                    jobs.append(Job(video, source, tuple(each.name for each in lacking), weight))
                    changed += [name] * any(each in stored for each in lacking)
            except (VideoError, FileNotFoundError) as error:
                if lacking := [each for each in sets if each not in stored or (replace and video.path.exists())]:
                    summary.failed[name] = str(error)
                for each in lacking:
                    each.record_failure(name, str(error))
            if not lacking:
                summary.skipped.add(name)
                for entry in stored.values():
                    summary.note(name, entry.damage, entry.remark)
            progress.update()
    if not replace:
        refuse_any("These videos were stored from another file or at another fps. Pass --replace:", changed)
    return jobs, summary


def _is_current(features: FeatureSet, entry: Entry | None, video: Video, source: Fingerprint, strict: bool) -> bool:
    if not entry or not entry.suits_fps(video.fps):
        return False
    return features.is_current(entry, source, [] if entry.content else source_files(video.path), strict=strict)


def take_shard(videos: Sequence[Video], shard: str) -> list[Video]:
    """Share I of N, from 0. It ignores what is done already, so shards that start at different times agree."""
    index, _, count = shard.partition("/")
    if not (index.isdecimal() and count.isdecimal() and int(index) < int(count)):
        raise VadError(f"--shard {shard}: write I/N, with I from 0 to N - 1.")
    return sorted(videos, key=lambda video: video.video_id)[int(index) :: int(count)]
