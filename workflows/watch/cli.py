"""vad-watch"""

import math
import signal
import threading
from functools import partial
from typing import Annotated

from typer import Argument, Exit, Option

from ... import extract
from ...core import command
from ...core.command import Command, create_app, example, reporting
from .. import detector_options as shared

TRAINED_GAP = 5.0

app = create_app()


@app.command(cls=Command, epilog=example("vad-watch 'gate=${GATE_ADDRESS}' --out found --notify mqtt://localhost/vad"))
def watch(
    out: command.ResultsOption,
    sources: Annotated[
        list[str] | None,
        Argument(
            help="An rtsp or http address, or a folder that a recorder writes into. NAME=SOURCE names it.",
        ),
    ] = None,
    model: shared.Model = None,
    notify: Annotated[list[str] | None, Option(metavar="URL", help="Where to send alerts, as apprise has it.")] = None,
    seconds: Annotated[float | None, Option("--for", min=0, metavar="SECONDS", help="Stop after so long.")] = None,
    prompt: command.PromptOption = None,
    only_prompts: shared.OnlyPrompts = False,
    normal_prompt: shared.NormalPrompt = None,
    cameras: shared.CamerasFile = None,
    threshold: shared.Threshold = None,
    false_alarms_per_hour: shared.Rate = None,
    calibrate: shared.Calibrate = None,
    smoothing: Annotated[float, Option(min=0, max=1, help="Seconds to average scores over.")] = 0,
    gap: Annotated[
        float | None, Option(min=0, help="Join events up to this many seconds apart. [default: 5, or 10 untrained]")
    ] = None,
    keep_gb: shared.KeepGb = 10,
    every_snippet: command.EverySnippetOption = False,
    fps: shared.Fps = None,
    weights: command.WeightsOption = None,
    device: command.DeviceOption = "auto",
    precision: command.PrecisionOption = "auto",
) -> None:
    """Watch live cameras and recorders' folders. Prints a line of JSON for each event, and sends alerts.

    With no source, it takes those of cameras.toml.
    """
    with reporting():
        rule = {"threshold": threshold, "smoothing": smoothing, "gap": gap}
        options = shared.DetectorOptions(
            *(out, model, prompt or [], normal_prompt or [], only_prompts, cameras, rule),
            *(false_alarms_per_hour, calibrate, every_snippet, fps, weights),
        )
        settings = options.check()
        from .alerts import Courier
        from .sources import plan_sources

        planned = plan_sources(sources or [], settings)
        couriers = [
            Courier(each, place) for place, each in enumerate(dict.fromkeys([*settings.notify, *(notify or [])]), 1)
        ]
        from .watch import watch

        detector = options.detector(settings, extract.ExtractOptions(device, precision))
        if gap is None and not detector.rule.lulls:
            detector.rule = detector.rule.model_copy(update={"gap": TRAINED_GAP})
        if false_alarms_per_hour is not None:
            detector.calibrate(false_alarms_per_hour, calibrate, cache=out / "features")
        stop = threading.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: stop.set())
        summary = watch(
            detector,
            planned,
            out,
            couriers,
            stop=stop,
            seconds=math.inf if seconds is None else seconds,
            keep_gb=keep_gb,
            announce=partial(print, flush=True),
            settings=options.check,
        )
        raise Exit(summary.exit_status)
