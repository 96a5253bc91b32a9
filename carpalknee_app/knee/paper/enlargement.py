"""Enlarging N poses to N x 3^12, and dropping those where bones collide (section II-D, Eq. 12-15).

The poses are never listed. Per scan, the patella's 729 poses and the tibia's 729 are each tested
against the femur, and the survivors against each other. That fills a 729 x 729 table, and the mean
and the covariance of the kept poses follow from its sums.
"""

from collections import Counter
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from itertools import product

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.collision import collide
from carpalknee_app.knee.anatomy.parameters import to_poses
from carpalknee_app.knee.anatomy.scans import Knee
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.stats.gaussian import GaussianModel
from carpalknee_app.threads import fan_out

PAPER_STEP = 3.0  # standard deviations
LARGEST_STEP = 10
SIGNS = np.array(list(product((-1.0, 0.0, 1.0), repeat=6)))
ENLARGING = "Enlarging the training set"


class Verdict(IntEnum):
    """A pose is kept, or is rejected by the first pair of bones, in this order, that collides."""

    KEPT = 0
    FEMUR_TIBIA = 1
    FEMUR_PATELLA = 2
    PATELLA_TIBIA = 3

    @property
    def label(self) -> str:
        return self.name.lower().replace("_", "-")


@dataclass(frozen=True, eq=False)
class Enlargement:
    parameters: Array  # (N, 6 B): the poses that were enlarged
    steps: Array  # (6 B,): what was added to, and taken from, each parameter
    verdicts: Array  # (N, 729, 729), patella by tibia; (N, 1, 729) for a knee with no patella

    @cached_property
    def counts(self) -> dict[str, int]:
        return _count(self.verdicts)

    def pose_parameters(self, scan: int, row: int, column: int) -> Array:
        """The parameters of one entry of `verdicts` (Eq. 13)."""
        patella, tibia = _variations(self.parameters[scan], self.steps)
        return np.r_[patella[row], tibia[column]]

    def model(self) -> GaussianModel:
        """The PCA of the kept poses (Eq. 14 and 15)."""
        origin = self.parameters.mean(0)
        count, total, products = 0, np.zeros(len(origin)), np.zeros((len(origin), len(origin)))
        for parameters, verdicts in zip(self.parameters, self.verdicts, strict=True):
            patella, tibia = _variations(parameters - origin, self.steps)
            kept = (verdicts == Verdict.KEPT.value).astype(float)
            rows, columns, across = kept.sum(1), kept.sum(0), patella.T @ kept @ tibia
            count += int(rows.sum())
            total += np.r_[rows @ patella, columns @ tibia]
            products += np.block([[patella.T * rows @ patella, across], [across.T, tibia.T * columns @ tibia]])
        mean = total / max(count, 1)
        return GaussianModel.from_covariance(
            origin + mean, (products - count * np.outer(mean, mean)) / max(count - 1, 1)
        )


def enlarge(knee: Knee, parameters: Array, *, step: float = PAPER_STEP, progress: Progress = SILENT) -> Enlargement:
    """Vary each of (N, 6 B) parameters by `step` times its standard deviation (Eq. 12), both ways."""
    steps = step * parameters.std(0, ddof=1)
    solids = knee.solids
    has_patella = "patella" in solids
    verdicts = np.zeros((len(parameters), len(SIGNS) if has_patella else 1, len(SIGNS)), np.uint8)

    def colliding(bone: str, poses: Array, other: str, other_poses: Array) -> Array:
        shares = np.array_split(poses, 8)
        return np.vstack(
            fan_out(lambda share: collide(solids[bone], share, solids[other], other_poses), shares, progress)
        )

    still = np.eye(4)[None]
    counts: Counter[str] = Counter()
    for scan, table in enumerate(verdicts):
        progress.report(ENLARGING, scan / len(verdicts), dict(counts))
        patella, tibia = _variations(parameters[scan], steps)
        tibia = to_poses(tibia)[:, 0]
        tibia_hits = colliding("tibia", tibia, "femur", still)[:, 0]
        if has_patella:
            patella = to_poses(patella)[:, 0]
            patella_hits = colliding("patella", patella, "femur", still)[:, 0]
            both = colliding("patella", patella[~patella_hits], "tibia", tibia[~tibia_hits])
            table[np.ix_(~patella_hits, ~tibia_hits)] = both * Verdict.PATELLA_TIBIA
            table[patella_hits] = Verdict.FEMUR_PATELLA
        table[:, tibia_hits] = Verdict.FEMUR_TIBIA
        counts.update(_count(table))
    progress.report(ENLARGING, 1.0, dict(counts))
    return Enlargement(parameters, steps, verdicts)


def _variations(parameters: Array, steps: Array) -> tuple[Array, Array]:
    """The patella's (729, 6) and the tibia's. A missing patella has one pose, of no parameters."""
    tibia = parameters[-6:] + SIGNS * steps[-6:]
    return (parameters[:6] + SIGNS * steps[:6] if len(parameters) > 6 else np.zeros((1, 0))), tibia


def _count(verdicts: Array) -> dict[str, int]:
    return {"tested": verdicts.size} | {each.label: int(np.count_nonzero(verdicts == each.value)) for each in Verdict}
