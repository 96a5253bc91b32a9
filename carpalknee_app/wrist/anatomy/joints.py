"""The wrist's joints, and their widths: quickly, and with derivatives by the bones' poses and shapes."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy import ndimage

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import invert
from carpalknee_app.threads import kernel
from carpalknee_app.wrist.anatomy.bones import (
    CAPITATE,
    HAMATE,
    LUNATE,
    PISIFORM,
    POINTS_PER_BONE,
    RADIUS,
    SCAPHOID,
    TRAPEZIUM,
    TRAPEZOID,
    TRIQUETRUM,
    ULNA,
    Wrist,
    bone_mesh,
    bone_sphere,
)
from carpalknee_app.xray.rendering.body import Body

# Joints that stay closed.
CLOSED = (
    (SCAPHOID, RADIUS),
    (LUNATE, RADIUS),
    (ULNA, RADIUS),
    (SCAPHOID, CAPITATE),
    (SCAPHOID, TRAPEZIUM),
    (SCAPHOID, TRAPEZOID),
    (LUNATE, CAPITATE),
    (LUNATE, TRIQUETRUM),
    (TRIQUETRUM, HAMATE),
    (PISIFORM, TRIQUETRUM),
    (TRAPEZOID, TRAPEZIUM),
    (TRAPEZOID, CAPITATE),
    (HAMATE, CAPITATE),
)
# Pairs that only must not overlap. The scapholunate joint is what is measured, so nothing draws it shut.
FREE = (
    (SCAPHOID, LUNATE),
    (LUNATE, HAMATE),
    (LUNATE, ULNA),
    (TRIQUETRUM, ULNA),
)
PAIRS = np.array(CLOSED + FREE)
SCAPHOLUNATE = (CLOSED + FREE).index((SCAPHOID, LUNATE))
LUNOTRIQUETRAL = (CLOSED + FREE).index((LUNATE, TRIQUETRUM))

SOFTNESS = 0.3  # mm: a joint's width is the mean over its points within about this of the narrowest
SOFT_REACH = 4 * SOFTNESS  # mm: past this, a point's share in that mean is under 2%
CELL = 1.5  # mm: about the spacing of a bone's points
REACH = 6.0  # mm round each bone. Bones that lie further apart have this width, and no derivatives
POINT_STRIDE = 2  # Every other point is enough.
MOST_NEIGHBOURS = 6  # of a point on the sphere


class Joints:
    """Holds, for each cell of a grid round each bone, a point from which to search for the bone's nearest.

    The grids serve other wrists than that of the (10, 1002, 3) `shapes`, since the points correspond.
    """

    def __init__(self, shapes: Array) -> None:
        self._corners = shapes.min(1) - REACH
        extent = (shapes.max(1) + REACH - self._corners).max(0)
        size = np.ceil(extent / CELL).astype(int) + 1
        self._grids = [_seed_grid(shape - corner, size) for shape, corner in zip(shapes, self._corners, strict=True)]

    def widths(self, bodies: Sequence[Body], poses: Array, *, shapes: bool = False) -> tuple[Array, Array]:
        """The width of each of `PAIRS`, and its derivatives by the same parameters as the image term's."""
        parameter_count = 6 + bodies[0].mode_count if shapes else 6
        widths = np.zeros(len(PAIRS))
        jacobian = np.zeros((len(PAIRS), len(bodies), parameter_count))
        seconds_from_firsts = invert(poses[PAIRS[:, 1]]) @ poses[PAIRS[:, 0]]

        for pair, (first, second) in enumerate(PAIRS):
            widths[pair] = _width(
                bodies[first].mesh.points,
                bodies[first].modes,
                bodies[second].mesh.points,
                bodies[second].mesh.point_normals,
                bodies[second].modes,
                seconds_from_firsts[pair],
                self._grids[second],
                self._corners[second],
                _neighbours(),
                jacobian[pair, first],
                jacobian[pair, second],
            )
        return widths, jacobian.reshape(len(PAIRS), -1)


def joint_widths(wrist: Wrist) -> Array:
    """The width of each of `PAIRS`, in a wrist with one pose."""
    bodies = [Body.rigid(bone_mesh(shape)) for shape in wrist.shapes]
    widths, _ = Joints(wrist.shapes).widths(bodies, wrist.poses)
    return widths


def _seed_grid(points: Array, size: Array) -> Array:
    """For each cell, the number of a point in the nearest cell that holds any. The grid starts at the origin."""
    grid = np.full(size, -1, np.int64)
    cells = np.rint(points / CELL).astype(int)
    grid[*cells.T] = np.arange(len(points))
    nearest_filled = ndimage.distance_transform_edt(grid < 0, return_distances=False, return_indices=True)
    return np.ascontiguousarray(grid[*nearest_filled])


@cache
def _neighbours() -> Array:
    """(1002, 6): the points joined to each. Those with five repeat one."""
    ends, starts = bone_sphere().edges.T
    return np.array([np.resize(ends[starts == point], MOST_NEIGHBOURS) for point in range(POINTS_PER_BONE)])


@kernel
def _height_over(
    place: Array, points: Array, normals: Array, grid: Array, corner: Array, neighbours: Array
) -> tuple[int, float, float]:
    """A bone's nearest point to a place, the height over it, and the distance to one side, or infinity out of reach."""
    x = (place[0] - corner[0]) / CELL + 0.5
    y = (place[1] - corner[1]) / CELL + 0.5
    z = (place[2] - corner[2]) / CELL + 0.5
    if not (0 <= x < grid.shape[0] and 0 <= y < grid.shape[1] and 0 <= z < grid.shape[2]):
        return 0, np.inf, np.inf

    # The grid's point can be on the wrong side of a thin rim, so the search goes on along the surface.
    nearest = grid[int(x), int(y), int(z)]
    least_squared = np.inf
    centre = -1
    while centre != nearest:
        centre = nearest
        for step in range(MOST_NEIGHBOURS + 1):
            point = neighbours[centre, step - 1] if step else centre
            squared = 0.0
            for axis in range(3):
                squared += (place[axis] - points[point, axis]) ** 2
            if squared < least_squared:
                nearest = point
                least_squared = squared

    height = 0.0
    for axis in range(3):
        height += (place[axis] - points[nearest, axis]) * normals[nearest, axis]
    return nearest, height, np.sqrt(max(least_squared - height**2, 0.0))


@kernel
def _heights(
    points: Array, pose: Array, other_points: Array, other_normals: Array, grid: Array, corner: Array, neighbours: Array
) -> tuple[Array, Array, Array]:
    """A bone's points in the other bone's frame, their nearest partners on it, and their heights over those."""
    moved = np.empty((len(points), 3))
    partners = np.zeros(len(points), np.int64)
    heights = np.full(len(points), np.inf)
    for point in range(0, len(points), POINT_STRIDE):
        for axis in range(3):
            moved[point, axis] = pose[axis, 3]
            for k in range(3):
                moved[point, axis] += pose[axis, k] * points[point, k]

        partner, height, aside = _height_over(moved[point], other_points, other_normals, grid, corner, neighbours)
        partners[point] = partner
        # Far to one side of its partner, a point's height above the partner's plane means nothing.
        if aside < CELL:
            heights[point] = height
    return moved, partners, heights


@kernel
def _width(
    points: Array,
    modes: Array,
    other_points: Array,
    other_normals: Array,
    other_modes: Array,
    pose: Array,
    grid: Array,
    corner: Array,
    neighbours: Array,
    slopes: Array,
    other_slopes: Array,
) -> float:
    """A joint's width, as a soft minimum. Its derivatives by each bone's parameters go into the two `slopes`.

    `pose` takes the first bone into the other's frame.
    """
    moved, partners, heights = _heights(points, pose, other_points, other_normals, grid, corner, neighbours)
    least = heights.min()
    mode_count = min(len(slopes) - 6, len(modes))
    normal = np.empty(3)
    total = 0.0
    width = 0.0

    for point in range(0, len(points), POINT_STRIDE):
        if not heights[point] < least + SOFT_REACH:
            continue
        partner = partners[point]
        share = np.exp((least - heights[point]) / SOFTNESS)
        total += share
        width += share * heights[point]

        # The partner's normal, in the first bone's frame, times the point's share.
        for axis in range(3):
            normal[axis] = 0.0
            for k in range(3):
                normal[axis] += share * pose[k, axis] * other_normals[partner, k]

        # A shift widens the joint by its part along the normal, and a turn by the normal's moment.
        for axis in range(3):
            j, k = (axis + 1) % 3, (axis + 2) % 3
            slopes[axis] += normal[axis]
            slopes[3 + axis] += points[point, j] * normal[k] - points[point, k] * normal[j]

            moment = moved[point, j] * other_normals[partner, k] - moved[point, k] * other_normals[partner, j]
            other_slopes[axis] -= share * other_normals[partner, axis]
            other_slopes[3 + axis] -= share * moment

            for mode in range(mode_count):
                slopes[6 + mode] += modes[mode, point, axis] * normal[axis]
                other_slopes[6 + mode] -= share * other_modes[mode, partner, axis] * other_normals[partner, axis]

    if total == 0:
        return REACH
    for parameter in range(len(slopes)):
        slopes[parameter] /= total
        other_slopes[parameter] /= total
    return width / total
