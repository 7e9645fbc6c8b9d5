"""The commands, through their installed entry points."""

import itertools
import multiprocessing
import os
import resource
import signal
import sys
from importlib.metadata import entry_points
from types import SimpleNamespace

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


def start(output, command, *arguments, limits=None, strike=None):
    """In a process of its own, printing to the file `output`, which ends with how often it moved or removed a file.

    `strike` is (count, signal): it sends itself the signal as it is about to do so for that time.
    """
    process = CHILDREN.Process(target=_child, args=(output, command, list(map(str, arguments)), limits, strike))
    process.start()
    return process


def finish(output, command, *arguments, **options):
    """As `start`, and wait. Returns the exit status and all that it printed."""
    process = start(output, command, *arguments, **options)
    process.join()
    return process.exitcode, output.read_text()


def _child(output, command, arguments, limits, strike):
    from vad.train import loop

    app, changes = app_of(command), itertools.count(1)
    loop.time = SimpleNamespace(monotonic=itertools.count().__next__)  # Checkpoints come by steps, not by the clock.
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A job in the background ignores it.
    with output.open("w") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    for kind, limit in (limits or {}).items():
        resource.setrlimit(kind, (limit, limit))

    def count(event, details):
        changing = event in ("os.rename", "os.remove") and str(details[0]).startswith(str(output.parent))
        if changing and os.path.lexists(details[0]) and next(changes) == (strike and strike[0]):
            os.kill(os.getpid(), strike[1])

    sys.addaudithook(count)
    try:
        app(arguments)
    finally:
        print(next(changes) - 1, flush=True)


if __name__ == "__main__":
    app_of(sys.argv[1])(sys.argv[2:])
