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
ITERATIONS = 3
FACING = 0.3  # a point's partner must face roughly its way, or a thin part would stick to one wall


@cache
def _smoother(width: float) -> Array:
    points = bone_sphere().points
    return np.exp((points @ points.T - 1) / width**2).clip(1e-12).astype(np.float32)


def smoothed(vectors: Array, width: float) -> Array:
    """(1002, 3) vectors, averaged over `width` radians of the sphere."""
    sums = _smoother(width) @ np.column_stack([vectors, np.ones(len(vectors))]).astype(np.float32)
    return sums[:, :3] / sums[:, 3:]


def deform(points: Array, target: Target, *, loose: Array | None = None) -> Array:
    """Draw (1002, 3) points onto a bone that they already lie near.

    `loose` marks those of a cut end. They, and any that reach past the target's own cut, seek no partner
    and follow their neighbours. So every shaft keeps the template's length, however it was scanned.
    """
    loose = np.zeros(POINTS_PER_BONE, bool) if loose is None else loose
    samples, triangles = target.sample(POINTS_PER_BONE), bone_sphere().triangles
    for width in WIDTHS:
        for _ in range(ITERATIONS):
            points = unfolded(_drawn(points, target, samples, loose, width), triangles)
    nearest, matched = _partners(points, target, loose)
    return unfolded(np.where(matched[:, None], nearest, points), triangles)


def wrap(bone: Mesh) -> Array:
    """A first set of (1002, 3) points for a bone, spread evenly: the sphere, shrunk onto it."""
    target, loose = Target(bone), np.zeros(POINTS_PER_BONE, bool)
    samples, triangles = target.sample(POINTS_PER_BONE), bone_sphere().triangles
    spreads, axes = np.linalg.eigh(np.cov(samples[0].T))
    points = bone.centroid + bone_sphere().points @ (axes * np.sqrt(3 * spreads)) @ axes.T
    for width in WIDTHS:
        for _ in range(ITERATIONS):
            points = evened(_drawn(points, target, samples, loose, width), triangles)
    for _ in range(8):
        points = unfolded(target.nearest(evened(points, triangles))[0], triangles)
    return points


def _partners(points: Array, target: Target, loose: Array) -> tuple[Array, Array]:
    nearest, faces = target.nearest(points)
    facing = np.einsum("nd,nd->n", point_normals(points, bone_sphere().triangles), target.mesh.face_normals[faces])
    return nearest, (facing > FACING) & ~target.ignored[faces] & ~loose


def _drawn(points: Array, target: Target, samples: tuple[Array, Array], loose: Array, width: float) -> Array:
    """One smoothed step. The target pulls too, or nothing would climb its hooks and styloids."""
    nearest, matched = _partners(points, target, loose)
    pulls = np.column_stack([nearest - points, np.ones(len(points))]) * matched[:, None]

    normals = point_normals(points, bone_sphere().triangles)
    # Seeking by normal as well as by place finds the point on the right wall of a thin part.
    seekers = KDTree(np.hstack([points, 2 * normals])).query(np.hstack([samples[0], 2 * samples[1]]))[1]
    along = np.einsum("nd,nd->n", samples[0] - points[seekers], normals[seekers])
    back = np.column_stack([along[:, None] * normals[seekers], np.ones(len(seekers))]) * ~loose[seekers, None]
    np.add.at(pulls, seekers, back)

    sums = _smoother(width) @ pulls.astype(np.float32)
    return points + sums[:, :3] / (sums[:, 3:] + 0.05)
