"""A coarse grid of sure facts about a solid, which settles most collisions before any triangle is looked at."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.box_tree import BoxTree
from carpalknee_app.threads import kernel

CELLS_ACROSS = 40  # the solid's longest side: 2 or 3 mm each on a knee's bone
MARGIN = 5  # cells round the solid
INSIDE = -1  # the clearance of a cell that lies wholly inside the solid


class DistanceGrid(NamedTuple):
    clearances: Array  # (X, Y, Z) mm: no point of the cell is nearer the solid; or `INSIDE`
    placement: Array  # (4,) mm: the grid's low corner, then the size of a cell


def distance_grid(tree: BoxTree, contains: Callable[[Array], Array]) -> DistanceGrid:
    """`contains` says which of (N, 3) points lie inside the solid."""
    cell = 2 * tree.half_sizes.max() / CELLS_ACROSS
    low_corner = tree.centre - tree.half_sizes - MARGIN * cell
    placement = np.append(low_corner, cell)
    shape = (2 * tree.half_sizes / cell).astype(int) + 2 * MARGIN + 1
    touched = np.zeros(shape, bool)
    _mark_touched(tree.corners.reshape(-1, 3, 3), placement, touched)

    regions, _ = ndimage.label(~touched)
    outside = regions == regions[0, 0, 0]
    # Two cells' points can be a diagonal nearer than their centres.
    clearances = cell * np.maximum(ndimage.distance_transform_edt(outside) - np.sqrt(3), 0)

    # A hollow with a narrow mouth is enclosed too, so one cell of each enclosed region is tested.
    enclosed_cells = np.argwhere(~outside & ~touched)
    enclosed_regions, first = np.unique(regions[*enclosed_cells.T], return_index=True)
    is_solid = contains(low_corner + cell * (enclosed_cells[first] + 0.5))
    clearances[np.isin(regions, enclosed_regions[is_solid])] = INSIDE
    return DistanceGrid(clearances.astype(np.float32), placement)


@kernel
def _mark_touched(corners: Array, placement: Array, touched: Array) -> None:
    """Mark every cell that a triangle's box meets."""
    cell = placement[3]
    first = np.empty(3, np.int64)
    end = np.empty(3, np.int64)
    for face in range(len(corners)):
        for axis in range(3):
            a, b, c = corners[face, 0, axis], corners[face, 1, axis], corners[face, 2, axis]
            first[axis] = int((min(a, b, c) - placement[axis]) / cell)
            end[axis] = int((max(a, b, c) - placement[axis]) / cell) + 1

        for x in range(first[0], end[0]):
            for y in range(first[1], end[1]):
                for z in range(first[2], end[2]):
                    touched[x, y, z] = True
