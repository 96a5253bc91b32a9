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
        return np.einsum("ij,ij->i", self.face_centres - self.points[0], self._area_vectors) / 3

    @cached_property
    def volume(self) -> float:
        """Negative if the mesh is wound inside out."""
        return float(self._cone_volumes.sum())

    @cached_property
    def centroid(self) -> Array:
        """The centre of the enclosed solid, which does not depend on how it was meshed."""
        apex = self.points[0]
        return apex + 0.75 * self._cone_volumes @ (self.face_centres - apex) / self.volume

    @cached_property
    def principal_axes(self) -> Array:
        """A rotation whose columns are the surface's axes, from its shortest to its longest."""
        axes = np.linalg.eigh(np.cov(self.face_centres.T, aweights=self.areas))[1]
        return axes * np.linalg.det(axes)

    def moved(self, transform: Array) -> Mesh:
        """The mesh under a transform. A mirror reverses the winding, so that outside stays outside."""
        mirrors = np.linalg.det(transform[:3, :3]) < 0
        triangles = np.ascontiguousarray(self.triangles[:, ::-1]) if mirrors else self.triangles
        return Mesh(apply(transform, self.points), triangles)

    def sample(self, count: int, rng: np.random.Generator, *, faces: Array | None = None) -> tuple[Array, Array]:
        """Points spread by area, and their normals. `faces` marks the triangles to draw from."""
        area_so_far = np.cumsum(self.areas if faces is None else self.areas * faces)
        strata = (rng.permutation(count) + 0.5) / count
        chosen = np.searchsorted(area_so_far, strata * area_so_far[-1])
        weights = rng.dirichlet([1, 1, 1], count)
        return np.einsum("nk,nkd->nd", weights, self.corners[chosen]), self.face_normals[chosen]
