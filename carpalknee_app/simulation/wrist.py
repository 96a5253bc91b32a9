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
WHOLE_SHAFT = 100  # mm, which runs out of any simulated image
SHAFT_SPACING = 1.0  # mm between the points of a bone that is only drawn or projected, and is in no model
METACARPAL_FREQUENCY = 5  # of the sphere for a metacarpal's base: 252 points show its shadow well enough
CARVING_DEPTH = 3  # mm either side of a bone's surface, beyond which carving cannot move it
CARVING_BLEND = 0.5  # mm over which the rim of a joint surface is rounded


@cache
def _sculptures() -> dict[str, Sculpture]:
    table = anatomy("wrist")
    bones = table["bones"] | table["metacarpals"]
    return {name: Sculpture.from_table(bone) for name, bone in bones.items()}


def sculpted_bone(name: str, *, reach: float = SHAFT_LENGTH, spacing: float = 0.7) -> Mesh:
    """A bone of the neutral wrist, with joint surfaces carved by its neighbours. A long one is cut at `reach` mm."""
    points, world_from_index = grid_over(_bounds(name, reach), spacing)
    field = _sculptures()[name].distance(points)
    near_surface = np.abs(field) < CARVING_DEPTH
    field[near_surface] = _carved(name, points[near_surface], field[near_surface])
    return isosurface(field, world_from_index)


def _bounds(name: str, reach: float) -> Array:
    """A metacarpal's reach is from its base, and any other bone's is up the forearm from the joint."""
    sculpture = _sculptures()[name]
    if name in METACARPALS:
        base = sculpture.centres[0]
        return sculpture.bounds.clip(base - reach, base + reach)
    return np.minimum(sculpture.bounds, [np.inf, np.inf, reach])


def _carved(name: str, points: Array, distances: Array) -> Array:
    """The signed distances of points from a bone, once it has left a joint space to each of its neighbours."""
    carved = distances
    for other in BONES:
        if other == name:
            continue

        to_other = _sculptures()[other].distance(points)
        # A metacarpal gives way to the carpus entirely, so that the model's bones do not depend on it.
        giving_way = JOINT_SPACE - to_other
        meeting_half_way = (distances - to_other + JOINT_SPACE) / 2
        limit = giving_way if name in METACARPALS else meeting_half_way
        carved = _smooth_maximum(carved, limit, CARVING_BLEND)
    return carved


def _smooth_maximum(first: Array, second: Array, blend: float) -> Array:
    overlap = np.maximum(blend - np.abs(first - second), 0)
    return np.maximum(first, second) + overlap**2 / (4 * blend)


@disk_cached
def _template_points() -> list[Array]:
    """The bones', and then the metacarpals' bases'."""
    bones = [sculpted_bone(name) for name in BONES]
    bases = [sculpted_bone(name, reach=METACARPAL_BASE, spacing=SHAFT_SPACING) for name in METACARPALS]
    return fan_out(wrap, bones + bases)


def wrist_from_anatomy() -> Array:
    """The anatomy's origin is on the radius's joint surface, and the wrist's at its centroid."""
    radius = bone_mesh(_template_points()[RADIUS])
    return shift(-radius.centroid)


@cache
def whole_bone(name: str) -> Mesh:
    """A long bone with all its shaft, in the wrist's frame."""
    return sculpted_bone(name, reach=WHOLE_SHAFT, spacing=SHAFT_SPACING).moved(wrist_from_anatomy())


@cache
def wrist_template() -> Template:
    """The synthetic wrist, with each bone about its own centroid."""
    bones, bases = np.split(np.array(_template_points()), [len(BONES)])
    centroids = np.array([bone_mesh(points).centroid for points in bones])
    shapes = bones - centroids[:, None]
    poses = wrist_from_anatomy() @ shift(centroids)
    return Template(shapes, poses, _coarse_metacarpals(bases))


def _coarse_metacarpals(bases: Array) -> tuple[Mesh, ...]:
    """In the wrist's frame, with only those points that lie nearest a coarser sphere's."""
    sphere = geodesic_sphere(METACARPAL_FREQUENCY)
    kept = (sphere.points @ bone_sphere().points.T).argmax(axis=1)
    return tuple(Mesh(points[kept], sphere.triangles).moved(wrist_from_anatomy()) for points in bases)
