"""A fine scan is worked on in blocks of voxels, which hold all that denoising would leave of it."""

import numpy as np
from scipy import ndimage

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import compose
from carpalknee_app.progress import Progress
from carpalknee_app.volume.volume import Volume, box_corner, box_round

WORKING_VOXEL = 0.45  # mm: no block is larger


class Blocks:
    """A scan cut into blocks. `image` holds each block's mean grey."""

    def __init__(self, fine: Volume) -> None:
        self._shape = fine.voxels.shape
        self._block_shape = np.maximum(WORKING_VOXEL / fine.spacing, 1).astype(int)

        means = self._reduced(fine.voxels, np.add, np.float32) / np.float32(self._block_shape.prod())
        voxel_from_block = compose(np.diag(self._block_shape), (self._block_shape - 1) / 2)
        self.image = Volume(means, fine.world_from_index @ voxel_from_block)

    def highest(self, labels: Array) -> Array:
        """Of each block's labels, so that no thin stroke is lost."""
        return self._reduced(labels, np.maximum, np.uint8)

    def middle(self, labels: Array) -> Array:
        """The label in the middle of each block, so that no bone swells."""
        middles = []
        for size, step in zip(self._shape, self._block_shape, strict=True):
            starts = np.arange(0, size, step)
            middles.append(np.minimum(starts + step // 2, size - 1))
        return labels[np.ix_(*middles)]

    def enlarged(self, coarse: Array, progress: Progress) -> Array:
        """Labels for every voxel of the scan, with their edges interpolated."""
        if self._block_shape.max() == 1:
            return coarse

        labels = np.zeros(self._shape, np.uint8)
        for label in np.unique(coarse[coarse > 0]):
            progress.check()
            box = box_round(coarse == label, np.ones(3))
            inside = self._interpolated(coarse[box] == label) > 0.5

            # The last blocks may overhang the scan.
            corner = box_corner(box) * self._block_shape
            region = labels[*map(slice, corner, corner + inside.shape, strict=True)]
            region[inside[*map(slice, region.shape)]] = label
        return labels

    def _interpolated(self, mask: Array) -> Array:
        """A mask of blocks, linearly interpolated at their voxels."""
        values: Array = mask.astype(np.float32)
        for axis, step in enumerate(self._block_shape):
            weights = np.ones(step)
            if step % 2 == 0:
                # An even block has no middle voxel, and takes two halves at its ends.
                weights = np.convolve(weights, [0.5, 0.5])
            values = ndimage.convolve1d(values.repeat(step, axis), weights / step, axis, mode="nearest")
        return values

    def _reduced(self, voxels: Array, combine: np.ufunc, dtype: type) -> Array:
        """One value for each block. The last along an axis is filled with its last voxel."""
        for axis, step in enumerate(self._block_shape):
            starts = np.arange(0, self._shape[axis], step)
            combined: Array = voxels.take(starts, axis, mode="clip").astype(dtype)
            for offset in range(1, step):
                combine(combined, voxels.take(starts + offset, axis, mode="clip"), out=combined)
            voxels = combined
        return voxels
