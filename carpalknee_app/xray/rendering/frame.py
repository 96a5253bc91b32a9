"""One image of a run, and which of its pixels show anything."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from carpalknee_app.arrays import Array
from carpalknee_app.xray.acquisition.camera import Camera
from carpalknee_app.xray.rendering.filters import resampling_matrix

MASK_SIZE = 200  # samples along the image: the collimator's edge needs no more

# A pixel is clipped if it lies within these shares of the grey range from its ends.
GREY_PERCENTILES = (0.5, 99.5)
BLACK_TOLERANCE = 0.01
WHITE_TOLERANCE = 0.005

# Only wide and large clipped areas are left out, since a joint space can burn out too.
LEAST_CLIPPED_WIDTH = 3  # samples
LEAST_CLIPPED_AREA = 0.003  # of the image
CLIPPED_GROWTH = 5  # samples: restores the width, and adds one sample all round


class _AxisSampling(NamedTuple):
    """How the rows, or the columns, of a new grid are made."""

    span: slice  # the image's pixels that they draw on
    matrix: Array  # from those pixels to the new ones
    inside: Array  # which of the new ones lie in the image
    in_mask: Array  # the mask's nearest sample to each


class Frame:
    """An image, less what shows nothing: the collimator, and burnt-out air."""

    def __init__(self, image: Array, camera: Camera) -> None:
        self.image = image
        self.camera = camera
        self._stride = max(1, max(image.shape) // MASK_SIZE)
        self._shown = _shown_mask(image[:: self._stride, :: self._stride].astype(np.float32))

    def share_shown(self, points: Array) -> float:
        """Of (..., 3) points in the camera's coordinates."""
        samples = self.camera.project(points) / self._stride
        rows_and_columns = np.moveaxis(samples, -1, 0)[::-1]
        return float(ndimage.map_coordinates(self._shown, rows_and_columns, order=0).mean())

    def resampled(self, first: Array, spacing: Array, shape: tuple[int, int]) -> tuple[Array, Array]:
        """The image on a grid that starts at column and row `first`; and where it shows anything, from 0 to 1."""
        rows = self._sampling(axis=0, start=first[1], step=spacing[1], count=shape[0])
        columns = self._sampling(axis=1, start=first[0], step=spacing[0], count=shape[1])

        part = self.image[rows.span, columns.span].astype(np.float32)
        image = rows.matrix @ part @ columns.matrix.T
        shown = self._shown[np.ix_(rows.in_mask, columns.in_mask)] * np.outer(rows.inside, columns.inside)
        return image, shown

    def _sampling(self, *, axis: int, start: float, step: float, count: int) -> _AxisSampling:
        size = self.image.shape[axis]
        places = start + step * np.arange(count)
        # The blur reaches about two new pixels, or two old ones, past each end.
        low, high = np.clip([places[0] - 2 * step - 2, places[-1] + 2 * step + 3], 0, size).astype(int)
        in_mask = np.clip(np.rint(places / self._stride), 0, self._shown.shape[axis] - 1)
        return _AxisSampling(
            span=slice(low, high),
            matrix=resampling_matrix(places - low, high - low, step),
            inside=(places >= 0) & (places <= size - 1),
            in_mask=in_mask.astype(int),
        )


def _shown_mask(image: Array) -> Array:
    """1 where an image shows anything, and 0 elsewhere."""
    black, white = np.percentile(image, GREY_PERCENTILES)
    too_dark = image <= black + BLACK_TOLERANCE * (white - black)
    too_bright = image >= white - WHITE_TOLERANCE * (white - black)

    wide = ndimage.minimum_filter(too_dark | too_bright, LEAST_CLIPPED_WIDTH)
    pieces, _ = ndimage.label(wide)
    is_large = np.bincount(pieces.ravel()) > LEAST_CLIPPED_AREA * image.size
    blank = ndimage.maximum_filter(wide & is_large[pieces], CLIPPED_GROWTH)
    return (~blank).astype(np.float32)
