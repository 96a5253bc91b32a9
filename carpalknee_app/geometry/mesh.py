"""Triangle meshes of bones."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.relaxation import point_normals
from carpalknee_app.geometry.transforms import apply, unit


@dataclass(frozen=True, eq=False)
class Mesh:
    """A closed surface: (N, 3) points, and (T, 3) triangles wound anticlockwise from outside."""

    points: Array
    triangles: Array

    @cached_property
    def corners(self) -> Array:
        """(T, 3, 3): each triangle's three points."""
        return self.points[self.triangles]

    @property
    def edges(self) -> Array:
        """(3 T, 2): each triangle's three, in its own direction."""
        return self.triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)

    @cached_property
    def _area_vectors(self) -> Array:
        first, second, third = self.corners.transpose(1, 0, 2)
        return np.cross(second - first, third - first) / 2

    @cached_property
    def areas(self) -> Array:
        return np.linalg.norm(self._area_vectors, axis=1)

    @cached_property
    def face_normals(self) -> Array:
        return unit(self._area_vectors)

    @cached_property
    def face_centres(self) -> Array:
        return (self.corners[:, 0] + self.corners[:, 1] + self.corners[:, 2]) / 3

    @cached_property
    def point_normals(self) -> Array:
        return point_normals(self.points, self.triangles)

    @cached_property
    def _cone_volumes(self) -> Array:
        """The signed volume between each triangle and the first point."""
        return np.einsum("ij,ij->i", self.face_centres - self.points[0], self._area_vectors) / 3

    @cached_property
    def volume(self) -> float:
        """Negative if the mesh is wound inside out."""
        return float(self._cone_volumes.sum())

    @cached_property
    def centroid(self) -> Array:
        """The centre of the enclosed solid, which does not depend on how it was meshed."""
        apex = self.points[0]
        # A cone's centre lies three quarters of the way from its apex to the centre of its base.
        return apex + 0.75 * self._cone_volumes @ (self.face_centres - apex) / self.volume

    @cached_property
    def principal_axes(self) -> Array:
        """A rotation whose columns are the surface's axes, from its shortest to its longest."""
        covariance = np.cov(self.face_centres.T, aweights=self.areas)
        axes = np.linalg.eigh(covariance).eigenvectors
        return axes * np.linalg.det(axes)

    def moved(self, transform: Array) -> Mesh:
        """The mesh under a transform. A mirror reverses the winding, so that outside stays outside."""
        moved = Mesh(apply(transform, self.points), self.triangles)
        is_mirror = np.linalg.det(transform[:3, :3]) < 0
        return moved.inside_out() if is_mirror else moved

    def inside_out(self) -> Mesh:
        """The same surface, wound the other way."""
        return Mesh(self.points, np.ascontiguousarray(self.triangles[:, ::-1]))

    def sample(self, count: int, rng: np.random.Generator, *, faces: Array | None = None) -> tuple[Array, Array]:
        """Points spread by area, and their normals. `faces` marks the triangles to draw from."""
        areas = self.areas if faces is None else self.areas * faces
        cumulative_area = np.cumsum(areas)
        strata = (rng.permutation(count) + 0.5) / count
        chosen = np.searchsorted(cumulative_area, strata * cumulative_area[-1])

        barycentric = rng.dirichlet([1, 1, 1], count)
        points = np.einsum("nk,nkd->nd", barycentric, self.corners[chosen])
        return points, self.face_normals[chosen]


def proper_triangles(triangles: Array) -> Array:
    """Those of (T, 3) triangles that still have three different corners after points were merged."""
    distinct = triangles != np.roll(triangles, 1, axis=1)
    return triangles[distinct.all(axis=1)]


def group_sums(vectors: Array, groups: Array) -> Array:
    """(G, 3) sums of (N, 3) vectors, each of which has the number of its group."""
    return np.column_stack([np.bincount(groups, weights=column) for column in vectors.T])


def group_means(points: Array, groups: Array) -> Array:
    return group_sums(points, groups) / np.bincount(groups)[:, None]
