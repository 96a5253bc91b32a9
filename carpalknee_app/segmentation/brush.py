"""Painting strokes."""

import numpy as np

from carpalknee_app.arrays import Array

HALF_DIAGONAL = 0.71  # of a voxel: a thinner brush could pass between voxels, and leave gaps


def paint(strokes: Array, spacing: Array, axis: int, start: Array, end: Array, radius: float, label: int) -> None:
    """Set the voxels within `radius` mm of a line between two indices, in their slice across `axis`."""
    plane = np.moveaxis(strokes, axis, 0)[round(start[axis])]
    spacing = np.delete(spacing, axis)
    start = np.delete(start, axis)
    end = np.delete(end, axis)

    indices = np.moveaxis(np.indices(plane.shape), 0, -1)
    distances = _distances_to_segment((indices - start) * spacing, (end - start) * spacing)
    plane[distances <= max(radius, HALF_DIAGONAL * spacing.max())] = label


def _distances_to_segment(points: Array, end: Array) -> Array:
    """From (..., 2) points to the line between the origin and `end`, which may have no length."""
    shares = (points @ end / max(end @ end, 1e-9)).clip(0, 1)
    return np.linalg.norm(points - shares[..., None] * end, axis=-1)
