"""Simulated X-rays of meshes (section IV-A), and their derivatives.

A ray's path length through a closed surface is the sum of its depths at the triangles where it leaves,
less those where it enters. So triangles are rasterised, and no ray is cast.
"""

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.threads import kernel
from carpalknee_app.xray.acquisition.camera import Camera


def path_lengths(meshes: list[Mesh], poses: Array, camera: Camera, shape: tuple[int, int]) -> Array:
    """The mm of solid that each pixel's ray crosses, for meshes at (B, 4, 4) poses in the camera's frame."""
    image = np.zeros(shape)
    for mesh, pose in zip(meshes, poses, strict=True):
        add_depths(image, mesh.points, mesh.triangles, 1.0, pose, camera)
    _along_rays(
        image,
        *(
            (np.arange(size) - centre) / focal
            for size, centre, focal in zip(shape[::-1], camera.centre, camera.focal, strict=True)
        ),
    )
    return image


def add_depths(image: Array, points: Array, triangles: Array, density: float, pose: Array, camera: Camera) -> None:
    """Add `density` times a solid's thickness along z to an image. `pose` is `camera_from_solid`."""
    _rasterise(image, _to_pixels(points, _projection(pose, camera)), triangles, density)


def splat(
    points: Array, values: Array, pose: Array, camera: Camera, shape: tuple[int, ...], margin: int
) -> tuple[Array, int, int]:
    """The image of (N, C) volumes in mm^3 placed at points: a (C, rows, columns) patch, and its first row and column.

    If a surface moves outwards at some speed, its projection changes as the splat of area times speed.
    """
    pixels = _to_pixels(points, _projection(pose, camera))
    return _splat(pixels, values, float(camera.focal.prod()), shape[0], shape[1], margin)


def _projection(pose: Array, camera: Camera) -> Array:
    (fx, fy), (cx, cy) = camera.focal, camera.centre
    return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]]) @ pose[:3]


@kernel
def _along_rays(image: Array, column_slopes: Array, row_slopes: Array) -> None:
    """From thickness along z to length along each ray."""
    for row in range(len(row_slopes)):
        for column in range(len(column_slopes)):
            image[row, column] *= np.sqrt(1 + column_slopes[column] ** 2 + row_slopes[row] ** 2)


@kernel
def _to_pixels(points: Array, projection: Array) -> Array:
    """(N, 3) column, row and inverse depth."""
    pixels = np.empty((len(points), 3))
    for index in range(len(points)):
        x, y, z = points[index, 0], points[index, 1], points[index, 2]
        nearness = 1 / (projection[2, 0] * x + projection[2, 1] * y + projection[2, 2] * z + projection[2, 3])
        for axis in range(2):
            along = projection[axis, 0] * x + projection[axis, 1] * y + projection[axis, 2] * z + projection[axis, 3]
            pixels[index, axis] = along * nearness
        pixels[index, 2] = nearness
    return pixels


@kernel
def _rasterise(image: Array, pixels: Array, triangles: Array, density: float) -> None:
    """Scan each triangle's rows. A pixel on a shared edge goes to exactly one of the two triangles."""
    rows, columns = image.shape
    for face in range(len(triangles)):
        a, b, c = triangles[face, 0], triangles[face, 1], triangles[face, 2]
        weight = density
        if pixels[a, 1] > pixels[b, 1]:
            a, b, weight = b, a, -weight
        if pixels[b, 1] > pixels[c, 1]:
            b, c, weight = c, b, -weight
        if pixels[a, 1] > pixels[b, 1]:
            a, b, weight = b, a, -weight
        ay, by, cy = pixels[a, 1], pixels[b, 1], pixels[c, 1]
        first_row, end_row = int(np.ceil(max(ay, 0.0))), int(np.ceil(min(cy, rows)))
        if first_row >= end_row:
            continue
        ax, bx, cx = pixels[a, 0], pixels[b, 0], pixels[c, 0]
        area = (bx - ax) * (cy - ay) - (cx - ax) * (by - ay)
        if abs(area) < 1e-12:
            continue
        weight = weight if area > 0 else -weight
        # Inverse depth is linear across a flat triangle.
        aw, to_b, to_c = pixels[a, 2], pixels[b, 2] - pixels[a, 2], pixels[c, 2] - pixels[a, 2]
        per_column = (to_b * (cy - ay) - to_c * (by - ay)) / area
        per_row = (to_c * (bx - ax) - to_b * (cx - ax)) / area
        long_slope, upper_slope, lower_slope = ((cx - ax) / (cy - ay), (bx - ax) / (by - ay), (cx - bx) / (cy - by))
        for row in range(first_row, end_row):
            long_x = ax + (row - ay) * long_slope
            short_x = ax + (row - ay) * upper_slope if row < by else bx + (row - by) * lower_slope
            first = int(np.ceil(max(min(long_x, short_x), 0.0)))
            end = int(np.ceil(min(max(long_x, short_x), columns)))
            nearness = aw + (row - ay) * per_row
            column = first
            while column < end:
                image[np.uint64(row), np.uint64(column)] += weight / (nearness + (column - ax) * per_column)
                column += 1


@kernel
def _splat(
    pixels: Array, values: Array, focal_squared: float, rows: int, columns: int, margin: int
) -> tuple[Array, int, int]:
    left, top, right, bottom = np.inf, np.inf, -np.inf, -np.inf
    for index in range(len(pixels)):
        left, right = min(left, pixels[index, 0]), max(right, pixels[index, 0])
        top, bottom = min(top, pixels[index, 1]), max(bottom, pixels[index, 1])
    first_row, first_column = min(max(int(top) - margin, 0), rows), min(max(int(left) - margin, 0), columns)
    height = max(min(int(bottom) + 2 + margin, rows) - first_row, 0)
    width = max(min(int(right) + 2 + margin, columns) - first_column, 0)
    channels = values.shape[1]
    patch = np.zeros((height, width, channels), np.float32)
    for index in range(len(pixels)):
        x, y = pixels[index, 0] - first_column, pixels[index, 1] - first_row
        if not (0 <= x < width - 1 and 0 <= y < height - 1):
            continue
        column, row = np.uint64(x), np.uint64(y)
        across, down = np.float32(x - column), np.float32(y - row)
        per_pixel = np.float32(focal_squared * pixels[index, 2] ** 2)
        lower, one = down * per_pixel, np.uint64(1)
        upper = per_pixel - lower
        for channel in range(channels):
            above, below = upper * values[index, channel], lower * values[index, channel]
            patch[row, column, channel] += above - across * above
            patch[row, column + one, channel] += across * above
            patch[row + one, column, channel] += below - across * below
            patch[row + one, column + one, channel] += across * below
    return patch.transpose(2, 0, 1), first_row, first_column
