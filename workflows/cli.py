"""vad-detect, vad-benchmark and vad-demo"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from .. import extract, workflows
from ..core import command
from ..core.command import Command, create_app, example, named_files, reporting
from ..core.errors import VadError

detect_app, benchmark_app, demo_app = create_app(), create_app(), create_app()


@detect_app.command(cls=Command, epilog=example('vad-detect footage --out found --prompt "a person climbing a fence"'))
def detect(
    videos: Annotated[list[Path], Argument(help="Video files, or folders to search.")],
    out: command.ResultsOption,
    model: Annotated[Path | None, Option(help="A run. [default: the untrained, prompt-based scorer]")] = None,
    prompt: command.PromptOption = None,
    only_prompts: Annotated[
        bool, Option("--only-prompts", help="Look for those alone, not the built-in anomalies.")
    ] = False,
    normal_prompt: Annotated[
        list[str] | None, Option(metavar="TEXT", help="Describe something that is normal here.")
    ] = None,
    cameras: Annotated[
        Path | None, Option(help="Zones, prompts and thresholds by camera. [default: OUT/cameras.toml]")
    ] = None,
    threshold: Annotated[
        float | None, Option(min=0, max=1, help="The score to exceed. [default: the detector's own]")
    ] = None,
    false_alarms_per_hour: Annotated[float | None, Option(help="Set the threshold by this rate, and save it.")] = None,
    calibrate: Annotated[
        Path | None, Option(help="Normal footage to measure that rate on. [default: the run's val videos]")
    ] = None,
    smoothing: Annotated[float | None, Option(min=0, help="Seconds to average scores over. [default: 2]")] = None,
    gap: Annotated[float | None, Option(min=0, help="Join events up to this many seconds apart. [default: 2]")] = None,
    every_snippet: command.EverySnippetOption = False,
    fps: Annotated[
        float | None, Option(help="The rate of folders of frames, and of files whose times are absent or wrong.")
    ] = None,
    weights: command.WeightsOption = None,
    device: command.DeviceOption = "auto",
    precision: command.PrecisionOption = "auto",
    decoder: command.DecoderOption = "pyav",
) -> None:
    """Find events in any videos. Writes events.csv, scores.csv and report.html."""
    with reporting():
        if model and (prompt or normal_prompt or only_prompts):
            raise VadError("Prompts are for the untrained scorer, so they cannot go with --model.")
        if false_alarms_per_hour is not None and threshold is not None:
            raise VadError("Give --threshold or --false-alarms-per-hour, not both.")
        if calibrate and false_alarms_per_hour is None:
            raise VadError("--calibrate needs --false-alarms-per-hour.")
        from ..data_manifests.cameras import Cameras
        from ..data_manifests.values import checked_fps
        from ..detect import EventRule
        from ..detect.thresholds import check_rate
        from .detect import find_footage
        from .detection import FINDINGS

        given = {k: v for k, v in {"threshold": threshold, "smoothing": smoothing, "gap": gap}.items() if v is not None}
        EventRule.parse(given, "the options")
        if false_alarms_per_hour is not None:
            check_rate(false_alarms_per_hour)
        file = cameras or out / "cameras.toml"
        fps, settings = checked_fps(fps), Cameras.load(file) if cameras or file.exists() else Cameras()
        if only_prompts and not (prompt or any(camera.prompts for camera in settings.cameras.values())):
            raise VadError("--only-prompts needs a --prompt.")
        inputs = find_footage(videos).videos + (find_footage([calibrate]).videos if calibrate else [])
        how: dict[str, Any] = {
            "every_snippet": every_snippet,
            "weights": named_files(weights),
            "options": extract.ExtractOptions(device, precision, decoder),
        }
        if model:
            detector = workflows.Detector.load(model, **how)
        else:
            detector = workflows.Detector.untrained(prompt or (), normal_prompt or (), only_prompts=only_prompts, **how)
            detector.keep_threshold_in(out)
        detector.rule, detector.fps = detector.rule.model_copy(update=given), fps
        detector.cameras = settings if threshold is None else settings.without_thresholds()
        with FINDINGS.reserve(out, inputs):
            if false_alarms_per_hour is not None:
                detector.calibrate(false_alarms_per_hour, calibrate, cache=out / "features")
            detection = detector.detect(*videos, cache=out / "features")
            if detection.scores:  # With nothing to show, an earlier result is worth more.
                report = detection.save(out)
                detection.print()
                print(f"Report: {report}", flush=True)
        detection.summary.report()
        raise Exit(detection.summary.exit_status)


@benchmark_app.command(cls=Command, epilog=example("vad-benchmark ucf-crime UCF-Crime --out results --dry-run"))
def benchmark(
    dataset: Annotated[str, Argument(help="ucf-crime, xd-violence or shanghaitech.")],
    root: Annotated[Path, Argument(help="The download, or only its annotation files.")],
    out: command.ResultsOption,
    store: Annotated[Path | None, Option(help="A feature store to use and to fill. [default: OUT/store]")] = None,
    model: Annotated[
        list[str] | None, Option(metavar="NAME[:SET+SET[:STEPS]]", help="May be repeated. [default: the papers']")
    ] = None,
    features: Annotated[
        list[str] | None, Option(metavar="SET", help="Backbones or stored sets. [default: the papers']")
    ] = None,
    seeds: Annotated[int, Option(min=1, help="How many.")] = 3,
    steps: Annotated[int | None, Option(min=1, help="[default: the papers']")] = None,
    ablations: Annotated[bool, Option("--ablations", help="Add the papers' ablation tables.")] = False,
    sweeps: Annotated[bool, Option("--sweeps", help="Add sweeps of learning rate, weight decay and top-k.")] = False,
    frames: Annotated[Path | None, Option(help="Video lengths, as a table: video,frames.")] = None,
    crops: Annotated[int | None, Option(help="10, 5 or 1. [default: the papers']")] = None,
    weights: command.WeightsOption = None,
    config: command.ConfigOption = None,
    assignments: command.SetOption = None,
    device: command.DeviceOption = "auto",
    precision: command.PrecisionOption = "auto",
    threads: command.ThreadsOption = None,
    ray: command.RayOption = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only print the plan, with disk and time estimates.")] = False,
) -> None:
    """From a benchmark's download to a table beside the papers' figures. Every stage resumes."""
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
    with reporting():
        print(f"Report: {workflows.run_demo(out, weights=named_files(weights), device=device)}")
