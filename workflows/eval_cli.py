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
        Option(metavar="RUN", help="A run, or a published checkpoint. Repeat it for a mean over seeds."),
    ] = None,
    zero_shot: Annotated[bool, Option("--zero-shot", help="Use the untrained, prompt-based scorer.")] = False,
    scores: Annotated[Path | None, Option(help="Another tool's scores.")] = None,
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
        from ..evaluate.metrics import print_metrics

        if bool(model) + zero_shot + bool(scores) != 1:
            raise VadError("Give exactly one of --model, --zero-shot and --scores.")
        if (prompt or weights) and not zero_shot:
            raise VadError("--prompt and --weights go with --zero-shot.")
        rule = None if threshold is None else detect.EventRule.parse({"threshold": threshold}, "the options")
        evaluator = evaluate.Evaluator(
            read_manifest(manifest), split=split, protocol=protocol, rule=rule, allow_missing=allow_missing
        )
        stack.enter_context(reports.EVALUATION.reserve(out, [manifest, *filter(None, [scores])]))
        if scores:
            evaluations = [evaluator.score_file(scores)]
        elif not store:
            raise VadError("--model and --zero-shot need --store.")
        elif model:
            evaluations = [
                evaluator.run(runs.Run.load(path), store, features or (), trust_recipe=trust_recipe, device=device)
                for path in model
            ]
        else:
            evaluations = [
                evaluator.zero_shot(store, features or (), prompts=prompt or (), weights=named_files(weights))
            ]
        print_metrics(reports.save_evaluation(out, *evaluations))
        print(f"Report: {out / 'report.html'}")
