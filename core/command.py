"""What the commands share: exit statuses, signals and common options. It loads fast, for `--help`."""

import errno
import logging
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from .errors import VadError

ManifestArgument = Annotated[Path, typer.Argument(help="The manifest: a .csv or .xlsx file.")]
StoreOption = Annotated[Path, typer.Option(help="The feature store's folder.")]
ResultsOption = Annotated[Path, typer.Option(help="The folder for the results.")]
ReplaceOption = Annotated[bool, typer.Option("--replace", help="Redo videos whose source has changed.")]
DeviceOption = Annotated[str, typer.Option(help="auto, cpu, mps, cuda or cuda:N.")]
PrecisionOption = Annotated[str, typer.Option(help="auto, float32, bfloat16 or float16.")]
DecoderOption = Annotated[str, typer.Option(help="pyav, or decord with that extra installed.")]
WeightsOption = Annotated[
    list[str] | None, typer.Option(metavar="NAME=FILE", help="A local weights file for a backbone.")
]
ConfigOption = Annotated[Path | None, typer.Option(help="A TOML file with [model] and [training] tables.")]
SetOption = Annotated[list[str] | None, typer.Option("--set", metavar="TABLE.KEY=VALUE", help="Override one setting.")]
PromptOption = Annotated[
    list[str] | None, typer.Option(help="Describe an anomaly of your own to the untrained scorer.")
]
TrustOption = Annotated[
    bool, typer.Option("--trust-recipe", help="Vouch that the features are of the kind the model learnt from.")
]
RayOption = Annotated[
    str | None, typer.Option(metavar="[ADDRESS]", help="Spread the work with Ray: locally, or on that cluster.")
]

RESUME = "Finished work is kept: run the same command again to go on."


class RayCommand(typer.core.TyperCommand):
    """Lets `--ray` stand without a value, which Typer cannot declare."""

    def parse_args(self, ctx: typer.Context, args: list[str]) -> list[str]:  # type: ignore[override]
        following = [*args[1:], "-"]
        args = [
            "--ray=local" if word == "--ray" and after.startswith("-") else word
            for word, after in zip(args, following, strict=False)
        ]
        return super().parse_args(ctx, args)


def create_app(about: str | None = None) -> typer.Typer:
    return typer.Typer(help=about, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


def named_files(pairs: list[str] | None) -> dict[str, Path]:
    for pair in pairs or []:
        if "=" not in pair:
            raise VadError(f"--weights {pair}: write NAME=FILE, such as i3d=model_rgb.pth.")
    return {name: Path(file).expanduser() for name, file in (pair.split("=", 1) for pair in pairs or [])}


@contextmanager
def reporting() -> Iterator[None]:
    """Show the log, and turn errors and signals into a message and an exit status."""
    from .progress import console, log

    warned = set[str]()

    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            message = record.getMessage()
            if record.levelno < logging.WARNING:
                console.print(message)
            elif message not in warned:  # A benchmark meets the same cause in each of its runs.
                warned.add(message)
                console.print(f"Warning: {message}")

    def terminate(number: int, _: object) -> None:
        raise KeyboardInterrupt(number)

    def leave(message: str, status: int = 2) -> None:
        print(message, file=sys.stderr)
        raise typer.Exit(status)

    log.handlers, log.propagate = [Handler()], False
    log.setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, terminate)
    try:
        yield
    except VadError as error:
        leave(f"Error: {error}")
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        leave(f"Error: the disk is full ({error}). Free some space. {RESUME}" if full else f"Error: {error}")
    except UnicodeEncodeError as error:
        near = error.object[max(error.start - 40, 0) : error.end + 20]
        leave(f"Error: the name near {near!a} is not valid Unicode. Rename that file.")
    except KeyboardInterrupt as stop:
        leave(f"Stopped. {RESUME}", 128 + (stop.args[0] if stop.args else signal.SIGINT))
