"""The healthy reference, and a wrist's Mahalanobis distance from it (section V-C).

The paper indexes it by its second pose mode, which is deviation only in its own cohort. Here it is the angles.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import apply, at_scale
from carpalknee_app.wrist.anatomy.bones import POINTS_PER_BONE, Wrist, size_of
from carpalknee_app.wrist.anatomy.kinematics import move, to_neutral, to_poses, to_vectors, wrist_angles
from carpalknee_app.wrist.anatomy.measures import MEASURES, measure
from carpalknee_app.wrist.training.model import WristModel

FEWEST_HEALTHY = 3
POINT_PAIRS = np.linspace(0, POINTS_PER_BONE - 1, 100).astype(int)
SCAN_REACH = np.radians([20.0, 10.0])  # of flexion and of deviation, over which a scan speaks for its subject
# A covariance from a few wrists is shrunk towards a usual scatter, which counts as this many more.
USUAL_SCATTER, SHRINKAGE = 1.3, 4.0  # mm, and wrists
FIT_NOISE = np.diag([0.5, 0.9, 0.5]) ** 2  # mm^2 in the wrist's axes: a view from the front sees y poorly
THRESHOLD_SPREAD, LEAST_SPREAD = 2.5, 0.2  # the threshold lies this many SDs, of at least this, over the healthy mean
REAL_SCATTER = 0.4  # mm by which healthy joints differ, where synthetic ones all have one width

Pair = tuple[int, int]


@dataclass(frozen=True, eq=False)
class HealthyReference:
    """The model's subjects that are marked healthy. All of a synthetic model's are."""

    model: WristModel

    @cached_property
    def subjects(self) -> list[int]:
        names = self.model.subject_names
        return [index for index, name in enumerate(names) if self.model.synthetic or name in self.model.healthy]

    @property
    def title(self) -> str:
        return f"{len(self.subjects)} {'synthetic wrists' if self.model.synthetic else 'wrists marked healthy'}"

    def wrists(self, angles: Array) -> list[Wrist]:
        """Each subject at (F, 2) angles of flexion and deviation: the ordinary motion, corrected by its own scans."""
        model, found = self.model, []
        for subject in self.subjects:
            scans = model.scan_poses[model.scan_subjects == subject]
            apart = (((angles[:, None] - wrist_angles(scans)[:, :2]) / SCAN_REACH) ** 2).sum(-1)
            weights = np.exp((apart.min(1, keepdims=True) - apart) / 2)
            neutral = to_poses(weights / weights.sum(1, keepdims=True) @ to_vectors(to_neutral(scans)))
            shapes = model.shapes_at(model.subject_coefficients[subject])
            found.append(Wrist(shapes, move(neutral, np.pad(angles, ((0, 0), (0, 1))))))
        return found

    def distances(self, wrist: Wrist, pair: Pair) -> tuple[Array, float]:
        """Eq. 14 at each of a right wrist's (F, 10, 4, 4) poses, and a threshold that owes nothing to that wrist.

        The threshold comes from each healthy subject's distance from the others, had it been fitted.
        """
        scale = size_of(self.model.mean_shapes) / size_of(wrist.shapes)
        tested = _separations(Wrist(scale * wrist.shapes, at_scale(wrist.poses, scale)), pair)
        angles = wrist_angles(wrist.poses)[:, :2]
        healthy = np.array([_separations(each, pair) for each in self.wrists(angles)])
        some = healthy[:, :: len(angles) // 5 + 1]
        own = [mahalanobis(each, np.delete(some, index, 0), FIT_NOISE).mean() for index, each in enumerate(some)]
        threshold = np.mean(own) + THRESHOLD_SPREAD * max(float(np.std(own, ddof=1)), LEAST_SPREAD)
        return mahalanobis(tested, healthy), float(threshold)

    def band(self, angles: Array) -> dict[str, Array]:
        """Each measure's mean less and plus two standard deviations, as (2, F), at (F, 2) angles."""
        measured = [measure(each) for each in self.wrists(angles)]
        values = {key: np.array([each[key] for each in measured]) for key in MEASURES}
        floors = {key: REAL_SCATTER * (self.model.synthetic and key.endswith("_mm")) for key in MEASURES}
        return {
            key: own.mean(0) + np.outer([-2, 2], own.std(0, ddof=1).clip(floors[key])) for key, own in values.items()
        }


def _separations(wrist: Wrist, pair: Pair) -> Array:
    """Eq. 13, as (F, 100, 3)."""
    first, second = (apply(wrist.poses[:, bone], wrist.shapes[bone, POINT_PAIRS]) for bone in pair)
    return second - first


def mahalanobis(tested: Array, healthy: Array, noise: Array | None = None) -> Array:
    """Eq. 14 of (F, N, 3) separations against (S, F, N, 3) healthy ones. `noise` is what the tested ones still lack."""
    centred = healthy - healthy.mean(0)
    scatter = np.einsum("sfni,sfnj->fnij", centred, centred) + SHRINKAGE * USUAL_SCATTER**2 * np.eye(3)
    precisions = np.linalg.inv(scatter / (len(healthy) - 1 + SHRINKAGE) + FIT_NOISE)
    apart = tested - healthy.mean(0)
    squares = np.einsum("fni,fnij,fnj->fn", apart, precisions, apart)
    return np.sqrt(squares + (0 if noise is None else np.einsum("fnij,ij->fn", precisions, noise))).mean(1)
