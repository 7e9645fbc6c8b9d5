"""Rendering a template into one page that needs no network."""

from dataclasses import dataclass
from pathlib import Path

import jinja2
import numpy as np

from ..core.files import write_text
from ..core.progress import counted
from ..detect import Scores

TRACE_WIDTH, TRACE_HEIGHT = 600, 60


def time_of(seconds: float) -> str:
    minutes, rest = divmod(round(seconds, 1), 60)
    return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{rest:04.1f}" if minutes >= 60 else f"{minutes:.0f}:{rest:04.1f}"


def write_page(path: Path, template: str, **values: object) -> None:
    """Every value is escaped, so users' text stays text."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"time": time_of, "counted": counted}
    write_text(path, templates.get_template(template).render(values))


@dataclass(frozen=True)
class Trace:
    """A video's scores as an SVG line, with spans of time shaded behind it."""

    scores: Scores
    spans: list[tuple[float, float]]
    threshold: float
    low: float = 0.0
    high: float = 1.0
    width = TRACE_WIDTH
    height = TRACE_HEIGHT

    def x(self, seconds: float) -> float:
        return round(seconds / self.scores.timeline.duration * self.width, 1)

    def y(self, score: float) -> float:
        return round(1 + (self.height - 2) * (self.high - score) / (self.high - self.low), 1)

    @property
    def path(self) -> str:
        """A step a row. Where rows are narrower than a unit the highest is drawn, so that no peak is lost."""
        timeline, parts = self.scores.timeline, []
        for rows in timeline.stretches:  # The line breaks where there are no pictures.
            starts, values = timeline.starts[rows], self.scores.values[rows]
            firsts = np.unique((starts / timeline.duration * self.width).astype(int), return_index=True)[1]
            steps = zip(
                np.maximum.reduceat(values, firsts), [*starts[firsts[1:]], timeline.ends[rows][-1]], strict=True
            )
            parts.append(f"M{self.x(starts[0]):g} {self.y(values[0]):g}")
            parts += [f"V{self.y(value):g}H{self.x(end):g}" for value, end in steps]
        return "".join(parts)
