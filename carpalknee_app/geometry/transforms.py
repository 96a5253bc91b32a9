"""4x4 transforms. Each function takes one, or a stack of them along leading axes."""

from typing import Literal

import numpy as np
from scipy.spatial.transform import Rotation

from carpalknee_app.arrays import Array

Side = Literal["left", "right"]

MIRROR = np.diag([-1.0, 1.0, 1.0, 1.0])
SMALLEST_ANGLE = 1e-4  # radians: below this, the ratios in `turn_per_change` are lost to rounding


def mirror_if_left(side: Side) -> Array:
    """The transform that makes a limb a right one, and turns it back again."""
    return MIRROR if side == "left" else np.eye(4)


def compose(linear: Array, translation: Array) -> Array:
    """Transforms from (..., 3, 3) matrices and (..., 3) translations."""
    stack_shape = np.broadcast_shapes(linear.shape[:-2], translation.shape[:-1])
    transform = np.zeros((*stack_shape, 4, 4))
    transform[..., :3, :3] = linear
    transform[..., :3, 3] = translation
    transform[..., 3, 3] = 1.0
    return transform


def shift(translation: Array) -> Array:
    return compose(np.eye(3), np.asarray(translation))


def rotation_matrices(vectors: Array) -> Array:
    """(..., 3, 3) rotations from (..., 3) Rodrigues vectors."""
    vectors = np.array(vectors, float)
    rotations = Rotation.from_rotvec(vectors.reshape(-1, 3))
    return rotations.as_matrix().reshape(*vectors.shape, 3)


def rotation_vectors(matrices: Array) -> Array:
    """(..., 3) Rodrigues vectors from (..., 3, 3) rotations."""
    rotations = Rotation.from_matrix(np.array(matrices).reshape(-1, 3, 3))
    return rotations.as_rotvec().reshape(matrices.shape[:-1])


def with_twists(poses: Array, twists: Array) -> Array:
    """Each pose after a (..., 6) shift and turn in its own frame."""
    return poses @ compose(rotation_matrices(twists[..., 3:]), twists[..., :3])


def to_twists(transforms: Array) -> Array:
    """(..., 6): each transform's translation, and then its Rodrigues vector."""
    translations = transforms[..., :3, 3]
    rotations = rotation_vectors(transforms[..., :3, :3])
    return np.concatenate([translations, rotations], axis=-1)


def about(linear: Array, centre: Array) -> Array:
    """The transform that applies `linear` and leaves `centre` where it is."""
    return compose(linear, centre - (linear @ centre[..., None])[..., 0])


def turn(vectors: Array, centre: Array) -> Array:
    """The rotation by Rodrigues vectors about a point."""
    return about(rotation_matrices(vectors), centre)


def apply(transform: Array, points: Array) -> Array:
    """Move (..., N, 3) points by (..., 4, 4) transforms, or one (3,) point by each transform."""
    linear = transform[..., :3, :3]
    translation = transform[..., :3, 3]
    if points.ndim == 1:
        return linear @ points + translation
    return points @ linear.mT + translation[..., None, :]


def invert(transform: Array) -> Array:
    return np.linalg.inv(transform)


def scale_of(transform: Array) -> Array:
    """The size factor of a similarity transform."""
    return np.cbrt(np.abs(np.linalg.det(transform[..., :3, :3])))


def without_scale(transform: Array) -> Array:
    """The rigid transform that puts the origin and the axes where a similarity does."""
    rotation = transform[..., :3, :3] / scale_of(transform)[..., None, None]
    return compose(rotation, transform[..., :3, 3])


def at_scale(poses: Array, scale: float) -> Array:
    """The poses of the same arrangement, with every distance times `scale`."""
    return compose(poses[..., :3, :3], scale * poses[..., :3, 3])


def cross_matrices(vectors: Array) -> Array:
    """(..., 3, 3) matrices that multiply as `vector x` does."""
    return np.cross(np.eye(3), vectors[..., None, :])


def turn_per_change(vectors: Array) -> Array:
    """(..., 3, 3): the small turn, in the turned frame, that a change of each Rodrigues vector makes."""
    angle = np.maximum(np.linalg.norm(vectors, axis=-1), SMALLEST_ANGLE)[..., None, None]
    cross = cross_matrices(vectors)
    first_order = (1 - np.cos(angle)) / angle**2 * cross
    second_order = (angle - np.sin(angle)) / angle**3 * cross @ cross
    return np.eye(3) - first_order + second_order


def unit(vectors: Array) -> Array:
    """Vectors scaled to length one. A zero vector stays zero."""
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))
    return vectors / np.maximum(lengths, 1e-30)[..., None]


def best_fit(source: Array, target: Array, *, scaling: bool = False) -> Array:
    """The rigid motion, or similarity, that takes (..., N, 3) points nearest to their partners (Kabsch)."""
    source_centre = source.mean(axis=-2)
    target_centre = target.mean(axis=-2)
    source = source - source_centre[..., None, :]
    target = target - target_centre[..., None, :]

    left, _, right = np.linalg.svd(target.mT @ source)
    # Reversing the weakest direction turns a mirror into the nearest rotation.
    left[..., 2] *= np.linalg.det(left @ right)[..., None]
    linear = left @ right

    if scaling:
        source_spread = (source**2).sum(axis=(-2, -1), keepdims=True)
        target_spread = (target**2).sum(axis=(-2, -1), keepdims=True)
        linear *= np.sqrt(target_spread / source_spread)
    return compose(linear, target_centre - (linear @ source_centre[..., None])[..., 0])
