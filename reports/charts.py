"""The evaluation report's charts, as SVG pictures to embed."""

import base64
import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike, NDArray

STYLE: Any = {
    "font.size": 9,
    "svg.fonttype": "none",
    "svg.hashsalt": "vad",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}
POINT_COLOURS = ["#2f6fb3", "#e3a23b", "#d1453b", "#8a5cb5"]
FEWEST_POINTS = 10


@dataclass
class Charts:
    pictures: dict[str, str] = field(default_factory=dict)
    """Data URLs by caption."""

    def lines(
        self,
        caption: str,
        across: str,
        up: str,
        lines: Mapping[str, tuple[ArrayLike, ArrayLike]],
        *,
        unit_square: bool = False,
    ) -> None:
        if not lines:
            return
        with self._axes(caption) as axes:
            for label, (x, y) in lines.items():
                axes.plot(x, y, label=label, linewidth=1.4)
            axes.set(xlabel=across, ylabel=up, **({"xlim": (0, 1), "ylim": (0, 1.02)} if unit_square else {}))

    def tsne(self, caption: str, groups: Mapping[str, Sequence[NDArray[np.float32]]]) -> None:
        points = np.array([point for group in groups.values() for point in group])
        if len(points) < FEWEST_POINTS or not np.ptp(points, axis=0).any():
            return
        from sklearn.manifold import TSNE

        placed = TSNE(perplexity=min(30, len(points) // 4), init="random", max_iter=500, random_state=0).fit_transform(
            points
        )
        parts = np.split(placed, np.cumsum([len(group) for group in groups.values()]))
        with self._axes(caption) as axes:
            for label, part, colour in zip(groups, parts, POINT_COLOURS, strict=False):
                if len(part):
                    axes.scatter(part[:, 0], part[:, 1], s=8, color=colour, label=label, linewidths=0)
            axes.set_axis_off()

    @contextmanager
    def _axes(self, caption: str) -> Iterator[Axes]:
        with rc_context(STYLE):
            figure = Figure(figsize=(3.9, 3.5), layout="constrained")
            yield figure.subplots()
            figure.legend(loc="outside lower center", ncols=2)
            picture = io.BytesIO()
            figure.savefig(picture, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Type", "Format"]))
        self.pictures[caption] = f"data:image/svg+xml;base64,{base64.b64encode(picture.getvalue()).decode()}"
