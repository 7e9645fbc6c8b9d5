"""The benchmark's one table, in the terminal, as CSV, Markdown and LaTeX, and as a page."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ... import evaluate, reports
from ...core.files import write_text
from ...core.progress import print_table
from ...data_manifests.tables import write_table
from ...evaluate.wording import METRICS, caveats
from .data import Data
from .papers import HEADLINES
from .plan import Experiment
from .typeset import as_latex, as_markdown


@dataclass(frozen=True)
class Row:
    experiment: Experiment
    seeds: Sequence[dict[str, Any]]
    """Each seed's results."""
    notes: Sequence[str] = ()

    @property
    def partial(self) -> str:
        return str(self.seeds[0].get("partial", ""))

    @property
    def selected_on(self) -> str | None:
        best = self.seeds[0]["best_as_paper"]
        return best and ("test" if best["selected_on_test"] else "val")

    def was_tested_like(self, other: dict[str, Any]) -> bool:
        """Results of format 1 lack the third input, the hash of the labels."""
        own = self.seeds[0]
        return all(
            own["last"][count] == other["last"][count] for count in ("videos", "frames", "abnormal_frames")
        ) and all(ours == theirs for ours, theirs in zip(own["inputs"][2:], other["inputs"][2:], strict=False))

    def was_trained_like(self, other: dict[str, Any]) -> bool:
        return len({each["learnt_from"] for each in (self.seeds[0], other) if "learnt_from" in each}) < 2

    def figure(self, rule: str, metric: str) -> tuple[float | None, float | None]:
        """The mean over seeds, and the standard deviation."""
        if not all(results[rule] for results in self.seeds):
            return None, None
        summary = evaluate.across_seeds([results[rule] for results in self.seeds])
        return summary[metric], summary["spread"].get(metric)


def write_results(data: Data, rows: Sequence[Row], out: Path) -> None:
    metric = data.facts.metric
    splits = sorted({row.selected_on for row in rows if row.selected_on})
    columns = {
        "Last step": ("last", metric),
        "Last step, AUC_sub": ("last", "auc_sub"),
        "Last step, paper's protocol": ("last_as_paper", metric),
        f"Best on {' or '.join(splits)}, paper's protocol": ("best_as_paper", metric),
    }
    facts = ["model", "features", "variant", "steps", "seeds"]
    exact, shown = [], []
    for row in rows:
        experiment, figures = row.experiment, [row.figure(*column) for column in columns.values()]
        known = [
            experiment.model,
            " + ".join(experiment.features),
            experiment.variant,
            row.seeds[0]["steps"],
            len(row.seeds),
        ]
        exact.append([*known, *(value for figure in figures for value in figure), experiment.paper, row.partial])
        paper = "partial" if row.partial else _per_cent(experiment.paper, None)
        shown.append([*map(str, known), *(_per_cent(*figure) for figure in figures), paper])
    names = [f"{rule}_{name}{suffix}" for rule, name in columns.values() for suffix in ("", "_std")]
    write_table(out / "results.csv", [*facts, *names, "paper", "partial"], exact)

    title, header = f"{data.name}: {METRICS[metric].name}, in per cent", [*map(str.title, facts), *columns, "Paper"]
    filled = [place for place in range(len(header)) if any(row[place] for row in shown)]
    if all(row.experiment.protocol == "every-frame" for row in rows):
        filled = [place for place in filled if header[place] != "Last step, paper's protocol"]
    words = sum(place < 3 for place in filled)
    header, *shown = ([row[place] for place in filled] for row in [header, *shown])
    tested = [] if data.official else [row.seeds[0]["last"] for row in rows]
    own = [line for each in tested for line in [f"It rests on {each['rests_on'][metric]}.", *caveats(each)]]
    notes = [
        *(
            f"PARTIAL: a row so marked rests on {partial}, and cannot be set beside the paper's figure."
            for partial in dict.fromkeys(row.partial for row in rows if row.partial)
        ),
        *["Figures are the mean over seeds, ± the standard deviation."] * any(row.seeds[1:] for row in rows),
        *["AUC_sub is the frame AUC within abnormal videos."] * ("Last step, AUC_sub" in header),
        *["Best on test is the papers' custom: it is selected on the test split, and so optimistic."]
        * ("test" in splits),
        *(f"{row.experiment.name} was selected on val." for row in rows if splits[1:] and row.selected_on == "val"),
        *dict.fromkeys(own),
        *_notes_on_features(data.name, [row.experiment for row in rows]),
        *dict.fromkeys(note for row in rows for note in row.notes),
        *(
            f"{row.experiment.name} was {done} on other videos or labels than the last row."
            for row in rows
            for done, is_alike in {"trained": row.was_trained_like, "tested": row.was_tested_like}.items()
            if not is_alike(rows[-1].seeds[0])
        ),
    ]
    links = {f"runs/{row.experiment.name}/seed-0/evaluation/report.html": row.experiment.name for row in rows}
    write_text(out / "results.md", as_markdown(title, header, shown, notes, words))
    write_text(out / "results.tex", as_latex(title, header, shown, notes, words))
    reports.write_page(
        out / "report.html", "table.html", title=title, header=header, rows=shown, notes=notes, links=links
    )
    print_table(title, header, shown)
    print("\n".join(notes))


def _per_cent(mean: float | None, spread: float | None) -> str:
    return "" if mean is None else f"{100 * mean:.2f}" + ("" if spread is None else f" ± {100 * spread:.2f}")


def _notes_on_features(dataset: str, experiments: Sequence[Experiment]) -> list[str]:
    notes = []
    for each in experiments:
        if each.paper and (each.model, each.features) not in HEADLINES[dataset]:
            note = f"{each.model} ran on {' + '.join(each.features)}; the paper's figure is for other features."
            if each.model == "vadhoi" and each.features[1:] not in [(), ("hotr",)]:
                note += f" Its second stream is {each.features[1]}, not HOTR's interactions."
            notes.append(note)
    return list(dict.fromkeys(notes))
