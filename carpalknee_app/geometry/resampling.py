"""A mesh with triangles of about one size, for drawing, and smooth functions over it."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from scipy.spatial.distance import cdist

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.mesh import Mesh, group_means, proper_triangles

SKETCH_TRIANGLES = 30_000  # about 1 mm apart on a knee's bone
MAX_TRIANGLES_TO_QUARTER = 100_000  # a few long slivers must not have a whole mesh refined without end
BACKWARD_COSINE = -0.3  # a normal further back along an axis than this is on the far face of a plate
FIELD_LENGTH = 0.8  # over which a smooth field varies, as a share of the mesh's radius
FIELD_ANCHORS = 125  # points, which are far more than the modes that are asked for

# The four parts of a triangle whose corners are 0, 1 and 2, and whose edges' middles are 3, 4 and 5.
QUARTERS = np.array([[0, 3, 5], [1, 4, 3], [2, 5, 4], [3, 4, 5]])


class Sketch(NamedTuple):
    """A coarse stand-in for a fine mesh."""

    mesh: Mesh
    sources: Array  # for each of its points, one of the fine mesh's that lies there


_SKETCHES: WeakKeyDictionary[Mesh, Sketch] = WeakKeyDictionary()


def sketch(mesh: Mesh) -> Sketch:
    """With no more triangles than a picture or an outline can show."""
    if len(mesh.triangles) <= 2 * SKETCH_TRIANGLES:
        return Sketch(mesh, np.arange(len(mesh.points)))

    if mesh not in _SKETCHES:
        cell = np.sqrt(3 * mesh.areas.sum() / SKETCH_TRIANGLES)
        _SKETCHES[mesh] = _merged_in_cells(mesh, cell)
    return _SKETCHES[mesh]


def clustered(mesh: Mesh, cell: float) -> Mesh:
    """The points in each cell of a grid merged into one. The surface stays closed, though it may touch itself."""
    return _merged_in_cells(mesh, cell).mesh


def _merged_in_cells(mesh: Mesh, cell: float) -> Sketch:
    cells = ((mesh.points - mesh.points.min(axis=0)) / cell).astype(np.int64)
    grid_shape = cells.max(axis=0) + 1
    # The two faces of a thin plate must not merge, so the way that a point faces is part of its key.
    facing = mesh.point_normals > BACKWARD_COSINE
    keys = np.ravel_multi_index((*cells.T, *facing.T), (*grid_shape, 2, 2, 2))

    _, sources, clusters = np.unique(keys, return_index=True, return_inverse=True)
    merged = Mesh(group_means(mesh.points, clusters), proper_triangles(clusters[mesh.triangles]))
    return Sketch(merged, sources)


def evenly_meshed(mesh: Mesh, cell: float) -> Mesh:
    """The same surface with points about `cell` mm apart, whether it was finer or coarser."""
    while _typical_area(mesh) > cell**2 and len(mesh.triangles) < MAX_TRIANGLES_TO_QUARTER:
        mesh = quartered(mesh)
    return clustered(mesh, cell)


def _typical_area(mesh: Mesh) -> float:
    """The mean area of the triangle under a random point of the surface."""
    return mesh.areas @ mesh.areas / mesh.areas.sum()


def quartered(mesh: Mesh) -> Mesh:
    """Each triangle cut into four at the middles of its edges."""
    edges, edge_numbers = np.unique(np.sort(mesh.edges, axis=1), axis=0, return_inverse=True)
    points = np.vstack([mesh.points, mesh.points[edges].mean(axis=1)])

    middles = len(mesh.points) + edge_numbers.reshape(-1, 3)
    corners_and_middles = np.hstack([mesh.triangles, middles])
    return Mesh(points, corners_and_middles[:, QUARTERS.ravel()].reshape(-1, 3))


def smooth_fields(mesh: Mesh, count: int) -> Array:
    """(count, N): the leading modes of a Gaussian process of unit variance over the points (Nyström's method)."""
    stride = max(len(mesh.points) // FIELD_ANCHORS, 1)
    anchors = mesh.points[::stride]
    length = FIELD_LENGTH * np.sqrt(mesh.points.var(axis=0).sum())

    variances, vectors = np.linalg.eigh(_covariance(anchors, anchors, length))
    weights = vectors[:, -count:] / np.sqrt(variances[-count:])
    fields = _covariance(mesh.points, anchors, length) @ weights
    return fields.T[::-1].copy()


def _covariance(first: Array, second: Array, length: float) -> Array:
    return np.exp(-cdist(first, second, "sqeuclidean") / (2 * length**2))
