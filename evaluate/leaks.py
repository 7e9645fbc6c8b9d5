"""Keeping what a model learnt from out of what it is judged on."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from ..core.errors import listing, refuse_any
from ..core.identity import Fingerprint
from ..core.progress import log
from ..data_manifests import Video

Fingerprints = Mapping[str, Sequence[Fingerprint]]


def twins(known: Fingerprints, fingerprints: Fingerprints, *, by_id: bool = False) -> dict[str, str]:
    """The videos that are among the `known`, each with its name there."""
    originals = defaultdict(list)
    for name, sources in known.items():
        for source in sources:
            originals[source.sample].append((source, name))
    found = {
        name: next((other for each in own for source, other in originals[each.sample] if each.matches(source)), None)
        for name, own in fingerprints.items()
    }
    return {name: twin for name, twin in found.items() if twin} | {n: n for n in fingerprints if by_id and n in known}


def refuse_leaks(
    learnt: Fingerprints, held_out: Sequence[Video], fingerprints: Fingerprints, *, by_id: bool = False
) -> list[str]:
    """Refuse held-out videos that were learnt from, whatever they are called now.

    An official benchmark's own duplicates are part of its split, so those are only reported and returned.
    `by_id` is for imported features, whose fingerprints differ between two dumps of one video.
    """
    leaks, official, copies = list[str](), list[str](), twins(learnt, fingerprints, by_id=by_id)
    for video in held_out:
        twin = copies.get(name := video.video_id)
        if twin == name or (video.benchmark and name in learnt):
            leaks.append(name)
        elif twin:
            (official if video.benchmark else leaks).append(f"{name} is a copy of {twin}")
    refuse_any("These videos would be both learnt from and held out. Keep each on one side of the split:", leaks)
    if official:
        log.warning(listing("The benchmark's own split repeats training videos:", official))
    return official
