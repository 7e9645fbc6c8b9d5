"""Which runs a benchmark makes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch

from ...core.errors import VadError, look_up
from ...core.records import Record, merge
from ...models import MODELS, Model
from ...runs import TrainingSettings, resolve_settings
from .papers import ABLATIONS, DATASETS, HEADLINES, PRESETS, PROTOCOLS

SWEEPS = {"learning_rate": (0.5, 2, 4), "weight_decay": (0.1, 10)}
"""As multiples of the model's own setting."""
TOP_K_SWEEP = (1, 2, 4, 8, 16)


@dataclass(frozen=True)
class Experiment:
    """One row of the table."""

    model: str
    features: tuple[str, ...]
    config: Mapping[str, Any]
    variant: str = ""
    paper: float | None = None
    """The paper's figure, as a fraction."""

    @property
    def name(self) -> str:
        return re.sub(r"[^\w.+-]+", "-", "_".join(filter(None, [self.model, "+".join(self.features), self.variant])))

    @property
    def preset(self) -> str | None:
        return PRESETS.get(self.model)

    @property
    def protocol(self) -> str:
        return PROTOCOLS.get(self.model, "every-frame")

    @property
    def settings(self) -> tuple[Record, TrainingSettings]:
        return resolve_settings(self.model, self.preset, self.config)

    def outline(self, widths: Sequence[int]) -> Model:
        """The model without storage for its weights."""
        with torch.device("meta"):
            return MODELS[self.model](widths, self.settings[0])

    def vary(self, variant: str, table: str, settings: Mapping[str, Any], paper: float | None = None) -> "Experiment":
        return replace(self, variant=variant, config=merge(self.config, {table: settings}), paper=paper)


def plan_experiments(
    dataset: str,
    models: Sequence[str] = (),
    features: Sequence[str] = (),
    config: Mapping[str, Any] | None = None,
    *,
    ablations: bool = False,
    sweeps: bool = False,
) -> list[Experiment]:
    """The papers' experiments, unless `models` (each `NAME[:SET+SET[:STEPS]]`) or `features` say otherwise."""
    headlines = look_up("data set", dataset, HEADLINES)
    base = merge({"training": {"select": "test", "select_by": DATASETS[dataset].metric}}, config or {})
    experiments: dict[str, Experiment] = {}
    for spec in models or dict.fromkeys(model for model, _ in headlines):
        if not (parts := re.fullmatch(r"([^:]+)(?::([^:]*))?(?::(\d+))?", spec)):
            raise VadError(f"--model {spec}: write NAME, NAME:SET+SET or NAME:SET+SET:STEPS.")
        model, named, steps = parts.groups()
        look_up("model", model, MODELS)
        printed = {sets: figure / 100 for (name, sets), figure in headlines.items() if name == model}
        chosen = tuple(named.split("+") if named else features)
        own = merge(base, {"training": {"steps": int(steps)}} if steps else {})
        for index, sets in enumerate([chosen] if chosen else printed or [next(iter(headlines))[1]]):
            main = Experiment(model, sets, own, paper=printed.get(sets, next(iter(printed.values()), None)))
            if model == "vadhoi" and len(sets) == 1:
                main = main.vary("actions only", "model", {"hoi_encoder": False})
            variants = [*(_ablations(main, dataset) if ablations else []), *(_sweeps(main) if sweeps else [])]
            experiments |= {each.name: each for each in [main, *(variants if index == 0 else [])]}
    return list(experiments.values())


def _ablations(main: Experiment, dataset: str) -> Iterator[Experiment]:
    for ablation in ABLATIONS.get(main.model, []):
        figure = ablation.figures[dataset != "ucf-crime"] if ablation.figures and main.paper else None
        yield main.vary(ablation.name, ablation.table, ablation.settings, figure and figure / 100)


def _sweeps(main: Experiment) -> Iterator[Experiment]:
    model_settings, training = main.settings
    for key, factors in SWEEPS.items():
        for value in dict.fromkeys(getattr(training, key) * factor for factor in factors):
            yield main.vary(f"{key} {value:g}", "training", {key: value})
    if hasattr(model_settings, "top_k"):
        yield from (main.vary(f"top_k {k}", "model", {"top_k": k}) for k in TOP_K_SWEEP)
