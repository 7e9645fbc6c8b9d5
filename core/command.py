"""What the commands share: exit statuses, signals and common options. It loads fast, for `--help`."""

import atexit
import errno
import gc
import logging
import re
import signal
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated

import typer

from .addresses import MISTAKEN, hidden
from .errors import DISK_IS_FULL, VadError, is_out_of_memory, listing

ManifestArgument = Annotated[Path, typer.Argument(help="The manifest: a .csv or .xlsx file.")]
StoreOption = Annotated[Path, typer.Option(help="The feature store's folder.")]
ResultsOption = Annotated[Path, typer.Option(help="The folder for the results.")]
ReplaceOption = Annotated[bool, typer.Option("--replace", help="Redo videos whose source has changed.")]
DeviceOption = Annotated[str, typer.Option(help="auto, cpu, mps, cuda or cuda:N.")]
PrecisionOption = Annotated[str, typer.Option(help="auto, float32, bfloat16 or float16.")]
BoardOption = Annotated[
    Path | None, typer.Option(help="Log to that folder for TensorBoard, with that extra installed.")
]
ThreadsOption = Annotated[int | None, typer.Option(min=1, help="CPU threads to train on. [default: every core]")]
DecoderOption = Annotated[str, typer.Option(help="pyav, or decord with that extra installed.")]
WeightsOption = Annotated[
    list[str] | None, typer.Option(metavar="NAME=FILE", help="A local weights file for a backbone.")
]
ConfigOption = Annotated[Path | None, typer.Option(help="A TOML file with [model] and [training] tables.")]
SetOption = Annotated[list[str] | None, typer.Option("--set", metavar="TABLE.KEY=VALUE", help="Override one setting.")]
PromptOption = Annotated[
    list[str] | None, typer.Option(metavar="TEXT", help="Describe an anomaly of your own to the untrained scorer.")
]
EverySnippetOption = Annotated[bool, typer.Option("--every-snippet", help="Decode and look at still footage too.")]
TrustOption = Annotated[
    bool, typer.Option("--trust-recipe", help="Vouch that the features are of the kind the model learnt from.")
]
RayOption = Annotated[
    str | None, typer.Option(metavar="[ADDRESS]", help="Spread the work with Ray: locally, or on that cluster.")
]

GARBAGE_AFTER = 50_000
RESUME = "Finished work is kept: run the same command again to go on."


class Command(typer.core.TyperCommand):
    """For what Typer cannot declare: `--ray` without a value, and a list of arguments without its Python type."""

    def get_help(self, ctx: typer.Context) -> str:  # type: ignore[override]
        return re.sub(r"<list\[\w+\]>", lambda match: " " * len(match[0]), super().get_help(ctx))

    def parse_args(self, ctx: typer.Context, args: list[str]) -> list[str]:  # type: ignore[override]
        following = [*args[1:], "-"]
        args = [
            "--ray=local" if word == "--ray" and after.startswith("-") else word
            for word, after in zip(args, following, strict=False)
        ]
        try:
            return super().parse_args(ctx, args)
        except Exception as error:
            if hasattr(error, "message"):  # A usage error repeats what was typed.
                error.message = hidden(error.message)
            raise


def create_app(about: str | None = None, epilog: str | None = None) -> typer.Typer:
    return typer.Typer(
        help=about, epilog=epilog, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False
    )


def named_files(pairs: list[str] | None) -> dict[str, Path]:
    for pair in pairs or []:
        if "=" not in pair:
            raise VadError(f"--weights {pair}: write NAME=FILE, such as i3d=model_rgb.pth.")
    return {name: Path(file).expanduser() for name, file in (pair.split("=", 1) for pair in pairs or [])}


def example(*lines: str) -> str:
    """For the end of a help text. Click leaves a paragraph that starts with a backspace as it is."""
    return "\b\nExample:\n" + "\n".join(f"  {line}" for line in lines)


class _Messages(logging.Handler):
    """Shows the log, but holds back what was passed over until the end."""

    def __init__(self) -> None:
        super().__init__()
        self._warned = set[str]()
        self.passed_over: dict[tuple[bool, str], dict[object, None]] = defaultdict(dict)
        """Names, by whether they may be footage and by the reason."""

    def emit(self, record: logging.LogRecord) -> None:
        message, warning = record.getMessage(), record.levelno >= logging.WARNING
        if passed_over := getattr(record, "passed_over", None):
            self.passed_over[warning, passed_over[1]][passed_over[0]] = None
        elif not warning:
            self._show(message)
        elif message not in self._warned:  # A benchmark meets the same cause in each of its runs.
            self._warned.add(message)
            self._show(f"Warning: {message}")

    @staticmethod
    def _show(message: str) -> None:
        from tqdm import tqdm

        with suppress(OSError):  # The work may go on, though its log is on a full disk.
            tqdm.write(message, sys.stderr)
            sys.stderr.flush()

    def account(self) -> None:
        from .progress import some_of

        if self.passed_over:
            lines = [
                f"{'FOOTAGE MAY BE MISSED in ' * footage}{some_of(names)}: {reason}"
                for (footage, reason), names in sorted(self.passed_over.items(), key=lambda item: item[0])
            ]
            print(listing(f"Passed over {sum(map(len, self.passed_over.values())):,}:", lines), file=sys.stderr)


@contextmanager
def reporting() -> Iterator[None]:
    """Show the log, end with what was passed over, and turn errors and signals into a message and an exit status."""
    from .progress import log

    def terminate(number: int, _: object) -> None:
        raise KeyboardInterrupt(number)

    messages, status, last_words = _Messages(), 0, ""
    log.handlers, log.propagate = [messages], False
    log.setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, terminate)
    # What importing torch makes lives on, and searching it for garbage would be a third of a short job.
    gc.set_threshold(GARBAGE_AFTER)
    atexit.register(gc.freeze)
    try:
        yield
    except typer.Exit as leaving:
        status = leaving.exit_code
    except KeyboardInterrupt as stop:
        status, last_words = 128 + (stop.args[0] if stop.args else signal.SIGINT), f"Stopped. {RESUME}"
    except Exception as error:
        if not (explanation := _explain(error)):
            raise
        status, last_words = 2, f"Error: {hidden(explanation, MISTAKEN)}"
    sys.stdout.flush()
    messages.account()
    if last_words:
        print(last_words.encode(errors="backslashreplace").decode(), file=sys.stderr)
    sys.stderr.flush()
    raise typer.Exit(status or int(any(footage for footage, _ in messages.passed_over)))


def _explain(error: Exception) -> str | None:
    """None for a fault of ours, whose traceback is wanted."""
    if isinstance(error, VadError):
        return str(error)
    if is_out_of_memory(error):
        return (
            f"there is not enough memory ({str(error)[:200] or 'none is left'}). Raise any cap on it (ulimit -v, or "
            f"the container's), or lower --batch, --workers or training.batch. {RESUME}"
        )
    if isinstance(error, OSError):
        if error.errno in DISK_IS_FULL:
            return f"the disk is full ({error}). Free some space. {RESUME}"
        if error.errno in (errno.EACCES, errno.EROFS):
            return f"{error}. Give this user access to it, or choose another place."
        return str(error)
    if isinstance(error, UnicodeEncodeError):
        return f"the name near {error.object[max(error.start - 40, 0) : error.end + 20]!a} is not UTF-8. Rename it."
    return None
