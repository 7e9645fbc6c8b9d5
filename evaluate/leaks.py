"""Keeping what a model learnt from out of what it is judged on."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from ..core.errors import listing, refuse_any
from ..core.identity import Fingerprint
from ..core.progress import log
from ..data_manifests import Video

Fingerprints = Mapping[str, Sequence[Fingerprint]]


def refuse_leaks(learnt: Fingerprints, held_out: Sequence[Video], fingerprints: Fingerprints) -> list[str]:
    """Refuse held-out videos that were learnt from, whatever they are called now.

    An official benchmark's own duplicates are part of its split, so those are only reported and returned.
    """
    originals = defaultdict(list)
    for name, sources in learnt.items():
        for source in sources:
            originals[source.sample].append((source, name))
    leaks, official = list[str](), list[str]()
    for video in held_out:
        name = video.video_id
        own = fingerprints.get(name, ())
        twin = next((other for each in own for source, other in originals[each.sample] if each.matches(source)), None)
        if twin == name or (video.benchmark and name in learnt):
            leaks.append(name)
        elif twin:
            (official if video.benchmark else leaks).append(f"{name} is a copy of {twin}")
    refuse_any("These videos would be both learnt from and held out. Keep each on one side of the split:", leaks)
    if official:
        log.warning(listing("The benchmark's own split repeats training videos:", official))
    return official
