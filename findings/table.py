"""An event as a row: of events.csv, of the database, and as a line of JSON."""

import json
from collections.abc import Mapping
from dataclasses import fields
from datetime import datetime
from typing import Any

from pydantic import TypeAdapter

from ..core.boxes import Box
from ..detect import Event

COLUMNS = [column.name for column in fields(Event)]
_EVENT = TypeAdapter(Event)


def cells_of(event: Event) -> dict[str, Any]:
    """People read these, so times stop at the millisecond."""

    def cell(column: str, value: Any) -> object:
        if isinstance(value, datetime):
            return value.isoformat(timespec="milliseconds")
        if isinstance(value, Box):
            return " ".join(f"{share:.3f}" for share in value)
        return round(value, 3) if column.endswith("_seconds") else value

    return {column: cell(column, getattr(event, column)) for column in COLUMNS}


def event_of(cells: Mapping[str, Any]) -> Event:
    values = {column: cells[column] for column in COLUMNS if cells.get(column) not in (None, "")}
    return _EVENT.validate_python(values | ({"box": values["box"].split()} if "box" in values else {}))


def line_of(kind: str, **cells: object) -> str:
    return json.dumps({"type": kind, **dict.fromkeys(COLUMNS), **cells})
