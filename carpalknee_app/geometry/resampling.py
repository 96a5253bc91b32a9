"""A mesh with triangles of about one size, for drawing, and smooth functions over it."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from scipy.spatial.distance import cdist

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.mesh import Mesh

LENGTH = 0.8  # over which a smooth field varies, as a share of the mesh's radius
SKETCH_TRIANGLES = 30_000  # about 1 mm apart on a knee's bone


class Sketch(NamedTuple):
    mesh: Mesh
    sources: Array  # for each of its points, one of the fine mesh's that lies there


_SKETCHES: WeakKeyDictionary[Mesh, Sketch] = WeakKeyDictionary()


def sketch(mesh: Mesh) -> Sketch:
    """With no more triangles than a picture or an outline can show."""
    if len(mesh.triangles) <= 2 * SKETCH_TRIANGLES:
        return Sketch(mesh, np.arange(len(mesh.points)))
    if mesh not in _SKETCHES:
        _SKETCHES[mesh] = _merged_in_cells(mesh, np.sqrt(3 * mesh.areas.sum() / SKETCH_TRIANGLES))
    return _SKETCHES[mesh]


def clustered(mesh: Mesh, cell: float) -> Mesh:
    """The points in each cell of a grid merged into one. The surface stays closed, though it may touch itself."""
    return _merged_in_cells(mesh, cell).mesh


def _merged_in_cells(mesh: Mesh, cell: float) -> Sketch:
    cells = ((mesh.points - mesh.points.min(0)) / cell).astype(np.int64)
    # The two faces of a thin plate must not merge.
    keys = np.ravel_multi_index((*cells.T, *(mesh.point_normals > -0.3).T), (*(cells.max(0) + 1), 2, 2, 2))
    _, sources, owners = np.unique(keys, return_index=True, return_inverse=True)
    points = np.column_stack([np.bincount(owners, axis) for axis in mesh.points.T]) / np.bincount(owners)[:, None]
    triangles = owners[mesh.triangles]
    return Sketch(Mesh(points, triangles[(triangles != np.roll(triangles, 1, axis=1)).all(1)]), sources)


def evenly_meshed(mesh: Mesh, cell: float) -> Mesh:
    while mesh.areas @ mesh.areas / mesh.areas.sum() > cell**2 and len(mesh.triangles) < 100_000:
        mesh = quartered(mesh)
    return clustered(mesh, cell)


def quartered(mesh: Mesh) -> Mesh:
    edges = np.sort(mesh.edges, axis=1)
    edges, numbers = np.unique(edges, axis=0, return_inverse=True)
    six = np.hstack([mesh.triangles, len(mesh.points) + numbers.reshape(-1, 3)])
    triangles = six[:, [0, 3, 5, 1, 4, 3, 2, 5, 4, 3, 4, 5]].reshape(-1, 3)
    return Mesh(np.vstack([mesh.points, mesh.points[edges].mean(1)]), triangles)


def smooth_fields(mesh: Mesh, count: int) -> Array:
    """(count, N): the leading modes of a Gaussian process of unit variance over the points (Nyström's method)."""
    anchors = mesh.points[:: max(len(mesh.points) // 125, 1)]
    length = LENGTH * np.sqrt(mesh.points.var(0).sum())
    across, among = (np.exp(-cdist(each, anchors, "sqeuclidean") / (2 * length**2)) for each in (mesh.points, anchors))
    variances, vectors = np.linalg.eigh(among)
    return (across @ (vectors[:, -count:] / np.sqrt(variances[-count:]))).T[::-1].copy()
