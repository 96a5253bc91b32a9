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
from carpalknee_app.wrist.anatomy.measures import MEASURES, is_length, measure
from carpalknee_app.wrist.training.model import WristModel

FEWEST_HEALTHY = 3  # With one left out to set the threshold, two must remain.
POINT_PAIRS = np.linspace(0, POINTS_PER_BONE - 1, 100).astype(int)  # the points that Eq. 13 compares
SCAN_REACH = np.radians([20.0, 10.0])  # of flexion and of deviation, over which a scan speaks for its subject

# A covariance from a few wrists is shrunk towards a usual scatter.
USUAL_SCATTER = 1.3  # mm
SHRINKAGE = 4.0  # the number of wrists that it counts as
FIT_NOISE = np.diag([0.5, 0.9, 0.5]) ** 2  # mm^2 in the wrist's axes: a view from the front sees y poorly

# The threshold lies some standard deviations over the healthy wrists' mean distance.
THRESHOLD_DEVIATIONS = 2.5
LEAST_DISTANCE_DEVIATION = 0.2  # A few wrists may agree by chance.
THRESHOLD_POSES = 5  # of the run's: enough for that mean

BAND_DEVIATIONS = 2  # either side of the mean, for about 95% of healthy wrists
REAL_SCATTER = 0.4  # mm by which healthy joints differ, where synthetic ones all have one width

Pair = tuple[int, int]  # two of the bones' numbers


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
        kind = "synthetic wrists" if self.model.synthetic else "wrists marked healthy"
        return f"{len(self.subjects)} {kind}"

    def wrists(self, angles: Array) -> list[Wrist]:
        """Each subject at (F, 2) radians of flexion and deviation: the ordinary motion, corrected by its own scans."""
        return [self._wrist(subject, angles) for subject in self.subjects]

    def distances(self, wrist: Wrist, pair: Pair) -> tuple[Array, float]:
        """Eq. 14 at each of a right wrist's (F, 10, 4, 4) poses, and a threshold that owes nothing to that wrist."""
        scale = size_of(self.model.mean_shapes) / size_of(wrist.shapes)
        at_model_size = Wrist(scale * wrist.shapes, at_scale(wrist.poses, scale))
        tested = _separations(at_model_size, pair)

        angles = wrist_angles(wrist.poses)[:, :2]
        healthy = np.array([_separations(subject, pair) for subject in self.wrists(angles)])
        return mahalanobis(tested, healthy), _threshold(healthy)

    def band(self, angles: Array) -> dict[str, Array]:
        """Each measure's mean less and plus two standard deviations, as (2, F), at (F, 2) angles."""
        by_subject = [measure(wrist) for wrist in self.wrists(angles)]
        band = {}
        for key in MEASURES:
            values = np.array([measures[key] for measures in by_subject])
            deviations = values.std(0, ddof=1)
            if self.model.synthetic and is_length(key):
                deviations = deviations.clip(REAL_SCATTER)
            band[key] = values.mean(0) + np.outer([-BAND_DEVIATIONS, BAND_DEVIATIONS], deviations)
        return band

    def _wrist(self, subject: int, angles: Array) -> Wrist:
        """The subject's scans are taken back to neutral, blended by how near their angles lie, and moved again."""
        scans = self.model.scan_poses[self.model.scan_subjects == subject]
        apart = (angles[:, None] - wrist_angles(scans)[:, :2]) / SCAN_REACH
        squares = (apart**2).sum(-1)
        # Counted from the nearest scan, so that the weights do not all vanish far from every scan.
        weights = np.exp((squares.min(1, keepdims=True) - squares) / 2)
        weights /= weights.sum(1, keepdims=True)
        neutral = to_poses(weights @ to_vectors(to_neutral(scans)))

        shapes = self.model.shapes_at(self.model.subject_coefficients[subject])
        no_forearm_rotation = np.zeros(len(angles))
        return Wrist(shapes, move(neutral, np.column_stack([angles, no_forearm_rotation])))


def mahalanobis(tested: Array, healthy: Array, *, noise: Array | None = None) -> Array:
    """Eq. 14 of (F, N, 3) separations against (S, F, N, 3) healthy ones. `noise` is what the tested ones still lack."""
    mean = healthy.mean(0)
    centred = healthy - mean
    scatter = np.einsum("sfni,sfnj->fnij", centred, centred) + SHRINKAGE * USUAL_SCATTER**2 * np.eye(3)
    covariances = scatter / (len(healthy) - 1 + SHRINKAGE) + FIT_NOISE
    precisions = np.linalg.inv(covariances)

    apart = tested - mean
    squares = np.einsum("fni,fnij,fnj->fn", apart, precisions, apart)
    if noise is not None:
        squares += np.einsum("fnij,ij->fn", precisions, noise)
    return np.sqrt(squares).mean(1)


def _separations(wrist: Wrist, pair: Pair) -> Array:
    """Eq. 13, as (F, 100, 3)."""
    first, second = (apply(wrist.poses[:, bone], wrist.shapes[bone, POINT_PAIRS]) for bone in pair)
    return second - first


def _threshold(healthy: Array) -> float:
    """From each healthy subject's distance from the others, had it been fitted. `healthy` is (S, F, N, 3)."""
    stride = healthy.shape[1] // THRESHOLD_POSES + 1
    healthy = healthy[:, ::stride]

    distances = []
    for subject, own in enumerate(healthy):
        others = np.delete(healthy, subject, axis=0)
        distances.append(mahalanobis(own, others, noise=FIT_NOISE).mean())

    deviation = max(float(np.std(distances, ddof=1)), LEAST_DISTANCE_DEVIATION)
    return float(np.mean(distances) + THRESHOLD_DEVIATIONS * deviation)
