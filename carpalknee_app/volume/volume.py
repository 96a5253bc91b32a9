"""A 3D image or label map."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.optimize import linear_sum_assignment

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import invert


@dataclass(frozen=True, eq=False)
class Volume:
    voxels: Array  # (X, Y, Z)
    world_from_index: Array

    @property
    def spacing(self) -> Array:
        return np.linalg.norm(self.world_from_index[:3, :3], axis=0)

    def on_grid_of(self, other: Volume) -> Array:
        """These labels at another volume's voxels. Slicer crops a segmentation, so the two grids often differ."""
        mine_from_other = invert(self.world_from_index) @ other.world_from_index
        if self.voxels.shape == other.voxels.shape and np.allclose(mine_from_other, np.eye(4), atol=1e-3):
            return self.voxels
        return ndimage.affine_transform(
            self.voxels, mine_from_other, output_shape=other.voxels.shape, order=0, mode="grid-constant"
        )

    def upright(self, voxels: Array) -> tuple[Array, Array]:
        """A view of an array on this grid, whose axes run as near as can be along x, y and z; and their spacing."""
        directions = self.world_from_index[:3, :3] / self.spacing
        order = linear_sum_assignment(np.abs(directions), maximize=True)[1]
        backwards = np.flatnonzero(directions[range(3), order] < 0)
        return np.flip(voxels.transpose(order), tuple(backwards)), self.spacing[order]


def box_round(mask: Array, margins: Array) -> tuple[slice, ...]:
    """The slices that hold a mask, with some voxels to spare along each axis."""
    sides = ndimage.find_objects(mask.view(np.uint8))[0]
    return tuple(
        slice(max(side.start - int(spare), 0), side.stop + int(spare))
        for side, spare in zip(sides, np.ceil(margins), strict=True)
    )
