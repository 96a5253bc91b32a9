"""Whether two solids overlap, exactly, at many poses.

A distance grid settles most poses. For the rest, box trees find the triangles that come close, and Möller's
interval overlap test (the knee paper's reference 36) decides each pair. A solid wholly inside the other
crosses no triangle, so a ray decides that.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.box_tree import BoxTree
from carpalknee_app.geometry.distance_grid import DistanceGrid, distance_grid
from carpalknee_app.threads import kernel

CLEAR, OVERLAPPING, UNSURE = range(3)
SCOUTED_NODES = 64

Vector = tuple[float, float, float]
# The inner kernels pass tuples, which stay in registers where arrays would be counted and loaded.
Triangle = tuple[Vector, Vector, Vector]
Box = tuple[Vector, Vector, Vector, Vector]  # a row of `BoxTree.boxes`
Pose = tuple[Vector, Vector, Vector, Vector]  # the rotation's rows, then the shift


class Solid(NamedTuple):
    tree: BoxTree
    grid: DistanceGrid


def solid(tree: BoxTree) -> Solid:
    return Solid(tree, distance_grid(tree, partial(contains, tree)))


def collide(first: Solid, first_poses: Array, second: Solid, second_poses: Array) -> Array:
    """(A, B) table of whether the solids overlap, for (A, 4, 4) and (B, 4, 4) rigid poses in one frame."""
    if first.tree.half_sizes.prod() < second.tree.half_sizes.prod():
        return collide(second, second_poses, first, first_poses).T  # It is quickest with the larger one's grid.
    first_poses, second_poses = np.ascontiguousarray(first_poses), np.ascontiguousarray(second_poses)
    return _table(*first.tree[:2], *first.grid, first_poses, *second.tree[:2], second_poses)


def contains(tree: BoxTree, points: Array) -> Array:
    """Which of (..., 3) points lie inside a solid."""
    flat = np.ascontiguousarray(points, float).reshape(-1, 3)
    return _contains(tree.boxes, tree.corners, flat).reshape(points.shape[:-1])


@kernel
def _contains(boxes: Array, corners: Array, points: Array) -> Array:
    inside, stack = np.zeros(len(points), np.bool_), np.empty((128, 2), np.int64)
    for index in range(len(points)):
        inside[index] = _inside((points[index, 0], points[index, 1], points[index, 2]), boxes, corners, stack)
    return inside


@kernel
def _table(
    boxes: Array, corners: Array, clearances: Array, place: Array, poses: Array,
    other_boxes: Array, other_corners: Array, other_poses: Array,
) -> Array:  # fmt: skip
    table = np.zeros((len(poses), len(other_poses)), np.bool_)
    stack, scouts = np.empty((128, 2), np.int64), _scouts(other_boxes, other_corners)
    point, other_point = _triangle(corners, 0, 0)[0], _triangle(other_corners, 0, 0)[0]
    for row in range(len(poses)):
        for column in range(len(other_poses)):
            pose, other_pose = _pose(poses, row), _pose(other_poses, column)
            here_from_other = _relative(pose, other_pose)
            if _separation(_box(boxes, 1), _box(other_boxes, 1), here_from_other) > 0:
                continue
            outcome = _by_grid(clearances, place, scouts, here_from_other, stack)
            table[row, column] = (
                outcome == OVERLAPPING
                or (
                    outcome == UNSURE
                    and _surfaces_cross(boxes, corners, other_boxes, other_corners, here_from_other, stack)
                )
                or (outcome == UNSURE and _inside(_moved(here_from_other, other_point), boxes, corners, stack))
                or _inside(_moved(_relative(other_pose, pose), point), other_boxes, other_corners, stack)
            )
    return table


@kernel
def _scouts(boxes: Array, corners: Array) -> Array:
    """For each of a tree's upper nodes: the centre and the radius of a ball round it, and one of its points."""
    scouts = np.zeros((min(SCOUTED_NODES, len(boxes)), 7))
    for node in range(1, len(scouts)):
        leaf = 2 * node + 1 if node < len(corners) else node
        while leaf < len(corners):
            leaf *= 2
        scouts[node, 3] = np.sqrt(boxes[node, 3] ** 2 + boxes[node, 4] ** 2 + boxes[node, 5] ** 2)
        for axis in range(3):
            scouts[node, axis], scouts[node, 4 + axis] = boxes[node, axis], corners[leaf - len(corners), 0, 0, axis]
    return scouts


@kernel
def _by_grid(clearances: Array, place: Array, scouts: Array, pose: Pose, stack: Array) -> int:
    """Whether the other's surface is all clear of this solid, or has a point well inside it."""
    outcome, stack[0, 0], top = CLEAR, 1, 1
    while top:
        top -= 1
        node = stack[top, 0]
        if (
            _clearance(clearances, place, _moved(pose, (scouts[node, 0], scouts[node, 1], scouts[node, 2])))
            > scouts[node, 3]
        ):
            continue
        if _clearance(clearances, place, _moved(pose, (scouts[node, 4], scouts[node, 5], scouts[node, 6]))) < 0:
            return OVERLAPPING
        if 2 * node >= len(scouts):
            outcome = UNSURE
        else:
            stack[top, 0], stack[top + 1, 0] = 2 * node, 2 * node + 1
            top += 2
    return outcome


@kernel
def _clearance(clearances: Array, place: Array, point: Vector) -> float:
    x, y, z = (point[0] - place[0]) / place[3], (point[1] - place[1]) / place[3], (point[2] - place[2]) / place[3]
    i, j = min(max(x, 0.0), clearances.shape[0] - 0.5), min(max(y, 0.0), clearances.shape[1] - 0.5)
    k = min(max(z, 0.0), clearances.shape[2] - 0.5)
    known = clearances[np.uint64(i), np.uint64(j), np.uint64(k)]
    # The solid lies within the grid, so from beyond it the two distances add at a right angle or wider.
    beyond = ((x - i) ** 2 + (y - j) ** 2 + (z - k) ** 2) * place[3] ** 2
    return np.sqrt(known**2 + beyond) if beyond else known


@kernel
def _relative(here: Pose, other: Pose) -> Pose:
    """`here_from_other`, of two poses in one frame."""
    axes, shift = _transposed(other), _minus(other[3], here[3])
    x, y, z, _ = _transposed(here)
    return _turned(axes, x), _turned(axes, y), _turned(axes, z), (_dot(x, shift), _dot(y, shift), _dot(z, shift))


@kernel
def _separation(box: Box, other: Box, pose: Pose) -> float:
    """The widest gap between two nodes along their discs' axes, or the first's box's. Positive means apart."""
    between, other_axis = _minus(_moved(pose, other[0]), box[0]), _turned(pose, other[2])
    (middle, thickness, radius), (other_middle, other_thickness, other_radius) = box[3], other[3]
    cosine = _dot(box[2], other_axis)
    sine = np.sqrt(max(1 - cosine**2, 0.0)) + 1e-7
    ours = abs(_dot(between, box[2]) + cosine * other_middle - middle) - thickness
    theirs = abs(_dot(between, other_axis) + other_middle - cosine * middle) - other_thickness
    ours -= abs(cosine) * other_thickness + sine * other_radius
    theirs -= abs(cosine) * thickness + sine * radius
    spread = (_absolute(pose[0]), _absolute(pose[1]), _absolute(pose[2]), pose[3])
    return max(ours, theirs, max(_minus(_minus(_absolute(between), box[1]), _turned(spread, other[1]))))


@kernel
def _surfaces_cross(
    boxes: Array, corners: Array, other_boxes: Array, other_corners: Array, pose: Pose, stack: Array
) -> bool:
    leaves, other_leaves = len(corners), len(other_corners)
    stack[0, 0], stack[0, 1], top = 1, 1, 1
    while top:
        top -= 1
        node, other = stack[top, 0], stack[top, 1]
        box, other_box = _box(boxes, node), _box(other_boxes, other)
        if node >= leaves and other >= other_leaves:
            for other_slot in range(other_corners.shape[1]):
                a, b, c = _triangle(other_corners, other - other_leaves, other_slot)
                moved = (_moved(pose, a), _moved(pose, b), _moved(pose, c))
                normal = _normal(moved)
                if abs(_dot(normal, _minus(box[0], moved[0]))) > _dot(_absolute(normal), box[1]):
                    continue
                for slot in range(corners.shape[1]):
                    if _triangles_cross(_triangle(corners, node - leaves, slot), moved):
                        return True
            continue
        if other >= other_leaves or (node < leaves and _dot(box[1], box[1]) > _dot(other_box[1], other_box[1])):
            near, far = (2 * node, other), (2 * node + 1, other)
        else:
            near, far = (node, 2 * other), (node, 2 * other + 1)
        near_gap = _separation(_box(boxes, near[0]), _box(other_boxes, near[1]), pose)
        far_gap = _separation(_box(boxes, far[0]), _box(other_boxes, far[1]), pose)
        # One crossing settles it, and the more deeply overlapping pair is the likelier to hold one.
        if near_gap > far_gap:
            near, far, near_gap, far_gap = far, near, far_gap, near_gap
        stack[top, 0], stack[top, 1] = far
        top += far_gap <= 0
        stack[top, 0], stack[top, 1] = near
        top += near_gap <= 0
    return False


@kernel
def _triangles_cross(first: Triangle, second: Triangle) -> bool:
    """Möller's test: each must cut the other's plane, and the two cuts must overlap along their line."""
    second_normal = _normal(second)
    first_heights = _heights(first, second[0], second_normal)
    if min(first_heights) >= 0 or max(first_heights) < 0:
        return False
    first_normal = _normal(first)
    second_heights = _heights(second, first[0], first_normal)
    if min(second_heights) >= 0 or max(second_heights) < 0:
        return False
    line = _cross(first_normal, second_normal)
    first_low, first_high = _interval(first_heights, _heights(first, first[0], line))
    second_low, second_high = _interval(second_heights, _heights(second, first[0], line))
    return first_low <= second_high and second_low <= first_high


@kernel
def _interval(heights: Vector, along: Vector) -> tuple[float, float]:
    low, high = np.inf, -np.inf
    for i in range(3):
        j = (i + 1) % 3
        if (heights[i] < 0) != (heights[j] < 0):
            cut = along[i] + (along[j] - along[i]) * heights[i] / (heights[i] - heights[j])
            low, high = min(low, cut), max(high, cut)
    return low, high


@kernel
def _inside(point: Vector, boxes: Array, corners: Array, stack: Array) -> bool:
    """Whether a ray from the point along z first meets the surface from within."""
    # The offsets keep the ray off the edges of meshes that were made on a grid.
    x, y, z = point[0] + 1.23e-7, point[1] + 2.71e-7, point[2]
    if abs(z - boxes[1, 2]) > boxes[1, 5]:
        return False
    first_hit, leaving = np.inf, False
    stack[0, 0], top = 1, 1
    while top:
        top -= 1
        node = stack[top, 0]
        if abs(x - boxes[node, 0]) > boxes[node, 3] or abs(y - boxes[node, 1]) > boxes[node, 4]:
            continue
        if node < len(corners):
            stack[top, 0], stack[top + 1, 0] = 2 * node, 2 * node + 1
            top += 2
            continue
        for slot in range(corners.shape[1]):
            a, b, c = _triangle(corners, node - len(corners), slot)
            a, b, c = _minus(a, (x, y, z)), _minus(b, (x, y, z)), _minus(c, (x, y, z))
            shares = (_cross(b, c)[2], _cross(c, a)[2], _cross(a, b)[2])
            if min(shares) > 0 or max(shares) < 0:
                height = _dot(shares, (a[2], b[2], c[2])) / (shares[0] + shares[1] + shares[2])
                if 0 < height < first_hit:
                    first_hit, leaving = height, shares[0] > 0
    return leaving


@kernel
def _triangle(corners: Array, leaf: int, slot: int) -> Triangle:
    i, j = np.uint64(leaf), np.uint64(slot)  # Unsigned indices spare a check for wrapping round.
    return (
        (corners[i, j, 0, 0], corners[i, j, 0, 1], corners[i, j, 0, 2]),
        (corners[i, j, 1, 0], corners[i, j, 1, 1], corners[i, j, 1, 2]),
        (corners[i, j, 2, 0], corners[i, j, 2, 1], corners[i, j, 2, 2]),
    )


@kernel
def _box(boxes: Array, node: int) -> Box:
    i = np.uint64(node)
    return (
        (boxes[i, 0], boxes[i, 1], boxes[i, 2]),
        (boxes[i, 3], boxes[i, 4], boxes[i, 5]),
        (boxes[i, 6], boxes[i, 7], boxes[i, 8]),
        (boxes[i, 9], boxes[i, 10], boxes[i, 11]),
    )


@kernel
def _pose(poses: Array, i: int) -> Pose:
    return (
        (poses[i, 0, 0], poses[i, 0, 1], poses[i, 0, 2]),
        (poses[i, 1, 0], poses[i, 1, 1], poses[i, 1, 2]),
        (poses[i, 2, 0], poses[i, 2, 1], poses[i, 2, 2]),
        (poses[i, 0, 3], poses[i, 1, 3], poses[i, 2, 3]),
    )


@kernel
def _transposed(pose: Pose) -> Pose:
    a, b, c, shift = pose
    return (a[0], b[0], c[0]), (a[1], b[1], c[1]), (a[2], b[2], c[2]), shift


@kernel
def _turned(pose: Pose, vector: Vector) -> Vector:
    return _dot(pose[0], vector), _dot(pose[1], vector), _dot(pose[2], vector)


@kernel
def _moved(pose: Pose, point: Vector) -> Vector:
    x, y, z = _turned(pose, point)
    return x + pose[3][0], y + pose[3][1], z + pose[3][2]


@kernel
def _absolute(vector: Vector) -> Vector:
    return abs(vector[0]), abs(vector[1]), abs(vector[2])


@kernel
def _heights(triangle: Triangle, origin: Vector, direction: Vector) -> Vector:
    a, b, c = triangle
    return (_dot(_minus(a, origin), direction), _dot(_minus(b, origin), direction), _dot(_minus(c, origin), direction))


@kernel
def _normal(triangle: Triangle) -> Vector:
    return _cross(_minus(triangle[1], triangle[0]), _minus(triangle[2], triangle[0]))


@kernel
def _minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@kernel
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def _cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]
