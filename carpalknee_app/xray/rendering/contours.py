"""The outline of a bone in the image."""

import contourpy
import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.resampling import sketch
from carpalknee_app.xray.acquisition.camera import Camera
from carpalknee_app.xray.rendering.filters import blur
from carpalknee_app.xray.rendering.projection import add_depths

GRID = 128  # samples across a bone: 0.2 mm apart on a carpal
MARGIN = 4  # samples round it, so that the blurred outline closes
LEAST_THICKNESS = 1e-4  # mm: less is only rounding


def outline(mesh: Mesh, pose: Array, camera: Camera) -> list[Array]:
    """Closed (N, 2) lines of columns and rows round a mesh's shadow. `pose` is `camera_from_mesh`."""
    mesh = sketch(mesh).mesh
    pixels = camera.project(mesh.moved(pose).points)
    spacing = np.ptp(pixels, axis=0).max() / (GRID - 2 * MARGIN)
    first = pixels.min(0) - MARGIN * spacing

    thickness = np.zeros((GRID, GRID))
    add_depths(thickness, mesh.points, mesh.triangles, 1.0, pose, camera.resampled(first, spacing))
    shadow = blur((thickness > LEAST_THICKNESS).astype(np.float32), 1.0)

    lines = contourpy.contour_generator(z=shadow).lines(0.5)
    return [first + spacing * np.asarray(line) for line in lines]
