"""An implant. Metal is nearly opaque, so its image is a silhouette, and only its outline moves."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.xray.acquisition.camera import Camera
from carpalknee_app.xray.rendering.body import Body
from carpalknee_app.xray.rendering.filters import blur
from carpalknee_app.xray.rendering.projection import Splat, add_depths, splat

OPACITY = 40.0  # mm of cortex that cast as dark a shadow
PENETRATION = 3.5  # mm of metal that stop 63% of the beam
SITE_COUNT = 6000  # enough to leave no gap in the shadow that a blur of one pixel cannot fill


@dataclass(frozen=True, eq=False)
class Silhouette(Body):
    def draw(self, image: Array, pose: Array, camera: Camera) -> None:
        exponent = np.zeros_like(image)
        add_depths(exponent, self.mesh.points, self.mesh.triangles, -1 / PENETRATION, pose, camera)
        image -= OPACITY * np.expm1(np.minimum(exponent, 0, dtype=np.float32))

    @cached_property
    def sites(self) -> Array:
        return self.mesh.sample(SITE_COUNT, np.random.default_rng(0))[0]

    def changes(self, pose: Array, camera: Camera, shape: tuple[int, ...], margin: int, *, shapes: bool) -> Splat:
        """Each pixel of the shadow flows as the mean of the surface's points on its ray does."""
        homogeneous = np.insert(self.sites, 3, 1, axis=1).astype(np.float32)
        moments = splat(self.sites, homogeneous, pose, camera, shape, margin)
        if min(moments.images.shape[1:]) < 2:
            return moments._replace(images=np.zeros((6, 0, 0), np.float32))

        sums = blur(np.ascontiguousarray(moments.images), 1.0)
        points = np.moveaxis(sums[:3] / (sums[3] + 1e-9), 0, -1)
        gradient = self._shadow_gradient(pose, camera, moments)
        slopes = _slopes_in_body(gradient, points, pose, camera)

        changes = -np.concatenate([slopes, np.cross(points, slopes)], axis=-1)
        return moments._replace(images=np.moveaxis(changes, -1, 0).astype(np.float32))

    def _shadow_gradient(self, pose: Array, camera: Camera, over: Splat) -> Array:
        """(rows, columns, 2), by column and by row, over a splat's patch. The edge is drawn twice as finely."""
        rows, columns = over.images.shape[1:]
        first = np.array([over.first_column, over.first_row]) - 0.25
        fine = np.zeros((2 * rows, 2 * columns))
        self.draw(fine, pose, camera.resampled(first, 0.5))

        down, across = np.gradient(fine.reshape(rows, 2, columns, 2).mean((1, 3)))
        return np.stack([across, down], axis=-1)


def _slopes_in_body(gradient: Array, points: Array, pose: Array, camera: Camera) -> Array:
    """From the shadow's gradient in the image to its gradient by each point's place, in the body's axes."""
    in_camera = points @ pose[:3, :3].T + pose[:3, 3]
    depths = in_camera[..., 2:]
    sideways = gradient * camera.focal / depths
    along_beam = -(sideways * in_camera[..., :2]).sum(-1, keepdims=True) / depths
    return np.concatenate([sideways, along_beam], axis=-1) @ pose[:3, :3]
