"""One band of detail in a part of a frame. It stands for the paper's enhancement (section IV-A).

Flesh, scatter and exposure vary slowly, and a band-pass filter removes them. Dividing by the local
contrast then makes a faint joint count as much as a bold one.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy import ndimage

from carpalknee_app.arrays import Array
from carpalknee_app.xray.acquisition.camera import Camera
from carpalknee_app.xray.rendering.body import Body

# Standard deviations of the blurs, in the band's own pixels.
RESAMPLING = 0.45
FINE, COARSE = 0.7, 2.2
NEIGHBOURHOOD = 7.0
MARGIN = 1.5  # round the bones, where pixels still count

CONTRAST_FLOOR = 0.1  # of the mean variance: without it, flat noise would be raised to look like edges
COARSEST_RASTER = 0.55  # mm: a projection drawn more coarsely than this loses its cortex


@lru_cache(maxsize=2048)
def _blur_matrix(size: int, width: float) -> Array:
    apart = np.subtract.outer(np.arange(size), np.arange(size)) / width
    return np.where(np.abs(apart) < 4, np.exp(-(apart**2) / 2) / (width * np.sqrt(2 * np.pi)), 0).astype(np.float32)


def blur(images: Array, width: float) -> Array:
    """A Gaussian blur of (..., rows, columns). At these sizes two matrix products beat a convolution."""
    rows, columns = images.shape[-2:]
    across = (images.reshape(-1, columns) @ _blur_matrix(columns, width)).reshape(images.shape)
    return _blur_matrix(rows, width) @ across


def _resampler(places: Array, size: int, spacing: float) -> Array:
    """The matrix that averages `size` samples round each of `places`, which are `spacing` apart."""
    apart = np.subtract.outer(places, np.arange(size)) / max(RESAMPLING * spacing, 0.5)
    weights = np.where(np.abs(apart) < 4, np.exp(-(apart**2) / 2), 0)
    return (weights / np.maximum(weights.sum(1, keepdims=True), 1e-6)).astype(np.float32)


@lru_cache(maxsize=256)
def _reducer(size: int, factor: int) -> Array:
    return _resampler(np.arange(size) * factor + (factor - 1) / 2, size * factor, factor)


class Frame:
    """An image, and which of its pixels show anything: not the collimator, nor burnt-out air."""

    def __init__(self, image: Array, camera: Camera) -> None:
        self.image, self.camera = image, camera
        self._stride = max(1, max(image.shape) // 200)
        small = image[:: self._stride, :: self._stride].astype(np.float32)
        low, high = np.percentile(small, [0.5, 99.5])
        clipped = (small <= low + 0.01 * (high - low)) | (small >= high - 0.005 * (high - low))
        # Only wide areas count, since a joint space can burn out too.
        wide = ndimage.minimum_filter(clipped, 3)
        pieces = ndimage.label(wide)[0]
        large = np.bincount(pieces.ravel()) > 0.003 * small.size
        self._shown = (~ndimage.maximum_filter(wide & large[pieces], 5)).astype(np.float32)

    def share_shown(self, points: Array) -> float:
        """Of (..., 3) points in the camera's coordinates."""
        places = np.moveaxis(self.camera.project(points) / self._stride, -1, 0)[::-1]
        return float(ndimage.map_coordinates(self._shown, places, order=0).mean())

    def resampled(self, first: Array, spacing: Array, shape: tuple[int, int]) -> tuple[Array, Array]:
        """The image on a grid that starts at column and row `first`; and where it shows anything, from 0 to 1."""
        matrices, spans, inside, nearest = [], [], [], []
        for axis, (start, step, count) in enumerate(zip(first[::-1], spacing[::-1], shape, strict=True)):
            places, size = start + step * np.arange(count), self.image.shape[axis]
            low, high = np.clip([places[0] - 2 * step - 2, places[-1] + 2 * step + 3], 0, size).astype(int)
            matrices.append(_resampler(places - low, high - low, step))
            spans.append(slice(low, high))
            inside.append((places >= 0) & (places <= size - 1))
            nearest.append(np.clip(np.rint(places / self._stride), 0, self._shown.shape[axis] - 1).astype(int))
        image = matrices[0] @ self.image[spans[0], spans[1]].astype(np.float32) @ matrices[1].T
        return image, self._shown[np.ix_(*nearest)] * np.outer(*inside)


class Grid:
    """Pixels of `pixel` mm, of which only the `shown` count, and the band-pass filter over them.

    Each of `hidden` is a point and a direction in the camera's coordinates: what lies past it is left out too.
    """

    def __init__(self, camera: Camera, pixel: float, shown: Array, hidden: Sequence[tuple[Array, Array]]) -> None:
        self.camera, self.pixel, self.shape, self.shown = camera, pixel, shown.shape, shown
        for point, direction in hidden:
            start, further = camera.project(np.array([point, point + direction]))
            across, down = (further - start) / np.linalg.norm(further - start)
            rows, columns = np.ogrid[: self.shape[0], : self.shape[1]]
            past = (rows - start[1]) * down + (columns - start[0]) * across
            self.shown = self.shown * np.clip(0.5 - past / 2, 0, 1).astype(np.float32)
        # Each blur is of the shown pixels alone, so that the edge of the mask makes no edge in the band.
        self._fine_gain = 1 / (blur(self.shown, FINE) + 1e-6)
        self._coarse_gain = 1 / (blur(self.shown, COARSE) + 1e-6)

    def filtered(self, images: Array, patch: tuple[slice, slice] = (slice(None), slice(None))) -> Array:
        """The band of (..., rows, columns) images of the whole grid, or of a patch of it."""
        shown = np.multiply(images, self.shown[patch], order="C")
        return self._fine_gain[patch] * blur(shown, FINE) - self._coarse_gain[patch] * blur(shown, COARSE)

    def projected(self, bodies: Sequence[Body], poses: Array, wanted: range) -> tuple[Array, Array, Array]:
        """The band of the bodies' projection, a weight for each pixel, and the shadow of the `wanted` bodies.

        Only those bodies, the ones before them, and their margins have weight. The rest explain their surroundings.
        """
        (rows, columns), factor = self.shape, int(np.ceil(self.pixel / COARSEST_RASTER))
        raster = np.zeros((rows * factor, columns * factor))
        camera = self.camera.resampled(np.full(2, (1 / factor - 1) / 2), 1 / factor)
        drawn = []
        for index, (body, pose) in enumerate(zip(bodies, poses, strict=True)):
            if index == wanted.start:
                drawn.append(raster[factor // 2 :: factor, factor // 2 :: factor].copy())
            body.draw(raster, pose, camera)
            if index == wanted[-1]:
                drawn.append(raster[factor // 2 :: factor, factor // 2 :: factor].copy())
        projection = raster.astype(np.float32)
        if factor > 1:
            projection = _reducer(rows, factor) @ projection @ _reducer(columns, factor).T
        near = np.minimum(4 * blur((drawn[1] > 0.3).astype(np.float32), MARGIN), 1)
        return self.filtered(projection), self.shown * near, drawn[1] - drawn[0] > 1


class Band:
    """A grid of `pixel` mm at the bones' depth, over the part of a frame that holds (N, 3) points.

    `polarity` is 1 where bone is bright and -1 where it is dark.
    """

    def __init__(
        self, frame: Frame, points: Array, pixel: float, polarity: int, hidden: Sequence[tuple[Array, Array]] = ()
    ) -> None:
        spacing = pixel * frame.camera.focal / points[:, 2].mean()
        pixels = frame.camera.project(points)
        margin = 4 + 3 / pixel
        first = pixels.min(0) - margin * spacing
        columns, rows = (8 * np.ceil((np.ptp(pixels, axis=0) / spacing + 2 * margin) / 8)).astype(int)
        camera = frame.camera.resampled(first, spacing)
        image, shown = frame.resampled(first, spacing, (rows, columns))
        self.grid = Grid(camera, pixel, shown, hidden)
        if polarity < 0:  # Brightness is the X-rays that got through, and attenuation its logarithm.
            image = np.log(image.clip(0) + 0.05 * max(image.max(), 1e-6))
        self.detail = self.grid.filtered(polarity * (image - image.mean()))


def contrast(detail: Array, weights: Array) -> Array:
    """The local root mean square of (..., rows, columns) detail, among the pixels that count."""
    energy = weights * detail**2
    floor = CONTRAST_FLOOR * energy.sum((-2, -1), keepdims=True) / (weights.sum() + 1e-6) + 1e-12
    return np.sqrt(local_mean(detail**2, weights) + floor)


def local_mean(images: Array, weights: Array) -> Array:
    return blur(weights * images, NEIGHBOURHOOD) / (blur(weights, NEIGHBOURHOOD) + 1e-3)
