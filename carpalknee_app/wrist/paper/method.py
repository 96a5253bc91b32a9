"""The paper's own fit (section IV), kept as the reference that the default method is measured against.

The paper knows which way the forearm lies. Here the default's search supplies that, and the starting place.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import apply
from carpalknee_app.progress import Progress
from carpalknee_app.wrist.anatomy.bones import BONES, RADIUS
from carpalknee_app.wrist.paper.cost import FRAME_WEIGHTS, POINT_STRIDE, VOXEL, Cost, Level, gradient_under
from carpalknee_app.wrist.paper.enhancement import PYRAMID_LEVELS, enhanced, gradients, pyramid
from carpalknee_app.wrist.paper.hybrid import (
    GLOBAL,
    GLOBAL_SCALE,
    GLOBAL_SHIFT,
    GLOBAL_TURN,
    LOCAL,
    LOCAL_SCALES,
    LOCAL_SHIFTS,
    LOCAL_TURNS,
    PARAMETER_COUNT,
    POSE,
    SHAPE,
    Hybrid,
)
from carpalknee_app.wrist.paper.line_search import sweep
from carpalknee_app.xray.acquisition.camera import Camera
from carpalknee_app.xray.rendering.frame import Frame
from carpalknee_app.xray.rendering.pyramid import Grid, HalfSpace
from carpalknee_app.xray.solver.view import CUT_MARGIN

COARSEST = PYRAMID_LEVELS - 1
WHOLLY_SHOWN = 0.99  # of a pixel, for it to count


@dataclass(frozen=True)
class PaperSettings:
    # The voxels across the part of the frame that is used.
    field: int = 256

    # How far either way the search first looks: in mm, in degrees, as a share, and in standard deviations.
    shift_range: float = 4 * VOXEL
    turn_range: float = 4.0
    scale_range: float = 0.2
    mode_range: float = 1.0

    # A level ends after this many rounds, or once the ranges are under this share. The paper gives neither.
    rounds: int = 4
    smallest_range: float = 0.2
    # The first frame has its scales and its shape to find too.
    first_frame_rounds: int = 8
    # Some parameter of seventy nearly always lacks a minimum, so a mean move under this share of the ranges
    # counts as settled too.
    small_move: float = 0.5

    @property
    def ranges(self) -> Array:
        """One for each parameter."""
        ranges = np.empty(PARAMETER_COUNT)
        ranges[GLOBAL_SHIFT] = ranges[LOCAL_SHIFTS] = self.shift_range
        ranges[GLOBAL_TURN] = ranges[LOCAL_TURNS] = np.radians(self.turn_range)
        ranges[GLOBAL_SCALE] = ranges[LOCAL_SCALES] = self.scale_range
        ranges[POSE] = ranges[SHAPE] = self.mode_range
        return ranges


DEFAULT_SETTINGS = PaperSettings()


@dataclass(frozen=True, eq=False, kw_only=True)
class _Group:
    """Parameters that are searched together, the bones that they move, and those whose region judges them."""

    indices: Array
    moving: list[int]
    watched: list[int]


@dataclass(frozen=True, eq=False)
class _Pyramid:
    """One frame's levels, from the finest."""

    features: list[Array]
    shown: list[Array]


class _Field:
    """A square of voxels round a point, in each frame of a run."""

    def __init__(self, frames: Sequence[Frame], polarity: int, middle: Array, size: int) -> None:
        camera = frames[0].camera
        self._frames = frames
        self._polarity = polarity
        self._shape = (size, size)
        self._spacing = VOXEL * camera.focal / middle[2]
        self._first = camera.project(middle) - self._spacing * size / 2
        self._camera = camera.resampled(self._first, self._spacing)
        self._pyramids: dict[int, _Pyramid] = {}

    def level(self, frame: int, depth: int, last_points: Array) -> Level:
        """`depth` is 0 at the finest level. `last_points` are the bones' in the frame before."""
        pyramids = self._pyramids_round(frame)
        features = {other - frame: own.features[depth] for other, own in pyramids.items()}
        camera = self._camera_at(depth)
        earlier = gradient_under(last_points, features[-1], camera) if frame > 0 else None
        return Level(camera=camera, shown=pyramids[frame].shown[depth], features=features, earlier=earlier)

    def _camera_at(self, depth: int) -> Camera:
        factor = 2**depth
        return self._camera.resampled(np.full(2, (factor - 1) / 2), factor)

    def _pyramids_round(self, frame: int) -> dict[int, _Pyramid]:
        """Those of a frame and its neighbours. Only these are kept, since a run's would fill the memory."""
        wanted = [frame + offset for offset in FRAME_WEIGHTS if 0 <= frame + offset < len(self._frames)]
        self._pyramids = {other: self._pyramids.get(other) or self._prepared(other) for other in wanted}
        return self._pyramids

    def _prepared(self, frame: int) -> _Pyramid:
        image, shown = self._frames[frame].resampled(self._first, self._spacing, self._shape)
        levels = pyramid(enhanced(self._polarity * image))
        return _Pyramid(features=[gradients(level) for level in levels], shown=pyramid(shown))


def fit_by_paper(
    hybrid: Hybrid,
    frames: Sequence[Frame],
    *,
    polarity: int,
    start: Array,
    settings: PaperSettings = DEFAULT_SETTINGS,
    progress: Progress,
) -> tuple[Array, Array]:
    """The (10, 1002, 3) shapes and the (F, 10, 4, 4) poses. `start` is the first frame's two pose coefficients."""
    values = np.zeros(PARAMETER_COUNT)
    values[hybrid.pose_indices] = start
    middle = hybrid.poses(values)[:, :3, 3].mean(0)
    field = _Field(frames, polarity, middle, settings.field)

    poses = []
    for frame in progress.over("Fitting by the paper's method", range(len(frames))):
        last_points = apply(hybrid.poses(values), hybrid.shapes(values)[:, ::POINT_STRIDE])
        rounds = settings.first_frame_rounds if frame == 0 else settings.rounds
        for depth in range(COARSEST, -1, -1):
            level = _without_shaft(field.level(frame, depth, last_points), hybrid, values)
            groups = _groups(hybrid, is_first_frame=frame == 0, is_coarsest=depth == COARSEST)
            values = _optimised(hybrid, level, values, groups, rounds=rounds, settings=settings, progress=progress)
        poses.append(hybrid.poses(values))
    return hybrid.shapes(values), np.array(poses)


def _without_shaft(level: Level, hybrid: Hybrid, values: Array) -> Level:
    """The model's radius ends where the real one goes on, so that part of the frame is hidden."""
    pose = hybrid.poses(values)[RADIUS]
    end = hybrid.shapes(values)[RADIUS, :, 2].max() - CUT_MARGIN
    past_end = HalfSpace(apply(pose, np.array([0, 0, end])), pose[:3, 2])
    grid = Grid(level.camera, VOXEL, level.shown.astype(np.float32), [past_end])
    return replace(level, shown=grid.shown > WHOLLY_SHOWN)


def _groups(hybrid: Hybrid, *, is_first_frame: bool, is_coarsest: bool) -> list[_Group]:
    """In the paper's order. Scales and shape are found in the first frame only."""
    fits_size = is_first_frame and hybrid.free_size
    bones = list(range(len(BONES)))
    groups = [
        _Group(indices=GLOBAL if fits_size else GLOBAL[:-1], moving=bones, watched=bones),
        _Group(indices=hybrid.pose_indices, moving=bones, watched=[bone for bone in bones if bone != RADIUS]),
    ]
    # At the coarsest level a carpal is six pixels wide, and on its own it jumps to the base of a metacarpal.
    if is_coarsest:
        return groups

    local = LOCAL if fits_size and hybrid.local_scale else LOCAL[:, :-1]
    groups += [_Group(indices=local[bone], moving=[bone], watched=[bone]) for bone in bones]
    if fits_size:
        groups.append(_Group(indices=hybrid.shape_indices, moving=bones, watched=bones))
    return groups


def _optimised(
    hybrid: Hybrid,
    level: Level,
    values: Array,
    groups: Sequence[_Group],
    *,
    rounds: int,
    settings: PaperSettings,
    progress: Progress,
) -> Array:
    """Sweep each group in turn, round after round. The ranges halve whenever a round has settled."""
    share = 1.0
    for _ in range(rounds):
        ranges = share * settings.ranges
        before = values
        settled = True
        for group in groups:
            progress.check()
            cost = Cost(hybrid, level, values, moving=group.moving, watched=group.watched)
            values, all_minima = sweep(cost, values, group.indices, ranges)
            settled &= all_minima

        mean_move = np.abs((values - before) / ranges).mean()
        if settled or mean_move < settings.small_move:
            share /= 2
        if share < settings.smallest_range:
            break
    return values
