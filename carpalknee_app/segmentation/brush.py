"""Painting strokes."""

import numpy as np

from carpalknee_app.arrays import Array


def paint(strokes: Array, spacing: Array, axis: int, start: Array, end: Array, radius: float, label: int) -> None:
    """Set the voxels within `radius` mm of a line between two indices, in their slice across `axis`."""
    plane = np.moveaxis(strokes, axis, 0)[round(start[axis])]
    spacing, start, end = (np.delete(each, axis) for each in (spacing, start, end))
    offsets, line = (np.moveaxis(np.indices(plane.shape), 0, -1) - start) * spacing, (end - start) * spacing
    along = (offsets @ line / max(line @ line, 1e-9)).clip(0, 1)
    plane[np.linalg.norm(offsets - along[..., None] * line, axis=-1) <= max(radius, 0.71 * spacing.max())] = label
