"""Simulated X-rays of meshes (section IV-A), and their derivatives.

A ray's path length through a closed surface is the sum of its depths at the triangles where it leaves,
less those where it enters. So triangles are rasterised, and no ray is cast.
"""

from typing import NamedTuple

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.threads import kernel
from carpalknee_app.xray.acquisition.camera import Camera


class Splat(NamedTuple):
    """Some images that are zero outside one patch."""

    images: Array  # (C, rows, columns), of the patch
    first_row: int
    first_column: int

    @property
    def patch(self) -> tuple[slice, slice]:
        rows, columns = self.images.shape[1:]
        return slice(self.first_row, self.first_row + rows), slice(self.first_column, self.first_column + columns)


def path_lengths(meshes: list[Mesh], poses: Array, camera: Camera, shape: tuple[int, int]) -> Array:
    """The mm of solid that each pixel's ray crosses, for meshes at (B, 4, 4) poses in the camera's frame."""
    image = np.zeros(shape)
    for mesh, pose in zip(meshes, poses, strict=True):
        add_depths(image, mesh.points, mesh.triangles, 1.0, pose, camera)

    rows, columns = shape
    column_slopes = (np.arange(columns) - camera.centre[0]) / camera.focal[0]
    row_slopes = (np.arange(rows) - camera.centre[1]) / camera.focal[1]
    _along_rays(image, column_slopes, row_slopes)
    return image


def add_depths(image: Array, points: Array, triangles: Array, density: float, pose: Array, camera: Camera) -> None:
    """Add `density` times a solid's thickness along z to an image. `pose` is `camera_from_solid`."""
    pixels = _to_pixels(points, _projection_matrix(pose, camera))
    _rasterise(image, pixels, triangles, density)


def splat(points: Array, values: Array, pose: Array, camera: Camera, shape: tuple[int, ...], margin: int) -> Splat:
    """The images of (N, C) volumes in mm^3 placed at points, with `margin` pixels to spare all round.

    If a surface moves outwards at some speed, its projection changes as the splat of area times speed.
    """
    pixels = _to_pixels(points, _projection_matrix(pose, camera))
    return Splat(*_splat(pixels, values, float(camera.focal.prod()), shape[0], shape[1], margin))


def _projection_matrix(pose: Array, camera: Camera) -> Array:
    focal_x, focal_y = camera.focal
    centre_x, centre_y = camera.centre
    intrinsics = np.array([[focal_x, 0, centre_x], [0, focal_y, centre_y], [0, 0, 1]])
    return intrinsics @ pose[:3]


@kernel
def _along_rays(image: Array, column_slopes: Array, row_slopes: Array) -> None:
    """From thickness along z to length along each ray."""
    for row in range(len(row_slopes)):
        for column in range(len(column_slopes)):
            image[row, column] *= np.sqrt(1 + column_slopes[column] ** 2 + row_slopes[row] ** 2)


@kernel
def _to_pixels(points: Array, matrix: Array) -> Array:
    """(N, 3) column, row and inverse depth."""
    pixels = np.empty((len(points), 3))
    for index in range(len(points)):
        x, y, z = points[index, 0], points[index, 1], points[index, 2]
        inverse_depth = 1 / (matrix[2, 0] * x + matrix[2, 1] * y + matrix[2, 2] * z + matrix[2, 3])
        for axis in range(2):
            along = matrix[axis, 0] * x + matrix[axis, 1] * y + matrix[axis, 2] * z + matrix[axis, 3]
            pixels[index, axis] = along * inverse_depth
        pixels[index, 2] = inverse_depth
    return pixels


@kernel
def _rasterise(image: Array, pixels: Array, triangles: Array, density: float) -> None:
    """Scan each triangle's rows. A pixel on a shared edge goes to exactly one of the two triangles.

    This is the innermost loop of every fit, so it stays in one piece.
    """
    rows, columns = image.shape
    for face in range(len(triangles)):
        # Order the corners from the top down. Each swap turns the triangle over.
        a, b, c = triangles[face, 0], triangles[face, 1], triangles[face, 2]
        weight = density
        if pixels[a, 1] > pixels[b, 1]:
            a, b = b, a
            weight = -weight
        if pixels[b, 1] > pixels[c, 1]:
            b, c = c, b
            weight = -weight
        if pixels[a, 1] > pixels[b, 1]:
            a, b = b, a
            weight = -weight

        ay, by, cy = pixels[a, 1], pixels[b, 1], pixels[c, 1]
        first_row = int(np.ceil(max(ay, 0.0)))
        end_row = int(np.ceil(min(cy, rows)))
        if first_row >= end_row:
            continue

        # The area's sign says whether rays leave or enter here.
        ax, bx, cx = pixels[a, 0], pixels[b, 0], pixels[c, 0]
        area = (bx - ax) * (cy - ay) - (cx - ax) * (by - ay)
        if abs(area) < 1e-12:
            continue
        weight = weight if area > 0 else -weight

        # Inverse depth is linear across a flat triangle.
        at_a = pixels[a, 2]
        to_b = pixels[b, 2] - at_a
        to_c = pixels[c, 2] - at_a
        per_column = (to_b * (cy - ay) - to_c * (by - ay)) / area
        per_row = (to_c * (bx - ax) - to_b * (cx - ax)) / area

        # Each row runs between the long edge and one of the two short ones.
        long_slope = (cx - ax) / (cy - ay)
        upper_slope = (bx - ax) / (by - ay)
        lower_slope = (cx - bx) / (cy - by)
        for row in range(first_row, end_row):
            long_x = ax + (row - ay) * long_slope
            short_x = ax + (row - ay) * upper_slope if row < by else bx + (row - by) * lower_slope
            column = int(np.ceil(max(min(long_x, short_x), 0.0)))
            end_column = int(np.ceil(min(max(long_x, short_x), columns)))
            at_row = at_a + (row - ay) * per_row
            while column < end_column:
                # Unsigned indices spare Numba's check for negative ones.
                image[np.uint64(row), np.uint64(column)] += weight / (at_row + (column - ax) * per_column)
                column += 1


@kernel
def _span(pixels: Array, axis: int, size: int, margin: int) -> tuple[int, int]:
    """The first of the image's pixels that some points reach along one axis, and how many they reach."""
    low = np.inf
    high = -np.inf
    for index in range(len(pixels)):
        low = min(low, pixels[index, axis])
        high = max(high, pixels[index, axis])

    first = min(max(int(low) - margin, 0), size)
    end = min(int(high) + 2 + margin, size)
    return first, max(end - first, 0)


@kernel
def _splat(
    pixels: Array, values: Array, focal_squared: float, rows: int, columns: int, margin: int
) -> tuple[Array, int, int]:
    """Share each point's values between the four pixels round it."""
    first_column, width = _span(pixels, 0, columns, margin)
    first_row, height = _span(pixels, 1, rows, margin)
    channels = values.shape[1]
    patch = np.zeros((height, width, channels), np.float32)
    one = np.uint64(1)

    for index in range(len(pixels)):
        x = pixels[index, 0] - first_column
        y = pixels[index, 1] - first_row
        if not (0 <= x < width - 1 and 0 <= y < height - 1):
            continue
        column, row = np.uint64(x), np.uint64(y)
        across, down = np.float32(x - column), np.float32(y - row)

        pixels_per_area = np.float32(focal_squared * pixels[index, 2] ** 2)
        lower_share = down * pixels_per_area
        upper_share = pixels_per_area - lower_share
        for channel in range(channels):
            above = upper_share * values[index, channel]
            below = lower_share * values[index, channel]
            patch[row, column, channel] += above - across * above
            patch[row, column + one, channel] += across * above
            patch[row + one, column, channel] += below - across * below
            patch[row + one, column + one, channel] += across * below
    return patch.transpose(2, 0, 1), first_row, first_column
