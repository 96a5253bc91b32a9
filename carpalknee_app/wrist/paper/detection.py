"""How well each score detects an injury, over many fitted runs (section V-C, Fig. 9 and 10)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.stats.roc import Roc, held_out_thresholds, roc
from carpalknee_app.wrist.assessment.finding import PAPER_DISTANCE, PAPER_RATIO, PairTest

PAPER_WEIGHTED_DISTANCE = 2.8  # the paper's threshold for the weighted mean of Eq. 14


@dataclass(frozen=True, eq=False)
class Detector:
    """The rates are at thresholds that were chosen without the subject under test, or else at the paper's."""

    curve: Roc
    sensitivity: float
    specificity: float


@dataclass(frozen=True, eq=False)
class _Scores:
    """Scores that are higher for an injury. A subject may have many, one for each frame."""

    values: Array
    subjects: Array  # whose each is
    injured: Array  # (S,)

    @classmethod
    def one_each(cls, values: Sequence[float] | Array, injured: Array) -> _Scores:
        return cls(np.asarray(values), np.arange(len(injured)), injured)

    def thresholds(self, fixed: float | None) -> Array:
        """(S,): the `fixed` one, or else for each subject the best on all the others."""
        if fixed is not None:
            return np.full(len(self.injured), fixed)
        return held_out_thresholds(self.values, self.injured[self.subjects], self.subjects)

    def detector(self, thresholds: Array) -> Detector:
        called = self.values > thresholds[self.subjects]
        truth = self.injured[self.subjects]
        return Detector(
            curve=roc(self.values, truth),
            sensitivity=float(called[truth].mean()),
            specificity=float(1 - called[~truth].mean()),
        )


def detectors(tests: Sequence[PairTest], injured: Array, *, paper_thresholds: bool = False) -> dict[str, Detector]:
    """By the score's title. There is one test for each subject, and `injured` is the truth of each."""
    distance_limit = PAPER_DISTANCE if paper_thresholds else None
    weighted_limit = PAPER_WEIGHTED_DISTANCE if paper_thresholds else None
    abnormal_share_limit = 1 - PAPER_RATIO if paper_thresholds else None

    distances = [test.distances[np.isfinite(test.distances)] for test in tests]
    owners = np.repeat(np.arange(len(tests)), [len(own) for own in distances])
    frames = _Scores(np.concatenate(distances), owners, injured)
    frame_thresholds = frames.thresholds(distance_limit)

    weighted = _Scores.one_each([test.weighted_distance for test in tests], injured)
    gaps = _Scores.one_each([test.widest_gap for test in tests], injured)
    return {
        "Each frame's distance": frames.detector(frame_thresholds),
        "Weighted mean distance": weighted.detector(weighted.thresholds(weighted_limit)),
        "Normal frame ratio": _by_abnormal_share(distances, injured, frame_thresholds, abnormal_share_limit),
        # The paper has no threshold for the gap.
        "Widest gap": gaps.detector(gaps.thresholds(None)),
    }


def _by_abnormal_share(
    distances: Sequence[Array], injured: Array, frame_thresholds: Array, fixed: float | None
) -> Detector:
    """This score takes two thresholds, one for a frame and one for the share. A subject has a say in neither."""
    own_shares = []
    thresholds = []
    for subject, frame_threshold in enumerate(frame_thresholds):
        shares = [np.mean(own > frame_threshold) for own in distances]
        own_shares.append(shares[subject])
        thresholds.append(_Scores.one_each(shares, injured).thresholds(fixed)[subject])
    return _Scores.one_each(own_shares, injured).detector(np.array(thresholds))
