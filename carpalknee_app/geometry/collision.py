"""Whether two solids overlap, exactly, at many poses.

A distance grid settles most poses. For the rest, box trees find the triangles that come close, and Möller's
interval overlap test (the knee paper's reference 36) decides each pair. A solid wholly inside the other
crosses no triangle, so a ray decides that.

The kernels all call one another, so they must share this file. They walk the trees with a stack that the outermost
one allocates, and `top` counts its rows in use.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.box_tree import ROOT, BoxTree
from carpalknee_app.geometry.distance_grid import DistanceGrid, distance_grid
from carpalknee_app.threads import kernel

# What the distance grid can tell of a pose.
CLEAR = 0
OVERLAPPING = 1
UNSURE = 2

SCOUTED_NODES = 64  # the top six levels of a tree: smaller nodes are finer than the grid
STACK_SIZE = 128  # rows: a walk holds no more than the depths of two trees together
SINE_MARGIN = 1e-7  # covers the rounding of a sine that is found from a cosine near 1
# In mm. They keep a ray off the edges of meshes that were made on a grid.
RAY_OFFSET_X = 1.23e-7
RAY_OFFSET_Y = 2.71e-7

# The inner kernels pass tuples, which stay in registers where arrays would be counted and loaded.
type Vector = tuple[float, float, float]
type Triangle = tuple[Vector, Vector, Vector]
type Box = tuple[Vector, Vector, Vector, Vector]  # a row of `BoxTree.boxes`
type Pose = tuple[Vector, Vector, Vector, Vector]  # the rotation's rows, then the shift


class Solid(NamedTuple):
    """A closed mesh made ready for collision tests."""

    tree: BoxTree
    grid: DistanceGrid


def solid(tree: BoxTree) -> Solid:
    return Solid(tree, distance_grid(tree, partial(contains, tree)))


def collide(first: Solid, first_poses: Array, second: Solid, second_poses: Array) -> Array:
    """(A, B) table of whether the solids overlap, for (A, 4, 4) and (B, 4, 4) rigid poses in one frame."""
    # It is quickest with the larger one's grid.
    if first.tree.half_sizes.prod() < second.tree.half_sizes.prod():
        return collide(second, second_poses, first, first_poses).T

    return _collision_table(
        boxes=first.tree.boxes,
        corners=first.tree.corners,
        clearances=first.grid.clearances,
        placement=first.grid.placement,
        poses=np.ascontiguousarray(first_poses),
        other_boxes=second.tree.boxes,
        other_corners=second.tree.corners,
        other_poses=np.ascontiguousarray(second_poses),
    )


def contains(tree: BoxTree, points: Array) -> Array:
    """Which of (..., 3) points lie inside a solid."""
    flat = np.ascontiguousarray(points, float).reshape(-1, 3)
    return _contains(tree.boxes, tree.corners, flat).reshape(points.shape[:-1])


@kernel
def _contains(boxes: Array, corners: Array, points: Array) -> Array:
    inside = np.zeros(len(points), np.bool_)
    stack = np.empty((STACK_SIZE, 2), np.int64)
    for index in range(len(points)):
        point = (points[index, 0], points[index, 1], points[index, 2])
        inside[index] = _is_inside(point, boxes, corners, stack)
    return inside


@kernel
def _collision_table(
    boxes: Array,
    corners: Array,
    clearances: Array,
    placement: Array,
    poses: Array,
    other_boxes: Array,
    other_corners: Array,
    other_poses: Array,
) -> Array:
    table = np.zeros((len(poses), len(other_poses)), np.bool_)
    stack = np.empty((STACK_SIZE, 2), np.int64)
    scouts = _scouts(other_boxes, other_corners)
    # Where the surfaces do not cross, any one point of a solid tells whether all of it is inside the other.
    point = _triangle(corners, 0, 0)[0]
    other_point = _triangle(other_corners, 0, 0)[0]

    for row in range(len(poses)):
        for column in range(len(other_poses)):
            pose = _pose(poses, row)
            other_pose = _pose(other_poses, column)
            here_from_other = _relative(pose, other_pose)
            if _separation(_box(boxes, ROOT), _box(other_boxes, ROOT), here_from_other) > 0:
                continue

            outcome = _grid_outcome(clearances, placement, scouts, here_from_other, stack)
            overlaps = outcome == OVERLAPPING
            if outcome == UNSURE:
                overlaps = _surfaces_cross(boxes, corners, other_boxes, other_corners, here_from_other, stack)
                if not overlaps:
                    overlaps = _is_inside(_moved(here_from_other, other_point), boxes, corners, stack)
            if not overlaps:
                other_from_here = _relative(other_pose, pose)
                overlaps = _is_inside(_moved(other_from_here, point), other_boxes, other_corners, stack)
            table[row, column] = overlaps
    return table


@kernel
def _scouts(boxes: Array, corners: Array) -> Array:
    """(nodes, 7) for a tree's upper nodes: the centre and the radius of a ball round each, and one of its points."""
    leaves = len(corners)
    scouts = np.zeros((min(SCOUTED_NODES, len(boxes)), 7))
    for node in range(ROOT, len(scouts)):
        # The first leaf of the second child lies near the node's middle.
        leaf = 2 * node + 1 if node < leaves else node
        while leaf < leaves:
            leaf *= 2

        scouts[node, 3] = np.sqrt(boxes[node, 3] ** 2 + boxes[node, 4] ** 2 + boxes[node, 5] ** 2)
        for axis in range(3):
            scouts[node, axis] = boxes[node, axis]
            scouts[node, 4 + axis] = corners[leaf - leaves, 0, 0, axis]
    return scouts


@kernel
def _grid_outcome(clearances: Array, placement: Array, scouts: Array, pose: Pose, stack: Array) -> int:
    """Whether the other's surface is all clear of this solid, or has a point well inside it."""
    outcome = CLEAR
    stack[0, 0] = ROOT
    top = 1
    while top:
        top -= 1
        node = stack[top, 0]
        centre = _moved(pose, (scouts[node, 0], scouts[node, 1], scouts[node, 2]))
        radius = scouts[node, 3]
        if _clearance(clearances, placement, centre) > radius:
            continue

        on_surface = _moved(pose, (scouts[node, 4], scouts[node, 5], scouts[node, 6]))
        if _clearance(clearances, placement, on_surface) < 0:
            return OVERLAPPING

        if 2 * node >= len(scouts):
            outcome = UNSURE
        else:
            stack[top, 0] = 2 * node
            stack[top + 1, 0] = 2 * node + 1
            top += 2
    return outcome


@kernel
def _clearance(clearances: Array, placement: Array, point: Vector) -> float:
    """A distance within which the solid surely does not come; negative if the point is surely inside it."""
    cell = placement[3]
    x = (point[0] - placement[0]) / cell
    y = (point[1] - placement[1]) / cell
    z = (point[2] - placement[2]) / cell
    i = min(max(x, 0.0), clearances.shape[0] - 0.5)
    j = min(max(y, 0.0), clearances.shape[1] - 0.5)
    k = min(max(z, 0.0), clearances.shape[2] - 0.5)
    on_grid = clearances[np.uint64(i), np.uint64(j), np.uint64(k)]

    # The solid lies within the grid, so from beyond it the two distances add at a right angle or wider.
    squared_beyond = ((x - i) ** 2 + (y - j) ** 2 + (z - k) ** 2) * cell**2
    return np.sqrt(on_grid**2 + squared_beyond) if squared_beyond else on_grid


@kernel
def _relative(here: Pose, other: Pose) -> Pose:
    """`here_from_other`, of two poses in one frame."""
    x, y, z, _ = _transposed(here)
    other_axes = _transposed(other)
    between = _minus(other[3], here[3])
    shift = (_dot(x, between), _dot(y, between), _dot(z, between))
    return _turned(other_axes, x), _turned(other_axes, y), _turned(other_axes, z), shift


@kernel
def _separation(box: Box, other: Box, pose: Pose) -> float:
    """The widest gap between two nodes along their discs' axes, or the first's box's. Positive means apart."""
    centre, half_sizes, axis, (middle, thickness, radius) = box
    other_centre, other_half_sizes, other_axis, (other_middle, other_thickness, other_radius) = other
    between = _minus(_moved(pose, other_centre), centre)
    other_axis = _turned(pose, other_axis)
    cosine = _dot(axis, other_axis)
    sine = np.sqrt(max(1 - cosine**2, 0.0)) + SINE_MARGIN

    along_axis = abs(_dot(between, axis) + cosine * other_middle - middle) - thickness
    along_axis -= abs(cosine) * other_thickness + sine * other_radius

    along_other_axis = abs(_dot(between, other_axis) + other_middle - cosine * middle) - other_thickness
    along_other_axis -= abs(cosine) * thickness + sine * radius

    absolute_pose = (_absolute(pose[0]), _absolute(pose[1]), _absolute(pose[2]), pose[3])
    other_reach = _turned(absolute_pose, other_half_sizes)
    along_box = _minus(_minus(_absolute(between), half_sizes), other_reach)
    return max(along_axis, along_other_axis, max(along_box))


@kernel
def _surfaces_cross(
    boxes: Array, corners: Array, other_boxes: Array, other_corners: Array, pose: Pose, stack: Array
) -> bool:
    """Walk both trees at once, through the pairs of nodes that are not plainly apart."""
    leaves = len(corners)
    other_leaves = len(other_corners)
    stack[0, 0] = ROOT
    stack[0, 1] = ROOT
    top = 1
    while top:
        top -= 1
        node, other = stack[top, 0], stack[top, 1]
        centre, half_sizes, _, _ = _box(boxes, node)
        other_half_sizes = _box(other_boxes, other)[1]

        if node >= leaves and other >= other_leaves:
            for other_slot in range(other_corners.shape[1]):
                other_triangle = _moved_triangle(pose, _triangle(other_corners, other - other_leaves, other_slot))
                if _plane_misses_box(other_triangle, centre, half_sizes):
                    continue
                for slot in range(corners.shape[1]):
                    if _triangles_cross(_triangle(corners, node - leaves, slot), other_triangle):
                        return True
            continue

        is_larger = _dot(half_sizes, half_sizes) > _dot(other_half_sizes, other_half_sizes)
        if other >= other_leaves or (node < leaves and is_larger):
            near = (2 * node, other)
            far = (2 * node + 1, other)
        else:
            near = (node, 2 * other)
            far = (node, 2 * other + 1)
        near_gap = _separation(_box(boxes, near[0]), _box(other_boxes, near[1]), pose)
        far_gap = _separation(_box(boxes, far[0]), _box(other_boxes, far[1]), pose)

        # One crossing settles it, and the more deeply overlapping pair is the likelier to hold one.
        if near_gap > far_gap:
            near, far = far, near
            near_gap, far_gap = far_gap, near_gap

        # Each pair is written, and kept only if it overlaps. That spares a branch which is hard to predict.
        stack[top, 0], stack[top, 1] = far
        top += far_gap <= 0
        stack[top, 0], stack[top, 1] = near
        top += near_gap <= 0
    return False


@kernel
def _plane_misses_box(triangle: Triangle, centre: Vector, half_sizes: Vector) -> bool:
    normal = _normal(triangle)
    return abs(_dot(normal, _minus(centre, triangle[0]))) > _dot(_absolute(normal), half_sizes)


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
    """Where along a line a triangle cuts a plane, from its corners' heights over the plane and places on the line."""
    low, high = np.inf, -np.inf
    for i in range(3):
        j = (i + 1) % 3
        if (heights[i] < 0) != (heights[j] < 0):
            cut = along[i] + (along[j] - along[i]) * heights[i] / (heights[i] - heights[j])
            low = min(low, cut)
            high = max(high, cut)
    return low, high


@kernel
def _is_inside(point: Vector, boxes: Array, corners: Array, stack: Array) -> bool:
    """Whether a ray from the point along z first meets the surface from within."""
    x, y, z = point[0] + RAY_OFFSET_X, point[1] + RAY_OFFSET_Y, point[2]
    if abs(z - boxes[ROOT, 2]) > boxes[ROOT, 5]:
        return False

    leaves = len(corners)
    first_hit = np.inf
    first_hit_leaves = False
    stack[0, 0] = ROOT
    top = 1
    while top:
        top -= 1
        node = stack[top, 0]
        if abs(x - boxes[node, 0]) > boxes[node, 3] or abs(y - boxes[node, 1]) > boxes[node, 4]:
            continue

        if node < leaves:
            stack[top, 0] = 2 * node
            stack[top + 1, 0] = 2 * node + 1
            top += 2
            continue

        for slot in range(corners.shape[1]):
            height, faces_up = _ray_hit((x, y, z), _triangle(corners, node - leaves, slot))
            if 0 < height < first_hit:
                first_hit = height
                first_hit_leaves = faces_up
    return first_hit_leaves


@kernel
def _ray_hit(start: Vector, triangle: Triangle) -> tuple[float, bool]:
    """How far along z a triangle lies from a point, or infinity if it is missed; and whether it faces along z."""
    a = _minus(triangle[0], start)
    b = _minus(triangle[1], start)
    c = _minus(triangle[2], start)
    weights = (_cross(b, c)[2], _cross(c, a)[2], _cross(a, b)[2])
    if min(weights) > 0 or max(weights) < 0:
        height = _dot(weights, (a[2], b[2], c[2])) / (weights[0] + weights[1] + weights[2])
        return height, weights[0] > 0
    return np.inf, False


@kernel
def _triangle(corners: Array, leaf: int, slot: int) -> Triangle:
    # Unsigned indices spare a check for wrapping round.
    i = np.uint64(leaf)
    j = np.uint64(slot)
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
def _moved_triangle(pose: Pose, triangle: Triangle) -> Triangle:
    a, b, c = triangle
    return _moved(pose, a), _moved(pose, b), _moved(pose, c)


@kernel
def _absolute(vector: Vector) -> Vector:
    return abs(vector[0]), abs(vector[1]), abs(vector[2])


@kernel
def _heights(triangle: Triangle, origin: Vector, direction: Vector) -> Vector:
    a, b, c = triangle
    return (
        _dot(_minus(a, origin), direction),
        _dot(_minus(b, origin), direction),
        _dot(_minus(c, origin), direction),
    )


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
