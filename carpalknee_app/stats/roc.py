"""How well a score tells the injured from the healthy. A higher score means more injured."""

from dataclasses import dataclass

import numpy as np

from carpalknee_app.arrays import Array


@dataclass(frozen=True, eq=False)
class Roc:
    """The rates when a score over each threshold is called injured. The thresholds fall."""

    thresholds: Array
    sensitivity: Array
    specificity: Array

    @property
    def area(self) -> float:
        return float(np.trapezoid(self.sensitivity, 1 - self.specificity))

    @property
    def best_threshold(self) -> float:
        """Youden's: the greatest sum of the two rates."""
        best = (self.sensitivity + self.specificity).argmax()
        return float(self.thresholds[best])


def roc(scores: Array, injured: Array) -> Roc:
    """The curve of (N,) scores, of which `injured` marks some. Its thresholds lie between and beyond them."""
    levels = np.unique(scores)
    between = (levels[1:] + levels[:-1]) / 2
    thresholds = np.r_[levels[0] - 1, between, levels[-1] + 1][::-1]
    return Roc(
        thresholds=thresholds,
        sensitivity=1 - _share_at_or_below(scores[injured], thresholds),
        specificity=_share_at_or_below(scores[~injured], thresholds),
    )


def _share_at_or_below(scores: Array, thresholds: Array) -> Array:
    return np.searchsorted(np.sort(scores), thresholds, side="right") / len(scores)


def held_out_thresholds(scores: Array, injured: Array, subjects: Array) -> Array:
    """For each subject, numbered from 0, the best threshold on the scores of the others."""
    thresholds = []
    for subject in range(subjects.max() + 1):
        others = subjects != subject
        thresholds.append(roc(scores[others], injured[others]).best_threshold)
    return np.array(thresholds)
