"""The path model: a smooth curve in flexion through the scans, and a Gaussian of departures from it.

The paper's enlarged model can represent any pose, so it predicts none. This one predicts. Each joint
coordinate is a Gaussian process in flexion about a straight line, so the doubt grows with the distance
from a scan.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import apply, compose, rotation_matrices
from carpalknee_app.knee.anatomy.parameters import UNITS, euler_angles, euler_matrices

FLEXION_LIMITS = (-30.0, 160.0)  # degrees: past these no knee bends
TIBIA_FLEXION = -6  # its place among the joint coordinates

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
    def _scanned(self) -> Array:
        return self.coordinates_of(self.poses)

    def coordinates_of(self, poses: Array) -> Array:
        angles = euler_angles(poses[..., :3, :3] @ self.bone_axes)
        # Seen from the flexing bone, its shift hardly changes; seen from the femur, it runs round an arc.
        shifts = apply(compose(_flexing(-angles), np.zeros(3)), poses[..., None, :3, 3])[..., 0, :]
        return np.concatenate([angles, shifts], axis=-1).reshape(*poses.shape[:-3], -1)

    @cached_property
    def _straight(self) -> float:
        return float(euler_angles(self.bone_axes[-1])[0])

    @cached_property
    def flexions(self) -> Array:
        return self._scanned[:, TIBIA_FLEXION] - self._straight

    @cached_property
    def _precision(self) -> Array:
        return np.linalg.inv(self._kernel(self.flexions, self.flexions) + SCATTER**2 * np.eye(len(self.poses)))

    def _kernel(self, first: Array, second: Array) -> Array:
        """A Matérn 5/2 bend, a free slope and a free level."""
        apart = np.sqrt(5) * np.abs(first[..., None] - second) / BEND_LENGTH
        return BEND**2 * (1 + apart + apart**2 / 3) * np.exp(-apart) + SLOPE**2 * (first[..., None] * second + 1)

    def coordinates(self, flexion: Array) -> tuple[Array, Array]:
        """The (..., 6 B) joint coordinates at each flexion, and their standard deviations."""
        flexion = np.asarray(flexion, float)
        known = self._kernel(flexion, self.flexions)
        weights = known @ self._precision
        level = self._scanned.mean(0)
        mean = level + weights @ (self._scanned - level)
        mean[..., TIBIA_FLEXION] = flexion + self._straight
        variance = BEND**2 + SLOPE**2 * (flexion**2 + 1) - (weights * known).sum(-1) + SCATTER**2
        deviations = np.sqrt(variance)[..., None] * np.tile(UNITS, len(self.bone_axes))
        deviations[..., TIBIA_FLEXION] = 0
        return mean, deviations

    @property
    def laxity(self) -> Array:
        """(6 B,) standard deviations of a handled knee about the path."""
        return (LAXITY * UNITS)[-len(self.bone_axes) :].ravel()

    def poses_of(self, coordinates: Array) -> Array:
        per_bone = coordinates.reshape(*coordinates.shape[:-1], -1, 6)
        angles, shifts = per_bone[..., :3], per_bone[..., 3:]
        rotations = euler_matrices(angles) @ self.bone_axes.transpose(0, 2, 1)
        return compose(rotations, (_flexing(angles) @ shifts[..., None])[..., 0])

    def predict(self, flexion: float) -> Prediction:
        mean, deviations = self.coordinates(np.array(flexion))
        return self.prediction(mean, np.diag(deviations))

    def prediction(self, coordinates: Array, factors: Array) -> Prediction:
        """The pose at joint coordinates whose error is `z @ factors`, for standard normal z."""
        flexion = float(coordinates[TIBIA_FLEXION] - self._straight)
        margin = np.radians(0.5)
        within = bool(self.flexions.min() - margin <= flexion <= self.flexions.max() + margin)
        return Prediction(self.poses_of(coordinates), self.poses_of(coordinates + factors), flexion, within)


@dataclass(frozen=True, eq=False)
class Prediction:
    """A pose that was not scanned, with its doubt."""

    poses: Array  # (B, 4, 4)
    varied: Array  # (K, B, 4, 4): the pose moved by one standard deviation of each independent error
    flexion: float
    within_scans: bool

    def expected_error(self, bone: int, points: Array) -> float:
        """The root mean square error, in mm, to expect at (N, 3) points of a moving bone."""
        errors = apply(self.varied[:, bone] - self.poses[bone], points)
        return float(np.sqrt((errors**2).sum((0, 2)).mean()))


def _flexing(angles: Array) -> Array:
    return rotation_matrices(angles * [1, 0, 0])
