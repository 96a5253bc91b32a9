"""The nearest point of a surface, and the signed distance to it."""

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.box_tree import box_tree
from carpalknee_app.geometry.collision import contains
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.threads import kernel


class Surface:
    """A mesh made ready for queries."""

    def __init__(self, mesh: Mesh) -> None:
        self.mesh = mesh
        self.tree = box_tree(mesh)

    def nearest(self, points: Array) -> tuple[Array, Array]:
        """For (..., 3) points, the nearest points of the surface and the triangles that hold them."""
        flat = np.ascontiguousarray(points, float).reshape(-1, 3)
        nearest, faces = _nearest(flat, *self.tree)
        return nearest.reshape(points.shape), faces.reshape(points.shape[:-1])

    def signed_distance(self, points: Array) -> Array:
        """Distances from (..., 3) points, negative inside."""
        distances = np.linalg.norm(points - self.nearest(points)[0], axis=-1)
        return np.where(contains(self.tree, points), -distances, distances)


@kernel
def _nearest(points: Array, boxes: Array, corners: Array, faces: Array) -> tuple[Array, Array]:
    leaves = len(corners)
    nearest = np.zeros((len(points), 3))
    nearest_faces = np.zeros(len(points), np.int64)
    stack, stacked_distances = np.empty(64, np.int64), np.empty(64)
    for index in range(len(points)):
        x, y, z = points[index, 0], points[index, 1], points[index, 2]
        best = np.inf
        stack[0], stacked_distances[0], top = 1, 0.0, 1
        while top:
            top -= 1
            node = stack[top]
            if stacked_distances[top] >= best:
                continue
            if node >= leaves:
                for slot in range(corners.shape[1]):
                    dx, dy, dz = _to_triangle(x, y, z, corners, node - leaves, slot)
                    squared = dx * dx + dy * dy + dz * dz
                    if squared < best:
                        best = squared
                        nearest[index, 0], nearest[index, 1], nearest[index, 2] = x + dx, y + dy, z + dz
                        nearest_faces[index] = faces[node - leaves, slot]
                continue
            left, right = _to_node(x, y, z, boxes, 2 * node), _to_node(x, y, z, boxes, 2 * node + 1)
            stack[top], stacked_distances[top] = 2 * node + (left < right), max(left, right)
            stack[top + 1], stacked_distances[top + 1] = 2 * node + (left >= right), min(left, right)
            top += 2
    return nearest, nearest_faces


@kernel
def _to_node(x: float, y: float, z: float, boxes: Array, node: int) -> float:
    """The squared distance to a node's box or its disc, whichever is farther."""
    i = np.uint64(node)
    x, y, z = x - boxes[i, 0], y - boxes[i, 1], z - boxes[i, 2]
    to_box = (
        max(abs(x) - boxes[i, 3], 0.0) ** 2 + max(abs(y) - boxes[i, 4], 0.0) ** 2 + max(abs(z) - boxes[i, 5], 0.0) ** 2
    )
    height = x * boxes[i, 6] + y * boxes[i, 7] + z * boxes[i, 8]
    sideways = np.sqrt(max(x * x + y * y + z * z - height**2, 0.0)) - boxes[i, 11]
    return max(to_box, max(abs(height - boxes[i, 9]) - boxes[i, 10], 0.0) ** 2 + max(sideways, 0.0) ** 2)


@kernel
def _to_triangle(x: float, y: float, z: float, corners: Array, leaf: int, slot: int) -> tuple[float, ...]:
    """The vector from a point to the nearest point of a triangle, which is a + s u + t v."""
    ax, ay, az = corners[leaf, slot, 0, 0], corners[leaf, slot, 0, 1], corners[leaf, slot, 0, 2]
    ux, uy, uz = (corners[leaf, slot, 1, 0] - ax, corners[leaf, slot, 1, 1] - ay, corners[leaf, slot, 1, 2] - az)
    vx, vy, vz = (corners[leaf, slot, 2, 0] - ax, corners[leaf, slot, 2, 1] - ay, corners[leaf, slot, 2, 2] - az)
    px, py, pz = x - ax, y - ay, z - az
    uu, uv, vv = ux * ux + uy * uy + uz * uz, ux * vx + uy * vy + uz * vz, vx * vx + vy * vy + vz * vz
    up, vp = ux * px + uy * py + uz * pz, vx * px + vy * py + vz * pz
    determinant = uu * vv - uv * uv
    s, t = vv * up - uv * vp, uu * vp - uv * up
    if s > 0 and t > 0 and s + t < determinant:
        s, t = s / determinant, t / determinant
    else:
        on_u, on_v = min(max(up / (uu + 1e-30), 0.0), 1.0), min(max(vp / (vv + 1e-30), 0.0), 1.0)
        ww, wp = uu - 2 * uv + vv, vp - up + uu - uv
        on_w = min(max(wp / (ww + 1e-30), 0.0), 1.0)
        # Squared distances to the three edges, less the squared distance to a.
        by_u, by_v = on_u * (on_u * uu - 2 * up), on_v * (on_v * vv - 2 * vp)
        by_w = uu - 2 * up + on_w * (on_w * ww - 2 * wp)
        if by_w < min(by_u, by_v):
            s, t = 1 - on_w, on_w
        elif by_u < by_v:
            s, t = on_u, 0.0
        else:
            s, t = 0.0, on_v
    return s * ux + t * vx - px, s * uy + t * vy - py, s * uz + t * vz - pz
