"""The nearest point of a surface, and the signed distance to it."""

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.box_tree import ROOT, box_tree
from carpalknee_app.geometry.collision import contains
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.threads import kernel

STACK_SIZE = 64  # nodes: a search holds no more than the tree is deep
TINY = 1e-30  # keeps an edge of no length from dividing by zero

type Vector = tuple[float, float, float]


class Surface:
    """A mesh made ready for queries."""

    def __init__(self, mesh: Mesh) -> None:
        self.mesh = mesh
        self.tree = box_tree(mesh)

    def nearest(self, points: Array) -> tuple[Array, Array]:
        """For (..., 3) points, the nearest points of the surface and the triangles that hold them."""
        flat = np.ascontiguousarray(points, float).reshape(-1, 3)
        nearest, faces = _nearest(flat, self.tree.boxes, self.tree.corners, self.tree.faces)
        return nearest.reshape(points.shape), faces.reshape(points.shape[:-1])

    def signed_distance(self, points: Array) -> Array:
        """Distances from (..., 3) points, negative inside."""
        nearest, _ = self.nearest(points)
        distances = np.linalg.norm(points - nearest, axis=-1)
        return np.where(contains(self.tree, points), -distances, distances)


@kernel
def _nearest(points: Array, boxes: Array, corners: Array, faces: Array) -> tuple[Array, Array]:
    """A depth-first search that skips every node further off than the best so far. Its distances are all squared."""
    leaves = len(corners)
    nearest = np.zeros((len(points), 3))
    nearest_faces = np.zeros(len(points), np.int64)
    stack = np.empty(STACK_SIZE, np.int64)
    stacked_distances = np.empty(STACK_SIZE)

    for index in range(len(points)):
        x, y, z = points[index, 0], points[index, 1], points[index, 2]
        best = np.inf
        stack[0] = ROOT
        stacked_distances[0] = 0.0
        top = 1
        while top:
            top -= 1
            node = stack[top]
            if stacked_distances[top] >= best:
                continue

            if node >= leaves:
                for slot in range(corners.shape[1]):
                    dx, dy, dz = _vector_to_triangle(x, y, z, corners, node - leaves, slot)
                    distance = dx * dx + dy * dy + dz * dz
                    if distance < best:
                        best = distance
                        nearest[index, 0], nearest[index, 1], nearest[index, 2] = x + dx, y + dy, z + dz
                        nearest_faces[index] = faces[node - leaves, slot]
                continue

            # The nearer child goes on top. Adding a comparison spares a branch which is hard to predict.
            left = _squared_distance_to_node(x, y, z, boxes, 2 * node)
            right = _squared_distance_to_node(x, y, z, boxes, 2 * node + 1)
            stack[top] = 2 * node + (left < right)
            stacked_distances[top] = max(left, right)
            stack[top + 1] = 2 * node + (left >= right)
            stacked_distances[top + 1] = min(left, right)
            top += 2
    return nearest, nearest_faces


@kernel
def _squared_distance_to_node(x: float, y: float, z: float, boxes: Array, node: int) -> float:
    """To a node's box or its disc, whichever is farther. `BoxTree` says what each column holds."""
    row = np.uint64(node)
    x, y, z = x - boxes[row, 0], y - boxes[row, 1], z - boxes[row, 2]

    past_x = max(abs(x) - boxes[row, 3], 0.0)
    past_y = max(abs(y) - boxes[row, 4], 0.0)
    past_z = max(abs(z) - boxes[row, 5], 0.0)
    to_box = past_x**2 + past_y**2 + past_z**2

    height = x * boxes[row, 6] + y * boxes[row, 7] + z * boxes[row, 8]
    from_axis = np.sqrt(max(x * x + y * y + z * z - height**2, 0.0))
    past_face = max(abs(height - boxes[row, 9]) - boxes[row, 10], 0.0)
    past_rim = max(from_axis - boxes[row, 11], 0.0)
    to_disc = past_face**2 + past_rim**2
    return max(to_box, to_disc)


@kernel
def _vector_to_triangle(x: float, y: float, z: float, corners: Array, leaf: int, slot: int) -> Vector:
    """From a point to the nearest point of a triangle, which is a + s u + t v.

    The triangle has the corner a and the edges u and v, and p leads from a to the point. `uv` is a dot product.
    """
    ax, ay, az = corners[leaf, slot, 0, 0], corners[leaf, slot, 0, 1], corners[leaf, slot, 0, 2]
    u = (corners[leaf, slot, 1, 0] - ax, corners[leaf, slot, 1, 1] - ay, corners[leaf, slot, 1, 2] - az)
    v = (corners[leaf, slot, 2, 0] - ax, corners[leaf, slot, 2, 1] - ay, corners[leaf, slot, 2, 2] - az)
    p = (x - ax, y - ay, z - az)
    uu, uv, vv = _dot(u, u), _dot(u, v), _dot(v, v)
    up, vp = _dot(u, p), _dot(v, p)

    determinant = uu * vv - uv * uv
    s = vv * up - uv * vp
    t = uu * vp - uv * up
    if s > 0 and t > 0 and s + t < determinant:
        s /= determinant
        t /= determinant
    else:
        s, t = _nearest_on_edges(uu, uv, vv, up, vp)
    return s * u[0] + t * v[0] - p[0], s * u[1] + t * v[1] - p[1], s * u[2] + t * v[2] - p[2]


@kernel
def _nearest_on_edges(uu: float, uv: float, vv: float, up: float, vp: float) -> tuple[float, float]:
    """The s and t of the nearest point on u, on v, or on the third edge w, which runs from u's end to v's."""
    ww = uu - 2 * uv + vv
    wp = vp - up + uu - uv
    along_u = min(max(up / (uu + TINY), 0.0), 1.0)
    along_v = min(max(vp / (vv + TINY), 0.0), 1.0)
    along_w = min(max(wp / (ww + TINY), 0.0), 1.0)

    # These are the squared distances to the three edges, less the squared distance to a.
    to_u = along_u * (along_u * uu - 2 * up)
    to_v = along_v * (along_v * vv - 2 * vp)
    to_w = uu - 2 * up + along_w * (along_w * ww - 2 * wp)
    if to_w < min(to_u, to_v):
        return 1 - along_w, along_w
    if to_u < to_v:
        return along_u, 0.0
    return 0.0, along_v


@kernel
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
