"""A bone as the solvers see it: a dense shell round a lighter core, and how each can move."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.transforms import apply
from carpalknee_app.xray.acquisition.camera import Camera
from carpalknee_app.xray.rendering.projection import Splat, add_depths, splat

CORTEX = 0.8  # mm, until the image says otherwise
THINNEST_CORTEX = 0.05  # mm: the core must stay inside the shell
THICKEST_CORTEX = 2.5  # mm: any more, and a small bone's core would turn inside out
BLOOM = 0.07  # mm by which blur swells a shadow. Left out, it would narrow every joint by twice this
CORE_DENSITY = 0.46  # of the cortex's, over flesh
SPARSE_STRIDE = 16  # points: a pyramid level's border covers what those between would add


class Layer(NamedTuple):
    surface: Mesh
    density_step: float  # on entering it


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
        """A body with no modes."""
        count = len(mesh.points)
        return cls(
            mesh, modes=np.zeros((0, count, 3)), cortex=np.full(count, CORTEX), cortex_modes=np.zeros((0, count))
        )

    @property
    def mode_count(self) -> int:
        return len(self.modes) + len(self.cortex_modes)

    def changed(self, coefficients: Array) -> Body:
        """`coefficients` are the K of its shape, then the J of its cortex."""
        of_shape, of_cortex = np.split(coefficients, [len(self.modes)])
        points = self.mesh.points + np.tensordot(of_shape, self.modes, 1)
        cortex = self.cortex + of_cortex @ self.cortex_modes
        return replace(
            self, mesh=Mesh(points, self.mesh.triangles), cortex=cortex.clip(THINNEST_CORTEX, THICKEST_CORTEX)
        )

    @cached_property
    def layers(self) -> tuple[Layer, Layer]:
        """The shell, then the core."""
        shell = Layer(self._offset_surface(BLOOM), 1.0)
        core = Layer(self._offset_surface(BLOOM - self.cortex[:, None]), CORE_DENSITY - 1)
        return shell, core

    def draw(self, image: Array, pose: Array, camera: Camera) -> None:
        """Add its attenuation, in mm of cortex, to an image."""
        for surface, density_step in self.layers:
            add_depths(image, surface.points, surface.triangles, density_step, pose, camera)

    def changes(self, pose: Array, camera: Camera, shape: tuple[int, ...], margin: int, *, shapes: bool) -> Splat:
        """What a unit of each rigid parameter, and with `shapes` of each mode, adds to its image."""
        gains = self.gains if shapes else self.rigid_gains
        if self.zooms:
            gains = self._with_depth_as_zoom(gains, pose)
        return splat(self.sites, gains, pose, camera, shape, margin)

    @cached_property
    def sites(self) -> Array:
        """(S, 3): where the surfaces' motion is sampled."""
        return np.vstack([layer.surface.face_centres for layer in self.layers])

    @cached_property
    def rigid_gains(self) -> Array:
        """(S, 6): the mass that each site gains per unit of each rigid parameter."""
        by_layer = [step * surface.areas[:, None] * surface.face_normals for surface, step in self.layers]
        by_shift = np.vstack(by_layer)
        by_turn = np.cross(self.sites, by_shift)
        return np.hstack([by_shift, by_turn]).astype(np.float32)

    @cached_property
    def gains(self) -> Array:
        """(S, 6 + K + J): the same, with the modes."""
        speeds = self._face_speeds()
        of_shell, of_core = (
            (step * surface.areas[:, None]).astype(np.float32) * speeds for surface, step in self.layers
        )
        # The cortex thickens inwards, so its modes leave the shell where it is.
        of_shell[:, len(self.modes) :] = 0
        return np.hstack([self.rigid_gains, np.vstack([of_shell, of_core])])

    def _offset_surface(self, heights: Array | float) -> Mesh:
        return Mesh(self.mesh.points + heights * self.mesh.point_normals, self.mesh.triangles)

    def _face_speeds(self) -> Array:
        """(T, K + J): how far each mode moves each face of the core outwards."""
        is_free = (self.cortex > THINNEST_CORTEX) & (self.cortex < THICKEST_CORTEX)
        by_shape = np.einsum("knd,nd->kn", self.modes, self.mesh.point_normals)
        by_cortex = -self.cortex_modes * is_free
        thirds = np.ascontiguousarray(np.vstack([by_shape, by_cortex]).T / 3, np.float32)

        first, second, third = self.mesh.triangles.T
        return thirds[first] + thirds[second] + thirds[third]

    def _with_depth_as_zoom(self, gains: Array, pose: Array) -> Array:
        """Along the ray the near and the far side cancel, but not their noise. A zoom has no such noise."""
        ray = (pose[:3, 3] @ pose[:3, :3]).astype(np.float32)
        gains = gains.copy()
        gains[:, :3] -= np.outer(gains[:, :3] @ ray + self._swelling, ray / (ray @ ray))
        return gains

    @cached_property
    def _swelling(self) -> Array:
        """The mass that each site gains as the body doubles in size."""
        return np.einsum("sd,sd->s", self.sites, self.rigid_gains[:, :3]).astype(np.float32)


def all_changed(bodies: Sequence[Body], coefficients: Array) -> list[Body]:
    """`coefficients` are each body's in turn."""
    ends = np.cumsum([body.mode_count for body in bodies])
    by_body = np.split(coefficients, ends[:-1])
    return [body.changed(own) if len(own) else body for body, own in zip(bodies, by_body, strict=True)]


def sparse_points(bodies: Sequence[Body], poses: Array) -> Array:
    """(N, 3): enough of the posed bodies' points to say which part of a frame they cover."""
    return np.vstack([apply(pose, body.mesh.points[::SPARSE_STRIDE]) for body, pose in zip(bodies, poses, strict=True)])


def rigid_parameters(bodies: Sequence[Body], *, shapes: bool) -> Array:
    """Marks the shifts and turns among the bodies' parameters."""
    counts = [6 + body.mode_count if shapes else 6 for body in bodies]
    return np.concatenate([np.arange(count) < 6 for count in counts])
