"""The synthetic wrist."""

from functools import cache

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.cache import disk_cached
from carpalknee_app.geometry.isosurface import grid_over, isosurface
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.sphere import geodesic_sphere
from carpalknee_app.geometry.transforms import shift
from carpalknee_app.simulation.sculpture import Sculpture, anatomy
from carpalknee_app.threads import fan_out
from carpalknee_app.wrist.anatomy.bones import BONES, RADIUS, Template, bone_mesh, bone_sphere
from carpalknee_app.wrist.training.correspondence import wrap

JOINT_SPACE = 1.2  # mm between neighbours: two layers of cartilage
SHAFT_LENGTH = 26.0  # mm of the forearm that the model holds, from the joint
METACARPAL_BASE = 18.0  # mm that a fit allows for
METACARPALS = ("first", "second", "third", "fourth", "fifth")


@cache
def _sculptures() -> dict[str, Sculpture]:
    table = anatomy("wrist")
    return {name: Sculpture.from_table(bone) for name, bone in (table["bones"] | table["metacarpals"]).items()}


def sculpted_bone(name: str, *, reach: float = SHAFT_LENGTH, spacing: float = 0.7) -> Mesh:
    """A bone of the neutral wrist, with joint surfaces carved by its neighbours. A long one is cut at `reach` mm."""
    sculpture = _sculptures()[name]
    bounds = sculpture.bounds
    base = sculpture.centres[0]
    bounds = (
        bounds.clip(base - reach, base + reach) if name in METACARPALS else np.minimum(bounds, [np.inf, np.inf, reach])
    )
    points, world_from_index = grid_over(bounds, spacing)
    field = sculpture.distance(points)
    # A metacarpal gives way to the carpus entirely, so that the model's bones do not depend on it.
    near = np.flatnonzero(np.abs(field) < 3)
    near_points, own = points.reshape(-1, 3)[near], field.ravel()[near]
    carved = own
    for other in BONES:
        if other != name:
            to_other = _sculptures()[other].distance(near_points)
            limit = JOINT_SPACE - to_other if name in METACARPALS else (own - to_other + JOINT_SPACE) / 2
            carved = _smooth_maximum(carved, limit, 0.5)
    field.ravel()[near] = carved
    return isosurface(field, world_from_index)


def _smooth_maximum(first: Array, second: Array, blend: float) -> Array:
    return np.maximum(first, second) + np.maximum(blend - np.abs(first - second), 0) ** 2 / (4 * blend)


@disk_cached
def _template_points() -> list[Array]:
    """The bones', and then the metacarpals' bases'."""
    bases = [sculpted_bone(name, reach=METACARPAL_BASE, spacing=1.0) for name in METACARPALS]
    return fan_out(wrap, [*map(sculpted_bone, BONES), *bases])


def wrist_from_anatomy() -> Array:
    """The anatomy's origin is on the radius's joint surface, and the wrist's at its centroid."""
    return shift(-bone_mesh(_template_points()[RADIUS]).centroid)


@cache
def whole_bone(name: str) -> Mesh:
    """A long bone with all its shaft, in the wrist's frame."""
    return sculpted_bone(name, reach=100, spacing=1.0).moved(wrist_from_anatomy())


@cache
def wrist_template() -> Template:
    points, bases = np.split(np.array(_template_points()), [len(BONES)])
    centroids, coarse = np.array([bone_mesh(own).centroid for own in points]), geodesic_sphere(5)
    nearest = (coarse.points @ bone_sphere().points.T).argmax(1)
    metacarpals = tuple(Mesh(base[nearest], coarse.triangles).moved(wrist_from_anatomy()) for base in bases)
    return Template(points - centroids[:, None], wrist_from_anatomy() @ shift(centroids), metacarpals)
