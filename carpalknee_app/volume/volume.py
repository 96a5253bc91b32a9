"""A 3D image or label map."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.optimize import linear_sum_assignment

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import invert

SAME_GRID = 1e-3  # voxels: files round their grids' positions by less than this


@dataclass(frozen=True, eq=False)
class Volume:
    """Values on a grid, which may be oblique, with voxels of any shape."""

    voxels: Array  # (X, Y, Z)
    world_from_index: Array

    @property
    def spacing(self) -> Array:
        """(3,) mm between voxels along each axis."""
        return np.linalg.norm(self.world_from_index[:3, :3], axis=0)

    def on_grid_of(self, other: Volume) -> Array:
        """These labels at another volume's voxels. Slicer crops a segmentation, so the two grids often differ."""
        mine_from_other = invert(self.world_from_index) @ other.world_from_index
        same_place = np.allclose(mine_from_other, np.eye(4), atol=SAME_GRID)
        if same_place and self.voxels.shape == other.voxels.shape:
            return self.voxels
        return ndimage.affine_transform(
            self.voxels, mine_from_other, output_shape=other.voxels.shape, order=0, mode="grid-constant"
        )

    def upright(self, voxels: Array) -> tuple[Array, Array]:
        """A view of an array on this grid, whose axes run as near as can be along x, y and z; and their spacing."""
        directions = self.world_from_index[:3, :3] / self.spacing
        _, order = linear_sum_assignment(np.abs(directions), maximize=True)
        backwards = np.flatnonzero(directions[range(3), order] < 0)
        return np.flip(voxels.transpose(order), tuple(backwards)), self.spacing[order]


def box_round(mask: Array, margins: Array) -> tuple[slice, ...]:
    """The slices that hold a mask, with some voxels to spare along each axis."""
    tight = ndimage.find_objects(mask.view(np.uint8))[0]
    box = []
    for side, margin in zip(tight, margins, strict=True):
        spare = math.ceil(margin)
        box.append(slice(max(side.start - spare, 0), side.stop + spare))
    return tuple(box)


def box_corner(box: tuple[slice, ...]) -> Array:
    """(3,): the indices of a box's first voxel."""
    return np.array([side.start for side in box])
