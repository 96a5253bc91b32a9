"""Where a line or a plane meets a mesh."""

from functools import lru_cache

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.transforms import unit

LINE_OFFSET = np.array([1.2e-7, 2.7e-7, 0])  # mm: keeps a line off the edges of meshes that were made on a grid
SHARP_EDGE_DEG = 50  # a cut's edge that bends by more is not shaded smooth

# Bits for the sides of a line on which a point lies, looking along it.
LEFT = 0b0001
RIGHT = 0b0010
BELOW = 0b0100
ABOVE = 0b1000


def section(mesh: Mesh, axis: int, place: float) -> Array:
    """(N, 3) points, in no order, where the mesh's edges cross the plane `coordinate[axis] = place`."""
    heights = mesh.points[:, axis] - place
    starts, ends = mesh.edges.T
    crossing = (heights[starts] < 0) & (heights[ends] >= 0)
    starts = starts[crossing]
    ends = ends[crossing]

    shares = heights[starts] / (heights[starts] - heights[ends])
    return mesh.points[starts] + shares[:, None] * (mesh.points[ends] - mesh.points[starts])


def crossings(mesh: Mesh, start: Array, direction: Array) -> tuple[Array, Array]:
    """The rising distances, either way along a line, at which it meets the mesh; and whether it enters there."""
    across = unit(np.cross(direction, np.eye(3)[np.abs(direction).argmin()]))
    line_axes = np.column_stack([across, np.cross(direction, across), direction])
    local = (mesh.points - start) @ line_axes + LINE_OFFSET
    x, y, z = local[_triangles_round_z_axis(local, mesh.triangles)].T

    # A corner's barycentric weight is the signed area between the line and the other two corners.
    weights = np.roll(x, -1, axis=0) * np.roll(y, -2, axis=0) - np.roll(y, -1, axis=0) * np.roll(x, -2, axis=0)
    hit = (weights > 0).all(axis=0) | (weights < 0).all(axis=0)
    distances = (weights * z)[:, hit].sum(axis=0) / weights[:, hit].sum(axis=0)
    entering = weights[0, hit] < 0

    order = np.argsort(distances)
    return distances[order], entering[order]


def _triangles_round_z_axis(points: Array, triangles: Array) -> Array:
    """The few triangles with corners on both sides of the axis, both ways. No other can be hit by it."""
    sides = np.where(points[:, 0] > 0, RIGHT, LEFT) | np.where(points[:, 1] > 0, ABOVE, BELOW)
    first, second, third = sides.astype(np.uint8)[triangles].T
    return triangles[(first | second | third) == (LEFT | RIGHT | BELOW | ABOVE)]


@lru_cache(maxsize=2)
def clipped(mesh: Mesh, limits: tuple[tuple[int, float], ...]) -> Mesh:
    """The part of a solid below each (axis, place), with flat faces where it is cut. It is for display."""
    import pyvista  # Slow to import, and most commands never need it.
    from vtkmodules.vtkCommonDataModel import vtkPlane, vtkPlaneCollection
    from vtkmodules.vtkFiltersGeneral import vtkClipClosedSurface

    planes = vtkPlaneCollection()
    for axis, place in limits:
        direction = np.eye(3)[axis]
        planes.AddItem(vtkPlane(origin=place * direction, normal=-direction))

    clipper = vtkClipClosedSurface()
    clipper.SetClippingPlanes(planes)
    clipper.SetInputData(pyvista.PolyData.from_regular_faces(mesh.points, mesh.triangles))
    clipper.Update()

    part = pyvista.wrap(clipper.GetOutput()).triangulate()
    # The cut faces get points of their own, so that their edges are shaded sharp.
    part = part.compute_normals(split_vertices=True, feature_angle=SHARP_EDGE_DEG)
    return Mesh(np.array(part.points, float), np.array(part.regular_faces, np.int64))
