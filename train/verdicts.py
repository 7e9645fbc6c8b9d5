"""Learning from verdicts: which looks and how much motion matter here, and which moments to remember.

docs/review.md says how the constants were chosen.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from ..detect.sights import Sights
from ..detect.taught import AFTER, correction, cues
from ..runs.lessons import Lessons, camera_number

LOOK_VARIANCE, MOTION_VARIANCE, CHOICE_VARIANCE = 160.0, 0.8, 4.0
"""Of the weights, before any verdict. The last is of a constant that takes up how the judged events were chosen."""
BALANCED = 10
"""With so many verdicts of the rarer kind, the weights may spread half as far as that. With none, they stay 0."""
NEWTON_STEPS = 12
TOP_ROWS, MEMORIES_AN_EVENT, MOST_REMEMBERED = 8, 8, 400
ONCE, RECURRING, WIDEST = 0.035, 0.07, 0.11
"""Radii: of a rejected moment; and, at least and at most, of one that is like another rejected event."""
SAME_SCENE, ALIKE, GROWTH = 0.06, 0.16, 1.4
"""For that, their scenes and they themselves are within those distances. The radius is so many times the latter."""
ROOM = 0.6
"""A radius takes at most this share of the way to a moment of the other kind."""
MARGIN = 0.8
"""Logits past the threshold, to which a remembered moment is moved."""
HIGH_SHARE = 0.01
FOLDS = 5


@dataclass(frozen=True, eq=False)
class Example:
    """An event with a verdict."""

    sights: Sights
    logits: NDArray[np.float64]
    threshold: float
    """As a logit."""
    is_right: bool
    camera: str
    scene: NDArray[np.float32]
    """How its camera looks at about that time: see `scene_of`."""

    @cached_property
    def top(self) -> NDArray[np.intp]:
        return np.argsort(-self.logits, kind="stable")[:TOP_ROWS]

    @cached_property
    def cues(self) -> NDArray[np.float64]:
        return np.asarray(cues(self.sights)[self.top].mean(axis=0))

    @cached_property
    def moments(self) -> Sights:
        """Distinct rows that bear on the highest scores: the busiest, then each the least like those before it."""
        high = np.flatnonzero(self.logits >= min(self.threshold, self.logits[self.top[-1]]))
        rows = np.unique((high[:, None] + np.arange(AFTER // 2 + 1)).clip(max=len(self.logits) - 1))
        moving = rows[self.sights.motion[rows, 0] > 0]
        near = self.sights[moving if moving.size else rows]
        chosen, pairs, nearest = [int(near.motion[:, 0].argmax())], near.pairs, np.full(len(near), np.inf)
        while len(chosen) < MEMORIES_AN_EVENT:
            nearest = np.minimum(nearest, near.distances(pairs[chosen[-1:]])[:, 0])
            if nearest.max() < ONCE / 2:
                break
            chosen.append(int(nearest.argmax()))
        return near[np.array(chosen)]

    def excess(self, lessons: Lessons | None = None) -> float:
        """How far its peak is above the threshold."""
        return float(
            (self.logits + (correction(lessons.on(self.camera), self.sights) if lessons else 0)).max() - self.threshold
        )


@dataclass(frozen=True, eq=False)
class Ordinary:
    """A sample of the footage that no verdict is about."""

    sights: Sights
    logits: NDArray[np.float64]


def scene_of(sights: Sights) -> NDArray[np.float32]:
    """The mean look of the whole frame, of unit length."""
    mean = np.bincount(sights.views[:, 1], minlength=len(sights.looks)) @ sights.looks
    return np.asarray(mean / np.linalg.norm(mean).clip(1e-9), np.float32)


def learn(examples: Sequence[Example], ordinary: Ordinary, meanings: NDArray[np.float32] | None) -> Lessons:
    """`examples` come oldest first. `meanings` (descriptions, width) are the directions in which looks may count."""
    none, width = np.zeros(0, np.float32), examples[0].sights.looks.shape[1]
    weights = _weigh(examples, np.zeros((0, width)) if meanings is None else meanings - meanings.mean(axis=0))
    weights[-1] -= _overshoot(cues(ordinary.sights, weights)[:, 0], ordinary, examples)
    weighed = Lessons(weights, np.zeros((0, 2, width), np.float32), none, none, np.zeros(0, np.int64))
    return _remember(examples, ordinary, weighed)


def held_out_excesses(
    examples: Sequence[Example], learner: Callable[[Sequence[Example]], Lessons], progress: Callable[[float], object]
) -> NDArray[np.float64] | None:
    """For each example, by lessons that did not see it. None if there is but one."""
    if (folds := min(FOLDS, len(examples))) < 2:
        return None
    excesses = np.zeros(len(examples))
    for fold in range(folds):
        lessons = learner([example for number, example in enumerate(examples) if number % folds != fold])
        excesses[fold::folds] = [example.excess(lessons) for example in examples[fold::folds]]
        progress((fold + 1) / folds)
    return excesses


def _weigh(examples: Sequence[Example], meanings: NDArray[np.floating]) -> NDArray[np.float32]:
    """Logistic regression on top of the scorer's own logit.

    Looks count only by how they fit the descriptions: in all their channels, a few verdicts would teach the scenes.
    Motion has one weight, which is never negative, or a few busy false alarms would hide every violent event.
    """
    labels = np.array([example.is_right for example in examples], np.float64)
    rarer = min(labels.sum(), len(labels) - labels.sum())
    own, trust = np.array([example.cues[:-1] for example in examples]), rarer / (rarer + BALANCED)
    width, centre = meanings.shape[1], own.mean(axis=0)
    basis = np.zeros((own.shape[1], len(meanings) + 1))
    basis[:width, :-1], basis[width:, -1] = trust * LOOK_VARIANCE**0.5 * meanings.T, trust * MOTION_VARIANCE**0.5
    priors = np.array([example.excess() for example in examples]).clip(-3, 3)
    if (found := _regress((own - centre) @ basis, priors, labels))[-1] < 0:
        basis[:, -1] = 0
        found = _regress((own - centre) @ basis, priors, labels)
    return np.append(basis @ found, -centre @ basis @ found).astype(np.float32)


def _regress(
    inputs: NDArray[np.float64], priors: NDArray[np.float64], labels: NDArray[np.float64]
) -> NDArray[np.float64]:
    """The likeliest weights, each of unit variance beforehand. scikit-learn's take no prior logits."""
    inputs = np.column_stack([inputs, np.full(len(inputs), CHOICE_VARIANCE**0.5)])
    found = np.zeros(inputs.shape[1])
    for _ in range(NEWTON_STEPS):
        chances = expit(priors + inputs @ found)
        curvature = (inputs.T * (chances * (1 - chances)).clip(0.02)) @ inputs + np.eye(len(found))
        found += np.linalg.solve(curvature, inputs.T @ (labels - chances) - found)
    return found[:-1]


def _overshoot(changes: NDArray[np.float64], ordinary: Ordinary, examples: Sequence[Example]) -> float:
    """What to take from all logits, so that the highest of the ordinary footage stay where they were.

    The weights then change which moments pass the threshold, but not how many, whichever events were chosen for review.
    """
    threshold = np.median([example.threshold for example in examples])
    before, after = (np.sort(logits)[::-1] for logits in (ordinary.logits, ordinary.logits + changes))
    passing = min(int((before > threshold).sum()), len(before) - 1)
    high = max(passing, int(HIGH_SHARE * len(before)))
    return float(max(after[high] - before[high], after[passing] - threshold))


def _remember(examples: Sequence[Example], ordinary: Ordinary, weighed: Lessons) -> Lessons:
    """Rejected moments are pushed under the threshold, and missed ones over it, with their like on that camera."""
    kinds = ([example for example in examples if example.is_right == kind] for kind in (False, True))
    latest = [example for kind in kinds for example in kind[-MOST_REMEMBERED:]]
    moments = Sights.join([example.moments for example in latest])
    owners = np.repeat(np.arange(len(latest)), [len(example.moments) for example in latest])
    is_right = np.array([example.is_right for example in latest])[owners]
    excess = np.array([example.excess(weighed) for example in latest])[owners]
    memories = moments.pairs
    cameras = np.array([camera_number(example.camera) for example in latest], np.int64)[owners]
    distances = np.where(cameras[:, None] == cameras, moments.distances(memories), np.inf)

    scenes = np.array([example.scene for example in latest])
    same_scene = (1 - scenes @ scenes.T < SAME_SCENE)[owners][:, owners]
    to_others = np.where((owners[:, None] != owners) & ~is_right & same_scene, distances, np.inf)
    to_twin = to_others.min(axis=1)
    recurs = to_twin < ALIKE
    radii = np.where(recurs, (GROWTH * to_twin).clip(RECURRING, WIDEST), ONCE)
    radii = np.minimum(radii, ROOM * distances.min(axis=1, where=is_right, initial=np.inf))
    shifts = np.minimum(-np.where(recurs, np.maximum(excess, excess[to_others.argmin(axis=1)]), excess) - MARGIN, 0)

    missed = is_right & (excess < 0)
    to_calm = np.minimum(
        ordinary.sights.distances(memories[missed]).min(axis=0),
        distances[missed].min(axis=1, where=~is_right, initial=2),
    )
    radii[missed], shifts[missed] = np.minimum(ONCE, ROOM * to_calm), MARGIN / 2 - excess[missed]
    kept = (radii > 1e-3) & np.where(is_right, missed, shifts < 0)
    return Lessons(
        weighed.weights, memories[kept], radii[kept].astype(np.float32), shifts[kept].astype(np.float32), cameras[kept]
    )
