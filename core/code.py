"""Whether a user's class is the one that it was."""

import ast
import hashlib
import inspect
import sys
import sysconfig
from collections.abc import Iterator
from importlib.util import resolve_name
from pathlib import Path
from types import ModuleType

DEFINITIONS = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef


def code_hash(kind: type) -> str:
    """Of the class and all that it uses, in its file and in the user's other files. Empty if there is no source.

    Comments, layout and the rest of those files do not count.
    """
    try:
        module, name = sys.modules[kind.__module__], kind.__qualname__.partition(".")[0]
        code = list(_code_behind(module, name, module.__name__.partition(".")[0], set()))
    except (KeyError, OSError, TypeError, SyntaxError):
        return ""
    return hashlib.sha256("\n".join(code).encode()).hexdigest()[:16] if code else ""


def _code_behind(module: ModuleType, name: str | None, package: str, seen: set[object]) -> Iterator[str]:
    """The statements that give that name its value, or without one any name; and then those behind their own names."""
    if (module, name) in seen:
        return
    seen.add((module, name))
    for statement in ast.parse(Path(inspect.getfile(module)).read_bytes()).body:
        if isinstance(statement, ast.If) and "__name__" in ast.unparse(statement.test):
            continue
        bindings = [(bound, node) for bound, node in _bindings(statement) if name in (None, bound) or bound == "*"]
        for bound, node in bindings:
            if isinstance(node, ast.Import | ast.ImportFrom):
                yield from _imported(module, node, bound, name, package, seen)
        if bindings and not isinstance(statement, ast.Import | ast.ImportFrom):
            yield ast.unparse(statement)
            for used in sorted({node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}):
                yield from _code_behind(module, used, package, seen)


def _imported(
    module: ModuleType, node: ast.Import | ast.ImportFrom, bound: str, name: str | None, package: str, seen: set[object]
) -> Iterator[str]:
    for alias in (alias for alias in node.names if _bound_by(alias) == bound):
        origin = (
            resolve_name("." * node.level + (node.module or ""), module.__package__)
            if isinstance(node, ast.ImportFrom)
            else ""
        )
        whole = f"{origin}.{alias.name}".lstrip(".")
        yield from [whole] * (bound != "*")
        source, part = (whole, None) if whole in sys.modules else (origin, name if bound == "*" else alias.name)
        if (found := sys.modules.get(source)) and _is_the_user_s(found, package):
            yield from _code_behind(found, part, package, seen)


def _bindings(node: ast.AST) -> Iterator[tuple[str, ast.AST]]:
    """The module's names that it sets, or sets a part of."""
    if isinstance(node, DEFINITIONS):
        yield node.name, node
    elif isinstance(node, ast.Import | ast.ImportFrom):
        yield from ((_bound_by(alias), node) for alias in node.names)
    elif isinstance(node, ast.Name | ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Store):
        while isinstance(node, ast.Attribute | ast.Subscript):
            node = node.value
        yield from [(node.id, node)] if isinstance(node, ast.Name) else []
    elif not isinstance(node, ast.comprehension):
        for child in ast.iter_child_nodes(node):
            yield from _bindings(child)


def _bound_by(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _is_the_user_s(module: ModuleType, package: str) -> bool:
    file, top = getattr(module, "__file__", None) or "", module.__name__.partition(".")[0]
    is_installed = "-packages" in file or Path(file).is_relative_to(sysconfig.get_path("stdlib"))
    return file.endswith(".py") and top != "vad" and (top == package or not is_installed)
