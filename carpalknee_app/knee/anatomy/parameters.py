"""The six parameters of a bone's pose (Eq. 6 and 7).

Eq. 7 is Rx(gamma) Ry(beta) Rz(alpha), though the paper's text puts alpha about x. Here the angles are
named for their axes. About the femur's axes they are flexion, abduction and internal rotation, which
do not depend on how the patient lay, and stay far from gimbal lock at any flexion.
"""

import numpy as np
from scipy.spatial.transform import Rotation

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import compose

PARAMETER_NAMES = ("turn x", "turn y", "turn z", "shift x", "shift y", "shift z")
# A PCA depends on its units, so the parameters are the paper's degrees and mm. This is one of each, in ours.
UNITS = np.r_[np.radians([1.0, 1, 1]), 1, 1, 1]

# Places among a knee's parameters. The tibia's six come last, whether or not there is a patella.
TIBIA_FLEXION = -6
TIBIA_TWIST = -4


def euler_angles(rotations: Array) -> Array:
    """(..., 3) angles about x, y and z, of (..., 3, 3) rotations Rx Ry Rz."""
    angles = Rotation.from_matrix(np.array(rotations).reshape(-1, 3, 3)).as_euler("XYZ")
    return angles.reshape(rotations.shape[:-1])


def euler_matrices(angles: Array) -> Array:
    """The inverse of `euler_angles`."""
    rotations = Rotation.from_euler("XYZ", np.array(angles).reshape(-1, 3))
    return rotations.as_matrix().reshape(*angles.shape, 3)


def to_parameters(poses: Array) -> Array:
    """(..., 6 B) parameters of (..., B, 4, 4) poses."""
    angles = euler_angles(poses[..., :3, :3])
    shifts = poses[..., :3, 3]
    per_bone = np.concatenate([angles, shifts], axis=-1) / UNITS
    return per_bone.reshape(*poses.shape[:-3], -1)


def to_poses(parameters: Array) -> Array:
    """(..., B, 4, 4) poses of (..., 6 B) parameters."""
    per_bone = parameters.reshape(*parameters.shape[:-1], -1, 6) * UNITS
    return compose(euler_matrices(per_bone[..., :3]), per_bone[..., 3:])
