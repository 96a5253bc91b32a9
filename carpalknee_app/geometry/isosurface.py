"""The surface of a solid that is given on a grid."""

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.repair import mend


def isosurface(field: Array, world_from_index: Array, *, several: bool = False) -> Mesh:
    """Marching cubes: the largest closed surface, or `several`, round the negative part of a 3D field.

    A solid that meets the edge of the grid is capped there.
    """
    import pyvista  # Slow to import, and most commands never need it.

    walled = np.pad(field.astype(np.float32), 1, constant_values=np.abs(field).max())
    walled[walled == 0] = 1e-6  # A sample exactly on the surface would give triangles of no area.

    grid = pyvista.ImageData(dimensions=walled.shape, origin=(-1, -1, -1))
    grid.point_data["field"] = walled.ravel("F")
    surface = grid.contour([0.0], method="flying_edges")

    mesh = Mesh(np.array(surface.points, float), np.array(surface.regular_faces))
    return mend(mesh, several=several).moved(world_from_index)


def grid_over(bounds: Array, spacing: float) -> tuple[Array, Array]:
    """(X, Y, Z, 3) points that fill a (2, 3) box, and the transform from their indices."""
    axes = [np.arange(low, high + spacing, spacing) for low, high in bounds.T]
    points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)

    world_from_index = np.diag([spacing, spacing, spacing, 1.0])
    world_from_index[:3, 3] = bounds[0]
    return points, world_from_index
