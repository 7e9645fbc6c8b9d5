"""vad-eval"""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Option

from .. import detect, evaluate, reports, runs
from ..core import command
from ..core.command import create_app, named_files, reporting
from ..core.errors import VadError

app = create_app()


@app.command(epilog=command.example("vad-eval manifest.csv --store features --model run --out evaluation"))
def main(
    manifest: command.ManifestArgument,
    out: command.ResultsOption,
    store: Annotated[Path | None, Option(help="The feature store's folder.")] = None,
    model: Annotated[
        list[Path] | None,
        Option(
            metavar="RUN",
            help="A run, or a published checkpoint. Repeat it: seeds give a mean, and other models a column.",
        ),
    ] = None,
    zero_shot: Annotated[bool, Option("--zero-shot", help="Use the untrained, prompt-based scorer.")] = False,
    scores: Annotated[list[Path] | None, Option(metavar="FILE", help="Another tool's scores. May be repeated.")] = None,
    features: Annotated[
        list[str] | None, Option(metavar="SET", help="The feature sets to score. [default: the run's]")
    ] = None,
    split: Annotated[str, Option(help="test, val, train or all.")] = "test",
    protocol: Annotated[str, Option(help="Which frames count: every-frame, dtcl or vadhoi.")] = "every-frame",
    threshold: Annotated[float | None, Option(help="The score of an event. [default: the run's, or 0.5]")] = None,
    allow_missing: Annotated[bool, Option("--allow-missing", help="Leave out videos without scores.")] = False,
    trust_recipe: command.TrustOption = False,
    prompt: command.PromptOption = None,
    weights: command.WeightsOption = None,
    device: command.DeviceOption = "auto",
) -> None:
    """Measure a scorer against the manifest's labels. Writes metrics.json, scores.csv and report.html."""
    with reporting(), ExitStack() as stack:
        from ..data_manifests import read_manifest
        from ..evaluate.wording import print_metrics

        if not (model or zero_shot or scores):
            raise VadError("Give --model, --zero-shot or --scores; or several, to compare them.")
        if (model or zero_shot) and not store:
            raise VadError("--model and --zero-shot need --store.")
        if len({path.resolve() for path in model or []}) < len(model or []):
            raise VadError("The same --model is given twice.")
        loaded, files = [runs.Run.load(path) for path in model or []], named_files(weights)
        if not zero_shot and (prompt or (weights and all(run.model for run in loaded))):
            raise VadError("--prompt and --weights go with --zero-shot.")
        rule = None if threshold is None else detect.EventRule.parse({"threshold": threshold}, "the options")
        evaluator = evaluate.Evaluator(
            read_manifest(manifest),
            split=split,
            protocol=protocol,
            rule=rule,
            allow_missing=allow_missing,
            name=manifest.name,
        )
        stack.enter_context(reports.EVALUATION.reserve(out, [manifest, *(scores or [])]))
        evaluations = [
            evaluator.run(run, store or "", features or (), trust_recipe=trust_recipe, device=device, weights=files)
            for run in loaded
        ]
        if zero_shot:
            evaluations += [evaluator.zero_shot(store or "", features or (), prompts=prompt or (), weights=files)]
        evaluations += map(evaluator.score_file, scores or [])
        if evaluations[1:]:
            reports.save_evaluation(out, comparison := evaluate.Comparison(evaluations))
            comparison.print()
        else:
            print_metrics(reports.save_evaluation(out, *evaluations))
        print(f"Report: {out / 'report.html'}")
