"""How well each score detects an injury, over many fitted runs (section V-C, Fig. 9 and 10)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.stats.roc import Roc, held_out_thresholds, roc
from carpalknee_app.wrist.assessment.finding import PAPER_DISTANCE, PAPER_RATIO, PairTest

PAPER_WEIGHTED_DISTANCE = 2.8


@dataclass(frozen=True, eq=False)
class Detector:
    """The rates are at thresholds that were chosen without the subject under test, or else at the paper's."""

    curve: Roc
    sensitivity: float
    specificity: float


def detectors(tests: Sequence[PairTest], injured: Array, *, paper_thresholds: bool = False) -> dict[str, Detector]:
    distances = [test.distances[np.isfinite(test.distances)] for test in tests]
    everyone = np.arange(len(tests))
    frames, owners = np.concatenate(distances), np.repeat(everyone, [len(own) for own in distances])

    def thresholds(scores: Array, subjects: Array, paper: float | None) -> Array:
        if paper_thresholds and paper:
            return np.full(len(tests), paper)
        return held_out_thresholds(scores, injured[subjects], subjects)

    def detector(scores: Array, subjects: Array, limits: Array) -> Detector:
        called, truth = scores > limits[subjects], injured[subjects]
        return Detector(roc(scores, truth), float(called[truth].mean()), float(1 - called[~truth].mean()))

    by_frame = thresholds(frames, owners, PAPER_DISTANCE)
    # Row i is everyone's share of abnormal frames, at the threshold that was chosen without subject i.
    shares = np.array([[np.mean(own > limit) for own in distances] for limit in by_frame])
    ratios = np.array([thresholds(row, everyone, 1 - PAPER_RATIO)[subject] for subject, row in enumerate(shares)])
    weighted, gaps = np.transpose([(test.weighted_distance, test.widest_gap) for test in tests])
    return {
        "Each frame's distance": detector(frames, owners, by_frame),
        "Weighted mean distance": detector(weighted, everyone, thresholds(weighted, everyone, PAPER_WEIGHTED_DISTANCE)),
        "Normal frame ratio": detector(shares.diagonal(), everyone, ratios),
        "Widest gap": detector(gaps, everyone, thresholds(gaps, everyone, None)),
    }
