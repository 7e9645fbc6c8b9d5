"""From the verdicts in a findings folder to a run, and whether it does better on verdicts that it has not seen."""

import hashlib
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .. import runs
from ..core.errors import VadError
from ..core.identity import sha256
from ..core.progress import counted
from ..core.records import Record
from ..core.versions import versions
from ..detect import Sights
from ..detect.taught import logits_of
from ..evaluate import prompt_scorer
from ..evaluate.curves import Curve
from ..extract.texts import READERS
from ..findings import Finding, Findings, Reel, Reels, Setup
from ..runs import UNTRAINED, Lessons, Teaching
from ..train.verdicts import Example, Ordinary, held_out_excesses, learn, scene_of
from .search import target_of
from .settings import Settings

MOST_VERDICTS = 2000
ORDINARY_ROWS, ORDINARY_REELS = 50_000, 1000
MISS_COST = 2
"""A true event that is lost outweighs this many false alarms that are."""

Progress = Callable[[str, float], object]
"""What it is doing, and the share of all the work that is done."""


class Comparison(Record):
    """On verdicts that were held out. Pairs are without the lessons, then with them."""

    right: int
    wrong: int
    found: tuple[int, int]
    raised: tuple[int, int]
    ap: tuple[float, float] | None

    @classmethod
    def of(cls, examples: Sequence[Example], after: NDArray[np.float64]) -> "Comparison":
        is_right = np.array([example.is_right for example in examples])
        both = np.array([[example.excess() for example in examples], after])
        curves = [Curve.of(excesses, is_right, ~is_right) for excesses in both]
        counts = {
            name: (both[:, own] > 0).sum(axis=1).tolist() for name, own in (("found", is_right), ("raised", ~is_right))
        }
        ap = [curve.ap for curve in curves if curve] or None
        return cls.model_validate({"right": int(is_right.sum()), "wrong": int((~is_right).sum()), "ap": ap, **counts})

    @property
    def outcome(self) -> str:
        gain = self.raised[0] - self.raised[1] + MISS_COST * (self.found[1] - self.found[0])
        return "better" if gain > 0 else "worse" if gain < 0 else "no different"

    def rows(self) -> list[tuple[str, str, str]]:
        found, raised = (
            [f"{n} of {total}" for n in pair] for pair, total in ((self.found, self.right), (self.raised, self.wrong))
        )
        rows = [("True events found", found[0], found[1])] * bool(self.right)
        rows += [("False alarms raised", raised[0], raised[1])] * bool(self.wrong)
        return rows + (
            [("Order of the queue (AP; 1 is perfect)", f"{self.ap[0]:.2f}", f"{self.ap[1]:.2f}")] if self.ap else []
        )


@dataclass(frozen=True)
class Learnt:
    run: "runs.Run"
    comparison: Comparison | None
    """None with a single verdict."""
    notes: list[str]

    @property
    def headline(self) -> str:
        if not self.comparison:
            return "One verdict is too few to hold any out."
        return f"On verdicts that it had not seen, it is {self.comparison.outcome}."

    def save(self, path: Path | str) -> None:
        """It replaces an earlier run from verdicts, but no other."""
        with runs.TAUGHT_RUN.replace(Path(path)) as stage:
            self.run.write(stage)


def learn_from_verdicts(findings: Findings, progress: Progress = lambda *_: None) -> Learnt:
    """It corrects the detector that last wrote to the findings, as that was before any earlier lessons."""
    settings, judged = Settings(findings), findings.select("verdict NOT NULL")
    if not judged:
        raise VadError("No event has a verdict yet. Judge some first: ten is a good start.")
    setups, setup = Reels(findings).setups(), settings.setup
    usable = [id for id, other in setups.items() if setup and other.sees_as(setup) and other.trained == setup.trained]
    examples, under = {}, dict[Finding, list[tuple[Reel, NDArray[np.intp]]]]()
    for number, finding in enumerate(latest := judged[-MOST_VERDICTS:]):
        progress("Reading the verdicts", 0.2 * number / len(latest))
        if parts := [(reel, rows) for reel, rows in Reels(findings).under(finding) if reel.setup in usable]:
            camera, scene = parts[0][0].origin.camera, scene_of(parts[0][0].sights)
            threshold = float(logits_of(np.array(settings.threshold_of(camera))))
            examples[finding] = Example(*_rows_of(parts), threshold, finding.event.verdict == "right", camera, scene)
            under[finding] = [(replace(reel), rows) for reel, rows in parts]
    if not (examples and setup):
        raise VadError(
            "The findings lack the footage of the judged events. Run vad-detect on it again, with this --out."
        )

    progress("Learning", 0.2)
    meanings = prompt_scorer(target_of(setup), setup.prompts).meanings if setup.recipes[0].backbone in READERS else None
    learner, own = partial(learn, ordinary=_ordinary(findings, usable, under), meanings=meanings), [*examples.values()]
    lessons = learner(own)
    after = held_out_excesses(own, learner, lambda share: progress("Testing on held-out verdicts", 0.35 + 0.6 * share))
    comparison = None if after is None else Comparison.of(own, after)

    rejected = [example for example in own if not example.is_right]
    gone = sum(example.excess(lessons) <= 0 for example in rejected)
    notes = [
        f"It would raise {len(rejected) - gone} of the {counted(len(rejected), 'false alarm')} that it learnt from."
    ] * bool(rejected)
    notes += ["No verdict says right, so this cannot show which true events it would lose."] * (
        len(rejected) == len(own)
    )
    notes += [f"It learnt from the latest {MOST_VERDICTS:,} verdicts."] * (len(judged) > MOST_VERDICTS)
    if unused := len(latest) - len(own):
        notes.append(f"{counted(unused, 'verdict')} went unused: this detector has not scored that footage.")
    teaching = Teaching(
        verdicts={finding.id: finding.event.verdict or "" for finding in examples},
        corrects=setup.trained,
        held_out=comparison.model_dump() if comparison else {},
    )
    seen = [reel for parts in under.values() for reel, _ in parts]
    return Learnt(_run_of(setup, lessons, teaching, seen), comparison, notes)


def _rows_of(parts: Sequence[tuple[Reel, NDArray[np.intp]]]) -> tuple[Sights, NDArray[np.float64]]:
    logits = np.concatenate([reel.rows["untaught"][rows] for reel, rows in parts], dtype=np.float64)
    return Sights.join([reel.sights[rows] for reel, rows in parts]), logits


def _ordinary(
    findings: Findings, setups: list[str], under: dict[Finding, list[tuple[Reel, NDArray[np.intp]]]]
) -> Ordinary:
    """What lies around marked events, and then reels at random."""
    judged = dict[int, list[int]]()
    for reel, rows in (part for parts in under.values() for part in parts):
        judged.setdefault(reel.id, []).extend(rows.tolist())
    ids = [id for id, setup in findings.ask("SELECT id, setup FROM reels ORDER BY video, start", []) if setup in setups]
    marked = [reel.id for finding, parts in under.items() if finding.state == "marked" for reel, _ in parts]
    parts, count = [], 0
    for id in dict.fromkeys([*marked, *random.Random(0).sample(ids, min(len(ids), ORDINARY_REELS))]):
        for reel in Reels(findings).select("id = :id", id=id) if count < ORDINARY_ROWS else ():
            if (rows := np.setdiff1d(np.arange(len(reel.rows)), judged.get(id, []))).size:
                parts.append((reel, rows))
                count += rows.size
    return Ordinary(*_rows_of(parts or next(iter(under.values()))))


def _run_of(setup: Setup, lessons: Lessons, teaching: Teaching, seen: Sequence[Reel]) -> "runs.Run":
    videos = {reel.origin.video: [reel.origin.fingerprint] for reel in seen if reel.origin.sample}
    facts = {"threshold": setup.rule.threshold, "teaching": teaching}
    if setup.run:
        run = runs.Run.load(setup.run)
        assert run.record
        weights = (
            run.record.teaching.corrects if run.record.teaching else sha256(runs.RunFolder(Path(setup.run)).weights)
        )
        if weights != setup.trained:
            raise VadError(f"{setup.run} has been trained anew. Run vad-detect with it again, and then learn.")
        record = run.record.model_copy(update=facts | {"videos": run.record.videos | videos})
        return replace(run, record=record, lessons=lessons, path=None)
    record = runs.RunRecord(
        model=UNTRAINED,
        model_settings=setup.prompts.model_dump(),
        training=None,
        seed=0,
        features=[recipe.backbone or "" for recipe in setup.recipes],
        recipes=setup.recipes,
        videos=videos,
        labels=hashlib.sha256(repr(teaching.verdicts).encode()).hexdigest(),
        made_with=versions("vad-pipeline"),
    )
    scaling = runs.Scaling.identity(sum(recipe.width for recipe in setup.recipes))
    return runs.Run(UNTRAINED, None, scaling, record.model_copy(update=facts), lessons=lessons)
