"""A frame as the fit sees it: enhanced, simulated, and the difference of the two."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.xray.acquisition.run import Run
from carpalknee_app.xray.rendering.body import Body, sparse_points
from carpalknee_app.xray.rendering.filters import contrast
from carpalknee_app.xray.rendering.frame import Frame
from carpalknee_app.xray.rendering.pyramid import PyramidLevel
from carpalknee_app.xray.solver.image_term import Comparison

PIXELS_ACROSS = 220  # few enough to be drawn while a run plays
FINEST_PIXEL = 0.45  # mm: finer detail is mostly noise

MID_GREY = 128
GREYS_PER_CONTRAST = 36.0  # so that detail clips at 3.5 times the local contrast
# A simulated X-ray stops ten greys short of black and of white.
SIMULATED_GREYS = 235
SIMULATED_MIDDLE = 118


@dataclass(frozen=True, eq=False)
class Rendering:
    grey: Array  # bytes
    corners: Array  # (2, 2): its outer corners, in the frame's columns and rows


def enhanced(run: Run, frame: int, corners: Array) -> Rendering:
    """The detail of the part of a frame between two corners."""
    points = np.array([run.camera.point_at(corner, run.depth) for corner in corners])
    level = _level_round(points, run, frame)
    shown = level.grid.shown
    image = GREYS_PER_CONTRAST * shown * level.detail / contrast(level.detail, shown)
    return _rendering(run, level, image)


def simulated(run: Run, frame: int, bodies: Sequence[Body], poses: Array, *, difference: bool) -> Rendering:
    """The bodies' projection, dark or bright as the frame's bones are. With `difference`, what it leaves over."""
    level = _level_round(sparse_points(bodies, poses), run, frame)
    comparison = Comparison(level, bodies, poses, wanted=range(len(bodies)))
    polarity = -1 if comparison.correlation < 0 else 1
    if difference:
        residual = comparison.seen - polarity * comparison.expected
        return _rendering(run, level, GREYS_PER_CONTRAST * comparison.weights * residual)

    image = np.zeros(level.grid.shape)
    for body, pose in zip(bodies, poses, strict=True):
        body.draw(image, pose, level.grid.camera)
    greys = SIMULATED_GREYS * image / (image.max() + 1e-9)
    return _rendering(run, level, polarity * (greys - SIMULATED_MIDDLE))


def _level_round(points: Array, run: Run, frame: int) -> PyramidLevel:
    affordable = np.ptp(points[:, :2], axis=0).max() / PIXELS_ACROSS
    of_detector = points[:, 2].mean() / run.camera.focal[0]
    pixel = max(affordable, of_detector, FINEST_PIXEL)
    return PyramidLevel(Frame(run.frames[frame], run.camera), points, pixel=pixel)


def _rendering(run: Run, level: PyramidLevel, from_mid_grey: Array) -> Rendering:
    rows, columns = from_mid_grey.shape
    own_corners = np.array([[0, 0], [columns, rows]]) - 0.5
    rays = np.array([level.grid.camera.point_at(corner, 1.0) for corner in own_corners])
    grey = (MID_GREY + from_mid_grey).clip(0, 255).astype(np.uint8)
    return Rendering(grey, corners=run.camera.project(rays))
