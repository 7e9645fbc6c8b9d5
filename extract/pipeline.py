"""Fill a store with the features that it lacks."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.errors import VadError
from ..data_manifests import Video
from ..store import FeatureSet, Summary
from .execution import Execution
from .jobs import plan_jobs, take_shard
from .targets import Target

if TYPE_CHECKING:
    from .extractor import Extractor


def extract_features(
    videos: Sequence[Video],
    store: Path | str,
    targets: Sequence[Target],
    execution: Execution | None = None,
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
    execution = execution or Execution()
    if len({target.recipe.rate for target in targets}) > 1:
        raise VadError("Feature sets that share one decode must have the same rate.")
    videos = take_shard(videos, shard) if shard else videos
    sets = [FeatureSet.create(store, target.name, target.recipe) for target in targets]
    jobs, summary = plan_jobs(videos, sets, replace=replace)
    lacking = {name for job in jobs for name in job.sets}
    needed = [target for target in targets if target.name in lacking]
    if jobs and ray:
        from .cluster import extract_on_cluster

        summary.update(extract_on_cluster(jobs, needed, Path(store), execution, ray))
    elif jobs:
        from .extractor import Extractor

        summary.update((extractor or Extractor(needed, execution)).run(jobs, store))
    for feature_set in sets:
        feature_set.write_index()
    return summary
