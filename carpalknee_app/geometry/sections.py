"""Where a line or a plane meets a mesh."""

from functools import lru_cache

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.transforms import unit


def section(mesh: Mesh, axis: int, place: float) -> Array:
    """(N, 3) points, in no order, where the mesh's edges cross the plane `coordinate[axis] = place`."""
    heights = mesh.points[:, axis] - place
    starts, ends = mesh.edges.T
    crossing = (heights[starts] < 0) & (heights[ends] >= 0)
    starts, ends = starts[crossing], ends[crossing]
    shares = heights[starts] / (heights[starts] - heights[ends])
    return mesh.points[starts] + shares[:, None] * (mesh.points[ends] - mesh.points[starts])


def crossings(mesh: Mesh, start: Array, direction: Array) -> tuple[Array, Array]:
    """The rising distances, either way along a line, at which it meets the mesh; and whether it enters there."""
    across = unit(np.cross(direction, np.eye(3)[np.abs(direction).argmin()]))
    # The offset keeps the line off the edges of meshes that were made on a grid.
    local = (mesh.points - start) @ np.column_stack([across, np.cross(direction, across), direction]) + [
        1.2e-7,
        2.7e-7,
        0,
    ]
    # Only the few triangles with corners on both sides of it, both ways, can be hit.
    sides = ((1 + (local[:, 0] > 0)) | (4 << (local[:, 1] > 0))).astype(np.uint8)[mesh.triangles]
    near = mesh.triangles[sides[:, 0] | sides[:, 1] | sides[:, 2] == 0b1111]
    x, y, z = local[near].T
    shares = np.roll(x, -1, 0) * np.roll(y, -2, 0) - np.roll(y, -1, 0) * np.roll(x, -2, 0)
    hit = (shares > 0).all(0) | (shares < 0).all(0)
    distances = (shares * z)[:, hit].sum(0) / shares[:, hit].sum(0)
    order = np.argsort(distances)
    return distances[order], shares[0, hit][order] < 0


@lru_cache(maxsize=2)
def clipped(mesh: Mesh, limits: tuple[tuple[int, float], ...]) -> Mesh:
    """The part of a solid below each (axis, place), with flat faces where it is cut. It is for display."""
    import pyvista  # Slow to import, and most commands never need it.
    from vtkmodules.vtkCommonDataModel import vtkPlane, vtkPlaneCollection
    from vtkmodules.vtkFiltersGeneral import vtkClipClosedSurface

    planes, clipper = vtkPlaneCollection(), vtkClipClosedSurface()
    for axis, place in limits:
        planes.AddItem(vtkPlane(origin=place * np.eye(3)[axis], normal=-np.eye(3)[axis]))
    clipper.SetClippingPlanes(planes)
    clipper.SetInputData(pyvista.PolyData.from_regular_faces(mesh.points, mesh.triangles))
    clipper.Update()
    # The cut faces get points of their own, so that their edges are shaded sharp.
    part = pyvista.wrap(clipper.GetOutput()).triangulate().compute_normals(split_vertices=True, feature_angle=50)
    return Mesh(np.array(part.points, float), np.array(part.regular_faces, np.int64))
