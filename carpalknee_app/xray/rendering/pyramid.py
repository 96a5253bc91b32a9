"""One level of a band-pass pyramid, over a part of a frame. It stands for the paper's enhancement (section IV-A).

Flesh, scatter and exposure vary slowly, and a band-pass filter removes them. Dividing by the local
contrast then makes a faint joint count as much as a bold one.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.xray.acquisition.camera import Camera
from carpalknee_app.xray.rendering.body import Body
from carpalknee_app.xray.rendering.filters import blur, reduced
from carpalknee_app.xray.rendering.frame import Frame

# Standard deviations of the blurs, in the level's own pixels. The filter is the first less the second.
FINE_BLUR = 0.7
COARSE_BLUR = 2.2
HALO_BLUR = 1.5  # round the bones, where pixels still count
HALO_GAIN = 4  # so that the weight stays at 1 until just outside them

COARSEST_RASTER = 0.55  # mm: a projection drawn more coarsely than this loses its cortex

# In mm of cortex along the ray.
FAINT_SHADOW = 0.3  # where a body's outline is drawn
CLEAR_SHADOW = 1.0  # well within that outline

# A level reaches past its bones, to leave room for the filter and for their next steps.
BORDER_PIXELS = 4
BORDER_MM = 3
SIZE_STEP = 8  # pixels: levels come in few sizes, so that they share their blurs' matrices

DARKEST = 0.05  # of the brightest pixel: added before a logarithm, which would raise the noise in black

type Patch = tuple[slice, slice]  # rows and columns of a grid

WHOLE: Patch = (slice(None), slice(None))


class HalfSpace(NamedTuple):
    """What lies past a point in some direction, in the camera's coordinates."""

    point: Array
    direction: Array


class Projection(NamedTuple):
    """Bodies drawn on a grid."""

    detail: Array  # the band-passed image
    weights: Array  # how much each pixel counts
    shadow: Array  # the pixels that the wanted bodies cover


class Grid:
    """Pixels of `pixel` mm, of which only the `shown` count, and the band-pass filter over them.

    Whatever lies in one of the `hidden` half-spaces is left out too.
    """

    def __init__(self, camera: Camera, pixel: float, shown: Array, hidden: Sequence[HalfSpace]) -> None:
        self.camera = camera
        self.pixel = pixel
        self.shape = shown.shape
        for half_space in hidden:
            shown = shown * self._short_of(half_space)
        self.shown = shown

        # Each blur is of the shown pixels alone, so that the edge of the mask makes no edge in the detail.
        self._fine_gain = 1 / (blur(shown, FINE_BLUR) + 1e-6)
        self._coarse_gain = 1 / (blur(shown, COARSE_BLUR) + 1e-6)

    def filtered(self, images: Array, patch: Patch = WHOLE) -> Array:
        """The detail of (..., rows, columns) images of the whole grid, or of a patch of it."""
        shown = np.multiply(images, self.shown[patch], order="C")
        fine = self._fine_gain[patch] * blur(shown, FINE_BLUR)
        coarse = self._coarse_gain[patch] * blur(shown, COARSE_BLUR)
        return fine - coarse

    def projected(self, bodies: Sequence[Body], poses: Array, wanted: range) -> Projection:
        """Only the `wanted` bodies, those before them, and their margins have weight.

        The rest are drawn to explain their surroundings.
        """
        rows, columns = self.shape
        factor = int(np.ceil(self.pixel / COARSEST_RASTER))
        raster = np.zeros((rows * factor, columns * factor))
        camera = self.camera.resampled(np.full(2, (1 / factor - 1) / 2), 1 / factor)

        def add(indices: range) -> Array:
            """Draw some more bodies, and sample all that is drawn so far at the grid's own pixels."""
            for index in indices:
                bodies[index].draw(raster, poses[index], camera)
            return raster[factor // 2 :: factor, factor // 2 :: factor].copy()

        before_wanted = add(range(wanted.start))
        with_wanted = add(wanted)
        add(range(wanted.stop, len(bodies)))

        covered = (with_wanted > FAINT_SHADOW).astype(np.float32)
        halo = np.minimum(HALO_GAIN * blur(covered, HALO_BLUR), 1)
        return Projection(
            detail=self.filtered(reduced(raster.astype(np.float32), factor)),
            weights=self.shown * halo,
            shadow=with_wanted - before_wanted > CLEAR_SHADOW,
        )

    def _short_of(self, half_space: HalfSpace) -> Array:
        """1 before the half-space's edge and 0 past it, with a ramp two pixels wide."""
        point, direction = half_space
        start, further = self.camera.project(np.array([point, point + direction]))
        across, down = (further - start) / np.linalg.norm(further - start)
        rows, columns = np.ogrid[: self.shape[0], : self.shape[1]]
        past = (rows - start[1]) * down + (columns - start[0]) * across
        return np.clip(0.5 - past / 2, 0, 1).astype(np.float32)


class PyramidLevel:
    """A frame's detail on a grid of `pixel` mm at the bones' depth, over the part that holds (N, 3) points.

    `polarity` is 1 where bone is bright and -1 where it is dark.
    """

    def __init__(
        self, frame: Frame, points: Array, *, pixel: float, polarity: int = 1, hidden: Sequence[HalfSpace] = ()
    ) -> None:
        spacing = pixel * frame.camera.focal / points[:, 2].mean()
        pixels = frame.camera.project(points)
        border = BORDER_PIXELS + BORDER_MM / pixel
        first = pixels.min(0) - border * spacing
        extent = np.ptp(pixels, axis=0) / spacing + 2 * border
        columns, rows = (SIZE_STEP * np.ceil(extent / SIZE_STEP)).astype(int)

        image, shown = frame.resampled(first, spacing, (rows, columns))
        if polarity < 0:
            # Brightness is the X-rays that got through, and attenuation its logarithm.
            image = np.log(image.clip(0) + DARKEST * max(image.max(), 1e-6))

        self.grid = Grid(frame.camera.resampled(first, spacing), pixel, shown, hidden)
        self.detail = self.grid.filtered(polarity * (image - image.mean()))
