"""Whether a user's class is the one that it was."""

import ast
import hashlib
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path

DEFINITIONS = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef


@cache
def code_hash(kind: type) -> str:
    """Of its file and the user's files that it imports, as they are at the first call. Empty if it has no file.

    Comments, docstrings and layout do not count; nor, in its own file, a script's part and definitions that are unused.
    """
    module = sys.modules.get(kind.__module__)
    try:
        tree = _read(file := getattr(module, "__file__", None) or "")
        tree.body = _in_use(tree.body, kind.__qualname__.partition(".")[0])
        trees = {file: tree}
        _gather(tree, getattr(module, "__package__", None), kind.__module__.partition(".")[0], trees)
    except (OSError, SyntaxError, ImportError, KeyError):
        return ""
    return hashlib.sha256("\n".join(map(ast.unparse, trees.values())).encode()).hexdigest()[:16]


def _read(file: str) -> ast.Module:
    tree = ast.parse(Path(file).read_bytes())
    for node in ast.walk(tree):
        if isinstance(node, (ast.Module, *DEFINITIONS)) and ast.get_docstring(node) is not None:
            del node.body[0]
    tree.body = [s for s in tree.body if not (isinstance(s, ast.If) and "__main__" in ast.unparse(s.test))]
    return tree


def _in_use(statements: list[ast.stmt], name: str) -> list[ast.stmt]:
    """Without the definitions that nothing names. A decorator may put one to use."""
    names, kept = {name}, list[ast.stmt]()
    while kept != (
        more := [s for s in statements if not isinstance(s, DEFINITIONS) or s.decorator_list or s.name in names]
    ):
        kept = more
        names |= {node.id for statement in kept for node in ast.walk(statement) if isinstance(node, ast.Name)}
    return kept


def _gather(tree: ast.Module, package: str | None, own: str, trees: dict[str, ast.Module]) -> None:
    for name in _imports(tree, package):
        spec = _find(name) if (top := name.partition(".")[0]) == own or _is_the_user_s(top) else None
        if spec and spec.origin and spec.origin.endswith(".py") and spec.origin not in trees:
            trees[spec.origin] = _read(spec.origin)
            _gather(trees[spec.origin], spec.parent, own, trees)


def _imports(tree: ast.Module, package: str | None) -> Iterator[str]:
    """All that may be modules, wherever in the file they are imported."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            origin = resolve_name("." * node.level + (node.module or ""), package)
            yield from [origin, *(f"{origin}.{alias.name}" for alias in node.names)]


def _find(name: str) -> ModuleSpec | None:
    """It imports nothing, as `find_spec` would a module's packages."""
    if not (parent := name.rpartition(".")[0]):
        with suppress(ValueError):
            return find_spec(name)
    folders = parent and (above := _find(parent)) and above.submodule_search_locations
    return PathFinder.find_spec(name, list(folders)) if folders else None


def _is_the_user_s(top: str) -> bool:
    """Not ours, Python's, or an installed library's."""
    if top == "vad" or not (spec := _find(top)):
        return False
    place = spec.origin or next(iter(spec.submodule_search_locations or ()), "")
    return "-packages" not in place and not Path(place).is_relative_to(sysconfig.get_path("stdlib"))
