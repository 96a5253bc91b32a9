"""Keeping the triangles of a deforming mesh even, and unfolded."""

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.threads import kernel

EVENING_SWEEPS = 8  # enough to undo the drift of one step of a deformation
MAX_UNFOLDING_SWEEPS = 50  # a fold that outlasts these is left
UNFOLDING_STEP = 0.7  # of the way to the neighbours in one sweep, so that adjacent points do not swap places
FOLDING_COSINE = 0.2  # between a triangle's normal and its corner's, at which it is about to fold over
TINY = 1e-30  # keeps a triangle of no area from dividing by zero
WEIGHT = 3  # the column after x, y and z, which holds an area or a sum of weights


def point_normals(points: Array, triangles: Array) -> Array:
    """Unit outward normals at the points, weighted by the areas of their triangles."""
    _, normals = _normals(np.ascontiguousarray(points), triangles)
    return normals


@kernel
def evened(points: Array, triangles: Array) -> Array:
    """Slide points along the surface towards their larger triangles."""
    points = points.copy()
    for _ in range(EVENING_SWEEPS):
        faces, normals = _normals(points, triangles)
        slides = _towards_neighbours(points, triangles, faces[:, WEIGHT].copy())
        for point in range(len(points)):
            outwards = _dot_rows(slides, point, normals, point)
            for axis in range(3):
                points[point, axis] += slides[point, axis] - outwards * normals[point, axis]
    return points


@kernel
def unfolded(points: Array, triangles: Array) -> Array:
    """Ease the corners of each triangle that leans too far from them towards their neighbours."""
    points = points.copy()
    for _ in range(MAX_UNFOLDING_SWEEPS):
        folded = _folded_points(points, triangles)
        if not folded.any():
            break

        slides = _towards_neighbours(points, triangles, np.ones(len(triangles)))
        for point in range(len(points)):
            if folded[point]:
                for axis in range(3):
                    points[point, axis] += UNFOLDING_STEP * slides[point, axis]
    return points


@kernel
def _folded_points(points: Array, triangles: Array) -> Array:
    """Marks all three corners of each triangle that is about to fold over."""
    faces, normals = _normals(points, triangles)
    folded = np.zeros(len(points), np.bool_)
    for face in range(len(triangles)):
        for corner in range(3):
            if _dot_rows(faces, face, normals, triangles[face, corner]) < FOLDING_COSINE:
                for other in range(3):
                    folded[triangles[face, other]] = True
    return folded


@kernel
def _towards_neighbours(points: Array, triangles: Array, weights: Array) -> Array:
    """From each point to the weighted mean of its triangles' centres, in the first three of four columns."""
    sums = np.zeros((len(points), 4))
    for face in range(len(triangles)):
        a, b, c = triangles[face, 0], triangles[face, 1], triangles[face, 2]
        for point in (a, b, c):
            sums[point, WEIGHT] += weights[face]
            for axis in range(3):
                sums[point, axis] += weights[face] * (points[a, axis] + points[b, axis] + points[c, axis]) / 3

    for point in range(len(points)):
        for axis in range(3):
            sums[point, axis] = sums[point, axis] / sums[point, WEIGHT] - points[point, axis]
    return sums


@kernel
def _normals(points: Array, triangles: Array) -> tuple[Array, Array]:
    """(T, 4): each triangle's unit normal and twice its area. (N, 3): each point's unit normal."""
    faces = np.zeros((len(triangles), 4))
    normals = np.zeros(points.shape)
    for face in range(len(triangles)):
        a, b, c = triangles[face, 0], triangles[face, 1], triangles[face, 2]
        # The cross product of two edges is written out, since NumPy's would allocate.
        for axis in range(3):
            j = (axis + 1) % 3
            k = (axis + 2) % 3
            faces[face, axis] = (points[b, j] - points[a, j]) * (points[c, k] - points[a, k])
            faces[face, axis] -= (points[b, k] - points[a, k]) * (points[c, j] - points[a, j])

        faces[face, WEIGHT] = np.sqrt(_dot_rows(faces, face, faces, face)) + TINY
        for axis in range(3):
            for point in (a, b, c):
                normals[point, axis] += faces[face, axis]
            faces[face, axis] /= faces[face, WEIGHT]

    for point in range(len(points)):
        length = np.sqrt(_dot_rows(normals, point, normals, point)) + TINY
        for axis in range(3):
            normals[point, axis] /= length
    return faces, normals


@kernel
def _dot_rows(first: Array, first_row: int, second: Array, second_row: int) -> float:
    return (
        first[first_row, 0] * second[second_row, 0]
        + first[first_row, 1] * second[second_row, 1]
        + first[first_row, 2] * second[second_row, 2]
    )
