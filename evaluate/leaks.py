"""Keeping what a model learnt from out of what it is judged on."""

from collections.abc import Mapping, Sequence

from ..core.errors import listing, refuse_any
from ..core.progress import log
from ..data_manifests import Video

Fingerprints = Mapping[str, Sequence[str]]


def refuse_leaks(learnt: Fingerprints, held_out: Sequence[Video], fingerprints: Fingerprints) -> list[str]:
    """Refuse held-out videos that were learnt from, whatever they are called now.

    An official benchmark's own duplicates are part of its split, so those are only reported and returned.
    """
    originals = {fingerprint: name for name, each in learnt.items() for fingerprint in each}
    leaks, official = list[str](), list[str]()
    for video in held_out:
        name = video.video_id
        twin = next((originals[each] for each in fingerprints.get(name, ()) if each in originals), None)
        if twin == name or (video.benchmark and name in learnt):
            leaks.append(name)
        elif twin:
            (official if video.benchmark else leaks).append(f"{name} is a copy of {twin}")
    refuse_any("These videos would be both learnt from and held out. Keep each on one side of the split:", leaks)
    if official:
        log.warning(listing("The benchmark's own split repeats training videos:", official))
    return official
