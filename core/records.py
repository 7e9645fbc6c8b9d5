"""Validated, immutable records: settings that users type, and JSON files that we store."""

import json
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import from_json

from .addresses import hidden
from .errors import DamagedFileError, VadError, listing
from .files import write_text


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, protected_namespaces=())

    @classmethod
    def parse(cls, values: object, origin: str) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problems = []
            for problem in error.errors():
                key = ".".join(map(str, problem["loc"]))
                if problem["type"] == "extra_forbidden":  # Its value may be a password.
                    problems.append(f"{key}: unknown key; choose from {', '.join(cls.model_fields)}")
                else:
                    problems.append(f"{key} = {hidden(repr(problem['input'])):.60}: {problem['msg']}")
            raise VadError(listing(f"Bad values in {origin}:", problems)) from None

    def differences(self, other: Self) -> list[str]:
        """One line for each field that differs, with this record's value first."""
        theirs = dict(other)
        return [f"{name}: {ours!r}, not {theirs[name]!r}" for name, ours in self if ours != theirs[name]]


class StoredRecord(Record):
    """A JSON file that carries its format's version."""

    FORMAT: ClassVar[int] = 1
    INDENT: ClassVar[int | None] = 2

    def save(self, path: Path) -> None:
        write_text(path, json.dumps({"format": self.FORMAT, **self.model_dump(mode="json")}, indent=self.INDENT) + "\n")

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            values = from_json(path.read_bytes())
            version = int(values.pop("format"))
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise DamagedFileError(f"{path} is damaged ({error}). Restore it from a copy.") from None
        if version > cls.FORMAT:
            raise VadError(
                f"{path} has format {version}, newer than this release's {cls.FORMAT}. Upgrade vad-pipeline."
            )
        return cls.parse(values if version == cls.FORMAT else cls.migrate(values), str(path))

    @classmethod
    def migrate(cls, values: dict[str, Any]) -> dict[str, Any]:
        """The values of a file of format 1, as today's."""
        return values


def merge(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Later layers win, table by table."""
    merged: dict[str, Any] = {}
    for layer in layers:
        for key, value in layer.items():
            nested = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
            merged[key] = merge(merged[key], value) if nested else value
    return merged


def read_config(file: Path | None, assignments: Iterable[str] = ()) -> dict[str, Any]:
    """The tables of a TOML file, overridden by `table.key=value` assignments."""
    try:
        config = tomllib.loads(file.read_text(encoding="utf-8-sig")) if file else {}
    except ValueError as error:
        raise VadError(f"{file} is not valid TOML: {error}") from None
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        table, dot, key = name.strip().partition(".")
        if not (equals and dot):
            raise VadError(f"--set {assignment}: write TABLE.KEY=VALUE, such as training.batch=16.")
        config = merge(config, {table: {key: None if value.lower() == "none" else value}})
    return config
