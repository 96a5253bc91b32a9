"""Bones sculpted from named parts: rounded solids blended together, less hollows."""

import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import rotation_matrices
from carpalknee_app.threads import kernel

FAR = 1e6  # mm: the distance from a sculpture that has no parts yet
CORE = 0.01  # of a part's rounding: keeps the distance finite in its core, where its level has no slope


@cache
def anatomy(joint: str) -> dict[str, Any]:
    """The named numbers of the built-in `knee` or `wrist`."""
    file = files("carpalknee_app.resources") / f"{joint}.toml"
    return tomllib.loads(file.read_text("utf-8"))


@dataclass(frozen=True, eq=False)
class Sculpture:
    """P parts, the hollows last. The anatomy files say what each number means."""

    centres: Array  # (P, 3)
    radii: Array  # (P, 3)
    turns: Array  # (P, 3) Rodrigues vectors
    squareness: Array  # (P,)
    hollow: Array  # (P,)
    blend: float  # mm

    @classmethod
    def from_table(cls, bone: dict[str, Any]) -> Sculpture:
        """From one bone's table in an anatomy file."""
        solids = list(bone["solids"].values())
        hollows = list(bone.get("hollows", {}).values())
        parts = solids + hollows
        return cls(
            centres=np.array([part["at"] for part in parts], float),
            radii=np.array([part["radii"] for part in parts], float),
            turns=np.radians([part["turn"] for part in parts]),
            squareness=np.array([part["square"] for part in parts], float),
            hollow=np.arange(len(parts)) >= len(solids),
            blend=float(bone["blend"]),
        )

    @property
    def bounds(self) -> Array:
        """(2, 3): the low and the high corner of a box that holds the bone."""
        semi_axes = rotation_matrices(self.turns) * self.radii[:, None]
        box_reach = np.abs(semi_axes).sum(axis=2)
        ellipsoid_reach = np.linalg.norm(semi_axes, axis=2)
        square = self.squareness[:, None]
        reach = square * box_reach + (1 - square) * ellipsoid_reach + self.blend / 2

        lows = (self.centres - reach)[~self.hollow]
        highs = (self.centres + reach)[~self.hollow]
        return np.array([lows.min(axis=0), highs.max(axis=0)])

    def distance(self, points: Array) -> Array:
        """Signed distance from (..., 3) points, negative inside. It is true near the surface only."""
        flat = np.ascontiguousarray(points, float).reshape(-1, 3)
        axes = rotation_matrices(self.turns)
        distances = _distance(flat, self.centres, self.radii, axes, self.squareness, self.hollow, self.blend)
        return distances.reshape(points.shape[:-1])


@kernel
def _distance(
    points: Array, centres: Array, radii: Array, axes: Array, squareness: Array, hollow: Array, blend: float
) -> Array:
    distances = np.empty(len(points))
    for index in range(len(points)):
        distance = FAR
        for part in range(len(centres)):
            to_part = _distance_to_part(points, index, centres, radii, axes, squareness[part], part)
            if hollow[part]:
                distance = -_smooth_minimum(-distance, to_part, blend)
            else:
                distance = _smooth_minimum(distance, to_part, blend)
        distances[index] = distance
    return distances


@kernel
def _distance_to_part(
    points: Array, index: int, centres: Array, radii: Array, axes: Array, squareness: float, part: int
) -> float:
    """A part is a box with an ellipsoid swept round it. The distance is that ellipsoid's level over its slope."""
    squared_level = 0.0
    squared_slope = 0.0
    least_rounding = np.inf
    for axis in range(3):
        along = 0.0
        for k in range(3):
            along += (points[index, k] - centres[part, k]) * axes[part, k, axis]

        rounding = radii[part, axis] * (1 - squareness)
        beyond_box = max(abs(along) - radii[part, axis] + rounding, 0.0) / rounding
        squared_level += beyond_box**2
        squared_slope += (beyond_box / rounding) ** 2
        least_rounding = min(least_rounding, rounding)

    level = np.sqrt(squared_level)
    return (level - 1) * (level + CORE) / (np.sqrt(squared_slope) + CORE / least_rounding)


@kernel
def _smooth_minimum(first: float, second: float, blend: float) -> float:
    overlap = max(blend - abs(first - second), 0.0)
    return min(first, second) - overlap**2 / (4 * blend)
