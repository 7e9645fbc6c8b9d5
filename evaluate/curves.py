"""ROC and precision-recall curves from counts. They equal scikit-learn's on one entry a frame, at far less cost."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True, eq=False)
class Curve:
    hits: NDArray[np.float64]
    false_alarms: NDArray[np.float64]
    """How many abnormal and normal frames score at least each distinct score, highest first, after a 0."""

    @classmethod
    def of(cls, scores: ArrayLike, abnormal: ArrayLike, normal: ArrayLike) -> Self | None:
        """Each score stands for so many abnormal and so many normal frames. None if a class is absent."""
        return cls.of_ranks(rank(scores), abnormal, normal)

    @classmethod
    def of_ranks(cls, ranks: NDArray[np.intp], abnormal: ArrayLike, normal: ArrayLike) -> Self | None:
        counts = np.stack([np.bincount(ranks, np.asarray(each, np.float64)) for each in (abnormal, normal)])
        if not counts.any(axis=1).all():
            return None
        return cls(*np.pad(counts[:, counts.any(axis=0)].cumsum(axis=1), [(0, 0), (1, 0)]))

    @property
    def recall(self) -> NDArray[np.float64]:
        return self.hits / float(self.hits[-1])

    @property
    def false_alarm_rate(self) -> NDArray[np.float64]:
        return self.false_alarms / float(self.false_alarms[-1])

    @property
    def precision(self) -> NDArray[np.float64]:
        return np.append(1.0, self.hits[1:] / (self.hits + self.false_alarms)[1:])

    @property
    def auc(self) -> float:
        return float(np.trapezoid(self.recall, self.false_alarm_rate))

    @property
    def ap(self) -> float:
        """Step-wise average precision."""
        return float(np.diff(self.recall) @ self.precision[1:])

    @property
    def pr_auc(self) -> float:
        """The trapezoid under the precision-recall curve, which DTCL and RTFM call AP."""
        return float(np.trapezoid(self.precision, self.recall))


def rank(scores: ArrayLike) -> NDArray[np.intp]:
    """0 for the highest score; ties share a rank."""
    return np.unique(-np.asarray(scores, np.float64), return_inverse=True)[1]
