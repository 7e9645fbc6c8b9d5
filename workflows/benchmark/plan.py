"""Which runs a benchmark makes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ...core.errors import VadError
from ...core.plugins import admit, installed
from ...core.records import Record, merge
from ...models import MODELS, Model, find_model, model_name
from ...models.registry import outline
from ...runs import TrainingSettings, resolve_settings
from .data import Data
from .papers import ABLATIONS, HEADLINES, OWN_FEATURES, PRESETS, PROTOCOLS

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
    as_paper: bool = True
    """With its paper's settings and protocol, if it has one. Those are for the papers' data."""

    @property
    def name(self) -> str:
        return re.sub(r"[^\w.+-]+", "-", "_".join(filter(None, [self.model, "+".join(self.features), self.variant])))

    @property
    def preset(self) -> str | None:
        return PRESETS.get(self.model) if self.as_paper else None

    @property
    def protocol(self) -> str:
        return PROTOCOLS.get(self.model, "every-frame") if self.as_paper else "every-frame"

    @property
    def settings(self) -> tuple[Record, TrainingSettings]:
        return resolve_settings(self.model, self.preset, self.config)

    def outline(self, widths: Sequence[int]) -> Model:
        settings, training = self.settings
        return outline(self.model, widths, settings, training.segments)

    def vary(self, variant: str, table: str, settings: Mapping[str, Any], paper: float | None = None) -> "Experiment":
        return replace(self, variant=variant, config=merge(self.config, {table: settings}), paper=paper)


def plan_experiments(
    dataset: Path | str,
    models: Sequence[str] = (),
    features: Sequence[str] = (),
    config: Mapping[str, Any] | None = None,
    *,
    ablations: bool = False,
    sweeps: bool = False,
) -> list[Experiment]:
    """The papers' experiments, unless `models` (each `NAME[:SET+SET[:STEPS]]`) or `features` say otherwise.

    On a manifest of the user's own, every model runs with its defaults, and none is selected on the test split.
    """
    data = Data(str(dataset))
    headlines = HEADLINES[data.official] if data.official else {}
    usual = next(iter(headlines))[1] if headlines else OWN_FEATURES
    base = merge({"training": {"select": "test", "select_by": data.facts.metric}} if headlines else {}, config or {})
    experiments: dict[str, Experiment] = {}
    for spec in models or dict.fromkeys(model for model, _ in headlines) or MODELS:
        model, named, steps = _parse(spec)
        printed = {sets: figure / 100 for (name, sets), figure in headlines.items() if name == model}
        chosen = tuple(map(admit, named.split("+") if named else features))
        own = merge(base, {"training": {"steps": int(steps)}} if steps else {})
        for index, sets in enumerate([chosen] if chosen else printed or [usual]):
            paper = printed.get(sets, next(iter(printed.values()), None))
            main = Experiment(model, sets, own, paper=paper, as_paper=bool(headlines))
            if model == "vadhoi" and len(sets) == 1:
                main = main.vary("actions only", "model", {"hoi_encoder": False})
            variants = [*(_ablations(main, data.name) if ablations else []), *(_sweeps(main) if sweeps else [])]
            experiments |= {each.name: each for each in [main, *(variants if index == 0 else [])]}
    return list(experiments.values())


def _parse(spec: str) -> tuple[str, str | None, str | None]:
    """A user's own model or backbone has a colon in its name too."""
    first = spec.partition(":")[0]
    is_plain = ":" not in spec or first in MODELS or first in installed("model")
    if not (parts := re.fullmatch(rf"([^:]+{'' if is_plain else ':[^:]+'})(?::(.*?))??(?::(\d+))?", spec)):
        raise VadError(f"--model {spec}: write NAME, NAME:SET+SET or NAME:SET+SET:STEPS.")
    find_model(model := model_name(parts[1]))
    return model, parts[2], parts[3]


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
