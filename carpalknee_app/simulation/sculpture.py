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


@cache
def anatomy(joint: str) -> dict[str, Any]:
    """The named numbers of the built-in `knee` or `wrist`."""
    return tomllib.loads((files("carpalknee_app.resources") / f"{joint}.toml").read_text("utf-8"))


@dataclass(frozen=True, eq=False)
class Sculpture:
    """P parts, the hollows last. The anatomy files say what each number means."""

    centres: Array  # (P, 3)
    radii: Array  # (P, 3)
    turns: Array  # (P, 3) Rodrigues vectors
    squareness: Array  # (P,)
    hollow: Array  # (P,)
    blend: float

    @classmethod
    def from_table(cls, bone: dict[str, Any]) -> Sculpture:
        solids, hollows = list(bone["solids"].values()), list(bone.get("hollows", {}).values())
        centres, radii, turns, squareness = (
            np.array([part[key] for part in solids + hollows], float) for key in ("at", "radii", "turn", "square")
        )
        hollow = np.arange(len(centres)) >= len(solids)
        return cls(centres, radii, np.radians(turns), squareness, hollow, float(bone["blend"]))

    @property
    def bounds(self) -> Array:
        """(2, 3): the low and the high corner of a box that holds the bone."""
        spans = rotation_matrices(self.turns) * self.radii[:, None]
        square = self.squareness[:, None]
        reach = square * np.abs(spans).sum(2) + (1 - square) * np.linalg.norm(spans, axis=2) + self.blend / 2
        return np.array([(self.centres - reach)[~self.hollow].min(0), (self.centres + reach)[~self.hollow].max(0)])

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
        distance = 1e6
        for part in range(len(centres)):
            level, slope, least = 0.0, 0.0, np.inf
            for axis in range(3):
                along = 0.0
                for k in range(3):
                    along += (points[index, k] - centres[part, k]) * axes[part, k, axis]
                rounding = radii[part, axis] * (1 - squareness[part])
                beyond = max(abs(along) - radii[part, axis] + rounding, 0.0) / rounding
                level += beyond**2
                slope += (beyond / rounding) ** 2
                least = min(least, rounding)
            level = np.sqrt(level)
            to_part = (level - 1) * (level + 0.01) / (np.sqrt(slope) + 0.01 / least)
            sign = -1.0 if hollow[part] else 1.0
            overlap = max(blend - abs(sign * distance - to_part), 0.0)
            distance = sign * (min(sign * distance, to_part) - overlap**2 / (4 * blend))
        distances[index] = distance
    return distances
