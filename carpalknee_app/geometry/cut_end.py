"""Where a scan cut a long bone off. That end differs from scan to scan, so nothing is aligned to it."""

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.mesh import Mesh

FLATNESS = 1.0  # mm either way: a cap is this flat even after smoothing or thick slices
RIM = 2.0  # mm: smoothing rounds the shaft this far from the cap
WIDENING_DEPTH = 8.0  # mm behind a flat face, within which a bone that widens shows that the face is no cap
CAP_COSINE = np.cos(np.radians(20))  # between the cap's direction and the normal of a point on it
HINT_COSINE = 0.7  # directions within about 45 degrees of a hint are tried
SAMPLES = 1200  # points, which put a few dozen on a shaft's cap
TRIAL_DIRECTIONS = 300  # of those points' normals, when there is no hint


def cut_end(mesh: Mesh, towards: Array | None = None) -> Array:
    """Marks the triangles on or beside the largest flat face that the bone could stand on.

    `towards` is a unit vector, if it is known roughly which way the cap faces.
    """
    points, normals = mesh.sample(SAMPLES, np.random.default_rng(0))
    if towards is None:
        directions = normals[:TRIAL_DIRECTIONS]
    else:
        directions = np.vstack([towards, normals[normals @ towards > HINT_COSINE]])

    on_cap = _likeliest_cap(points, normals, directions)
    if not on_cap.any():
        return np.zeros(len(mesh.triangles), bool)

    mean_normal = normals[on_cap].mean(axis=0)
    direction = mean_normal / np.linalg.norm(mean_normal)
    cap_height = np.median(points[on_cap] @ direction)
    return mesh.face_centres @ direction > cap_height - RIM


def _likeliest_cap(points: Array, normals: Array, directions: Array) -> Array:
    """Marks the points on the outermost flat face, in whichever of (D, 3) directions that is most like a cap."""
    heights = points @ directions.T
    depths = heights.max(axis=0) - heights
    cosines = normals @ directions.T
    on_face = (depths < 2 * FLATNESS) & (cosines > CAP_COSINE)

    # A bone has flat sides too, but behind those it widens at once, and behind a cap it does not.
    behind_face = ~on_face & (depths < WIDENING_DEPTH)
    widening = (cosines * behind_face).sum(axis=0).clip(0)
    areas = on_face.sum(axis=0)
    scores = areas**2 / (areas + 2 * widening + 1)
    return on_face[:, scores.argmax()]
