"""Finding moments by words, or by another moment, in the looks that the findings keep."""

from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import extract
from ..core.errors import VadError
from ..detect.untrained import meanings_of
from ..extract.texts import READERS
from ..findings import Findings, Reel, Reels, Setup

MOST_HITS = 24
APART_SECONDS, LONGEST_SECONDS = 15.0, 5.0
CANDIDATES = 5000

Vector = NDArray[np.float32]


class Hit(NamedTuple):
    reel: Reel
    start: float
    end: float
    score: float
    """A cosine."""


def target_of(setup: Setup) -> "extract.Target":
    """With the weights that scored the footage, wherever those were."""
    recipe = setup.recipes[0]
    file = setup.weights if setup.weights and Path(setup.weights).is_file() else None
    file = extract.STAND_IN if recipe.weights == extract.STAND_IN else file
    return extract.target_for("", recipe, {recipe.backbone or "": file} if file else None)


class Search:
    def __init__(self, findings: Findings) -> None:
        self._folder, self._reels = findings.folder, Reels(findings)
        self._encoders: dict[str | None, extract.TextEncoder] = {}

    def prepare(self) -> None:
        """Load the text tower, which takes seconds, before it is needed."""
        for setup, _ in self._spaces():
            with suppress(VadError):  # A search says so.
                self._meaning(setup, "a street")

    def by_words(self, text: str) -> list[Hit]:
        if not text.strip():
            raise VadError("Describe what to search for.")
        if not (spaces := self._spaces()):
            raise VadError("There is no footage to search. Run vad-detect or vad-watch with this folder as --out.")
        if not (readable := [(setup, ids) for setup, ids in spaces if setup.recipes[0].backbone in READERS]):
            raise VadError("Search by words needs CLIP's features, and this footage was scored by a run without them.")
        return self._best([found for setup, ids in readable for found in self._scan(ids, self._meaning(setup, text))])

    def like(self, reel: Reel, seconds: float) -> list[Hit]:
        """Other moments than that one."""
        row = min(int(reel.scores.timeline.ends.searchsorted(seconds)), len(reel.rows) - 1)
        look = reel.sights.pairs[row, 0 if reel.sights.motion[row, 0] > 0 else 1]
        ids = next(ids for _, ids in self._spaces() if reel.setup in ids)
        return self._best(self._scan(ids, look), but=Hit(reel, seconds, seconds, 1))

    def _meaning(self, setup: Setup, text: str) -> Vector:
        if (weights := setup.recipes[0].weights) not in self._encoders:
            self._encoders.setdefault(weights, extract.TextEncoder(target_of(setup)))
        return np.asarray(meanings_of(self._encoders[weights], [text.strip()])[0])

    def _spaces(self) -> list[tuple[Setup, list[str]]]:
        """The setups whose looks can be compared, each under the latest of them."""
        spaces: list[tuple[Setup, list[str]]] = []
        for id, setup in reversed(self._reels.setups().items()):
            if not (ids := next((ids for other, ids in spaces if other.sees_as(setup)), [])):
                spaces.append((setup, ids))
            ids.append(id)
        return spaces

    def _scan(self, setups: list[str], query: Vector) -> list[tuple[float, int, int]]:
        """The cosine, the reel and the place of the best looks."""
        ids, cosines = [], []
        with Findings(self._folder) as own:  # A verdict must not wait for this.
            for id, blob in Reels(own).looks(setups):
                looks = np.frombuffer(blob, np.int8).reshape(-1, len(query)).astype(np.float32)
                ids.append(id)
                cosines.append(looks @ query / np.sqrt(np.vecdot(looks, looks) + 1))
        values, firsts = np.concatenate([[], *cosines]), np.cumsum([0, *map(len, cosines)])
        best = np.argpartition(-values, min(CANDIDATES, len(values) - 1))[:CANDIDATES] if ids else firsts[:0]
        owners = firsts.searchsorted(best, "right") - 1
        return [(values[at], ids[owner], at - firsts[owner]) for at, owner in zip(best, owners, strict=True)]

    def _best(self, candidates: list[tuple[float, int, int]], but: Hit | None = None) -> list[Hit]:
        hits, select = list[Hit](), cache(lambda id: self._reels.select("id = :id", id=id))
        for score, id, place in sorted(candidates, reverse=True):
            for reel in select(id):
                rows, timeline = np.flatnonzero((reel.rows["views"] == place).any(axis=1)), reel.scores.timeline
                start = float(timeline.starts[rows[0]])
                hit = Hit(reel, start, min(float(timeline.ends[rows[-1]]), start + LONGEST_SECONDS), float(score))
                if not any(_is_near(hit, other) for other in filter(None, [*hits, but])):
                    hits.append(hit)
            if len(hits) == MOST_HITS:
                break
        return hits


def _is_near(one: Hit, other: Hit) -> bool:
    ours, theirs = one.reel.origin, other.reel.origin
    if ours.zero and theirs.zero:
        apart = (ours.zero - theirs.zero).total_seconds() + one.start - other.start
        return ours.camera == theirs.camera and abs(apart) < APART_SECONDS
    return ours.source == theirs.source and abs(one.start - other.start) < APART_SECONDS
