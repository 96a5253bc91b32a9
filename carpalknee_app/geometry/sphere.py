"""An evenly triangulated sphere, and a capsule made from it."""

from functools import cache
from itertools import combinations, product

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.transforms import unit

CAPSULE_FREQUENCY = 7  # 492 points, which look round at a graft's size
FLAT_END = 0.05  # of the radius: a cylinder's ends bulge by this much, so that no triangle collapses


def geodesic_sphere(frequency: int) -> Mesh:
    """A unit sphere of 10 f^2 + 2 points: an icosahedron with each edge cut into `frequency` parts.

    The points and triangles come in the same order on every machine, since stored shapes rely on it.
    """
    corners, faces = _icosahedron()
    steps = [(i, j, frequency - i - j) for i in range(frequency + 1) for j in range(frequency + 1 - i)]

    # Whole weights on the corners let the points that two faces share be merged exactly.
    weights = np.zeros((len(faces), len(steps), len(corners)), int)
    for number, face in enumerate(faces):
        weights[number][:, face] = steps
    distinct_weights = np.unique(weights.reshape(-1, len(corners)), axis=0)

    points = unit(distinct_weights @ corners)
    return Mesh(points, _hull_triangles(points))


def _icosahedron() -> tuple[Array, list[tuple[int, int, int]]]:
    """Its 12 corners, with edges of length 2, and the corners of each of its 20 faces."""
    golden = (1 + np.sqrt(5)) / 2
    choices = product(range(3), (1, -1), (1, -1))
    corners = np.array([np.roll([0, short, long * golden], roll) for roll, short, long in choices])

    joined = np.linalg.norm(corners[:, None] - corners, axis=2) < 2.1
    faces = [face for face in combinations(range(len(corners)), 3) if joined[np.ix_(face, face)].all()]
    return corners, faces


def _hull_triangles(points: Array) -> Array:
    """Sorted, and wound outwards, for points round the origin."""
    triangles = np.sort(ConvexHull(points).simplices, axis=1)
    triangles = np.unique(triangles, axis=0).astype(np.int64)
    inward = np.linalg.det(points[triangles]) < 0
    triangles[inward] = triangles[inward, ::-1]
    return triangles


@cache
def _capsule_sphere() -> Mesh:
    return geodesic_sphere(CAPSULE_FREQUENCY)


def capsule(ends: Array, radius: float, *, round_ends: bool = True) -> Mesh:
    """Everything within `radius` of the line between (2, 3) ends; or, without round ends, a cylinder."""
    sphere = _capsule_sphere()
    bulge = 1 if round_ends else FLAT_END
    span = ends[1] - ends[0]
    rotation, _ = Rotation.align_vectors(span + 1e-9, [0, 0, 1])
    points = ends[0] + radius * rotation.apply(sphere.points * [1, 1, bulge])

    # Pulling the two hemispheres apart stretches the triangles between them into the side.
    points[sphere.points[:, 2] > 1e-9] += span
    return Mesh(points, sphere.triangles)
