"""A bone as the fitting engine sees it: a dense shell round a lighter core, and how each can move."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.xray.acquisition.camera import Camera
from carpalknee_app.xray.rendering.projection import add_depths, splat

CORTEX = 0.8  # mm, until the image says otherwise
THINNEST, THICKEST = 0.05, 2.5
BLOOM = 0.07  # mm by which blur swells a shadow. Left out, it would narrow every joint by twice this
CORE_DENSITY = 0.46  # of the cortex's, over flesh


@dataclass(frozen=True, eq=False)
class Body:
    """A mesh in its own frame. Its parameters are a shift and a turn in that frame, then its modes."""

    mesh: Mesh
    modes: Array  # (K, N, 3): how each shape coefficient moves the points
    cortex: Array  # (N,) mm
    cortex_modes: Array  # (J, N): how each further coefficient thickens it
    zooms: bool = False  # whether its own shadow's size is to say how far away it is

    @classmethod
    def rigid(cls, mesh: Mesh) -> Self:
        count = len(mesh.points)
        return cls(mesh, np.zeros((0, count, 3)), np.full(count, CORTEX), np.zeros((0, count)))

    @property
    def mode_count(self) -> int:
        return len(self.modes) + len(self.cortex_modes)

    def changed(self, coefficients: Array) -> Body:
        shape, cortex = np.split(coefficients, [len(self.modes)])
        mesh = Mesh(self.mesh.points + np.tensordot(shape, self.modes, 1), self.mesh.triangles)
        return replace(self, mesh=mesh, cortex=(self.cortex + cortex @ self.cortex_modes).clip(THINNEST, THICKEST))

    @cached_property
    def layers(self) -> tuple[tuple[Mesh, float], ...]:
        """Each surface, and the step in density on entering it."""
        outer, core = (
            Mesh(self.mesh.points + height * self.mesh.point_normals, self.mesh.triangles)
            for height in (BLOOM, BLOOM - self.cortex[:, None])
        )
        return (outer, 1.0), (core, CORE_DENSITY - 1)

    def draw(self, image: Array, pose: Array, camera: Camera) -> None:
        for mesh, density in self.layers:
            add_depths(image, mesh.points, mesh.triangles, density, pose, camera)

    def changes(
        self, pose: Array, camera: Camera, shape: tuple[int, ...], margin: int, *, shapes: bool
    ) -> tuple[Array, int, int]:
        """What a unit of each parameter adds to its image: a patch, and that patch's first row and column."""
        gains = self.gains if shapes else self.rigid_gains
        if self.zooms:
            # Along the ray the near and the far side cancel, but not their noise. A zoom has no such noise.
            ray = (pose[:3, 3] @ pose[:3, :3]).astype(np.float32)
            gains = gains.copy()
            gains[:, :3] -= np.outer(gains[:, :3] @ ray + self._swelling, ray / (ray @ ray))
        return splat(self.sites, gains, pose, camera, shape, margin)

    @cached_property
    def _swelling(self) -> Array:
        """The mass that each site gains as the body doubles in size."""
        return np.einsum("sd,sd->s", self.sites, self.rigid_gains[:, :3]).astype(np.float32)

    @cached_property
    def sites(self) -> Array:
        """(S, 3): where the surfaces' motion is sampled."""
        return np.vstack([mesh.face_centres for mesh, _ in self.layers])

    @cached_property
    def rigid_gains(self) -> Array:
        """(S, 6): the mass that each site gains per unit of each rigid parameter."""
        outwards = np.vstack([density * mesh.areas[:, None] * mesh.face_normals for mesh, density in self.layers])
        return np.hstack([outwards, np.cross(self.sites, outwards)]).astype(np.float32)

    @cached_property
    def gains(self) -> Array:
        """(S, 6 + K + J): the same, with the modes."""
        free = (self.cortex > THINNEST) & (self.cortex < THICKEST)
        speeds = np.vstack([np.einsum("knd,nd->kn", self.modes, self.mesh.point_normals), -self.cortex_modes * free])
        speeds = np.ascontiguousarray(speeds.T / 3, np.float32)
        of_faces = sum(speeds[corner] for corner in self.mesh.triangles.T)
        outer, inner = ((density * mesh.areas[:, None]).astype(np.float32) * of_faces for mesh, density in self.layers)
        outer[:, len(self.modes) :] = 0
        return np.hstack([self.rigid_gains, np.vstack([outer, inner])])


def all_changed(bodies: Sequence[Body], coefficients: Array) -> list[Body]:
    """`coefficients` are each body's in turn."""
    shares = np.split(coefficients, np.cumsum([body.mode_count for body in bodies])[:-1])
    return [body.changed(own) if len(own) else body for body, own in zip(bodies, shares, strict=True)]


def rigid_parameters(bodies: Sequence[Body], *, shapes: bool) -> Array:
    """Marks the shifts and turns among the bodies' parameters."""
    return np.concatenate([np.arange(6 + shapes * body.mode_count) < 6 for body in bodies])
