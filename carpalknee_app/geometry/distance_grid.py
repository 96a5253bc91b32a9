"""A coarse grid of sure facts about a solid, which settles most collisions before any triangle is looked at."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.box_tree import BoxTree
from carpalknee_app.threads import kernel

CELLS_ACROSS = 40
MARGIN = 5  # cells round the solid


class DistanceGrid(NamedTuple):
    clearances: Array  # (X, Y, Z) mm: no point of the cell is nearer the solid; -1 where all of it is inside
    place: Array  # the grid's low corner, then the size of a cell


def distance_grid(tree: BoxTree, contains: Callable[[Array], Array]) -> DistanceGrid:
    centre, half_sizes = tree.centre, tree.half_sizes
    cell = 2 * half_sizes.max() / CELLS_ACROSS
    place = np.append(centre - half_sizes - MARGIN * cell, cell)
    touched = np.zeros((2 * half_sizes / cell).astype(int) + 2 * MARGIN + 1, bool)
    _mark(tree.corners.reshape(-1, 3, 3), place, touched)
    pieces = ndimage.label(~touched)[0]
    outside = pieces == pieces[0, 0, 0]
    # Two cells' points can be a diagonal nearer than their centres.
    clearances = cell * np.maximum(ndimage.distance_transform_edt(outside) - np.sqrt(3), 0)
    # A hollow with a narrow mouth is enclosed too, so one cell of each enclosed piece is tested.
    cells = np.argwhere(~outside & ~touched)
    enclosed, first = np.unique(pieces[*cells.T], return_index=True)
    clearances[np.isin(pieces, enclosed[contains(place[:3] + cell * (cells[first] + 0.5))])] = -1
    return DistanceGrid(clearances.astype(np.float32), place)


@kernel
def _mark(corners: Array, place: Array, touched: Array) -> None:
    """Mark every cell that a triangle's box meets."""
    spans = np.empty((3, 2), np.int64)
    for face in range(len(corners)):
        for axis in range(3):
            a, b, c = corners[face, 0, axis], corners[face, 1, axis], corners[face, 2, axis]
            spans[axis, 0] = int((min(a, b, c) - place[axis]) / place[3])
            spans[axis, 1] = int((max(a, b, c) - place[axis]) / place[3]) + 1
        for x in range(spans[0, 0], spans[0, 1]):
            for y in range(spans[1, 0], spans[1, 1]):
                for z in range(spans[2, 0], spans[2, 1]):
                    touched[x, y, z] = True
