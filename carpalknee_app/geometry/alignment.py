"""Laying one scan of a bone on another, by robust point-to-plane ICP from many starts at once."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.surface import Surface
from carpalknee_app.geometry.transforms import about, apply, compose, rotation_matrices, shift, unit

# Each round is (points, iterations, starts kept): many cheap looks, then few careful ones.
SEARCH = ((60, 6, 6), (200, 10, 2), (600, 8, 1))
POLISH = (4000, 6, 1)
SMALLEST_SPREAD = 0.02  # mm: keeps the robust loss finite between identical meshes


@dataclass(frozen=True, eq=False)
class Alignment:
    target_from_source: Array
    distance: float  # mm: the median between the aligned surfaces


class Target(Surface):
    """A surface to align to, less the triangles that `ignored` marks, such as a cut end."""

    def __init__(self, mesh: Mesh, ignored: Array | None = None) -> None:
        super().__init__(mesh)
        self.ignored = np.zeros(len(mesh.triangles), bool) if ignored is None else ignored

    def sample(self, count: int) -> tuple[Array, Array]:
        return self.mesh.sample(count, np.random.default_rng(0), faces=~self.ignored)


def axis_starts(source: Mesh, target: Mesh) -> Array:
    """The 24 ways to lay one mesh's principal axes along another's, with their centroids together."""
    turns = target.principal_axes @ Rotation.create_group("O").as_matrix() @ source.principal_axes.T
    return compose(turns, target.centroid - turns @ source.centroid)


def align(
    source: Target,
    target: Target,
    starts: Array,
    *,
    scaling: bool = False,
    rounds: tuple[tuple[int, int, int], ...] = (*SEARCH, POLISH),
) -> Alignment:
    """The best alignment reached from (S, 4, 4) starts. With `scaling` it is a similarity."""
    for count, iterations, kept in rounds:
        points, normals = source.sample(count)
        for _ in range(iterations):
            starts, distances, usable = _step(points, normals, target, starts, scaling)
        # A point that finds no partner counts as a poor match, or sliding off the end would pay.
        misfit = np.where(usable, np.minimum(distances, 3.0), 1.0).mean(1)
        best = np.argsort(misfit)[:kept]
        starts, distances, usable = starts[best], distances[best], usable[best]
    return Alignment(starts[0], float(np.median(distances[0][usable[0]])) if usable.any() else np.inf)


def _step(
    points: Array, normals: Array, target: Target, transforms: Array, scaling: bool
) -> tuple[Array, Array, Array]:
    """One Gauss-Newton step of each transform; also each point's distance, and whether it has a partner."""
    moved = apply(transforms, points)
    nearest, faces = target.nearest(moved)
    planes = target.mesh.face_normals[faces]
    distances = np.linalg.norm(nearest - moved, axis=-1)
    agreement = np.einsum("snd,snd->sn", unit(normals @ transforms[:, :3, :3].transpose(0, 2, 1)), planes)
    usable = ~target.ignored[faces]
    spread = np.maximum(np.median(distances, axis=1, keepdims=True), SMALLEST_SPREAD)
    weights = usable * (agreement > 0.3) / (1 + (distances / (3 * spread)) ** 2) ** 2

    centres = moved.mean(1)
    arms = moved - centres[:, None]
    reach = np.sqrt((arms[0] ** 2).sum(1).mean())
    growth = np.einsum("snd,snd->sn", arms, planes)[..., None] * scaling
    jacobian = np.concatenate([planes, np.cross(arms, planes) / reach, growth / reach], axis=-1)
    weighted = (jacobian * weights[..., None]).transpose(0, 2, 1)
    residuals = np.einsum("snd,snd->sn", nearest - moved, planes)
    damping = 1e-3 * len(points) * np.eye(7)
    step = np.linalg.solve(weighted @ jacobian + damping, weighted @ residuals[..., None])[..., 0]
    # Far from the answer the best scale is no size at all, so it may change only slowly.
    scale = np.exp(np.clip(step[:, 6] / reach, -0.01, 0.01))
    linear = rotation_matrices(step[:, 3:6] / reach) * scale[:, None, None]
    return shift(step[:, :3]) @ about(linear, centres) @ transforms, distances, usable
