"""vad-train"""

from pathlib import Path
from typing import Annotated

from typer import Option

from .. import train
from ..core import command
from ..core.command import create_app, reporting

app = create_app()


@app.command(epilog=command.example("vad-train manifest.csv --store features --features clip --out run"))
def main(
    manifest: command.ManifestArgument,
    store: command.StoreOption,
    features: Annotated[list[str], Option(metavar="SET", help="A feature set. Repeat it to use several.")],
    out: Annotated[Path, Option(help="The run's folder.")],
    model: Annotated[
        str | None, Option(help="contrast, dtcl, rtfm, vadhoi or module:Class. [default: contrast]")
    ] = None,
    preset: Annotated[str | None, Option(help="Named settings, such as paper.")] = None,
    seed: Annotated[int, Option(min=0, max=2**32 - 1)] = 0,
    steps: Annotated[int | None, Option(min=1, help="[default: to suit the data]")] = None,
    select: Annotated[str | None, Option(help="Keep the last weights, or the best on val or test.")] = None,
    teacher: Annotated[Path | None, Option(help="For vadhoi: a run or a score file. [default: train contrast]")] = None,
    config: command.ConfigOption = None,
    assignments: command.SetOption = None,
    device: command.DeviceOption = "auto",
    precision: command.PrecisionOption = "auto",
    threads: command.ThreadsOption = None,
    tensorboard: command.BoardOption = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the run that is in --out.")] = False,
) -> None:
    """Learn when anomalies happen from the training videos' labels. An interrupted run resumes."""
    with reporting():
        from ..core.device import use_threads
        from ..core.records import merge, read_config
        from ..data_manifests import read_manifest
        from ..models import DEFAULT_MODEL

        use_threads(threads)
        flags = {name: value for name, value in {"steps": steps, "select": select}.items() if value}
        run = train.train_model(
            read_manifest(manifest),
            store,
            features,
            out,
            model=model or DEFAULT_MODEL,
            preset=preset,
            config=merge(read_config(config, assignments or ()), {"training": flags}),
            seed=seed,
            teacher=teacher,
            device=device,
            precision=precision,
            overwrite=overwrite,
            tensorboard=tensorboard,
        )
        print(f"Run: {out} ({run.name}; {run.selection})")
