"""The prior on joint spaces: no bone inside another, and most joints near their usual width."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy import ndimage

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import invert
from carpalknee_app.threads import kernel
from carpalknee_app.wrist.anatomy import bones
from carpalknee_app.xray.rendering.body import Body
from carpalknee_app.xray.solver.image_term import Evidence

# Joints that stay closed, and pairs that only must not overlap. The scapholunate joint is what is
# measured, so nothing draws it shut.
CLOSED = (
    (bones.SCAPHOID, bones.RADIUS), (bones.LUNATE, bones.RADIUS), (bones.ULNA, bones.RADIUS),
    (bones.SCAPHOID, bones.CAPITATE), (bones.SCAPHOID, bones.TRAPEZIUM), (bones.SCAPHOID, bones.TRAPEZOID),
    (bones.LUNATE, bones.CAPITATE), (bones.LUNATE, bones.TRIQUETRUM), (bones.TRIQUETRUM, bones.HAMATE),
    (bones.PISIFORM, bones.TRIQUETRUM), (bones.TRAPEZOID, bones.TRAPEZIUM), (bones.TRAPEZOID, bones.CAPITATE),
    (bones.HAMATE, bones.CAPITATE),
)  # fmt: skip
FREE = (
    (bones.SCAPHOID, bones.LUNATE),
    (bones.LUNATE, bones.HAMATE),
    (bones.LUNATE, bones.ULNA),
    (bones.TRIQUETRUM, bones.ULNA),
)
PAIRS = np.array(CLOSED + FREE)
SCAPHOLUNATE, LUNOTRIQUETRAL = len(CLOSED), CLOSED.index((bones.LUNATE, bones.TRIQUETRUM))

# In mm. Bones segmented from CT overlap a little, so even touching is only unlikely.
WIDTH_SCATTER = 3.0
TOUCHING, OVERLAP_SCATTER = 0.2, 0.4
SOFTNESS = 0.3  # a joint's width is the mean over its points within about this of the narrowest
CELL, REACH = 1.5, 6.0


class Joints:
    """Holds, for each cell of a grid round each bone, a point from which to search for the bone's nearest."""

    def __init__(self, shapes: Array) -> None:
        self._corners = shapes.min(1) - REACH
        size = np.ceil((shapes.max(1) + REACH - self._corners).max(0) / CELL).astype(int) + 1
        self._nearest = np.empty((len(shapes), *size), np.int64)
        for nearest, shape, corner in zip(self._nearest, shapes, self._corners, strict=True):
            nearest[:] = -1
            nearest[*np.rint((shape - corner) / CELL).astype(int).T] = np.arange(len(shape))
            nearest[:] = nearest[
                *ndimage.distance_transform_edt(nearest < 0, return_distances=False, return_indices=True)
            ]

    def widths(self, bodies: Sequence[Body], poses: Array, *, shapes: bool = False) -> tuple[Array, Array]:
        """The width of each of `PAIRS`, and its derivatives by the same parameters as the image term's."""
        size = 6 + (bodies[0].mode_count if shapes else 0)
        jacobian, widths = np.zeros((len(PAIRS), len(bodies), size)), np.zeros(len(PAIRS))
        for pair, ((one, other), other_from_one) in enumerate(
            zip(PAIRS, invert(poses[PAIRS[:, 1]]) @ poses[PAIRS[:, 0]], strict=True)
        ):
            first, second = bodies[one], bodies[other]
            widths[pair] = _width(
                first.mesh.points, first.modes, second.mesh.points, second.mesh.point_normals, second.modes,
                other_from_one, self._nearest[other], self._corners[other], _neighbours(),
                jacobian[pair, one], jacobian[pair, other],
            )  # fmt: skip
        return widths, jacobian.reshape(len(PAIRS), -1)

    def evidence(self, bodies: Sequence[Body], poses: Array, usual: Array, *, shapes: bool) -> Evidence:
        """`usual` is the widths in a sound wrist."""
        widths, rows = self.widths(bodies, poses, shapes=shapes)
        closed = (np.arange(len(PAIRS)) < len(CLOSED)) / (WIDTH_SCATTER**2 + (widths - usual) ** 2 / 4)
        least = np.minimum(usual, TOUCHING)
        overlapping = (widths < least) / OVERLAP_SCATTER**2
        pulls = closed * (usual - widths) + overlapping * (least - widths)
        return Evidence(rows.T * (closed + overlapping) @ rows, pulls @ rows)


@cache
def _neighbours() -> Array:
    """(1002, 6): the points joined to each. Those with five repeat one."""
    ends, starts = bones.bone_sphere().edges.T
    return np.array([np.resize(ends[starts == point], 6) for point in range(bones.POINTS_PER_BONE)])


@kernel
def _over(
    place: Array, points: Array, normals: Array, nearest: Array, corner: Array, neighbours: Array
) -> tuple[int, float, float]:
    """A bone's nearest point to a place, the height over it, and the distance to one side, or infinity out of reach."""
    x, y = (place[0] - corner[0]) / CELL + 0.5, (place[1] - corner[1]) / CELL + 0.5
    z = (place[2] - corner[2]) / CELL + 0.5
    if not (0 <= x < nearest.shape[0] and 0 <= y < nearest.shape[1] and 0 <= z < nearest.shape[2]):
        return 0, np.inf, np.inf
    # The grid's point can be on the wrong side of a thin rim, so the search goes on along the surface.
    best, least, centre = nearest[int(x), int(y), int(z)], np.inf, -1
    while centre != best:
        centre = best
        for step in range(7):
            point, squared = neighbours[centre, step - 1] if step else centre, 0.0
            for axis in range(3):
                squared += (place[axis] - points[point, axis]) ** 2
            if squared < least:
                best, least = point, squared
    height = 0.0
    for axis in range(3):
        height += (place[axis] - points[best, axis]) * normals[best, axis]
    return best, height, np.sqrt(max(least - height**2, 0.0))


@kernel
def _width(
    points: Array, modes: Array, other_points: Array, other_normals: Array, other_modes: Array,
    pose: Array, nearest: Array, corner: Array, neighbours: Array, slopes: Array, other_slopes: Array,
) -> float:  # fmt: skip
    """A joint's width. Its derivatives by each bone's parameters are written into the two `slopes`."""
    widths, partners = np.full(len(points), np.inf), np.zeros(len(points), np.int64)
    moved, normal, least = np.empty((len(points), 3)), np.empty(3), np.inf
    for point in range(0, len(points), 2):
        for axis in range(3):
            moved[point, axis] = pose[axis, 3]
            for k in range(3):
                moved[point, axis] += pose[axis, k] * points[point, k]
        partners[point], height, aside = _over(moved[point], other_points, other_normals, nearest, corner, neighbours)
        # Far to one side of its partner, a point's height above the partner's plane means nothing.
        if aside < CELL:
            widths[point], least = height, min(least, height)
    total, width = 0.0, 0.0
    for point in range(0, len(points), 2):
        if not widths[point] < least + 4 * SOFTNESS:
            continue
        share, partner = np.exp((least - widths[point]) / SOFTNESS), partners[point]
        total, width = total + share, width + share * widths[point]
        for axis in range(3):
            normal[axis] = 0.0
            for k in range(3):
                normal[axis] += share * pose[k, axis] * other_normals[partner, k]
        for axis in range(3):
            j, k = (axis + 1) % 3, (axis + 2) % 3
            slopes[axis] += normal[axis]
            slopes[3 + axis] += points[point, j] * normal[k] - points[point, k] * normal[j]
            other_slopes[axis] -= share * other_normals[partner, axis]
            other_slopes[3 + axis] -= share * (
                moved[point, j] * other_normals[partner, k] - moved[point, k] * other_normals[partner, j]
            )
            for mode in range(min(len(slopes) - 6, len(modes))):
                slopes[6 + mode] += modes[mode, point, axis] * normal[axis]
                other_slopes[6 + mode] -= share * other_modes[mode, partner, axis] * other_normals[partner, axis]
    if total == 0:
        return REACH
    for parameter in range(len(slopes)):
        slopes[parameter] /= total
        other_slopes[parameter] /= total
    return width / total


def joint_widths(wrist: bones.Wrist) -> Array:
    return Joints(wrist.shapes).widths([Body.rigid(bones.bone_mesh(shape)) for shape in wrist.shapes], wrist.poses)[0]
