"""Several evaluations on the same videos: seeds of one model give a mean, and different models a column each."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.errors import VadError
from ..core.progress import counted, print_table
from .evaluation import Evaluation
from .metrics import across_seeds, interval_from
from .wording import METRICS, caveats, chance_of, flattery, support_of, value_of, weights_of

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Column:
    name: str
    seeds: list[Evaluation]

    @cached_property
    def metrics(self) -> dict[str, Any]:
        runs, first = [each.metrics for each in self.seeds], self.seeds[0].metrics
        if len(runs) == 1:
            return first
        shared = (
            "abnormal_videos",
            "videos_without_frame_labels",
            "rests_on",
            "missing",
            "duplicates",
            "scorer",
            "split",
        )
        selection = "; ".join(dict.fromkeys(metrics["selection"] for metrics in runs))
        chance = {key: float(np.mean([each["chance"][key] for each in runs])) for key in first["chance"]}
        facts = {
            "selection": selection,
            "chance": chance,
            **{key: max(each[key] for each in runs) for key in ("recipe_trusted", "code_changed", "calibrated_on")},
        }
        return across_seeds(runs) | {key: first[key] for key in shared} | facts

    def found(self) -> str:
        def span(key: str) -> str:
            low, high = (pick(each.metrics["detections"][key] for each in self.seeds) for pick in (min, max))
            return f"{low:,} to {high:,}" if high > low else f"{low:,}"

        counts = self.seeds[0].metrics["detections"]
        what = f"{span('found')} of {counted(counts['events'], 'event')}"
        if not counts["events"]:
            what = f"{span('untimed_found')} of {counted(counts['untimed'], 'abnormal video')}"
        return (
            f"{self.name} found {what}, with {span('false_alarms')} false alarm{'s' * (span('false_alarms') != '1')}."
        )


class Comparison:
    """The first column is the one that the others are set against."""

    def __init__(self, evaluations: Sequence[Evaluation]) -> None:
        """If some lack a video, all are judged without it."""
        common = set.intersection(*({result.video.video_id for result in each.results} for each in evaluations))
        if not common:
            raise VadError("These scorers have no video in common, so they cannot be compared.")
        self.evaluations, groups = [each.within(common) for each in evaluations], list[list[Evaluation]]()
        for each in self.evaluations:
            if not (seeds := next((group for group in groups if _are_seeds(each, group)), [])):
                groups.append(seeds)
            seeds.append(each)
        self.columns = [Column(name, seeds) for name, seeds in zip(_names(groups), groups, strict=True)]

    @cached_property
    def metrics(self) -> dict[str, Any]:
        """What `metrics.json` holds."""
        first, *others = self.columns
        if not others:
            return first.metrics
        return {
            "models": {column.name: column.metrics for column in self.columns},
            "baseline": first.name,
            "differences": {column.name: _differences(column, first) for column in others},
            "selected_on_test": any(column.metrics["selected_on_test"] for column in self.columns),
        }

    def metrics_frame(self) -> "pd.DataFrame":
        """A row for each model and metric, with its difference from the first model, and that difference's interval."""
        import pandas as pd

        rows = []
        for column in self.columns:
            for key in METRICS:
                change = self.metrics.get("differences", {}).get(column.name, {}).get(key, {})
                spread = column.metrics.get("spread", {}).get(key)
                rows.append(
                    [
                        column.name,
                        key,
                        column.metrics[key],
                        spread,
                        change.get("difference"),
                        *(change.get("interval") or [None] * 2),
                    ]
                )
        columns = ["model", "metric", "value", "spread", "difference", "low", "high"]
        return pd.DataFrame(rows, columns=columns).set_index(columns[:2]).astype(float)

    def table(self) -> tuple[list[str], list[list[str]]]:
        first, *others = self.columns
        header = [
            "Metric",
            *(c.name for c in self.columns),
            *(f"{c.name} − {first.name}" for c in others),
            "Chance",
            "Rests on",
        ]
        rows = []
        for key, metric in METRICS.items():
            changes = [_in_words(self.metrics["differences"][column.name].get(key)) for column in others]
            chances = dict.fromkeys(chance_of(column.metrics, key) for column in self.columns)
            values = [value_of(column.metrics, key) for column in self.columns]
            rows.append([metric.name, *values, *changes, ", ".join(chances), support_of(first.metrics, key)])
        return header, rows

    def notes(self) -> list[str]:
        seeds = [
            f"{c.name} is the mean of {len(c.seeds)} seeds, ± their standard deviation."
            for c in self.columns
            if c.seeds[1:]
        ]
        paired = (
            "A difference has its 95% interval in brackets, from resampling the same videos for both. If that holds 0, "
            "these videos do not tell the two apart. It leaves out the luck of the seeds."
        )
        return [
            *seeds,
            *[paired] * bool(self.columns[1:]),
            *flattery(self.columns[0].metrics),
            *self._of_each(weights_of),
        ]

    def caveats(self) -> list[str]:
        return self._of_each(caveats)

    def print(self) -> None:
        print_table("\n".join(column.found() for column in self.columns), *self.table())
        print(*self.notes(), *self.caveats(), sep="\n")

    def _of_each(self, lines_of: Callable[[dict[str, Any]], list[str]]) -> list[str]:
        """What does not hold for all of them carries the models' names."""
        owners = defaultdict(list)
        for column in self.columns:
            for line in lines_of(column.metrics):
                owners[line].append(column.name)
        return [
            line if len(names) == len(self.columns) else f"[{', '.join(names)}] {line}"
            for line, names in owners.items()
        ]


def _are_seeds(one: Evaluation, others: Sequence[Evaluation]) -> bool:
    return all(
        one.method and one.method == other.method and one.metrics["seed"] != other.metrics["seed"] for other in others
    )


def _names(groups: Sequence[Sequence[Evaluation]]) -> list[str]:
    """The models', or else the runs' and the files' with their folders, or else those with numbers."""
    firsts = [group[0].metrics for group in groups]
    for names in (
        [each["scorer"] for each in firsts],
        [each.get("run") or each.get("file") or each["scorer"] for each in firsts],
    ):
        if len(set(names)) == len(groups):
            return names
    return [f"{name} ({number})" for number, name in enumerate(names, 1)]


def _differences(column: Column, first: Column) -> dict[str, dict[str, Any]]:
    """Every evaluation draws the same videos in each resampling, so its draws are paired with any other's."""
    found = {}
    for key in METRICS:
        if column.metrics[key] is not None and first.metrics[key] is not None:
            interval = None
            if key in column.seeds[0].draws:
                ours, theirs = (np.mean([each.draws[key] for each in side.seeds], axis=0) for side in (column, first))
                interval = interval_from(ours - theirs)
            found[key] = {"difference": column.metrics[key] - first.metrics[key], "interval": interval}
    return found


def _in_words(change: dict[str, Any] | None) -> str:
    if not change:
        return ""
    return f"{change['difference']:+.4f}" + (
        " ({:+.3f} to {:+.3f})".format(*change["interval"]) if change["interval"] else ""
    )
