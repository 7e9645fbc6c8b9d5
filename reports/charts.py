"""The evaluation reports' charts: SVG, one column of a paper wide, with text that can be edited."""

import base64
import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike, NDArray

from ..core.files import prepare_folder, write_bytes
from ..evaluate.curves import Curve

STYLE: Any = {
    "font.size": 9,
    "svg.fonttype": "none",
    "svg.hashsalt": "vad",
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}
COLOURS = ["#0072b2", "#009e73", "#d55e00", "#cc79a7", "#e69f00", "#56b4e9", "#555555"]
"""Okabe and Ito's, which the colour-blind can tell apart. Dashes do the same in grey."""
DASHES = ["-", "--", "-.", ":"]
FEWEST_POINTS = 10
MOST_LETTERS = 44

Line = tuple[ArrayLike, ArrayLike]


class Chart(NamedTuple):
    file: str
    caption: str
    url: str


class Charts:
    """Each is written to `figures/` in the folder, and kept as a data URL for the page."""

    def __init__(self, folder: Path) -> None:
        self._folder, self.drawn = folder / "figures", list[Chart]()

    def roc(self, name: str, caption: str, curves: Mapping[str, Sequence[Curve | None]]) -> None:
        lines = {label: [(c.false_alarm_rate, c.recall) for c in own if c] for label, own in curves.items()}
        self.lines(name, caption, "False-positive rate", "True-positive rate", lines, unit_square=True, diagonal=True)

    def precision(self, name: str, caption: str, curves: Mapping[str, Sequence[Curve | None]]) -> None:
        lines = {label: [(c.recall, c.precision) for c in own if c] for label, own in curves.items()}
        self.lines(name, caption, "Recall", "Precision", lines, unit_square=True)

    def lines(
        self,
        name: str,
        caption: str,
        across: str,
        up: str,
        lines: Mapping[str, Sequence[Line]],
        *,
        unit_square: bool = False,
        diagonal: bool = False,
    ) -> None:
        """The lines of one label, such as a model's seeds, look alike."""
        if not any(lines.values()):
            return
        with self._axes(name, caption) as (axes, legend):
            for (label, own), colour, dashes in zip(lines.items(), cycle(COLOURS), cycle(DASHES)):
                for x, y in own:
                    (legend[label],) = axes.plot(
                        x, y, color=colour, linestyle=dashes, linewidth=0.8 if own[1:] else 1.4
                    )
            if diagonal:
                (legend["Chance"],) = axes.plot([0, 1], [0, 1], color="#999999", linewidth=0.6)
            axes.set(xlabel=across, ylabel=up, **({"xlim": (-0.01, 1), "ylim": (0, 1.02)} if unit_square else {}))

    def tsne(self, name: str, caption: str, groups: Mapping[str, Sequence[NDArray[np.float32]]]) -> None:
        points = np.array([point for group in groups.values() for point in group])
        if len(points) < FEWEST_POINTS or not np.ptp(points, axis=0).any():
            return
        from sklearn.manifold import TSNE

        tsne = TSNE(perplexity=min(30, len(points) // 4), init="random", max_iter=500, random_state=0)
        parts = np.split(tsne.fit_transform(points), np.cumsum([len(group) for group in groups.values()]))
        with self._axes(name, caption) as (axes, legend):
            for label, part, colour in zip(groups, parts, COLOURS, strict=False):
                if len(part):
                    legend[label] = axes.scatter(part[:, 0], part[:, 1], s=8, color=colour, linewidths=0)
            axes.set_axis_off()

    @contextmanager
    def _axes(self, name: str, caption: str) -> Iterator[tuple[Axes, dict[str, Any]]]:
        with rc_context(STYLE):
            figure, legend = Figure(figsize=(3.5, 3.3), layout="constrained"), dict[str, Any]()
            yield figure.subplots(), legend
            labels = [label if len(label) <= MOST_LETTERS else f"…{label[-MOST_LETTERS:]}" for label in legend]
            columns = 2 if max(map(len, labels)) <= MOST_LETTERS / 2 + 2 else 1
            figure.legend(legend.values(), labels, loc="outside lower center", ncols=columns, columnspacing=1)
            metadata = dict.fromkeys(["Date", "Creator", "Type", "Format"])
            figure.savefig(picture := io.BytesIO(), format="svg", metadata=metadata, transparent=True)
        write_bytes(prepare_folder(self._folder) / f"{name}.svg", picture.getvalue())
        url = f"data:image/svg+xml;base64,{base64.b64encode(picture.getvalue()).decode()}"
        self.drawn.append(Chart(f"{name}.svg", caption, url))
