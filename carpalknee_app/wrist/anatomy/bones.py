"""The ten bones, as scanned and as corresponded.

The wrist's frame is the radius's, from its centroid: x ulnar, y dorsal and z proximal on a right wrist.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.sphere import geodesic_sphere
from carpalknee_app.geometry.transforms import Side, apply

BONES = (
    "radius", "ulna", "scaphoid", "lunate", "triquetrum",
    "pisiform", "trapezoid", "trapezium", "capitate", "hamate",
)  # fmt: skip
RADIUS, ULNA, SCAPHOID, LUNATE, TRIQUETRUM, PISIFORM, TRAPEZOID, TRAPEZIUM, CAPITATE, HAMATE = range(10)
FOREARM = [RADIUS, ULNA]
PROXIMAL_ROW = [SCAPHOID, LUNATE, TRIQUETRUM, PISIFORM]
DISTAL_ROW = [TRAPEZOID, TRAPEZIUM, CAPITATE, HAMATE]
CARPALS = PROXIMAL_ROW + DISTAL_ROW
CARPUS = range(SCAPHOID, len(BONES))  # the same bones, as a range

POINTS_PER_BONE = 1002  # as in the paper
SPHERE_FREQUENCY = 10  # A geodesic sphere of frequency f has 10 f^2 + 2 points.


@cache
def bone_sphere() -> Mesh:
    """Every corresponded bone is this sphere, deformed. It has the paper's 1002 points."""
    return geodesic_sphere(SPHERE_FREQUENCY)


def bone_mesh(points: Array) -> Mesh:
    """The surface through a corresponded bone's (1002, 3) points."""
    return Mesh(points, bone_sphere().triangles)


def size_of(shapes: Array) -> float:
    """The carpals' root mean square radius in mm. Unlike the forearm's, it does not depend on the crop."""
    squared_radii = (shapes[CARPALS] ** 2).sum(-1)
    return float(np.sqrt(squared_radii.mean()))


@dataclass(frozen=True, eq=False)
class WristScan:
    """The ten surfaces of one scan, by name, in the scanner's coordinates."""

    name: str
    meshes: dict[str, Mesh]
    named_side: Side | None = None  # as its files' names give it


@dataclass(frozen=True, eq=False)
class Subject:
    """One wrist, scanned in one or more poses."""

    name: str
    scans: tuple[WristScan, ...]


@dataclass(frozen=True, eq=False)
class Wrist:
    """A right wrist of corresponded bones, in one pose or in several."""

    shapes: Array  # (10, 1002, 3): each bone about its own centroid, in the axes that it has in neutral
    poses: Array  # (..., 10, 4, 4): `wrist_from_bone`

    @property
    def points(self) -> Array:
        return apply(self.poses, self.shapes)

    @property
    def meshes(self) -> dict[str, Mesh]:
        return {name: bone_mesh(points) for name, points in zip(BONES, self.points, strict=True)}


@dataclass(frozen=True, eq=False)
class Template(Wrist):
    """The neutral wrist whose points every model's correspond to."""

    metacarpals: tuple[Mesh, ...]  # their bases, from the thumb's, in the wrist's frame
