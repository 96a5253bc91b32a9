"""Laying one scan of a bone on another, by robust point-to-plane ICP from many starts at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.surface import Surface
from carpalknee_app.geometry.transforms import about, apply, compose, rotation_matrices, shift, unit

SMALLEST_SPREAD = 0.02  # mm: keeps the robust loss finite between identical meshes
OUTLIER_SPREADS = 3  # median distances, at which a pair keeps a quarter of its weight
MIN_NORMAL_COSINE = 0.3  # a pair whose normals agree less joins two different faces of the bone
DAMPING = 1e-3  # for each point: holds still what the surface leaves free, such as a slide along a shaft
MAX_LOG_SCALE_STEP = 0.01  # far from the answer the best scale is no size at all, so it may change only slowly
MAX_POINT_MISFIT = 3.0  # mm: the most that one point counts against a start
UNPAIRED_MISFIT = 1.0  # mm: a point with no partner counts as a poor match, or sliding off the end would pay


class Round(NamedTuple):
    """One round of a search from many starts."""

    points: int
    iterations: int
    starts_kept: int


# Many cheap looks come first, and then a few careful ones.
SEARCH = (
    Round(points=60, iterations=6, starts_kept=6),
    Round(points=200, iterations=10, starts_kept=2),
    Round(points=600, iterations=8, starts_kept=1),
)
POLISH = Round(points=4000, iterations=6, starts_kept=1)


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
    rotations = target.principal_axes @ Rotation.create_group("O").as_matrix() @ source.principal_axes.T
    return compose(rotations, target.centroid - rotations @ source.centroid)


def align(
    source: Target,
    target: Target,
    starts: Array,
    *,
    scaling: bool = False,
    rounds: Sequence[tuple[int, int, int]] = (*SEARCH, POLISH),
) -> Alignment:
    """The best alignment reached from (S, 4, 4) starts. With `scaling` it is a similarity.

    Each of `rounds` holds the three numbers of a `Round`.
    """
    transforms = starts
    for point_count, iterations, starts_kept in rounds:
        points, normals = source.sample(point_count)
        for _ in range(iterations):
            pairs = _pair_up(points, normals, target, transforms)
            transforms = _gauss_newton_step(pairs, scaling=scaling) @ transforms

        best = np.argsort(pairs.misfits)[:starts_kept]
        transforms = transforms[best]

    if not pairs.has_partner[best].any():
        return Alignment(transforms[0], np.inf)
    distances = pairs.distances[best[0], pairs.has_partner[best[0]]]
    return Alignment(transforms[0], float(np.median(distances)))


@dataclass(frozen=True, eq=False)
class _Pairs:
    """N points under each of S transforms, each with the nearest point of the target."""

    points: Array  # (S, N, 3)
    offsets: Array  # (S, N, 3) to the target
    distances: Array  # (S, N)
    target_normals: Array  # (S, N, 3)
    cosines: Array  # (S, N) between the two surfaces' normals
    has_partner: Array  # (S, N): false where the target's point is on an ignored triangle

    @property
    def misfits(self) -> Array:
        """(S,) mm, by which the transforms are ranked."""
        capped = np.minimum(self.distances, MAX_POINT_MISFIT)
        return np.where(self.has_partner, capped, UNPAIRED_MISFIT).mean(axis=1)

    @property
    def weights(self) -> Array:
        """(S, N) Geman-McClure weights."""
        spread = np.maximum(np.median(self.distances, axis=1, keepdims=True), SMALLEST_SPREAD)
        usable = self.has_partner & (self.cosines > MIN_NORMAL_COSINE)
        return usable / (1 + (self.distances / (OUTLIER_SPREADS * spread)) ** 2) ** 2


def _pair_up(points: Array, normals: Array, target: Target, transforms: Array) -> _Pairs:
    moved = apply(transforms, points)
    moved_normals = unit(normals @ transforms[:, :3, :3].mT)
    nearest, faces = target.nearest(moved)
    offsets = nearest - moved
    target_normals = target.mesh.face_normals[faces]
    return _Pairs(
        points=moved,
        offsets=offsets,
        distances=np.linalg.norm(offsets, axis=-1),
        target_normals=target_normals,
        cosines=np.einsum("snd,snd->sn", moved_normals, target_normals),
        has_partner=~target.ignored[faces],
    )


def _gauss_newton_step(pairs: _Pairs, *, scaling: bool) -> Array:
    """(S, 4, 4) transforms that bring the points nearer their partners' planes.

    The seven unknowns are a shift, a turn and a growth. The last two are in mm at the points' mean radius.
    """
    normals = pairs.target_normals
    centres = pairs.points.mean(axis=1)
    arms = pairs.points - centres[:, None]
    radius = np.sqrt((arms[0] ** 2).sum(axis=1).mean())

    jacobian = np.zeros((*pairs.distances.shape, 7))
    jacobian[..., :3] = normals
    jacobian[..., 3:6] = np.cross(arms, normals) / radius
    if scaling:
        jacobian[..., 6] = np.einsum("snd,snd->sn", arms, normals) / radius

    weighted = (jacobian * pairs.weights[..., None]).mT
    residuals = np.einsum("snd,snd->sn", pairs.offsets, normals)
    damping = DAMPING * arms.shape[1] * np.eye(7)
    step = np.linalg.solve(weighted @ jacobian + damping, weighted @ residuals[..., None])[..., 0]

    scale = np.exp(np.clip(step[:, 6] / radius, -MAX_LOG_SCALE_STEP, MAX_LOG_SCALE_STEP))
    linear = rotation_matrices(step[:, 3:6] / radius) * scale[:, None, None]
    return shift(step[:, :3]) @ about(linear, centres)
