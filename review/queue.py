"""The events, as the page lists them."""

from pathlib import PurePath
from typing import Any, Literal

from pydantic import BaseModel

from ..findings import Finding, Findings, cells_of
from .lanes import Lanes

FILTERS = {
    "camera": "camera",
    "day": "substr(start_time, 1, 10)",
    "kind": "guess",
    "verdict": "coalesce(verdict, 'open')",
}
ORDERS = {"strongest": "peak_score DESC, id", "newest": "coalesce(began, found) DESC, start_seconds DESC, id"}


class Choice(BaseModel):
    order: Literal["strongest", "newest"] = "strongest"
    camera: str | None = None
    day: str | None = None
    kind: str | None = None
    verdict: Literal["open", "right", "wrong"] | None = None


def chosen_ids(findings: Findings, choice: Choice) -> list[str]:
    given = choice.model_dump(exclude_none=True)
    conditions = " AND ".join(["true", *(f"{value} = :{name}" for name, value in FILTERS.items() if name in given)])
    return [
        id for (id,) in findings.ask(f"SELECT id FROM events WHERE {conditions} ORDER BY {ORDERS[choice.order]}", given)
    ]


def choices(findings: Findings) -> dict[str, list[tuple[str, int]]]:
    """For each filter, its values and how many events have them."""
    statement = "SELECT {0}, count(*) FROM events WHERE {0} NOT NULL GROUP BY 1 ORDER BY 1"
    return {name: [(v, n) for v, n in findings.ask(statement.format(value), [])] for name, value in FILTERS.items()}


def describe(finding: Finding, findings: Findings, lanes: Lanes) -> dict[str, Any]:
    lane, zero = lanes.place(finding) or (None, 0.0)
    return cells_of(finding.event) | {
        "box": finding.event.box,
        "file": PurePath(finding.event.video).name if finding.source.path else None,
        "state": finding.state,
        "clip": finding.clip if findings.clip_of(finding.id).exists() else None,
        "has_picture": findings.picture_of(finding.id).exists(),
        "lane": lane,
        "zero": zero,
    }
