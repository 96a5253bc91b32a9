"""A tree of boxes over a mesh's triangles, for nearest points and collision."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.mesh import Mesh

FEWEST_IN_LEAF = 2


class BoxTree(NamedTuple):
    """A complete binary tree. Node 1 is the root, and node n has the children 2n and 2n + 1."""

    boxes: Array  # (2 * leaves, 6): each node's centre, then its half sizes
    corners: Array  # (leaves, per leaf, 3, 3): the triangles of node `leaves + i`
    faces: Array  # (leaves, per leaf): their numbers in the mesh


def box_tree(mesh: Mesh) -> BoxTree:
    count = len(mesh.triangles)
    leaves = 2 ** int(np.log2(max(count / FEWEST_IN_LEAF, 1)))
    per_leaf = -(-count // leaves)
    # Repeating a few triangles fills the tree, and changes no answer.
    faces = np.linspace(0, count, leaves * per_leaf, endpoint=False).astype(np.int64)
    # The jitter parts the repeats, so that every median split falls exactly in the middle.
    centres = mesh.face_centres[faces] + np.random.default_rng(0).uniform(0, 1e-6, (len(faces), 3))
    faces = faces[KDTree(centres, leafsize=per_leaf).indices].reshape(leaves, per_leaf)
    corners = mesh.corners[faces]

    low, high = np.zeros((2, 2 * leaves, 3))
    by_leaf = np.ascontiguousarray(corners.reshape(leaves, -1, 3).transpose(1, 0, 2))
    low[leaves:], high[leaves:] = by_leaf.min(0), by_leaf.max(0)
    width = leaves
    while width > 1:
        left, right = slice(width, 2 * width, 2), slice(width + 1, 2 * width, 2)
        low[width // 2 : width] = np.minimum(low[left], low[right])
        high[width // 2 : width] = np.maximum(high[left], high[right])
        width //= 2
    return BoxTree(np.hstack([(low + high) / 2, (high - low) / 2]), corners, faces)
