"""The path model: a smooth curve in flexion through the scans, and a Gaussian of departures from it.

The paper's enlarged model can represent any pose, so it predicts none. This one predicts. Each joint
coordinate is a Gaussian process in flexion about a straight line, so the uncertainty grows with the
distance from a scan.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import apply, compose, rotation_matrices
from carpalknee_app.knee.anatomy.parameters import TIBIA_FLEXION, UNITS, euler_angles, euler_matrices
from carpalknee_app.knee.anatomy.scans import TIBIA

FLEXION_LIMITS = (-30.0, 160.0)  # degrees: past these no knee bends
RANGE_MARGIN = np.radians(0.5)  # past the scanned range, which is still within it once rounded to a degree

# The standard deviations below are in units of one coordinate: 1 degree for turns, and 1 mm for shifts.
BEND = 3.0  # of a coordinate about its straight line
BEND_LENGTH = np.radians(50)  # flexion over which it bends
SLOPE = 30.0  # per radian of flexion: wide enough for the patella, which follows at two thirds of the angle
SCATTER = 0.4  # between two scans at one angle
# Between a relaxed scan and the same angle in a surgeon's hands: the patella's, then the tibia's.
LAXITY = np.array([[4.0, 4, 4, 2, 2, 3], [0, 2, 6, 1.5, 3, 1.5]])


@dataclass(frozen=True, eq=False)
class FlexionPath:
    """The path through (N, B, 4, 4) poses of bones whose own axes are (B, 3, 3)."""

    poses: Array
    bone_axes: Array

    @cached_property
    def flexions(self) -> Array:
        """(N,) of the scans, less the reference's."""
        return self._scanned_coordinates[:, TIBIA_FLEXION] - self._reference_flexion

    @property
    def laxity(self) -> Array:
        """(6 B,) standard deviations of a handled knee about the path."""
        bone_count = len(self.bone_axes)
        return (LAXITY * UNITS)[-bone_count:].ravel()

    def coordinates_of(self, poses: Array) -> Array:
        """The (..., 6 B) joint coordinates of (..., B, 4, 4) poses: each bone's three angles and three shifts."""
        angles = euler_angles(poses[..., :3, :3] @ self.bone_axes)
        # Seen from the flexing bone, its shift hardly changes; seen from the femur, it runs round an arc.
        unflex = compose(_flexion_matrices(-angles), np.zeros(3))
        shifts = apply(unflex, poses[..., None, :3, 3])[..., 0, :]
        return np.concatenate([angles, shifts], axis=-1).reshape(*poses.shape[:-3], -1)

    def poses_of(self, coordinates: Array) -> Array:
        """The inverse of `coordinates_of`."""
        per_bone = coordinates.reshape(*coordinates.shape[:-1], -1, 6)
        angles, shifts = np.split(per_bone, 2, axis=-1)
        rotations = euler_matrices(angles) @ self.bone_axes.mT
        translations = (_flexion_matrices(angles) @ shifts[..., None])[..., 0]
        return compose(rotations, translations)

    def coordinates(self, flexion: Array) -> tuple[Array, Array]:
        """The (..., 6 B) joint coordinates at each flexion, and their standard deviations."""
        flexion = np.asarray(flexion, float)
        with_scans = _covariance(flexion, self.flexions)
        weights = with_scans @ self._precision

        level = self._scanned_coordinates.mean(axis=0)
        mean = level + weights @ (self._scanned_coordinates - level)

        prior_variance = BEND**2 + SLOPE**2 * (flexion**2 + 1)
        variance = prior_variance - (weights * with_scans).sum(axis=-1) + SCATTER**2
        deviations = np.sqrt(variance)[..., None] * np.tile(UNITS, len(self.bone_axes))

        # The flexion itself is given, and so is certain.
        mean[..., TIBIA_FLEXION] = flexion + self._reference_flexion
        deviations[..., TIBIA_FLEXION] = 0
        return mean, deviations

    def predict(self, flexion: float) -> Prediction:
        """The pose at a flexion from the reference scan's."""
        mean, deviations = self.coordinates(np.array(flexion))
        return self.prediction(mean, np.diag(deviations))

    def prediction(self, coordinates: Array, factors: Array) -> Prediction:
        """The pose at joint coordinates whose error is `z @ factors`, for standard normal z."""
        flexion = float(coordinates[TIBIA_FLEXION] - self._reference_flexion)
        lowest = self.flexions.min() - RANGE_MARGIN
        highest = self.flexions.max() + RANGE_MARGIN
        return Prediction(
            poses=self.poses_of(coordinates),
            varied=self.poses_of(coordinates + factors),
            flexion=flexion,
            within_scans=bool(lowest <= flexion <= highest),
        )

    @cached_property
    def _scanned_coordinates(self) -> Array:
        return self.coordinates_of(self.poses)

    @cached_property
    def _reference_flexion(self) -> float:
        return float(euler_angles(self.bone_axes[TIBIA])[0])

    @cached_property
    def _precision(self) -> Array:
        noise = SCATTER**2 * np.eye(len(self.poses))
        return np.linalg.inv(_covariance(self.flexions, self.flexions) + noise)


@dataclass(frozen=True, eq=False)
class Prediction:
    """A pose that was not scanned, with its uncertainty."""

    poses: Array  # (B, 4, 4)
    varied: Array  # (K, B, 4, 4): the pose moved by one standard deviation of each independent error
    flexion: float
    within_scans: bool

    def expected_error(self, bone: int, points: Array) -> float:
        """The root mean square error, in mm, to expect at (N, 3) points of a moving bone."""
        errors = apply(self.varied[:, bone] - self.poses[bone], points)
        variances = (errors**2).sum(axis=(0, 2))
        return float(np.sqrt(variances.mean()))


def _covariance(first: Array, second: Array) -> Array:
    """(..., N) of one coordinate between flexions: a Matérn 5/2 bend, a free slope and a free level."""
    distance = np.sqrt(5) * np.abs(first[..., None] - second) / BEND_LENGTH
    bend = BEND**2 * (1 + distance + distance**2 / 3) * np.exp(-distance)
    line = SLOPE**2 * (first[..., None] * second + 1)
    return bend + line


def _flexion_matrices(angles: Array) -> Array:
    """The rotations by only the first of (..., 3) angles, about x."""
    return rotation_matrices(angles * [1, 0, 0])
