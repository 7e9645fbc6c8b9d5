"""Layout, packaging and deployment."""

import ast
import subprocess
import sys
import tomllib
from graphlib import TopologicalSorter
from importlib.metadata import distribution
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = [
    "core",
    "data_manifests",
    "store",
    "models",
    "runs",
    "extract",
    "detect",
    "evaluate",
    "train",
    "findings",
    "reports",
    "review",
    "workflows",
]
COMMANDS = {point.name: point.value for point in distribution("vad-pipeline").entry_points}


def package_of(file):
    return ".".join(["vad", *file.relative_to(ROOT).parent.parts])


def module_of(file):
    return package_of(file) if file.stem == "__init__" else f"{package_of(file)}.{file.stem}"


def imports_of(file):
    """Wherever they stand: at the top, inside a function, or for types alone."""
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package_of(file))
            yield from (f"{module}.{a.name}" if f"{module}.{a.name}" in FILES else module for a in node.names)


FILES = {
    module_of(file): file for pattern in ("*.py", "*.pyi") for layer in LAYERS for file in (ROOT / layer).rglob(pattern)
}
IMPORTS = {module: set(imports_of(file)) & FILES.keys() for module, file in FILES.items()}


def packages_used_by(layer):
    return {name.split(".")[1] for module, names in IMPORTS.items() if module.split(".")[1] == layer for name in names}


@pytest.mark.parametrize("layer", LAYERS)
def test_a_package_imports_only_those_above_it(layer):
    assert layer in packages_used_by(layer) <= set(LAYERS[: LAYERS.index(layer) + 1])


def test_there_is_no_circle_of_imports():
    assert len(list(TopologicalSorter(IMPORTS).static_order())) == len(FILES) > 100


def test_detection_knows_no_store_and_no_video():
    assert packages_used_by("detect") == {"core", "runs", "detect"}


def test_every_package_is_shipped():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    assert set(listed) == {package_of(file) for layer in LAYERS for file in (ROOT / layer).rglob("*.py")}


@pytest.mark.parametrize("command", COMMANDS)
def test_help_answers_without_torch(command):
    module, app = COMMANDS[command].split(":")
    code = f"import sys; sys.modules.update(torch=None, numpy=None); from {module} import {app}; {app}(['--help'])"
    assert (
        "Usage:"
        in subprocess.run([sys.executable, "-P", "-c", code], capture_output=True, text=True, check=True).stdout
    )
