"""vad-detect, vad-benchmark and vad-demo"""

import shlex
import shutil
import sys
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from .. import extract, workflows
from ..core import command
from ..core.addresses import ADDRESS
from ..core.command import Command, create_app, example, named_files, reporting
from ..core.errors import VadError
from . import detector_options as shared

detect_app, benchmark_app, demo_app = create_app(), create_app(), create_app()


@detect_app.command(cls=Command, epilog=example('vad-detect footage --out found --prompt "a person climbing a fence"'))
def detect(
    videos: Annotated[list[Path], Argument(help="Video files, or folders to search.")],
    out: command.ResultsOption,
    model: shared.Model = None,
    prompt: command.PromptOption = None,
    only_prompts: shared.OnlyPrompts = False,
    normal_prompt: shared.NormalPrompt = None,
    cameras: shared.CamerasFile = None,
    threshold: shared.Threshold = None,
    false_alarms_per_hour: shared.Rate = None,
    calibrate: shared.Calibrate = None,
    smoothing: Annotated[float | None, Option(min=0, help="Seconds to average scores over. [default: 2]")] = None,
    gap: Annotated[
        float | None, Option(min=0, help="Join events up to this many seconds apart. [default: 2, or 10 untrained]")
    ] = None,
    every_snippet: command.EverySnippetOption = False,
    as_json: Annotated[bool, Option("--json", help="Print only a line of JSON for each new event.")] = False,
    keep_gb: shared.KeepGb = 10,
    fps: shared.Fps = None,
    weights: command.WeightsOption = None,
    device: command.DeviceOption = "auto",
    precision: command.PrecisionOption = "auto",
    decoder: command.DecoderOption = "pyav",
) -> None:
    """Find events in any videos. Writes events.csv, scores.csv and report.html."""
    with reporting():
        rule = {"threshold": threshold, "smoothing": smoothing, "gap": gap}
        options = shared.DetectorOptions(
            *(out, model, prompt or [], normal_prompt or [], only_prompts, cameras, rule),
            *(false_alarms_per_hour, calibrate, every_snippet, fps, weights),
        )
        if any(ADDRESS.search(str(path)) and not path.exists() for path in videos):
            raise VadError("vad-detect reads files and folders. For a live camera, use vad-watch.")
        settings = options.check()
        from ..findings import FINDINGS
        from .detect import find_footage

        inputs = find_footage(videos).videos + (find_footage([calibrate]).videos if calibrate else [])
        detector = options.detector(settings, extract.ExtractOptions(device, precision, decoder))
        with FINDINGS.reserve(out, inputs):
            if false_alarms_per_hour is not None:
                detector.calibrate(false_alarms_per_hour, calibrate, cache=out / "features")
            detection = detector.detect(*videos, cache=out / "features")
            if detection.scores:  # With nothing to show, an earlier result is worth more.
                report = detection.save(out, keep_gb=keep_gb, announce=partial(print, flush=True) if as_json else None)
                with redirect_stdout(sys.stderr if as_json else sys.stdout):
                    detection.print()
                    print(f"Report: {report}", flush=True)
        detection.summary.report()
        raise Exit(detection.summary.exit_status)


@benchmark_app.command(cls=Command, epilog=example("vad-benchmark ucf-crime UCF-Crime --out results --dry-run"))
def benchmark(
    dataset: Annotated[str, Argument(help="ucf-crime, xd-violence or shanghaitech; or any manifest.")],
    out: command.ResultsOption,
    root: Annotated[Path | None, Argument(help="That data set's download, or only its annotation files.")] = None,
    store: Annotated[Path | None, Option(help="A feature store to use and to fill. [default: OUT/store]")] = None,
    model: Annotated[
        list[str] | None,
        Option(metavar="NAME[:SET+SET[:STEPS]]", help="NAME may be module:Class. [default: the papers']"),
    ] = None,
    features: Annotated[
        list[str] | None, Option(metavar="SET", help="Backbones or stored sets. [default: the papers']")
    ] = None,
    seeds: Annotated[int, Option(min=1, help="How many.")] = 3,
    steps: Annotated[int | None, Option(min=1, help="[default: the papers']")] = None,
    ablations: Annotated[bool, Option("--ablations", help="Add the papers' ablation tables.")] = False,
    sweeps: Annotated[bool, Option("--sweeps", help="Add sweeps of learning rate, weight decay and top-k.")] = False,
    frames: Annotated[Path | None, Option(help="Video lengths, as a table: video,frames.")] = None,
    crops: Annotated[str | None, Option(help="10, 5, 1 or motion. [default: the papers']")] = None,
    weights: command.WeightsOption = None,
    config: command.ConfigOption = None,
    assignments: command.SetOption = None,
    device: command.DeviceOption = "auto",
    precision: command.PrecisionOption = "auto",
    threads: command.ThreadsOption = None,
    ray: command.RayOption = None,
    tensorboard: command.BoardOption = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only print the plan, with disk and time estimates.")] = False,
) -> None:
    """From a benchmark's download, or any manifest, to a table of models in CSV, Markdown and LaTeX."""
    with reporting():
        from ..core.device import use_threads
        from ..core.records import merge, read_config

        use_threads(threads)
        settings = merge(read_config(config, assignments or ()), {"training": {"steps": steps}} if steps else {})
        summary = workflows.run_benchmark(
            dataset,
            root,
            out,
            workflows.plan_experiments(
                dataset, model or (), features or (), settings, ablations=ablations, sweeps=sweeps
            ),
            store=store,
            seeds=seeds,
            frames=frames,
            crops=crops,
            weights=named_files(weights),
            options=extract.ExtractOptions(device, precision),
            ray=ray,
            tensorboard=tensorboard,
            dry_run=dry_run,
        )
        raise Exit(summary.exit_status)


@demo_app.command(epilog=example("vad-demo --out vad-demo"))
def demo(
    out: command.ResultsOption = Path("vad-demo"),
    weights: command.WeightsOption = None,
    device: command.DeviceOption = "auto",
) -> None:
    """Render a few synthetic scenes, and run every stage on them with the real CLIP weights."""
    try:
        with reporting():
            print(f"Report: {workflows.run_demo(out, weights=named_files(weights), device=device)}")
    except Exit as leaving:
        if leaving.exit_code:
            raise
    beside = Path(sys.argv[0]).with_name("vad-review")  # `make demo` activates no environment.
    name = "vad-review" if shutil.which("vad-review") or not beside.exists() else str(beside)
    print(f"To watch the events, and say which are right:\n  {shlex.join([name, str(out / 'found')])}", flush=True)
