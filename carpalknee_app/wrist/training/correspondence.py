"""Corresponding points, by non-rigid registration of a template to each bone (section III).

The points inherit the template's triangles, so the paper's Crust meshing is not needed.
"""

from functools import cache

import numpy as np
from scipy.spatial import KDTree

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.alignment import Target
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.relaxation import evened, point_normals, unfolded
from carpalknee_app.wrist.anatomy.bones import POINTS_PER_BONE, bone_sphere

# Widths of the smoothing, from stiff to supple, in radians on the sphere. Its points are 0.12 apart.
WIDTHS = (0.7, 0.4, 0.25, 0.15, 0.09)
STEPS_PER_WIDTH = 3
EVENING_STEPS = 8  # that spread a wrapped sphere's points, once they lie on the bone
LEAST_FACING = 0.3  # a cosine: a point's partner must face roughly its way, or a thin part would stick to one wall
NORMAL_LENGTH = 2.0  # mm of distance that count as much as a unit's difference in normal
INERTIA = 0.05  # of one pull: where nothing pulls, the points stay


def smoothed(vectors: Array, width: float) -> Array:
    """(1002, 3) vectors, averaged over `width` radians of the sphere."""
    sums = _smoother(width) @ _with_weights(vectors).astype(np.float32)
    return sums[:, :3] / sums[:, 3:]


def deform(points: Array, target: Target, *, loose: Array) -> Array:
    """Draw (1002, 3) points onto a bone that they already lie near.

    `loose` marks those of a cut end. They, and any that reach past the target's own cut, seek no partner
    and follow their neighbours. So every shaft keeps the template's length, however it was scanned.
    """
    triangles = bone_sphere().triangles
    samples = target.sample(POINTS_PER_BONE)
    for width in WIDTHS:
        for _ in range(STEPS_PER_WIDTH):
            points = unfolded(_drawn(points, target, samples, loose, width), triangles)

    partners, matched = _partners(points, target, loose)
    return unfolded(np.where(matched[:, None], partners, points), triangles)


def wrap(bone: Mesh) -> Array:
    """A first set of (1002, 3) points for a bone, spread evenly: the sphere, shrunk onto it."""
    triangles = bone_sphere().triangles
    target = Target(bone)
    samples = target.sample(POINTS_PER_BONE)
    none_loose = np.zeros(POINTS_PER_BONE, bool)

    points = bone.centroid + _ellipsoid_like(samples[0])
    for width in WIDTHS:
        for _ in range(STEPS_PER_WIDTH):
            points = evened(_drawn(points, target, samples, none_loose, width), triangles)

    for _ in range(EVENING_STEPS):
        on_surface, _ = target.nearest(evened(points, triangles))
        points = unfolded(on_surface, triangles)
    return points


def _ellipsoid_like(places: Array) -> Array:
    """The sphere's points, stretched to have the covariance of some places. The sphere's own is a third."""
    variances, axes = np.linalg.eigh(np.cov(places.T))
    return bone_sphere().points @ (axes * np.sqrt(3 * variances)) @ axes.T


def _drawn(points: Array, target: Target, samples: tuple[Array, Array], loose: Array, width: float) -> Array:
    """One smoothed step. The target pulls too, or nothing would climb its hooks and styloids."""
    partners, matched = _partners(points, target, loose)
    pulls = _with_weights(partners - points) * matched[:, None]

    pulled, by_target = _pulls_of_target(points, *samples)
    np.add.at(pulls, pulled, _with_weights(by_target) * ~loose[pulled, None])

    sums = _smoother(width) @ pulls.astype(np.float32)
    return points + sums[:, :3] / (sums[:, 3:] + INERTIA)


def _partners(points: Array, target: Target, loose: Array) -> tuple[Array, Array]:
    """Each point's nearest on the target, and whether that is a fit partner for it."""
    partners, faces = target.nearest(points)
    normals = point_normals(points, bone_sphere().triangles)
    facing = np.einsum("nd,nd->n", normals, target.mesh.face_normals[faces])
    return partners, (facing > LEAST_FACING) & ~target.ignored[faces] & ~loose


def _pulls_of_target(points: Array, places: Array, place_normals: Array) -> tuple[Array, Array]:
    """For each place on the target, the point that it pulls, and its pull along that point's normal."""
    normals = point_normals(points, bone_sphere().triangles)
    # Seeking by normal as well as by place finds the point on the right wall of a thin part.
    tree = KDTree(np.hstack([points, NORMAL_LENGTH * normals]))
    _, pulled = tree.query(np.hstack([places, NORMAL_LENGTH * place_normals]))

    heights = np.einsum("nd,nd->n", places - points[pulled], normals[pulled])
    return pulled, heights[:, None] * normals[pulled]


def _with_weights(vectors: Array) -> Array:
    """With a fourth column of ones, whose sums divide those of the other three."""
    return np.column_stack([vectors, np.ones(len(vectors))])


@cache
def _smoother(width: float) -> Array:
    """(1002, 1002) weights that fall off with the angle between two of the sphere's points."""
    points = bone_sphere().points
    cosines = points @ points.T
    return np.exp((cosines - 1) / width**2).clip(1e-12).astype(np.float32)
