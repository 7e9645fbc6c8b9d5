"""vad-extract"""

from typing import Annotated

from typer import BadParameter, Exit, Option

from ..core import command
from ..core.command import Command, create_app, named_files, reporting

app = create_app()


@app.command(
    cls=Command, epilog=command.example("vad-extract manifest.csv --store features --backbone clip-b32 --crops motion")
)
def main(
    manifest: command.ManifestArgument,
    store: command.StoreOption,
    backbone: Annotated[
        list[str],
        Option(
            metavar="NAME",
            help="clip, clip-b32, motion, i3d, i3d-r50, hotr, detr, timm/NAME or module:Class. May be repeated.",
        ),
    ],
    name: Annotated[
        list[str] | None, Option(metavar="SET", help="The feature set of each backbone. [default: its name]")
    ] = None,
    crops: Annotated[
        str,
        Option(
            help="10, as the papers do; 5; 1 for the whole frame; or motion, which looks where something moves "
            "and skips still footage. Ten crops cost ten times as much as one."
        ),
    ] = "10",
    every_snippet: command.EverySnippetOption = False,
    fps: Annotated[str, Option(help="The rate of a snippet's 16 frames, or native.")] = "30",
    frames_per_snippet: Annotated[int, Option(help="How many frames an image network averages over.")] = 1,
    size: Annotated[int | None, Option(help="The input size of hotr and detr, in pixels.")] = None,
    weights: command.WeightsOption = None,
    replace: command.ReplaceOption = False,
    device: command.DeviceOption = "auto",
    precision: command.PrecisionOption = "auto",
    decoder: command.DecoderOption = "pyav",
    workers: Annotated[int | None, Option(min=1, help="Decoding processes. [default: to suit the device]")] = None,
    batch: Annotated[int | None, Option(min=1, help="Snippets a batch. [default: to suit the device]")] = None,
    shard: Annotated[str | None, Option(metavar="I/N", help="Do only share I of N, counting from 0.")] = None,
    ray: command.RayOption = None,
) -> None:
    """Decode the manifest's videos and store their features. A re-run does only what is missing."""
    try:
        rate = None if fps.lower() == "native" else float(fps)
    except ValueError:
        raise BadParameter("give a number, or native", param_hint="--fps") from None
    with reporting():
        from ..data_manifests import read_manifest
        from . import ExtractOptions, extract_features, plan_targets

        videos = read_manifest(manifest)
        options = ExtractOptions(device, precision, decoder, workers, batch)
        targets = plan_targets(
            backbone,
            names=name or (),
            crops=crops,
            every_snippet=every_snippet,
            fps="native" if rate is None else rate,
            frames_per_snippet=frames_per_snippet,
            size=size,
            weights=named_files(weights),
        )
        summary = extract_features(videos, store, targets, options, replace=replace, shard=shard, ray=ray)
        summary.report()
        raise Exit(summary.exit_status)
