"""The paper's own fit (section IV), kept as the reference that the default engine is measured against.

The paper knows which way the forearm lies. Here the default's search supplies that, and the starting place.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import apply, compose, rotation_matrices
from carpalknee_app.progress import Progress
from carpalknee_app.stats.gaussian import GaussianModel
from carpalknee_app.wrist.anatomy.bones import BONES, RADIUS, bone_sphere
from carpalknee_app.wrist.anatomy.kinematics import to_poses
from carpalknee_app.wrist.paper.enhancement import PYRAMID_LEVELS, enhanced, gradients, pyramid, standardised
from carpalknee_app.wrist.paper.line_search import sweep
from carpalknee_app.wrist.training.model import PAPER_POSE_MODES, PAPER_SHAPE_MODES, POSE_WEIGHTS
from carpalknee_app.xray.acquisition.camera import Camera
from carpalknee_app.xray.rendering.projection import add_depths
from carpalknee_app.xray.rendering.pyramid import Frame, Grid
from carpalknee_app.xray.solver.view import CUT_MARGIN

VOXEL, FIELD = 0.5, 256  # mm, and the voxels across the part of the frame that is used
FRAME_WEIGHTS = {-1: 0.2, 0: 0.6, 1: 0.2}
OMEGA, PHI = -0.2, 10 * VOXEL  # Eq. 11, whose lengths are taken to be in voxels like the rest
ROUNDS, SMALLEST_RANGE = 4, 0.2  # the paper gives neither of its thresholds
MARGIN = 3  # pixels round the bones that a cost looks at

# The parameters, in one vector. Global: tx, tz, r1, r2, r3 and s, since depth is held. Local: three shifts,
# three turns and a scale for each bone.
GLOBAL, POSE = np.arange(6), 6 + np.arange(PAPER_POSE_MODES)
LOCAL = POSE[-1] + 1 + np.arange(7 * len(BONES)).reshape(-1, 7)
SHAPE = LOCAL[-1, -1] + 1 + np.arange(PAPER_SHAPE_MODES)
SHIFT, TURN, SCALE = 4 * VOXEL, np.radians(4), 0.2
RANGES = np.r_[
    SHIFT,
    SHIFT,
    TURN,
    TURN,
    TURN,
    SCALE,
    1,
    1,
    np.tile([SHIFT] * 3 + [TURN] * 3 + [SCALE], len(BONES)),
    np.ones(len(SHAPE)),
]


@dataclass(frozen=True, eq=False)
class Hybrid:
    """Eq. 1. With `free_size` off, as for a patient's own bones, no scale is fitted."""

    shape: GaussianModel
    pose: GaussianModel
    camera_from_wrist: Array
    free_size: bool = True
    local_scale: bool = True

    def shapes(self, values: Array) -> Array:
        shapes = self.shape.instance(values[SHAPE[: len(self.shape.variances)]]).reshape(len(BONES), -1, 3)
        return shapes * np.exp(values[GLOBAL[5]] + values[LOCAL[:, 6]])[:, None, None]

    def poses(self, values: Array, *, local: bool = True) -> Array:
        """Eq. 2 and 5."""
        model = to_poses(self.pose.instance(values[POSE[: len(self.pose.variances)]]) / POSE_WEIGHTS)
        own = values[LOCAL] * local
        bones = compose(
            model[:, :3, :3] @ rotation_matrices(own[:, 3:6]), np.exp(values[GLOBAL[5]]) * model[:, :3, 3] + own[:, :3]
        )
        start = self.camera_from_wrist
        return compose(rotation_matrices(values[2:5]) @ start[:3, :3], start[:3, 3] + [*values[:2], 0]) @ bones


@dataclass(frozen=True, eq=False)
class _Level:
    """One level of the pyramid, for one frame."""

    camera: Camera
    shown: Array
    features: dict[int, Array]  # the gradients of the frames before, at and after it
    earlier: Array | None  # (10, N): the last frame's gradient magnitude at its fitted points


def fit_by_paper(
    hybrid: Hybrid, frames: list[Frame], polarity: int, start: Array, progress: Progress
) -> tuple[Array, Array]:
    """The (10, 1002, 3) shapes and the (F, 10, 4, 4) poses. `start` is the first frame's two pose coefficients."""
    values = np.zeros(len(RANGES))
    values[POSE[: len(start)]] = start
    middle = hybrid.poses(values)[:, :3, 3].mean(0)
    spacing = VOXEL * frames[0].camera.focal / middle[2]
    first = frames[0].camera.project(middle) - spacing * FIELD / 2
    camera = frames[0].camera.resampled(first, spacing)

    def prepared(frame: int) -> tuple[list[Array], list[Array]]:
        image, shown = frames[frame].resampled(first, spacing, (FIELD, FIELD))
        return [gradients(level) for level in pyramid(enhanced(polarity * image))], pyramid(shown)

    poses, window = [], {0: prepared(0)}
    for frame in progress.over("Fitting by the paper's method", range(len(frames))):
        window = {
            each: window.get(each) or prepared(each)
            for each in (frame - 1, frame, frame + 1)
            if 0 <= each < len(frames)
        }
        before = apply(hybrid.poses(values), hybrid.shapes(values)[:, ::4])
        for depth in reversed(range(PYRAMID_LEVELS)):
            coarse = camera.resampled(np.full(2, (2**depth - 1) / 2), 2**depth)
            features = {each - frame: levels[depth] for each, (levels, _) in window.items()}
            earlier = _sampled(features[-1][0], coarse, before) if frame else None
            values = _optimised(
                hybrid, _Level(coarse, window[frame][1][depth], features, earlier), values, not frame, progress
            )
        poses.append(hybrid.poses(values))
    return hybrid.shapes(values), np.array(poses)


def _optimised(hybrid: Hybrid, level: _Level, values: Array, is_first: bool, progress: Progress) -> Array:
    """In the paper's order. Scales and shape are found in the first frame only."""
    sized = is_first and hybrid.free_size
    end = hybrid.poses(values)[RADIUS], hybrid.shapes(values)[RADIUS, :, 2].max() - CUT_MARGIN
    hidden = apply(end[0], np.array([0, 0, end[1]])), end[0][:3, 2]
    level = replace(level, shown=Grid(level.camera, VOXEL, level.shown.astype(np.float32), [hidden]).shown > 0.99)
    everything, share = list(range(len(BONES))), 1.0
    groups = [
        (everything, everything, GLOBAL[: 5 + sized]),
        (everything, everything[1:], POSE[: len(hybrid.pose.variances)]),
    ]
    # At the coarsest level a carpal is six pixels wide, and on its own it jumps to the base of a metacarpal.
    if len(level.shown) > FIELD >> (PYRAMID_LEVELS - 1):
        groups += [([bone], [bone], LOCAL[bone, : 6 + (sized and hybrid.local_scale)]) for bone in everything]
        groups += [(everything, everything, SHAPE[: len(hybrid.shape.variances)])] * sized
    for _ in range(ROUNDS * (2 if is_first else 1)):
        before, settled = values, True
        for moving, watched, indices in groups:
            progress.check()
            values, all_minima = sweep(_cost(hybrid, level, values, moving, watched), values, indices, share * RANGES)
            settled &= all_minima
        # Some parameter of seventy nearly always lacks a minimum, so a small move counts as settled too.
        if settled or np.abs((values - before) / (share * RANGES)).mean() < 0.5:
            share /= 2
        if share < SMALLEST_RANGE:
            break
    return values


def _cost(
    hybrid: Hybrid, level: _Level, start: Array, moving: list[int], watched: list[int]
) -> Callable[[Array], float]:
    """Eq. 10 over the region round the `watched` bones; and, where one bone alone moves, Eq. 11."""
    shapes, poses, triangles = hybrid.shapes(start), hybrid.poses(start), bone_sphere().triangles
    pixels = level.camera.project(apply(poses[watched], shapes[watched])).reshape(-1, 2)
    size = len(level.shown)
    left, top = np.clip(pixels.min(0) - MARGIN, 0, size - 4).astype(int)
    right, bottom = np.clip(pixels.max(0) + MARGIN + 1, [left + 4, top + 4], size).astype(int)
    region, camera = (slice(top, bottom), slice(left, right)), level.camera.resampled(np.array([left, top]), 1.0)
    counted = level.shown[region] & np.pad(np.ones((bottom - top - 2, right - left - 2), bool), 1)
    if counted.sum() < 4:
        return lambda _: 0.0
    wanted = sum(
        FRAME_WEIGHTS[each] * standardised(features[:, *region][:, counted])
        for each, features in level.features.items()
    )
    still = np.zeros(counted.shape)
    for bone in set(range(len(BONES))) - set(moving):
        add_depths(still, shapes[bone], triangles, 1.0, poses[bone], camera)
    kinematic = hybrid.poses(start, local=False)[moving]
    sizes = np.r_[GLOBAL[5], LOCAL[:, 6], SHAPE]

    def cost(values: Array) -> float:
        now = shapes if (values[sizes] == start[sizes]).all() else hybrid.shapes(values)
        placed, image = hybrid.poses(values), still.copy()
        for bone in moving:
            add_depths(image, now[bone], triangles, 1.0, placed[bone], camera)
        total = -np.vdot(wanted, standardised(gradients(image)[:, counted]))
        points = apply(placed[moving], now[moving, ::4])
        if level.earlier is not None:
            here = _sampled(level.features[0][0], level.camera, points)
            total -= standardised(level.earlier[moving].ravel()) @ standardised(here.ravel())
        if len(moving) == 1:
            total += OMEGA * np.exp(-((points - apply(kinematic, now[moving, ::4])) ** 2).sum(-1).mean() / (2 * PHI**2))
        return float(total)

    return cost


def _sampled(image: Array, camera: Camera, points: Array) -> Array:
    return ndimage.map_coordinates(image, np.moveaxis(camera.project(points), -1, 0)[::-1], order=1)
