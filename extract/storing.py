"""Filling a store with the features that it lacks."""

import dataclasses
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.errors import VadError, VideoError
from ..core.timeline import Span, Timeline
from ..data_manifests import Video
from ..data_manifests.media import size_of
from ..store import FeatureSet, Needs, Summary, VideoWriter
from .cluster import map_on_ray, ray_session
from .options import ExtractOptions
from .targets import Target, target_for

if TYPE_CHECKING:
    from .extractor import Extractor

MOST_VIDEOS_A_TASK = 16
"""Several keep a GPU's decoders busy; few keep the workers' loads even."""


def extract_features(
    videos: Sequence[Video],
    store: Path | str,
    targets: Sequence[Target],
    options: ExtractOptions | None = None,
    *,
    replace: bool = False,
    shard: str | None = None,
    ray: str | None = None,
    extractor: "Extractor | None" = None,
) -> Summary:
    """A video that cannot be read is recorded and listed in the summary, and the others go on.

    `ray` is `local` or a cluster's address. `shard` is `I/N`. An `extractor` for the same targets keeps
    their networks loaded from one call to the next.
    """
    if len(passes := {(target.recipe.rate, target.recipe.skips_still) for target in targets}) > 1:
        summary = Summary()
        for key in sorted(passes, key=str):
            own = [target for target in targets if (target.recipe.rate, target.recipe.skips_still) == key]
            summary.update(
                extract_features(
                    videos, store, own, options, replace=replace, shard=shard, ray=ray, extractor=extractor
                )
            )
        return summary
    videos, options = _take_shard(videos, shard) if shard else videos, options or ExtractOptions()
    sets = [FeatureSet.create(store, target.name, target.recipe) for target in targets]
    needs = Needs(videos, sets, replace=replace)
    lacking = tuple(target for target in targets if any(target.name in names for names in needs.sets.values()))
    if lacking and ray:
        needs.summary.update(_store_on_ray(needs.videos, Path(store).absolute(), lacking, options, ray))
    elif lacking:
        _store_rows(extractor or _extractor(lacking, options), needs, sets)
    for feature_set in sets:
        feature_set.write_index()
    return needs.summary


def _extractor(targets: tuple[Target, ...], options: ExtractOptions) -> "Extractor":
    from .extractor import Extractor  # It needs torch, which a rerun with nothing to do does not.

    return Extractor(targets, options)


def _store_rows(extractor: "Extractor", needs: Needs, sets: Sequence[FeatureSet]) -> None:
    from .extractor import Row

    largest_first = sorted(needs.videos, key=lambda video: -size_of(video.path))
    by_name = {each.name: each for each in sets}
    writers: dict[str, dict[str, VideoWriter]] = defaultdict(dict)
    spans: dict[str, list[Span]] = defaultdict(list)

    def discard(*names: str) -> None:
        for name in names:
            spans.pop(name, None)
            for writer in writers.pop(name, {}).values():
                writer.discard()

    with ExitStack() as stack:
        stack.callback(lambda: discard(*writers))
        for item in stack.enter_context(closing(extractor.run(largest_first, needs.sets))):
            name, summary = item.video.video_id, needs.summary
            if isinstance(item, Row):
                spans[name].append(item.span)
                for key, features in item.features.items():
                    writers[name][key] = writers[name].get(key) or VideoWriter(by_name[key], name)
                    writers[name][key].append(features[None])
                continue
            for key in needs.sets[name]:
                try:
                    if isinstance(end := item.outcome, VideoError):
                        raise end
                    compute = extractor.networks[key].compute if key in extractor.networks else extractor.compute
                    made_with = {
                        "device": compute.device.type,
                        "precision": compute.precision,
                        "decoder": extractor.options.decoder,
                    }
                    facts = {
                        **vars(end),
                        "given_fps": item.video.fps,
                        "ignored": item.video.ignore,
                        "made_with": made_with,
                    }
                    writers[name][key].commit(Timeline.of_spans(spans[name]), needs.sources[name], **facts)
                    summary.stored.add(name)
                    summary.note(name, end.damage, end.remark)
                except VideoError as error:
                    by_name[key].record_failure(name, str(error))
                    summary.failed[name] = str(error)
            discard(name)


def _store_on_ray(
    videos: Sequence[Video], store: Path, targets: tuple[Target, ...], options: ExtractOptions, address: str
) -> Summary:
    """The largest go first. Those of a task that kills all its workers are tried again, each in a task of its own."""
    summary, work = Summary(), partial(_store_share, store=store, targets=targets, options=options)
    sizes = {dataclasses.replace(video, path=video.path.absolute()): size_of(video.path) for video in videos}
    with ray_session(address) as workers:
        shares, most_bytes = [list[Video]()], sum(sizes.values()) / (8 * workers.number)
        for video in sorted(sizes, key=sizes.__getitem__, reverse=True):
            if len(last := shares[-1]) == MOST_VIDEOS_A_TASK or (
                last and sum(sizes[v] for v in [*last, video]) > most_bytes
            ):
                shares.append([])
            shares[-1].append(video)
        while shares:
            outcomes = list(zip(shares, map_on_ray(work, shares, workers, "Extracting over Ray"), strict=True))
            shares = [[video] for share, outcome in outcomes if not outcome and len(share) > 1 for video in share]
            for share, outcome in outcomes:
                summary.update(
                    outcome or Summary(failed={} if share[1:] else {share[0].video_id: "it kills its workers"})
                )
    return summary


_warm_extractor = lru_cache(1)(_extractor)


def _store_share(videos: list[Video], store: Path, targets: tuple[Target, ...], options: ExtractOptions) -> Summary:
    """On a worker, whose predecessor may have finished some. Weights in the caller's cache alone are fetched again."""
    here = tuple(t if not t.weights.path or t.weights.path.exists() else target_for(t.name, t.recipe) for t in targets)
    sets = [FeatureSet(store, target.name) for target in targets]
    needs = Needs(videos, sets, replace=True)
    _store_rows(_warm_extractor(here, options), needs, sets)
    needs.summary.stored, needs.summary.skipped = needs.summary.stored | needs.summary.skipped, set()
    return needs.summary


def _take_shard(videos: Sequence[Video], shard: str) -> list[Video]:
    """Share I of N, from 0. It ignores what is done already, so shards that start at different times agree."""
    index, _, count = shard.partition("/")
    if not (index.isdecimal() and count.isdecimal() and int(index) < int(count)):
        raise VadError(f"--shard {shard}: write I/N, with I from 0 to N - 1.")
    return sorted(videos, key=lambda video: video.video_id)[int(index) :: int(count)]
