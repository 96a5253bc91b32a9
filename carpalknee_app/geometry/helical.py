"""The helical axis of a rigid motion: the line about which it turns, and along which it slides."""

from dataclasses import dataclass

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import rotation_vectors, unit

MIN_ROTATION = np.radians(8)  # the axis's error grows as one over the angle


@dataclass(frozen=True, eq=False)
class HelicalAxes:
    """All but the angles are NaN where the turn is too small to have a sure axis."""

    angles: Array  # radians about the axis
    directions: Array  # (..., 3)
    points: Array  # (..., 3): the nearest to the origin
    slides: Array  # mm along the axis


def helical_axes(motions: Array) -> HelicalAxes:
    """The axes of (..., 4, 4) rigid motions."""
    vectors = rotation_vectors(motions[..., :3, :3])
    angles = np.linalg.norm(vectors, axis=-1, keepdims=True)
    directions = np.where(angles >= MIN_ROTATION, unit(vectors), np.nan)

    translations = motions[..., :3, 3]
    slides = (directions * translations).sum(axis=-1, keepdims=True)

    # The origin moves along a chord of a circle about the axis, which lies on that chord's bisector.
    chords = translations - slides * directions
    bisectors = np.cross(directions, translations) / np.tan(angles.clip(MIN_ROTATION) / 2)
    points = (chords + bisectors) / 2
    return HelicalAxes(angles=angles[..., 0], directions=directions, points=points, slides=slides[..., 0])
