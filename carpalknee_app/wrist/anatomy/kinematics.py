"""Pose vectors (Eq. 9), and how the bones of an ordinary wrist move together."""

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import compose, rotation_matrices, rotation_vectors, to_twists
from carpalknee_app.wrist.anatomy.bones import CAPITATE, DISTAL_ROW, ULNA

# For each bone, per radian of flexion, of ulnar deviation and of forearm rotation: its turn as a Rodrigues
# vector, and its slide in mm. Measured on the Brown and UC Davis wrists. A proximal bone turns about its own
# centroid, and the distal row as one body about the head of the capitate.
TURNS = np.array([
    [[0, 0, 0], [0, 0, 0], [0, 0, 0]],
    [[0, 0, 0], [0, 0, 0], [0, 0, 1]],
    [[-0.75, 0.05, 0], [0.62, -0.35, 0], [0, 0, 0]],
    [[-0.55, 0.05, -0.1], [0.58, -0.35, 0.1], [0, 0, 0]],
    [[-0.65, 0.05, 0], [0.4, -0.55, -0.05], [0, 0, 0]],
    [[-0.8, -0.1, 0], [-0.1, -0.3, 0.3], [0, 0, 0]],
    *[[[-1, 0, 0], [0, -1, 0.1], [0, 0, 0]]] * 4,
])  # fmt: skip
SLIDES = np.array([
    [[0, 0, 0], [0, 0, 0], [0, 0, 0]],
    [[0, 0, 0], [0, 0, 0], [0, 0, 0]],
    [[0.5, -3.5, 2], [-1.5, 3.5, -4], [0, 0, 0]],
    [[0.5, 1.5, 0], [-4.5, -1, 0], [0, 0, 0]],
    [[1, -2.5, -2], [-1, 0, 9], [0, 0, 0]],
    [[-1, -8, 8], [8, 2, 12], [0, 0, 0]],
    *[[[0, -4.5, -2], [-1.5, 4.5, 0], [0, 0, 0]]] * 4,
])  # fmt: skip
CAPITATE_HEAD = np.array([0.0, -2.0, 6.5])  # mm from the capitate's centroid, in its own axes


def to_vectors(poses: Array) -> Array:
    """(..., 60) pose vectors of (..., 10, 4, 4) poses: each bone's shift, then its Rodrigues vector.

    The paper's Eq. 4 is the transpose of the usual Rodrigues matrix. This is the usual one.
    """
    return to_twists(poses).reshape(*poses.shape[:-3], -1)


def to_poses(vectors: Array) -> Array:
    per_bone = vectors.reshape(*vectors.shape[:-1], -1, 6)
    return compose(rotation_matrices(per_bone[..., 3:]), per_bone[..., :3])


def move(poses: Array, angles: Array, *, back: bool = False) -> Array:
    """A neutral wrist's poses at (..., 3) angles of flexion, ulnar deviation and forearm rotation.

    With `back`, the poses are those at the angles, and the result is the neutral wrist.
    """
    angles = -angles if back else angles
    turns = rotation_matrices(np.einsum("...a,bad->...bd", angles, TURNS))
    centres = poses[..., :3, 3]
    pivots = centres.copy()
    capitate = poses[..., CAPITATE, :, :]
    pivots[..., DISTAL_ROW, :] = (capitate[..., :3, :3] @ CAPITATE_HEAD + capitate[..., :3, 3])[..., None, :]
    moved = pivots + (turns @ (centres - pivots)[..., None])[..., 0] + np.einsum("...a,bad->...bd", angles, SLIDES)
    return compose(turns @ poses[..., :3, :3], moved)


def wrist_angles(poses: Array) -> Array:
    """(..., 3) flexion and ulnar deviation, by the capitate; and forearm rotation, by the ulna."""
    capitate, ulna = (rotation_vectors(poses[..., bone, :3, :3]) for bone in (CAPITATE, ULNA))
    return np.stack([-capitate[..., 0], -capitate[..., 1], ulna[..., 2]], axis=-1)


def to_neutral(poses: Array) -> Array:
    return move(poses, wrist_angles(poses), back=True)
