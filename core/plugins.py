"""Models and backbones from users' own code.

Code is imported only if it is installed with an entry point, or if the user names it. What a run or a store names
is never enough, since those travel between people.
"""

import os
import sys
from collections.abc import Mapping
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

from .errors import VadError

VARIABLE = "VAD_PLUGINS"
"""Modules or files that the user vouches for, between commas."""


def admit(name: str) -> str:
    """Import a `module:Class` or `file.py:Class` that the user gave. Returns the name that runs and stores keep."""
    place, colon, attribute = name.rpartition(":")
    if not colon:
        return name
    module = _import(place)
    file = getattr(sys.modules[module], "__file__", None)
    named = file if file and Path(file).stem == module else module  # Workers that this process starts need it too.
    os.environ[VARIABLE] = ",".join(dict.fromkeys([*_vouched_for(), named]))
    return f"{module}:{attribute}"


def installed(kind: str) -> dict[str, EntryPoint]:
    return {point.name: point for point in entry_points(group=f"vad.{kind}s")}


def find(kind: str, name: str, built_in: Mapping[str, Any]) -> Any:
    """`kind` is model or backbone. It imports nothing for a `module:Class` that was not admitted or vouched for."""
    if name in built_in:
        return built_in[name]
    points = installed(kind)
    if point := points.get(name) or next((each for each in points.values() if each.value == name), None):
        return point.load()
    module, colon, attribute = name.partition(":")
    if not colon:
        choices = ", ".join([*built_in, *points])
        raise VadError(f"Unknown {kind} {name!r}. Choose from: {choices}; or give your own as module:Class.")
    if module == "__main__" and attribute not in vars(sys.modules[module]):
        scripts = (_import(place) for place in _vouched_for())
        if not (module := next((each for each in scripts if attribute in vars(sys.modules[each])), "")):
            raise VadError(
                f"The {kind} {attribute} was in the script that used it. Put that script's work under "
                f"`if __name__ == '__main__':`, and if you trust it, name it: {VARIABLE}=SCRIPT.py"
            )
    for place in _vouched_for():
        if module == (Path(place).stem if place.endswith(".py") else place):
            _import(place)  # It refuses a second file of that name.
    if module not in sys.modules:
        raise VadError(
            f"The {kind} {name!r} is in code of its own, which is not run unasked. "
            f"If you trust it, name its file or module: {VARIABLE}={module}{'.py' * ('.' not in module)}"
        )
    if (found := vars(sys.modules[module]).get(attribute)) is None:
        raise VadError(f"The module {module} has no {attribute!r}.")
    return found


def _vouched_for() -> list[str]:
    return [place.strip() for place in os.environ.get(VARIABLE, "").split(",") if place.strip()]


def _import(place: str) -> str:
    """A module is looked for among the installed ones, and then in the current folder."""
    file = Path(place).expanduser().resolve() if place.endswith(".py") else None
    module, folder = (file.stem, file.parent) if file else (place, Path.cwd())
    if file and not file.is_file():
        raise VadError(f"{place}: no such file.")
    if not all(part.isidentifier() for part in module.split(".")):
        raise VadError(f"{module!r} cannot name a module. Use letters, digits and underscores.")
    sys.path += [str(folder)] * (str(folder) not in sys.path)
    try:
        found = getattr(import_module(module), "__file__", None)
    except ModuleNotFoundError as error:
        raise VadError(f"{place} cannot be imported: {error}.") from None
    if file and not (found and file.samefile(found)):
        raise VadError(f"{place} has the name of another module, {found or module}. Rename it.")
    return module
