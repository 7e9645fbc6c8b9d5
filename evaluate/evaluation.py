"""Scores against labels: of a run, of the untrained scorer, or from any other tool's file."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..core.errors import VadError, look_up, refuse_any
from ..core.progress import pass_over, progress_bar
from ..data_manifests import Video, describe_split, in_split
from ..data_manifests.official import shortfall
from ..data_manifests.recordings import origin_of
from ..detect import UNTRAINED_RULE, EventRule, Scorer, Scores, find_events
from ..runs import Prompts
from ..store import FeatureSet, Inventory, Streams
from .errors import Error, errors_of, tallies
from .leaks import refuse_leaks, twins
from .metrics import Draws, bootstrap, compute_metrics
from .results import Result
from .score_files import events_frame, read_scores, scores_frame
from .stored import check_features, prompt_scorer, rule_of, run_scorers, score_pieces
from .truth import PROTOCOLS, frame_truth
from .wording import METRICS

if TYPE_CHECKING:
    from ..extract import WeightFiles
    from ..runs import Run, RunRecord

SAMPLED_ROWS = 8


@dataclass(frozen=True)
class Evaluation:
    results: list[Result]
    metrics: dict[str, Any]
    samples: Mapping[str, Mapping[int, NDArray[np.float32]]] = field(default_factory=dict)
    """What the scorer made of a few evenly spread rows of each video, for plotting."""
    training_log: Sequence[dict[str, float]] = ()
    draws: Draws = field(default_factory=dict)
    method: str | None = None
    """The same for runs that differ only in their seed."""

    @classmethod
    def of(cls, results: list[Result], facts: dict[str, Any], **others: Any) -> "Evaluation":
        draws, detections = bootstrap(results), tallies(results, EventRule(**facts["events"]))
        metrics = compute_metrics(results, draws) | {"detections": detections}
        return cls(results, metrics | {k: v for k, v in facts.items() if k not in metrics}, draws=draws, **others)

    def within(self, video_ids: Collection[str]) -> "Evaluation":
        """On those videos alone."""
        if not (
            dropped := {
                r.video.video_id: "another scorer lacks it" for r in self.results if r.video.video_id not in video_ids
            }
        ):
            return self
        results = [result for result in self.results if result.video.video_id in video_ids]
        partial = shortfall(results[0].video.benchmark or "", (r.video for r in results), [self.metrics["split"]])
        facts = self.metrics | {"missing": self.metrics["missing"] | dropped, "partial": partial}
        return self.of(results, facts, samples=self.samples, training_log=self.training_log, method=self.method)

    def scores_frame(self) -> pd.DataFrame:
        """A row a snippet, with the columns of `scores.csv`."""
        return scores_frame({result.video.video_id: result.scores for result in self.results})

    def events_frame(self) -> pd.DataFrame:
        """A row an alarm, with the columns of `events.csv`."""
        return events_frame([event for result in self.results for event in result.events])

    def errors_frame(self) -> pd.DataFrame:
        """A row for each miss and each false alarm."""
        return pd.DataFrame([error for result in self.results for error in errors_of(result)], columns=Error._fields)

    def metrics_frame(self) -> pd.DataFrame:
        """A row a metric: its value, its 95% interval, and what chance gets."""
        own = self.metrics
        rows = {key: [own[key], *own["intervals"].get(key, [None] * 2), own["chance"].get(key)] for key in METRICS}
        return pd.DataFrame.from_dict(rows, "index", float, ["value", "low", "high", "chance"]).rename_axis("metric")


class Evaluator:
    """Judges scorers on one split of a manifest."""

    def __init__(
        self,
        videos: Sequence[Video],
        *,
        split: str = "test",
        protocol: str = "every-frame",
        rule: EventRule | None = None,
        allow_missing: bool = False,
        name: str | None = None,
    ) -> None:
        """`name` is what the report calls the data."""
        self._name = name or next((video.benchmark for video in videos), None)
        look_up("protocol", protocol, PROTOCOLS)
        self._all, self._split, self._protocol = videos, split, protocol
        self._given_rule, self._rule, self._allow_missing = rule, rule or EventRule(), allow_missing
        self.videos = [v for v in videos if v.label is not None] if split == "all" else in_split(videos, split)
        if not self.videos:
            raise VadError(f"The manifest has no labelled videos in the split {split!r}. Choose another with --split.")
        pass_over({video.video_id: "it has no label" for video in videos if video.label is None})

    def run(
        self,
        run: "Run",
        store: Path | str,
        features: Sequence[str] = (),
        *,
        trust_recipe: bool = False,
        device: str = "auto",
        weights: "WeightFiles | None" = None,
    ) -> Evaluation:
        """`features` defaults to the sets that the run learnt from. `weights` are CLIP's, if it reads prompts."""
        from ..core.device import Compute

        record, given = run.record, self._given_rule.model_dump(exclude_unset=True) if self._given_rule else {}
        self._rule = rule_of(run).model_copy(update=given)
        streams = Streams(store, features or (record.features if record else []))
        check_features(run, streams, trust_recipe=trust_recipe)
        scorers = run_scorers(run, Compute.choose(device).device, weights)

        def scorer(video: Video) -> Scorer:
            return scorers(video.group or origin_of(video.path).camera) if run.lessons else scorers()

        facts = {
            "scorer": run.name,
            "run": run.label,
            "selection": run.selection,
            "selected_on_test": run.selected_on_test,
            "seed": record and record.seed,
            "recipe_trusted": trust_recipe,
        }
        if record:
            facts["code_changed"] = record.has_other_code
        return self._from_store(scorer, streams, record, facts, training_log=run.log, method=record and record.method)

    def zero_shot(
        self,
        store: Path | str,
        features: Sequence[str] = (),
        *,
        prompts: Sequence[str] = (),
        weights: "WeightFiles | None" = None,
    ) -> Evaluation:
        """`features` is a set from CLIP, and may go on with one from `motion`. By default, those that the store has."""
        from ..extract import target_for

        self._rule = UNTRAINED_RULE.model_copy(update=(self._given_rule or EventRule()).model_dump(exclude_unset=True))
        present = [name for name in ("clip-b32", "clip") if FeatureSet.is_started(store, name)][:1] or ["clip"]
        streams = Streams(store, features or present + ["motion"] * FeatureSet.is_started(store, "motion"))
        facts = {"scorer": "untrained prompts", "prompts": list(prompts)}
        if [recipe.backbone for recipe in streams.recipes[1:]] not in ([], ["motion"]):
            raise VadError("Prompts need one set of CLIP's features, which one of motion may follow.")
        scorer = prompt_scorer(target_for("", streams.recipes[0], weights), Prompts(prompts=tuple(prompts)))
        return self._from_store(lambda _: scorer, streams, None, facts)

    def score_file(self, path: Path | str) -> Evaluation:
        self._rule = self._given_rule or EventRule()
        scores = read_scores(Path(path), self._all)
        missing = self._admit({v.video_id: f"not in {path}" for v in self.videos if v.video_id not in scores})
        results, file = self.results(scores), "/".join(Path(path).absolute().parts[-2:])
        return self._evaluation(results, {"scorer": Path(path).name, "file": file, "missing": missing})

    def results(self, scores: Mapping[str, Scores]) -> list[Result]:
        """Each scored video with its labels, joined by id."""
        results, problems = [], []
        for video in self.videos:
            if own := scores.get(video.video_id):
                try:
                    truth = frame_truth(video, own.timeline, self._protocol) if video.has_frame_labels else None
                    results.append(Result(video, own, truth, find_events(video.video_id, own, self._rule)))
                except ValueError as error:
                    problems.append(f"{video.video_id}: {error}")
        refuse_any("These labels do not fit their videos. Correct the manifest:", problems)
        return results

    def _from_store(
        self,
        scorer_for: Callable[[Video], Scorer],
        streams: Streams,
        record: "RunRecord | None",
        facts: dict[str, Any],
        **others: Any,
    ) -> Evaluation:
        inventory = streams.inventory(self.videos)
        facts["features"] = [each.name for each in streams.sets]
        facts["missing"] = self._admit(inventory.failed | inventory.absent)
        facts |= self._history(record, streams, inventory, facts) if record else {"duplicates": []}
        scores, samples = {}, {}
        with progress_bar("Scoring", sum(inventory.rows.values()), "rows") as progress:
            for video in inventory.ready:
                name, rows = video.video_id, inventory.rows[video.video_id]
                scores[name], samples[name] = _score_and_sample(scorer_for(video), streams, name, rows)
                progress.update(rows)
        results = self.results(scores)
        return self._evaluation(results, facts, samples=samples, **others)

    def _history(
        self, record: "RunRecord", streams: Streams, inventory: Inventory, facts: dict[str, Any]
    ) -> dict[str, Any]:
        """What part these videos had in making the run."""
        by_id = not all(recipe.backbone for recipe in [*record.recipes, *streams.recipes])
        selected, calibrated = (
            len(twins(each, inventory.fingerprints, by_id=by_id)) for each in (record.selected_on, record.calibrated_on)
        )
        found: dict[str, Any] = {
            "duplicates": refuse_leaks(record.videos, inventory.ready, inventory.fingerprints, by_id=by_id),
            "calibrated_on": calibrated * (self._rule.threshold == record.threshold),
        }
        if selected and self._split != "val" and not facts["selected_on_test"]:
            selection = f"{facts['selection']}, which held {selected:,} OF THESE VIDEOS, so the figures are optimistic"
            found |= {"selected_on_test": True, "selection": selection}
        return found

    def _admit(self, missing: dict[str, str]) -> dict[str, str]:
        lines = [f"{name}: {cause}" for name, cause in sorted(missing.items())]
        if not self._allow_missing or len(missing) == len(self.videos):
            refuse_any(
                "These videos cannot be scored. Supply them; or vad-eval --allow-missing leaves them out:", lines
            )
        pass_over(missing)
        return missing

    def _evaluation(self, results: list[Result], facts: dict[str, Any], **others: Any) -> Evaluation:
        low = min(0, *(result.scores.values.min() for result in results))
        high = max(1, *(result.scores.values.max() for result in results))
        if not low <= self._rule.threshold <= high:
            raise VadError(f"--threshold {self._rule.threshold:g}: the scores run from {low:g} to {high:g}.")
        facts["split_caveat"] = describe_split(self._all, self._split)
        facts["partial"] = shortfall(self.videos[0].benchmark or "", (r.video for r in results), [self._split])
        method = {
            "data": self._name,
            "split": self._split,
            "protocol": self._protocol,
            "events": self._rule.model_dump(),
        }
        return Evaluation.of(results, method | {"selected_on_test": False} | facts, **others)


def _score_and_sample(
    scorer: Scorer, streams: Streams, name: str, rows: int
) -> tuple[Scores, dict[int, NDArray[np.float32]]]:
    wanted, pieces, done = {(2 * i + 1) * rows // (2 * SAMPLED_ROWS) for i in range(SAMPLED_ROWS)}, [], 0
    samples: dict[int, NDArray[np.float32]] = {}
    for piece in score_pieces(scorer, streams, name):
        assert piece.readings is not None
        samples |= {
            row: piece.readings[row - done].copy() for row in sorted(wanted) if 0 <= row - done < len(piece.values)
        }
        pieces.append(Scores(piece.timeline, piece.values))
        done += len(piece.values)
    return Scores.join(pieces), samples
