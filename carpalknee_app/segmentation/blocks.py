"""A fine scan is worked on in blocks of voxels, which hold all that denoising would leave of it."""

from functools import reduce

import numpy as np
from scipy import ndimage

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import compose
from carpalknee_app.progress import Progress
from carpalknee_app.volume.volume import Volume, box_round

WORKING_VOXEL = 0.45  # mm: no block is larger


class Blocks:
    def __init__(self, fine: Volume) -> None:
        self._shape, self._steps = fine.voxels.shape, np.maximum(WORKING_VOXEL / fine.spacing, 1).astype(int)
        self.image = Volume(
            self._reduced(fine.voxels, np.add, np.float32) / np.float32(self._steps.prod()),
            fine.world_from_index @ compose(np.diag(self._steps), (self._steps - 1) / 2),
        )

    def highest(self, labels: Array) -> Array:
        """Of each block's labels, so that no thin stroke is lost."""
        return self._reduced(labels, np.maximum, np.uint8)

    def middle(self, labels: Array) -> Array:
        """The label in the middle of each block, so that no bone swells."""
        places = (
            np.minimum(np.arange(0, size, step) + step // 2, size - 1)
            for size, step in zip(self._shape, self._steps, strict=True)
        )
        return labels[np.ix_(*places)]

    def enlarged(self, coarse: Array, progress: Progress) -> Array:
        """Labels for every voxel of the scan, with their edges interpolated."""
        if self._steps.max() == 1:
            return coarse
        labels = np.zeros(self._shape, np.uint8)
        for label in np.unique(coarse[coarse > 0]):
            progress.check()
            box = box_round(coarse == label, np.ones(3))
            share: Array = (coarse[box] == label).astype(np.float32)
            for axis, step in enumerate(self._steps):
                # An even block has no middle voxel, and takes two halves at its ends.
                weights = np.convolve(np.ones(step), [1] if step % 2 else [0.5, 0.5]) / step
                share = ndimage.convolve1d(share.repeat(step, axis), weights, axis, mode="nearest")
            sides = zip(box, self._steps, strict=True)
            region = labels[*(slice(side.start * step, side.stop * step) for side, step in sides)]
            region[share[*map(slice, region.shape)] > 0.5] = label
        return labels

    def _reduced(self, voxels: Array, combine: np.ufunc, kind: type) -> Array:
        """One value for each block. The last along an axis is filled with its last voxel."""
        for axis, (size, step) in enumerate(zip(self._shape, self._steps, strict=True)):
            parts = (voxels.take(np.arange(0, size, step) + start, axis, mode="clip") for start in range(step))
            first: Array = next(parts).astype(kind)
            voxels = reduce(lambda total, part: combine(total, part, out=total), parts, first)
        return voxels
