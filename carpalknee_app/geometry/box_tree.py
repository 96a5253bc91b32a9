"""A tree of boxes over a mesh's triangles, for nearest points and collision."""

import math
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.threads import kernel

ROOT = 1
MIN_TRIANGLES_PER_LEAF = 2  # a box for each single triangle would cost as much to test as it saves
LONGEST_EDGE = 1 / 10  # of the whole mesh; a triangle with a longer one is split
JITTER = 1e-6  # mm: enough to order two copies of one triangle


class BoxTree(NamedTuple):
    """A complete binary tree. Node 1 is the root, and node n has the children 2n and 2n + 1.

    A node's triangles lie within a box, and also within a disc, which fits a patch of smooth surface far closer.
    """

    # (2 * leaves, 12): the box's centre and half sizes; then the disc's axis, its middle's height above the box's
    # centre, half its thickness, and its radius.
    boxes: Array
    corners: Array  # (leaves, per leaf, 3, 3): the triangles of node `leaves + i`
    faces: Array  # (leaves, per leaf): their numbers in the mesh

    @property
    def centre(self) -> Array:
        return self.boxes[ROOT, :3]

    @property
    def half_sizes(self) -> Array:
        return self.boxes[ROOT, 3:6]


def box_tree(mesh: Mesh) -> BoxTree:
    corners, faces = _split_long_triangles(mesh.corners)
    members = _sort_into_leaves(corners)
    corners = corners[members]
    faces = faces[members]
    boxes = _node_bounds(corners.reshape(-1, 3), mesh.face_normals[faces.ravel()], len(members))
    return BoxTree(boxes, corners, faces)


def _sort_into_leaves(corners: Array) -> Array:
    """(leaves, per leaf) numbers of triangles, in the order that repeated median splits give."""
    count = len(corners)
    leaves = 2 ** int(np.log2(max(count / MIN_TRIANGLES_PER_LEAF, 1)))
    per_leaf = math.ceil(count / leaves)
    # Repeating a few triangles fills the tree, and changes no answer.
    members = np.linspace(0, count, leaves * per_leaf, endpoint=False).astype(np.int64)

    centres = (corners[members, 0] + corners[members, 1] + corners[members, 2]) / 3
    # The jitter parts the repeats, so that every median split falls exactly in the middle.
    jitter = np.random.default_rng(0).uniform(0, JITTER, centres.shape)
    order = KDTree(centres + jitter, leafsize=per_leaf).indices
    return members[order].reshape(leaves, per_leaf)


@kernel
def _node_bounds(points: Array, normals: Array, leaves: int) -> Array:
    """`BoxTree.boxes`, from the leaves up. There are three points in a row for each triangle, and one normal."""
    boxes = np.zeros((2 * leaves, 12))
    lows = np.zeros((2 * leaves, 3))
    highs = np.zeros((2 * leaves, 3))
    normal_sums = np.zeros((2 * leaves, 3))

    for node in range(2 * leaves - 1, 0, -1):
        first, end = _point_range(node, leaves, len(points) // leaves)
        for axis in range(3):
            low, high = np.inf, -np.inf
            normal_sum = 1e-9  # The normals of a closed surface may cancel, and a disc still needs an axis.
            if node >= leaves:
                for point in range(first, end):
                    low = min(low, points[point, axis])
                    high = max(high, points[point, axis])
                    normal_sum += normals[point // 3, axis]
            else:
                for child in (2 * node, 2 * node + 1):
                    low = min(low, lows[child, axis])
                    high = max(high, highs[child, axis])
                    normal_sum += normal_sums[child, axis]

            lows[node, axis] = low
            highs[node, axis] = high
            normal_sums[node, axis] = normal_sum
            boxes[node, axis] = (low + high) / 2
            boxes[node, 3 + axis] = (high - low) / 2

        length = np.sqrt(normal_sums[node, 0] ** 2 + normal_sums[node, 1] ** 2 + normal_sums[node, 2] ** 2)
        for axis in range(3):
            boxes[node, 6 + axis] = normal_sums[node, axis] / length
        boxes[node, 9], boxes[node, 10], boxes[node, 11] = _disc(points, first, end, boxes, node)
    return boxes


@kernel
def _point_range(node: int, leaves: int, points_per_leaf: int) -> tuple[int, int]:
    """The first of a node's points, and the one after its last."""
    first, end = node, node + 1
    while first < leaves:
        first *= 2
        end *= 2
    return (first - leaves) * points_per_leaf, (end - leaves) * points_per_leaf


@kernel
def _disc(points: Array, first: int, end: int, boxes: Array, node: int) -> tuple[float, float, float]:
    """The height, half the thickness and the radius of the disc round a node whose centre and axis are known."""
    low, high = np.inf, -np.inf
    squared_radius = 0.0
    for point in range(first, end):
        x = points[point, 0] - boxes[node, 0]
        y = points[point, 1] - boxes[node, 1]
        z = points[point, 2] - boxes[node, 2]
        height = x * boxes[node, 6] + y * boxes[node, 7] + z * boxes[node, 8]
        low = min(low, height)
        high = max(high, height)
        squared_radius = max(squared_radius, x * x + y * y + z * z - height**2)
    return (low + high) / 2, (high - low) / 2 + 1e-9, np.sqrt(squared_radius)


def _split_long_triangles(corners: Array) -> tuple[Array, Array]:
    """The same surface in pieces, and each one's triangle. The slivers that cap a shaft would have huge boxes."""
    coordinates = np.ascontiguousarray(corners.reshape(-1, 3).T)
    extent = np.ptp(coordinates, axis=1).max()
    squared_limit = max((LONGEST_EDGE * extent) ** 2, 1e-6)

    faces = np.arange(len(corners))
    short_corners = []
    short_faces = []
    while len(corners):
        edges = corners[:, [1, 2, 0]] - corners
        squared_lengths = np.einsum("tkd,tkd->kt", edges, edges)
        is_long = squared_lengths.max(axis=0) > squared_limit
        short_corners.append(corners[~is_long])
        short_faces.append(faces[~is_long])

        corners = _bisected(corners[is_long], edge=squared_lengths[:, is_long].argmax(axis=0))
        faces = np.tile(faces[is_long], 2)
    return np.concatenate(short_corners), np.concatenate(short_faces)


def _bisected(corners: Array, edge: Array) -> Array:
    """Each triangle cut through the middle of one edge: all the first halves, and then all the second."""
    order = (edge[:, None] + np.arange(3)) % 3
    start, end, apex = np.take_along_axis(corners, order[..., None], axis=1).transpose(1, 0, 2)
    middle = (start + end) / 2
    first_halves = np.stack([start, middle, apex], axis=1)
    second_halves = np.stack([middle, end, apex], axis=1)
    return np.concatenate([first_halves, second_halves])
