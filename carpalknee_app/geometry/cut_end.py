"""Where a scan cut a long bone off. That end differs from scan to scan, so nothing is aligned to it."""

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.mesh import Mesh

FLATNESS = 1.0  # mm: a cap is this flat even after smoothing or thick slices
RIM = 2.0  # mm: smoothing rounds the shaft this far from the cap
BEHIND = 8.0  # mm
FACING = np.cos(np.radians(20))


def cut_end(mesh: Mesh, towards: Array | None = None) -> Array:
    """Marks the triangles on or beside the largest flat face that the bone could stand on.

    `towards` is a unit vector, if it is known roughly which way the cap faces.
    """
    points, normals = mesh.sample(1200, np.random.default_rng(0))
    directions = normals[:300] if towards is None else np.vstack([towards, normals[normals @ towards > 0.7]])
    heights = points @ directions.T
    depths, facing = heights.max(0) - heights, normals @ directions.T
    on_cap = (depths < 2 * FLATNESS) & (facing > FACING)
    # A bone has flat sides too, but behind those it widens at once, and behind a cap it does not.
    widening = (facing * (~on_cap & (depths < BEHIND))).sum(0).clip(0)
    cap = on_cap[:, (on_cap.sum(0) ** 2 / (on_cap.sum(0) + 2 * widening + 1)).argmax()]
    if not cap.any():
        return np.zeros(len(mesh.triangles), bool)
    direction = normals[cap].mean(0) / np.linalg.norm(normals[cap].mean(0))
    return mesh.face_centres @ direction > np.median(points[cap] @ direction) - RIM
