"""Whether two solids overlap, exactly, at many poses.

Box trees find the triangles that come close, and Möller's interval overlap test (the knee paper's
reference 36) decides each pair. A solid wholly inside the other crosses no triangle, so a ray decides that.
"""

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.box_tree import BoxTree
from carpalknee_app.threads import kernel

Vector = tuple[float, float, float]
Triangle = tuple[Vector, Vector, Vector]


def collide(first: BoxTree, first_poses: Array, second: BoxTree, second_poses: Array) -> Array:
    """(A, B) table of whether the solids overlap, for (A, 4, 4) and (B, 4, 4) rigid poses in one frame."""
    first_poses, second_poses = np.ascontiguousarray(first_poses), np.ascontiguousarray(second_poses)
    return _table(first.boxes, first.corners, first_poses, second.boxes, second.corners, second_poses)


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
    boxes: Array, corners: Array, poses: Array, other_boxes: Array, other_corners: Array, other_poses: Array
) -> Array:
    table = np.zeros((len(poses), len(other_poses)), np.bool_)
    here_from_other, other_from_here = np.empty((3, 4)), np.empty((3, 4))
    stack = np.empty((128, 2), np.int64)
    for row in range(len(poses)):
        for column in range(len(other_poses)):
            _relative(poses, row, other_poses, column, here_from_other)
            if _separation(boxes, 1, other_boxes, 1, here_from_other) > 0:
                continue
            _relative(other_poses, column, poses, row, other_from_here)
            table[row, column] = (
                _surfaces_cross(boxes, corners, other_boxes, other_corners, here_from_other, stack)
                or _inside(_moved(here_from_other, _triangle(other_corners, 0, 0)[0]), boxes, corners, stack)
                or _inside(_moved(other_from_here, _triangle(corners, 0, 0)[0]), other_boxes, other_corners, stack)
            )
    return table


@kernel
def _relative(poses: Array, index: int, other_poses: Array, other_index: int, out: Array) -> None:
    for i in range(3):
        for j in range(4):
            total = 0.0
            for k in range(3):
                origin = poses[index, k, 3] if j == 3 else 0.0
                total += poses[index, k, i] * (other_poses[other_index, k, j] - origin)
            out[i, j] = total


@kernel
def _separation(boxes: Array, node: int, other_boxes: Array, other: int, pose: Array) -> float:
    """The widest gap between two boxes along any of their six axes. Positive means that they are apart."""
    x, y, z = _moved(pose, (other_boxes[other, 0], other_boxes[other, 1], other_boxes[other, 2]))
    between = (x - boxes[node, 0], y - boxes[node, 1], z - boxes[node, 2])
    widest = -np.inf
    for i in range(3):
        gap = abs(between[i]) - boxes[node, 3 + i]
        other_gap = abs(_dot(between, (pose[0, i], pose[1, i], pose[2, i]))) - other_boxes[other, 3 + i]
        for j in range(3):
            gap -= abs(pose[i, j]) * other_boxes[other, 3 + j]
            other_gap -= abs(pose[j, i]) * boxes[node, 3 + j]
        widest = max(widest, gap, other_gap)
    return widest


@kernel
def _surfaces_cross(
    boxes: Array, corners: Array, other_boxes: Array, other_corners: Array, pose: Array, stack: Array
) -> bool:
    leaves, other_leaves = len(corners), len(other_corners)
    stack[0, 0], stack[0, 1], top = 1, 1, 1
    while top:
        top -= 1
        node, other = stack[top, 0], stack[top, 1]
        if node >= leaves and other >= other_leaves:
            for other_slot in range(other_corners.shape[1]):
                a, b, c = _triangle(other_corners, other - other_leaves, other_slot)
                moved = (_moved(pose, a), _moved(pose, b), _moved(pose, c))
                for slot in range(corners.shape[1]):
                    if _triangles_cross(_triangle(corners, node - leaves, slot), moved):
                        return True
            continue
        size = boxes[node, 3] + boxes[node, 4] + boxes[node, 5]
        other_size = other_boxes[other, 3] + other_boxes[other, 4] + other_boxes[other, 5]
        if other >= other_leaves or (node < leaves and size > other_size):
            near, far = (2 * node, other), (2 * node + 1, other)
        else:
            near, far = (node, 2 * other), (node, 2 * other + 1)
        near_gap = _separation(boxes, near[0], other_boxes, near[1], pose)
        far_gap = _separation(boxes, far[0], other_boxes, far[1], pose)
        # One crossing settles it, and the more deeply overlapping pair is the likelier to hold one.
        if near_gap > far_gap:
            near, far, near_gap, far_gap = far, near, far_gap, near_gap
        if far_gap <= 0:
            stack[top, 0], stack[top, 1] = far
            top += 1
        if near_gap <= 0:
            stack[top, 0], stack[top, 1] = near
            top += 1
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
    return (
        (corners[leaf, slot, 0, 0], corners[leaf, slot, 0, 1], corners[leaf, slot, 0, 2]),
        (corners[leaf, slot, 1, 0], corners[leaf, slot, 1, 1], corners[leaf, slot, 1, 2]),
        (corners[leaf, slot, 2, 0], corners[leaf, slot, 2, 1], corners[leaf, slot, 2, 2]),
    )


@kernel
def _moved(pose: Array, point: Vector) -> Vector:
    return (
        _dot((pose[0, 0], pose[0, 1], pose[0, 2]), point) + pose[0, 3],
        _dot((pose[1, 0], pose[1, 1], pose[1, 2]), point) + pose[1, 3],
        _dot((pose[2, 0], pose[2, 1], pose[2, 2]), point) + pose[2, 3],
    )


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
