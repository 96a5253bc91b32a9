"""The one camera convention, OpenCV's.

The source is at the origin, x runs along the columns, y along the rows, and z towards the detector.
Pixel centres are at whole numbers. This stands for the wrist paper's Eq. 6 and 7.
"""

from dataclasses import dataclass

import numpy as np

from carpalknee_app.arrays import Array


@dataclass(frozen=True, eq=False)
class Camera:
    focal: Array  # (2,) pixels: the source's distance from the detector, in column and in row spacings
    centre: Array  # (2,) column and row of the point nearest the source

    def project(self, points: Array) -> Array:
        """(..., 2) columns and rows of (..., 3) points."""
        return points[..., :2] / points[..., 2:] * self.focal + self.centre

    def point_at(self, pixel: Array, depth: float) -> Array:
        """The point on the ray of a column and a row whose z is `depth`."""
        return depth * np.append((pixel - self.centre) / self.focal, 1.0)

    def resampled(self, first: Array, spacing: Array | float) -> Camera:
        """The camera of a grid whose first pixel is at `first`, and whose pixels are `spacing` of ours apart."""
        return Camera(self.focal / spacing, (self.centre - first) / spacing)


def last_pixel(frames: Array) -> Array:
    """The highest column and row of (F, rows, columns) frames."""
    rows, columns = frames.shape[1:]
    return np.array([columns - 1, rows - 1])
