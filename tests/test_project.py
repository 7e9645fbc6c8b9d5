"""Layout, packaging and deployment."""

import ast
import subprocess
import sys
import tomllib
from importlib.metadata import distribution
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = ["core", "data_manifests", "store", "models", "runs", "extract", "evaluate", "train", "workflows"]
COMMANDS = {point.name: point.value for point in distribution("vad-pipeline").entry_points}


def package_of(file):
    return ".".join(["vad", *file.relative_to(ROOT).parent.parts])


@pytest.mark.parametrize("layer", LAYERS)
def test_a_package_imports_only_those_above_it(layer):
    imported = set()
    for file in (ROOT / layer).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), package_of(file))
                imported |= {f"{module}.{alias.name}" for alias in node.names}
    used = {name.split(".")[1] for name in imported if name.startswith("vad.")}
    assert layer in used and used <= set(LAYERS[: LAYERS.index(layer) + 1])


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
