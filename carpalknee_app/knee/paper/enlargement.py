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
from carpalknee_app.geometry.collision import Solid, collide
from carpalknee_app.knee.anatomy.parameters import to_poses
from carpalknee_app.knee.anatomy.scans import Knee
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.stats.gaussian import GaussianModel
from carpalknee_app.threads import fan_out

PAPER_STEP = 3.0  # standard deviations
LARGEST_STEP = 10  # standard deviations: the most that a user may ask for
SIGNS = np.array(list(product((-1.0, 0.0, 1.0), repeat=6)))  # (729, 6): every way to vary one bone's parameters
BATCHES = 8  # of each table's rows, so that every worker has one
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
        return _count_verdicts(self.verdicts)

    def pose_parameters(self, scan: int, row: int, column: int) -> Array:
        """The parameters of one entry of `verdicts` (Eq. 13)."""
        patella, tibia = _variations(self.parameters[scan], self.steps)
        return np.r_[patella[row], tibia[column]]

    def model(self) -> GaussianModel:
        """The PCA of the kept poses (Eq. 14 and 15)."""
        # Sums about a point near the mean lose little to rounding.
        origin = self.parameters.mean(axis=0)
        count = 0
        total = np.zeros(len(origin))
        products = np.zeros((len(origin), len(origin)))
        for parameters, verdicts in zip(self.parameters, self.verdicts, strict=True):
            patella, tibia = _variations(parameters - origin, self.steps)
            scan_count, scan_total, scan_products = _moments(patella, tibia, kept=verdicts == Verdict.KEPT.value)
            count += scan_count
            total += scan_total
            products += scan_products

        mean = total / max(count, 1)
        covariance = (products - count * np.outer(mean, mean)) / max(count - 1, 1)
        return GaussianModel.from_covariance(origin + mean, covariance)


def enlarge(knee: Knee, parameters: Array, *, step: float = PAPER_STEP, progress: Progress = SILENT) -> Enlargement:
    """Vary each of (N, 6 B) parameters by `step` times its standard deviation (Eq. 12), both ways."""
    steps = step * parameters.std(axis=0, ddof=1)
    tables = []
    counts: Counter[str] = Counter()
    for scan, scan_parameters in enumerate(parameters):
        progress.report(ENLARGING, scan / len(parameters), dict(counts))
        patella, tibia = _variations(scan_parameters, steps)
        table = _verdicts(knee, patella, tibia, progress)
        tables.append(table)
        counts.update(_count_verdicts(table))

    progress.report(ENLARGING, 1.0, dict(counts))
    return Enlargement(parameters, steps, np.array(tables))


def _verdicts(knee: Knee, patella: Array, tibia: Array, progress: Progress) -> Array:
    """One scan's table, from the variations of each bone's parameters."""
    table = np.zeros((len(patella), len(tibia)), np.uint8)
    solids = knee.solids
    femur_pose = np.eye(4)[None]
    tibia_poses = to_poses(tibia)[:, 0]
    tibia_hits = _collisions(solids["tibia"], tibia_poses, solids["femur"], femur_pose, progress)[:, 0]

    if "patella" in solids:
        patella_poses = to_poses(patella)[:, 0]
        patella_hits = _collisions(solids["patella"], patella_poses, solids["femur"], femur_pose, progress)[:, 0]
        hit_each_other = _collisions(
            solids["patella"], patella_poses[~patella_hits], solids["tibia"], tibia_poses[~tibia_hits], progress
        )
        table[np.ix_(~patella_hits, ~tibia_hits)] = np.where(hit_each_other, Verdict.PATELLA_TIBIA, Verdict.KEPT)
        table[patella_hits] = Verdict.FEMUR_PATELLA

    # This is written last, since it is the first reason for which a pose is rejected.
    table[:, tibia_hits] = Verdict.FEMUR_TIBIA
    return table


def _collisions(bone: Solid, poses: Array, other: Solid, other_poses: Array, progress: Progress) -> Array:
    """`collide`, on every core."""
    batches = np.array_split(poses, BATCHES)
    tables = fan_out(lambda batch: collide(bone, batch, other, other_poses), batches, progress)
    return np.vstack(tables)


def _variations(parameters: Array, steps: Array) -> tuple[Array, Array]:
    """The patella's (729, 6) and the tibia's. A missing patella has one pose, of no parameters."""
    has_patella = len(parameters) > 6
    patella = parameters[:6] + SIGNS * steps[:6] if has_patella else np.zeros((1, 0))
    tibia = parameters[-6:] + SIGNS * steps[-6:]
    return patella, tibia


def _moments(patella: Array, tibia: Array, kept: Array) -> tuple[int, Array, Array]:
    """The count, the sum, and the sum of the outer products, of the pairs of variations that a table marks."""
    kept = kept.astype(float)
    patella_uses = kept.sum(axis=1)
    tibia_uses = kept.sum(axis=0)
    total = np.r_[patella_uses @ patella, tibia_uses @ tibia]

    within_patella = (patella.T * patella_uses) @ patella
    within_tibia = (tibia.T * tibia_uses) @ tibia
    between = patella.T @ kept @ tibia
    products = np.block([[within_patella, between], [between.T, within_tibia]])
    return int(patella_uses.sum()), total, products


def _count_verdicts(verdicts: Array) -> dict[str, int]:
    counts = {"tested": verdicts.size}
    for verdict in Verdict:
        counts[verdict.label] = int(np.count_nonzero(verdicts == verdict.value))
    return counts
