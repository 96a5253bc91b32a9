"""A fitted run, and its measures. It holds nothing of the solver that made it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.helical import HelicalAxes, helical_axes
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.transforms import Side, apply, invert, mirror_if_left
from carpalknee_app.stats.gaussian import INTERVAL
from carpalknee_app.wrist.anatomy.bones import RADIUS, Wrist
from carpalknee_app.wrist.anatomy.measures import (
    DEVIATION,
    FLEXION,
    GAP,
    MEASURES,
    Direction,
    direction_of,
    measure,
)
from carpalknee_app.xray.result import Fit

Method = Literal["default", "paper"]


@dataclass(frozen=True, eq=False)
class WristFit(Fit):
    """The ten corresponded bones in each frame, on the patient's own side.

    Its `reliability` is the root of Eq. 12, which is how far the carpals lie from the pose model's poses.
    """

    method: Method
    side: Side
    radius_at: Array | None  # the click, if there was one: a column and a row
    own_bones: dict[str, Mesh] | None  # the patient's CT surfaces in the bones' frames, if they were given
    measured: dict[str, Array]  # each of `MEASURES` as (F,), when the fit was made; NaN in frames that did not fit
    deviations: dict[str, Array]  # their standard deviations, in their units; NaN by the paper's method
    scale_uncertainty: float  # the share by which every length may be wrong
    facing: Array  # (3, 3): roughly how the wrist is turned in the first camera's axes, as a right wrist
    polarities: tuple[int, ...]  # for each view, whether its bones are bright (1) or dark (-1)

    @property
    def views(self) -> int:
        return len(self.polarities)

    @property
    def direction(self) -> Direction:
        """Where the first view sees the wrist from."""
        return direction_of(self.facing)

    @property
    def surfaces(self) -> dict[str, Mesh]:
        return self.own_bones or self.bones

    @property
    def shapes(self) -> Array:
        """(10, 1002, 3)."""
        return _shapes_of(self.bones)

    @cached_property
    def wrist(self) -> Wrist:
        """As a right wrist, with (F, 10, 4, 4) poses in the radius's frame."""
        return _as_right_wrist(self.bones, self.poses, self.side)

    @cached_property
    def measures(self) -> dict[str, Array]:
        """Each of `MEASURES` in each frame. It is NaN where the frame did not fit, or has been moved since."""
        return {key: np.where(self.fitted, self.measured[key], np.nan) for key in MEASURES}

    @property
    def angles(self) -> dict[str, Array]:
        """The wrist's flexion and deviation, out of `measures`."""
        return {key: self.measures[key] for key in (FLEXION, DEVIATION)}

    @property
    def gaps(self) -> Array:
        return self.measures[GAP]

    def interval(self, key: str) -> Array:
        """(F,): half the width of one measure's 95% interval, or NaN."""
        return np.where(self.fitted, INTERVAL * self.deviations[key], np.nan)

    @property
    def intervals(self) -> Array:
        """(F, M): the `interval` of each of `MEASURES`."""
        return np.column_stack([self.interval(key) for key in MEASURES])

    @property
    def along(self) -> str:
        """The wrist angle that the view shows, against which measures are plotted."""
        return FLEXION if self.direction == "side" else DEVIATION

    def sees(self, direction: Direction) -> bool:
        return self.direction == direction or self.views > 1

    @property
    def neutral_frame(self) -> int:
        """The fitted frame that is least deviated and flexed."""
        from_neutral = np.hypot(self.measures[FLEXION], self.measures[DEVIATION])
        return int(np.nanargmin(from_neutral))

    @cached_property
    def helical_axes(self) -> HelicalAxes:
        """Of each bone in each frame, from the neutral frame, in the radius's axes as a right wrist."""
        poses = self.wrist.poses
        return helical_axes(poses @ invert(poses[self.neutral_frame]))


def measure_frames(bones: dict[str, Mesh], poses: Array, fitted: Array, side: Side) -> dict[str, Array]:
    """Each of `MEASURES` as (F,), for bones at (F, 10, 4, 4) poses. Frames that are not `fitted` are NaN."""
    measured = {key: np.full(len(fitted), np.nan) for key in MEASURES}
    if not fitted.any():
        return measured

    wrist = _as_right_wrist(bones, poses[fitted], side)
    for key, values in measure(wrist).items():
        measured[key][fitted] = values
    return measured


def _shapes_of(bones: dict[str, Mesh]) -> Array:
    return np.array([mesh.points for mesh in bones.values()])


def _as_right_wrist(bones: dict[str, Mesh], poses: Array, side: Side) -> Wrist:
    mirror = mirror_if_left(side)
    shapes = apply(mirror, _shapes_of(bones))
    return Wrist(shapes, mirror @ invert(poses[:, [RADIUS]]) @ poses @ mirror)
