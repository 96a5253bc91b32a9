"""A frame as the fit sees it: enhanced, simulated, and the difference of the two."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import apply
from carpalknee_app.xray.acquisition.run import Run
from carpalknee_app.xray.rendering.body import Body
from carpalknee_app.xray.rendering.pyramid import Band, Frame, contrast
from carpalknee_app.xray.solver.image_term import Comparison

PIXELS_ACROSS = 220
FINEST = 0.45  # mm: finer detail is mostly noise
GREYS_PER_CONTRAST = 36.0


@dataclass(frozen=True, eq=False)
class Rendering:
    grey: Array  # bytes
    corners: Array  # (2, 2): its outer corners, in the frame's columns and rows


def enhanced(run: Run, frame: int, corners: Array) -> Rendering:
    """Of the part between two corners."""
    band = _band(run, frame, np.array([run.camera.point_at(corner, run.depth) for corner in corners]))
    return _rendering(
        run, band, 128 + GREYS_PER_CONTRAST * band.grid.shown * band.detail / contrast(band.detail, band.grid.shown)
    )


def simulated(run: Run, frame: int, bodies: Sequence[Body], poses: Array, *, difference: bool) -> Rendering:
    points = np.vstack([apply(pose, body.mesh.points[::16]) for body, pose in zip(bodies, poses, strict=True)])
    band = _band(run, frame, points)
    comparison = Comparison(band, bodies, poses, range(len(bodies)))
    sign = -1 if comparison.correlation < 0 else 1
    if difference:
        return _rendering(
            run, band, 128 + GREYS_PER_CONTRAST * comparison.weights * (comparison.seen - sign * comparison.expected)
        )
    image = np.zeros(band.grid.shape)
    for body, pose in zip(bodies, poses, strict=True):
        body.draw(image, pose, band.grid.camera)
    return _rendering(run, band, 128 + sign * (235 * image / (image.max() + 1e-9) - 118))


def _band(run: Run, frame: int, points: Array) -> Band:
    pixel = max(np.ptp(points[:, :2], axis=0).max() / PIXELS_ACROSS, points[:, 2].mean() / run.camera.focal[0], FINEST)
    return Band(Frame(run.frames[frame], run.camera), points, pixel, 1)


def _rendering(run: Run, band: Band, image: Array) -> Rendering:
    edges = np.array([[0, 0], image.shape[::-1]]) - 0.5
    corners = run.camera.project(np.array([band.grid.camera.point_at(edge, 1.0) for edge in edges]))
    return Rendering(image.clip(0, 255).astype(np.uint8), corners)
