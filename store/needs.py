"""Which videos lack which features, once all that the store has of the same content and recipe is used."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache

from ..core.errors import VideoError, refuse_any
from ..core.identity import Fingerprint
from ..core.progress import progress_bar
from ..data_manifests import Video
from ..data_manifests.media import source_files, video_fingerprint
from .feature_set import Entry, FeatureSet
from .summary import Summary


class Needs:
    def __init__(self, videos: Sequence[Video], sets: Sequence[FeatureSet], *, replace: bool) -> None:
        self.videos: list[Video] = []
        self.sets: dict[str, list[str]] = {}
        self.sources: dict[str, Fingerprint] = {}
        """For each video that must be extracted, the sets that lack it, and its fingerprint."""
        self.summary = Summary()
        self._replace, self._held = replace, cache(_held_with_the_recipe_of)
        lacking, changed = {}, []
        with progress_bar("Checking", len(videos), "videos") as progress:
            for video in videos:
                stored = {each: e for each in sets if (e := each.entry(video.video_id)) and not e.failure}
                if own := self._check(video, sets, stored):
                    lacking[video] = own
                    changed += [video.video_id] * any(each in stored for each in own)
                progress.update()
        if not replace:
            refuse_any(
                "These videos were stored from another file or at another fps. Give vad-extract --replace:", changed
            )
        for video, own in lacking.items():
            if names := [each.name for each in own if not self._reuse(each, video)]:
                self.videos.append(video)
                self.sets[video.video_id] = names
            else:
                self.summary.skipped.add(video.video_id)

    def _check(self, video: Video, sets: Sequence[FeatureSet], stored: dict[FeatureSet, Entry]) -> list[FeatureSet]:
        name = video.video_id
        try:
            self.sources[name] = video_fingerprint(video.path)
            if lacking := [s for s in sets if s not in stored or not self._serves(s, stored[s], video, self._replace)]:
                return lacking
        except (VideoError, FileNotFoundError) as error:  # Features serve without their video.
            if failed := [each for each in sets if each not in stored or (self._replace and video.path.exists())]:
                self.summary.failed[name] = str(error)
                for each in failed:
                    each.record_failure(name, str(error))
                return []
        self.summary.skipped.add(name)
        for entry in stored.values():
            self.summary.note(name, entry.damage, entry.remark)
        return []

    def _serves(self, features: FeatureSet, entry: Entry, video: Video, strict: bool) -> bool:
        files = [] if entry.content else source_files(video.path)
        return (
            entry.suits_fps(video.fps)
            and entry.ignored == video.ignore
            and features.is_current(entry, self.sources[video.video_id], files, strict=strict)
        )

    def _reuse(self, features: FeatureSet, video: Video) -> bool:
        source = self.sources[video.video_id]
        for other, name in self._held(features)[source.sample]:
            if (
                (entry := other.entry(name))
                and self._serves(other, entry, video, True)
                and features.adopt(other, name, video.video_id)
            ):
                self.summary.note(video.video_id, entry.damage, entry.remark)
                return True
        return False


def _held_with_the_recipe_of(features: FeatureSet) -> dict[str, list[tuple[FeatureSet, str]]]:
    """The videos of every such set in the store, by the sampled part of their fingerprints."""
    held = defaultdict(list)
    for other in FeatureSet.all_in(features.store):
        for entry in other.entries() if other.recipe == features.recipe else ():
            held[entry.fingerprint].append((other, entry.video_id))
    return held
