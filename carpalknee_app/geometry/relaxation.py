"""Keeping the triangles of a deforming mesh even, and unfolded."""

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.threads import kernel

FOLDING = 0.2  # the cosine between a triangle and its corner at which it is about to fold over


def point_normals(points: Array, triangles: Array) -> Array:
    """Unit outward normals at the points, weighted by the areas of their triangles."""
    return _normals(np.ascontiguousarray(points), triangles)[1]


@kernel
def evened(points: Array, triangles: Array) -> Array:
    """Slide points along the surface towards their larger triangles."""
    points = points.copy()
    for _ in range(8):
        faces, normals = _normals(points, triangles)
        slides = _towards_neighbours(points, triangles, faces[:, 3].copy())
        for point in range(len(points)):
            outwards = _dot(slides, point, normals, point)
            for axis in range(3):
                points[point, axis] += slides[point, axis] - outwards * normals[point, axis]
    return points


@kernel
def unfolded(points: Array, triangles: Array) -> Array:
    """Ease the corners of each triangle that leans too far from them towards their neighbours."""
    points = points.copy()
    for _ in range(50):
        faces, normals = _normals(points, triangles)
        folded, found = np.zeros(len(points)), False
        for face in range(len(triangles)):
            for corner in range(3):
                if _dot(faces, face, normals, triangles[face, corner]) < FOLDING:
                    found = True
                    for other in range(3):
                        folded[triangles[face, other]] = 1.0
        if not found:
            break
        slides = _towards_neighbours(points, triangles, np.ones(len(triangles)))
        for point in range(len(points)):
            for axis in range(3):
                points[point, axis] += 0.7 * folded[point] * slides[point, axis]
    return points


@kernel
def _towards_neighbours(points: Array, triangles: Array, weights: Array) -> Array:
    """From each point to the weighted mean of its triangles' centres."""
    sums = np.zeros((len(points), 4))
    for face in range(len(triangles)):
        a, b, c = triangles[face, 0], triangles[face, 1], triangles[face, 2]
        for point in (a, b, c):
            sums[point, 3] += weights[face]
            for axis in range(3):
                sums[point, axis] += weights[face] * (points[a, axis] + points[b, axis] + points[c, axis]) / 3
    for point in range(len(points)):
        for axis in range(3):
            sums[point, axis] = sums[point, axis] / sums[point, 3] - points[point, axis]
    return sums


@kernel
def _normals(points: Array, triangles: Array) -> tuple[Array, Array]:
    """Each triangle's unit normal and twice its area, and each point's unit normal."""
    faces, normals = np.zeros((len(triangles), 4)), np.zeros(points.shape)
    for face in range(len(triangles)):
        a, b, c = triangles[face, 0], triangles[face, 1], triangles[face, 2]
        for axis in range(3):
            j, k = (axis + 1) % 3, (axis + 2) % 3
            faces[face, axis] = (points[b, j] - points[a, j]) * (points[c, k] - points[a, k])
            faces[face, axis] -= (points[b, k] - points[a, k]) * (points[c, j] - points[a, j])
        faces[face, 3] = np.sqrt(_dot(faces, face, faces, face)) + 1e-30
        for axis in range(3):
            for point in (a, b, c):
                normals[point, axis] += faces[face, axis]
            faces[face, axis] /= faces[face, 3]
    for point in range(len(points)):
        length = np.sqrt(_dot(normals, point, normals, point)) + 1e-30
        for axis in range(3):
            normals[point, axis] /= length
    return faces, normals


@kernel
def _dot(first: Array, row: int, second: Array, other_row: int) -> float:
    return (
        first[row, 0] * second[other_row, 0]
        + first[row, 1] * second[other_row, 1]
        + first[row, 2] * second[other_row, 2]
    )
