"""An implant. Metal is nearly opaque, so its image is a silhouette, and only its outline moves."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.xray.acquisition.camera import Camera
from carpalknee_app.xray.rendering.body import Body
from carpalknee_app.xray.rendering.projection import add_depths, splat
from carpalknee_app.xray.rendering.pyramid import blur

OPACITY = 40.0  # mm of cortex that cast as dark a shadow
PENETRATION = 3.5  # mm of metal that stop 63% of the beam


@dataclass(frozen=True, eq=False)
class Silhouette(Body):
    def draw(self, image: Array, pose: Array, camera: Camera) -> None:
        thickness = np.zeros_like(image)
        add_depths(thickness, self.mesh.points, self.mesh.triangles, -1 / PENETRATION, pose, camera)
        image -= OPACITY * np.expm1(np.minimum(thickness, 0, dtype=np.float32))

    @cached_property
    def sites(self) -> Array:
        return self.mesh.sample(6000, np.random.default_rng(0))[0]

    def changes(
        self, pose: Array, camera: Camera, shape: tuple[int, ...], margin: int, *, shapes: bool
    ) -> tuple[Array, int, int]:
        """Each pixel of the shadow flows as the mean of the surface's points on its ray does."""
        moments, row, column = splat(
            self.sites, np.insert(self.sites, 3, 1, axis=1).astype(np.float32), pose, camera, shape, margin
        )
        rows, columns = moments.shape[1:]
        if min(rows, columns) < 2:
            return np.zeros((6, 0, 0), np.float32), row, column
        moments = blur(np.ascontiguousarray(moments), 1.0)
        points = np.moveaxis(moments[:3] / (moments[3] + 1e-9), 0, -1)
        fine = np.zeros((2 * rows, 2 * columns))
        self.draw(fine, pose, camera.resampled(np.array([column, row]) - 0.25, 0.5))
        down, across = np.gradient(fine.reshape(rows, 2, columns, 2).mean((1, 3)))

        # The gradient of the shadow by a point's place, in the camera's axes and then in the body's.
        in_camera = points @ pose[:3, :3].T + pose[:3, 3]
        sideways = np.stack([across, down], -1) * camera.focal / in_camera[..., 2:]
        along = -(sideways * in_camera[..., :2]).sum(-1, keepdims=True) / in_camera[..., 2:]
        slopes = np.concatenate([sideways, along], -1) @ pose[:3, :3]
        changes = -np.concatenate([slopes, np.cross(points, slopes)], -1)
        return np.moveaxis(changes, -1, 0).astype(np.float32), row, column
