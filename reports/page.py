"""Rendering a template into one page that needs no network."""

import os
from collections.abc import Collection
from pathlib import Path, PurePath
from urllib.parse import quote

import jinja2

from ..core.files import write_text
from ..core.progress import counted

TEMPLATES, STATIC = Path(__file__).with_name("templates"), Path(__file__).with_name("static")


def time_of(seconds: float) -> str:
    minutes, rest = divmod(round(seconds, 1), 60)
    return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{rest:04.1f}" if minutes >= 60 else f"{minutes:.0f}:{rest:04.1f}"


def render(template: Path, **values: object) -> str:
    """Every value is escaped, so users' text stays text."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader([template.parent, TEMPLATES, STATIC]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"time": time_of, "counted": counted}
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return templates.get_template(template.name).render(values)


def write_page(path: Path, template: str, **values: object) -> None:
    """Its scripts go into it as data, since a page on the disk may import no file."""
    modules = {
        file.stem: f"data:text/javascript;charset=utf-8,{quote(file.read_bytes())}"
        for file in sorted(STATIC.glob("*.js"))
    }
    write_text(path, render(TEMPLATES / template, modules=modules, **values))


def link(file: Path, folder: Path) -> str:
    """From a page in that folder."""
    return "./" + quote(os.fsencode(os.path.relpath(file.resolve(), folder.resolve())))


def short_names(paths: Collection[str]) -> dict[str, str]:
    """Without the folders that they all share, so that each still differs from the others."""
    parts = {path: PurePath(path).parts for path in paths}
    shared = len(os.path.commonprefix([each[:-1] for each in parts.values()]))  # noqa: RUF071
    return {path: str(PurePath(*each[shared:])) for path, each in parts.items()}
