"""An evenly triangulated sphere, and a capsule made from it."""

from functools import cache
from itertools import combinations

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.transforms import unit


def geodesic_sphere(frequency: int) -> Mesh:
    """A unit sphere of 10 f^2 + 2 points: an icosahedron with each edge cut into `frequency` parts.

    The points and triangles come in the same order on every machine, since stored shapes rely on it.
    """
    golden = (1 + np.sqrt(5)) / 2
    corners = np.array([np.roll([0, a, b * golden], turn) for turn in range(3) for a in (1, -1) for b in (1, -1)])
    joined = np.linalg.norm(corners[:, None] - corners, axis=2) < 2.1
    faces = [face for face in combinations(range(12), 3) if joined[np.ix_(face, face)].all()]
    steps = [(i, j, frequency - i - j) for i in range(frequency + 1) for j in range(frequency + 1 - i)]
    shares = np.zeros((len(faces), len(steps), 12), int)
    for number, face in enumerate(faces):
        shares[number][:, face] = steps
    points = unit(np.unique(shares.reshape(-1, 12), axis=0) @ corners)

    triangles = np.unique(np.sort(ConvexHull(points).simplices, axis=1), axis=0).astype(np.int64)
    inward = np.linalg.det(points[triangles]) < 0
    triangles[inward] = triangles[inward, ::-1]
    return Mesh(points, triangles)


@cache
def _capsule_sphere() -> Mesh:
    return geodesic_sphere(7)


def capsule(ends: Array, radius: float, *, round_ends: bool = True) -> Mesh:
    """Everything within `radius` of the line between (2, 3) ends; or, without round ends, a cylinder."""
    sphere, span = _capsule_sphere(), ends[1] - ends[0]
    turned = Rotation.align_vectors(span + 1e-9, [0, 0, 1])[0].apply(sphere.points * [1, 1, 1 if round_ends else 0.05])
    return Mesh(ends[0] + radius * turned + (sphere.points[:, 2:] > 1e-9) * span, sphere.triangles)
