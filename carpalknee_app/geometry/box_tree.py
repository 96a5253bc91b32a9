"""A tree of boxes over a mesh's triangles, for nearest points and collision."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.threads import kernel

FEWEST_IN_LEAF = 2
LONGEST_EDGE = 1 / 10  # of the whole mesh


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
        return self.boxes[1, :3]

    @property
    def half_sizes(self) -> Array:
        return self.boxes[1, 3:6]


def box_tree(mesh: Mesh) -> BoxTree:
    corners, owners = _split_long(mesh.corners)
    count = len(corners)
    leaves = 2 ** int(np.log2(max(count / FEWEST_IN_LEAF, 1)))
    per_leaf = -(-count // leaves)
    # Repeating a few triangles fills the tree, and changes no answer.
    faces = np.linspace(0, count, leaves * per_leaf, endpoint=False).astype(np.int64)
    # The jitter parts the repeats, so that every median split falls exactly in the middle.
    centres = (corners[faces, 0] + corners[faces, 1] + corners[faces, 2]) / 3 + np.random.default_rng(0).uniform(
        0, 1e-6, (len(faces), 3)
    )
    faces = faces[KDTree(centres, leafsize=per_leaf).indices].reshape(leaves, per_leaf)
    corners = corners[faces]

    return BoxTree(
        _bounds(corners.reshape(-1, 3), mesh.face_normals[owners[faces.ravel()]], leaves), corners, owners[faces]
    )


@kernel
def _bounds(points: Array, normals: Array, leaves: int) -> Array:
    boxes, share = np.zeros((2 * leaves, 12)), len(points) // leaves
    spans = np.zeros((2 * leaves, 3, 3))  # for each axis: the lowest, the highest, and the sum of the normals
    for node in range(2 * leaves - 1, 0, -1):
        first, end = node, node + 1
        while first < leaves:
            first, end = 2 * first, 2 * end
        first, end = (first - leaves) * share, (end - leaves) * share
        for axis in range(3):
            low, high, facing = np.inf, -np.inf, 1e-9
            if node >= leaves:
                for point in range(first, end):
                    low, high = min(low, points[point, axis]), max(high, points[point, axis])
                    facing += normals[point // 3, axis]
            else:
                for child in (2 * node, 2 * node + 1):
                    low, high = min(low, spans[child, axis, 0]), max(high, spans[child, axis, 1])
                    facing += spans[child, axis, 2]
            spans[node, axis, 0], spans[node, axis, 1], spans[node, axis, 2] = low, high, facing
            boxes[node, axis], boxes[node, 3 + axis] = (low + high) / 2, (high - low) / 2

        length = np.sqrt(spans[node, 0, 2] ** 2 + spans[node, 1, 2] ** 2 + spans[node, 2, 2] ** 2)
        nx, ny, nz = spans[node, 0, 2] / length, spans[node, 1, 2] / length, spans[node, 2, 2] / length
        low, high, widest = np.inf, -np.inf, 0.0
        for point in range(first, end):
            x, y, z = (
                points[point, 0] - boxes[node, 0],
                points[point, 1] - boxes[node, 1],
                points[point, 2] - boxes[node, 2],
            )
            height = x * nx + y * ny + z * nz
            low, high, widest = min(low, height), max(high, height), max(widest, x * x + y * y + z * z - height**2)
        boxes[node, 6], boxes[node, 7], boxes[node, 8] = nx, ny, nz
        boxes[node, 9], boxes[node, 10], boxes[node, 11] = (low + high) / 2, (high - low) / 2 + 1e-9, np.sqrt(widest)
    return boxes


def _split_long(corners: Array) -> tuple[Array, Array]:
    """The same surface in pieces, and each one's triangle. The slivers that cap a shaft would have huge boxes."""
    limit = (LONGEST_EDGE * np.ptp(np.ascontiguousarray(corners.reshape(-1, 3).T), axis=1).max()) ** 2
    owners, done = np.arange(len(corners)), []
    while len(corners):
        edges = corners[:, [1, 2, 0]] - corners
        lengths = np.einsum("tkd,tkd->kt", edges, edges)
        long = lengths.max(0) > max(limit, 1e-6)
        done.append((corners[~long], owners[~long]))
        order = (lengths[:, long].argmax(0)[:, None] + np.arange(3)) % 3
        a, b, c = np.take_along_axis(corners[long], order[..., None], 1).transpose(1, 0, 2)
        corners = np.concatenate([np.stack([a, (a + b) / 2, c], 1), np.stack([(a + b) / 2, b, c], 1)])
        owners = np.tile(owners[long], 2)
    return np.concatenate([pieces for pieces, _ in done]), np.concatenate([own for _, own in done])
