"""Pose vectors (Eq. 9), and how the bones of an ordinary wrist move together."""

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import compose, rotation_matrices, rotation_vectors, to_twists
from carpalknee_app.wrist.anatomy.bones import CAPITATE, DISTAL_ROW, ULNA

# For each bone, per radian of flexion, of ulnar deviation and of forearm rotation: its turn as a Rodrigues
# vector, and its slide in mm. Measured on the Brown and UC Davis wrists. A proximal bone turns about its own
# centroid, and the distal row as one body about the head of the capitate.
DISTAL_TURNS = [[-1, 0, 0], [0, -1, 0.1], [0, 0, 0]]
TURNS = np.array(
    [
        [[0, 0, 0], [0, 0, 0], [0, 0, 0]],  # radius
        [[0, 0, 0], [0, 0, 0], [0, 0, 1]],  # ulna
        [[-0.75, 0.05, 0], [0.62, -0.35, 0], [0, 0, 0]],  # scaphoid
        [[-0.55, 0.05, -0.1], [0.58, -0.35, 0.1], [0, 0, 0]],  # lunate
        [[-0.65, 0.05, 0], [0.4, -0.55, -0.05], [0, 0, 0]],  # triquetrum
        [[-0.8, -0.1, 0], [-0.1, -0.3, 0.3], [0, 0, 0]],  # pisiform
        *(DISTAL_TURNS for _ in DISTAL_ROW),
    ]
)
DISTAL_SLIDES = [[0, -4.5, -2], [-1.5, 4.5, 0], [0, 0, 0]]
SLIDES = np.array(
    [
        [[0, 0, 0], [0, 0, 0], [0, 0, 0]],  # radius
        [[0, 0, 0], [0, 0, 0], [0, 0, 0]],  # ulna
        [[0.5, -3.5, 2], [-1.5, 3.5, -4], [0, 0, 0]],  # scaphoid
        [[0.5, 1.5, 0], [-4.5, -1, 0], [0, 0, 0]],  # lunate
        [[1, -2.5, -2], [-1, 0, 9], [0, 0, 0]],  # triquetrum
        [[-1, -8, 8], [8, 2, 12], [0, 0, 0]],  # pisiform
        *(DISTAL_SLIDES for _ in DISTAL_ROW),
    ]
)
CAPITATE_HEAD = np.array([0.0, -2.0, 6.5])  # mm from the capitate's centroid, in its own axes


def to_vectors(poses: Array) -> Array:
    """(..., 60) pose vectors of (..., 10, 4, 4) poses: each bone's shift, then its Rodrigues vector.

    The paper's Eq. 4 is the transpose of the usual Rodrigues matrix. This is the usual one.
    """
    return to_twists(poses).reshape(*poses.shape[:-3], -1)


def to_poses(vectors: Array) -> Array:
    """The reverse of `to_vectors`."""
    by_bone = vectors.reshape(*vectors.shape[:-1], -1, 6)
    return compose(rotation_matrices(by_bone[..., 3:]), by_bone[..., :3])


def move(poses: Array, angles: Array) -> Array:
    """A neutral wrist's poses at (..., 3) radians of flexion, ulnar deviation and forearm rotation."""
    turns = rotation_matrices(np.einsum("...a,bad->...bd", angles, TURNS))
    slides = np.einsum("...a,bad->...bd", angles, SLIDES)

    pivots = _pivots(poses)
    from_pivots = poses[..., :3, 3] - pivots
    centres = pivots + (turns @ from_pivots[..., None])[..., 0] + slides
    return compose(turns @ poses[..., :3, :3], centres)


def wrist_angles(poses: Array) -> Array:
    """(..., 3) radians of flexion and ulnar deviation, by the capitate; and of forearm rotation, by the ulna."""
    capitate = rotation_vectors(poses[..., CAPITATE, :3, :3])
    ulna = rotation_vectors(poses[..., ULNA, :3, :3])
    return np.stack([-capitate[..., 0], -capitate[..., 1], ulna[..., 2]], axis=-1)


def to_neutral(poses: Array) -> Array:
    """The poses that a wrist would have in neutral, if it moved as an ordinary one does."""
    return move(poses, -wrist_angles(poses))


def _pivots(poses: Array) -> Array:
    """(..., 10, 3): the point about which each bone turns."""
    capitate = poses[..., CAPITATE, :, :]
    head = capitate[..., :3, :3] @ CAPITATE_HEAD + capitate[..., :3, 3]
    pivots = poses[..., :3, 3].copy()
    pivots[..., DISTAL_ROW, :] = head[..., None, :]
    return pivots
