"""The paper's cost function (section IV-B), which the search makes small."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import apply
from carpalknee_app.wrist.anatomy.bones import BONES, bone_sphere
from carpalknee_app.wrist.paper.enhancement import gradients, standardised
from carpalknee_app.wrist.paper.hybrid import SHAPING, Hybrid
from carpalknee_app.xray.acquisition.camera import Camera
from carpalknee_app.xray.rendering.projection import add_depths

VOXEL = 0.5  # mm, as in the paper
FRAME_WEIGHTS = {-1: 0.2, 0: 0.6, 1: 0.2}  # in Eq. 10, of the frame before, the frame itself and the frame after

# Eq. 11, whose lengths are taken to be in voxels like the rest.
OMEGA = -0.2
PHI = 10 * VOXEL

REGION_MARGIN = 3  # pixels round the bones that a cost looks at
SMALLEST_REGION = 4  # pixels along a side, and pixels that count: with fewer there is nothing to correlate
POINT_STRIDE = 4  # A quarter of the points is enough for a mean over a bone.


@dataclass(frozen=True, eq=False, kw_only=True)
class Level:
    """One level of the pyramid, for one frame."""

    camera: Camera
    shown: Array
    features: dict[int, Array]  # the `gradients` of the frames before, at and after it, keyed as `FRAME_WEIGHTS`
    earlier: Array | None  # (10, N): the last frame's gradient magnitude at its fitted points


class Cost:
    """Eq. 10 over the region round the `watched` bones; and, where one bone alone moves, Eq. 11.

    It is a function of the parameters, near `start`. Only the `moving` bones are drawn afresh.
    """

    def __init__(self, hybrid: Hybrid, level: Level, start: Array, *, moving: list[int], watched: list[int]) -> None:
        self._hybrid = hybrid
        self._level = level
        self._start = start
        self._moving = moving
        self._shapes = hybrid.shapes(start)
        self._kinematic_poses = hybrid.kinematic_poses(start)[moving]

        poses = hybrid.poses(start)
        rows, columns = _region(level, apply(poses[watched], self._shapes[watched]))
        self._camera = level.camera.resampled(np.array([columns.start, rows.start]), 1.0)
        self._counted = _without_rim(level.shown[rows, columns])
        self._is_blank = self._counted.sum() < SMALLEST_REGION
        if self._is_blank:
            return

        self._observed = sum(
            FRAME_WEIGHTS[offset] * standardised(features[:, rows, columns][:, self._counted])
            for offset, features in level.features.items()
        )
        still = [bone for bone in range(len(BONES)) if bone not in moving]
        self._background = self._drawn_on(np.zeros(self._counted.shape), still, self._shapes, poses)

    def __call__(self, values: Array) -> float:
        if self._is_blank:
            return 0.0
        reshaped = (values[SHAPING] != self._start[SHAPING]).any()
        shapes = self._hybrid.shapes(values) if reshaped else self._shapes
        poses = self._hybrid.poses(values)
        own_points = shapes[self._moving, ::POINT_STRIDE]
        points = apply(poses[self._moving], own_points)

        cost = -self._match_with_frames(shapes, poses) - self._match_with_last_fit(points)
        if len(self._moving) == 1:
            cost += _kinematic_term(points, apply(self._kinematic_poses, own_points))
        return float(cost)

    def _match_with_frames(self, shapes: Array, poses: Array) -> float:
        """The correlation of the simulated image's gradients with the frames'."""
        image = self._drawn_on(self._background.copy(), self._moving, shapes, poses)
        return float(np.vdot(self._observed, standardised(gradients(image)[:, self._counted])))

    def _match_with_last_fit(self, points: Array) -> float:
        """The correlation of the gradient under the bones' points with that under them in the last frame."""
        level = self._level
        if level.earlier is None:
            return 0.0
        now = gradient_under(points, level.features[0], level.camera)
        return float(standardised(level.earlier[self._moving].ravel()) @ standardised(now.ravel()))

    def _drawn_on(self, image: Array, bones: Sequence[int], shapes: Array, poses: Array) -> Array:
        for bone in bones:
            add_depths(image, shapes[bone], bone_sphere().triangles, 1.0, poses[bone], self._camera)
        return image


def gradient_under(points: Array, features: Array, camera: Camera) -> Array:
    """The gradient's magnitude, out of a frame's `gradients`, where (..., 3) points project."""
    rows_and_columns = np.moveaxis(camera.project(points), -1, 0)[::-1]
    return ndimage.map_coordinates(features[0], rows_and_columns, order=1)


def _kinematic_term(points: Array, kinematic_points: Array) -> float:
    """Eq. 11, which draws a bone towards where the pose model has it."""
    mean_square = ((points - kinematic_points) ** 2).sum(-1).mean()
    return float(OMEGA * np.exp(-mean_square / (2 * PHI**2)))


def _region(level: Level, points: Array) -> tuple[slice, slice]:
    """The rows and columns round some points."""
    pixels = level.camera.project(points).reshape(-1, 2)
    size = len(level.shown)
    first = np.clip(pixels.min(0) - REGION_MARGIN, 0, size - SMALLEST_REGION).astype(int)
    end = np.clip(pixels.max(0) + REGION_MARGIN + 1, first + SMALLEST_REGION, size).astype(int)
    return slice(first[1], end[1]), slice(first[0], end[0])


def _without_rim(mask: Array) -> Array:
    """A simulated image has no gradient in its outermost pixels."""
    return np.pad(mask[1:-1, 1:-1], 1)
