"""4x4 transforms. Each function takes one, or a stack of them along leading axes."""

from typing import Literal

import numpy as np
from scipy.spatial.transform import Rotation

from carpalknee_app.arrays import Array

Side = Literal["left", "right"]

MIRROR = np.diag([-1.0, 1.0, 1.0, 1.0])


def mirror_if_left(side: Side) -> Array:
    """The transform that makes a limb a right one, and turns it back again."""
    return MIRROR if side == "left" else np.eye(4)


def compose(linear: Array, translation: Array) -> Array:
    """Transforms from (..., 3, 3) matrices and (..., 3) translations."""
    transform = np.zeros((*np.broadcast_shapes(linear.shape[:-2], translation.shape[:-1]), 4, 4))
    transform[..., :3, :3] = linear
    transform[..., :3, 3] = translation
    transform[..., 3, 3] = 1.0
    return transform


def shift(translation: Array) -> Array:
    return compose(np.eye(3), np.asarray(translation))


def rotation_matrices(vectors: Array) -> Array:
    """(..., 3, 3) rotations from (..., 3) Rodrigues vectors."""
    vectors = np.array(vectors, float)
    return Rotation.from_rotvec(vectors.reshape(-1, 3)).as_matrix().reshape(*vectors.shape, 3)


def rotation_vectors(matrices: Array) -> Array:
    """(..., 3) Rodrigues vectors from (..., 3, 3) rotations."""
    return Rotation.from_matrix(np.array(matrices).reshape(-1, 3, 3)).as_rotvec().reshape(matrices.shape[:-1])


def with_twists(poses: Array, twists: Array) -> Array:
    """Each pose after a (..., 6) shift and turn in its own frame."""
    return poses @ compose(rotation_matrices(twists[..., 3:]), twists[..., :3])


def to_twists(transforms: Array) -> Array:
    return np.concatenate([transforms[..., :3, 3], rotation_vectors(transforms[..., :3, :3])], axis=-1)


def about(linear: Array, centre: Array) -> Array:
    """The transform that applies `linear` and leaves `centre` where it is."""
    return compose(linear, centre - (linear @ centre[..., None])[..., 0])


def turn(vectors: Array, centre: Array) -> Array:
    """The rotation by Rodrigues vectors about a point."""
    return about(rotation_matrices(vectors), centre)


def apply(transform: Array, points: Array) -> Array:
    """Move (..., N, 3) points by (..., 4, 4) transforms, or one (3,) point by each transform."""
    if points.ndim == 1:
        return transform[..., :3, :3] @ points + transform[..., :3, 3]
    return points @ np.swapaxes(transform[..., :3, :3], -1, -2) + transform[..., None, :3, 3]


def invert(transform: Array) -> Array:
    return np.linalg.inv(transform)


def scale_of(transform: Array) -> Array:
    """The size factor of a similarity transform."""
    return np.cbrt(np.abs(np.linalg.det(transform[..., :3, :3])))


def without_scale(transform: Array) -> Array:
    """The rigid transform that puts the origin and the axes where a similarity does."""
    return compose(transform[..., :3, :3] / scale_of(transform)[..., None, None], transform[..., :3, 3])


def at_scale(poses: Array, scale: float) -> Array:
    """The poses of the same arrangement, with every distance times `scale`."""
    return compose(poses[..., :3, :3], scale * poses[..., :3, 3])


def cross_matrices(vectors: Array) -> Array:
    """(..., 3, 3) matrices that multiply as `vector x` does."""
    return np.cross(np.eye(3), vectors[..., None, :])


def turn_per_change(vectors: Array) -> Array:
    """(..., 3, 3): the small turn, in the turned frame, that a change of each Rodrigues vector makes."""
    angle = np.maximum(np.linalg.norm(vectors, axis=-1), 1e-4)[..., None, None]
    cross = cross_matrices(vectors)
    return np.eye(3) - (1 - np.cos(angle)) / angle**2 * cross + (angle - np.sin(angle)) / angle**3 * cross @ cross


def unit(vectors: Array) -> Array:
    """Vectors scaled to length one. A zero vector stays zero."""
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))
    return vectors / np.maximum(lengths, 1e-30)[..., None]


def best_fit(source: Array, target: Array, *, scaling: bool = False) -> Array:
    """The rigid motion, or similarity, that takes (..., N, 3) points nearest to their partners (Kabsch)."""
    source_centre, target_centre = source.mean(-2), target.mean(-2)
    source, target = source - source_centre[..., None, :], target - target_centre[..., None, :]
    left, _, right = np.linalg.svd(target.swapaxes(-1, -2) @ source)
    left[..., 2] *= np.linalg.det(left @ right)[..., None]  # never a mirror
    linear = left @ right
    if scaling:
        linear *= np.sqrt((target**2).sum((-2, -1), keepdims=True) / (source**2).sum((-2, -1), keepdims=True))
    return compose(linear, target_centre - (linear @ source_centre[..., None])[..., 0])
