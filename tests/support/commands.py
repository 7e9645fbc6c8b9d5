"""The commands, through their installed entry points."""

import multiprocessing
import os
import resource
import signal
import sys
from importlib.metadata import entry_points

from typer.testing import CliRunner

from . import trivial  # noqa: F401

# Children start in milliseconds, with everything imported, so that a signal lands in the work itself.
CHILDREN = multiprocessing.get_context("forkserver")
CHILDREN.set_forkserver_preload([__name__, "vad.extract.extractor", "vad.train.training", "torch._dynamo"])


def app_of(command):
    return entry_points(group="console_scripts")[command].load()


def run(command, *arguments, status=0):
    """In this process. Returns all that it printed."""
    result = CliRunner().invoke(app_of(command), list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def start(output, command, *arguments, file_limit=None):
    """In a process of its own, printing to the file `output`."""
    process = CHILDREN.Process(target=_child, args=(output, command, list(map(str, arguments)), file_limit))
    process.start()
    return process


def _child(output, command, arguments, file_limit):
    from vad.train import loop

    loop.CHECKPOINT_SECONDS = 0.05
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A job in the background ignores it.
    with output.open("w") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    if file_limit:
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_limit, file_limit))
    app_of(command)(arguments)


if __name__ == "__main__":
    app_of(sys.argv[1])(sys.argv[2:])
