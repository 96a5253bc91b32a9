"""A fitted run, and its measures."""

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
from carpalknee_app.wrist.anatomy.kinematics import wrist_angles
from carpalknee_app.wrist.anatomy.measures import DEVIATION, FLEXION, GAP, MEASURES, Direction, measure
from carpalknee_app.wrist.fitting.estimate import View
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
    deviations: Array  # (F, M): standard deviations of `MEASURES`, in their units; NaN by the paper's method
    scale_doubt: float  # the share by which every length may be wrong
    # To refit from: the engine's view of the right wrist, and its shared unknowns.
    view: View
    shared: Array
    views: int = 1

    @property
    def surfaces(self) -> dict[str, Mesh]:
        return self.own_bones or self.bones

    @property
    def shapes(self) -> Array:
        return np.array([mesh.points for mesh in self.bones.values()])

    @cached_property
    def wrist(self) -> Wrist:
        """As a right wrist, with (F, 10, 4, 4) poses in the radius's frame."""
        mirror = mirror_if_left(self.side)
        return Wrist(apply(mirror, self.shapes), mirror @ invert(self.poses[:, [RADIUS]]) @ self.poses @ mirror)

    @cached_property
    def measures(self) -> dict[str, Array]:
        """Each of `MEASURES` in each frame, or NaN."""
        if not self.fitted.any():
            return {key: self.by_frame(np.zeros(0)) for key in MEASURES}
        found = measure(Wrist(self.wrist.shapes, self.wrist.poses[self.fitted]))
        return {key: self.by_frame(values) for key, values in found.items()}

    @cached_property
    def angles(self) -> dict[str, Array]:
        """Flexion and deviation as in `measures`, without the wait for the rest."""
        found = np.where(self.fitted, np.degrees(wrist_angles(self.wrist.poses)).T, np.nan)
        return {FLEXION: found[0], DEVIATION: found[1]}

    @property
    def gaps(self) -> Array:
        return self.measures[GAP]

    @property
    def intervals(self) -> Array:
        """(F, M): half the width of each measure's 95% interval, or NaN."""
        return np.where(self.fitted[:, None], INTERVAL * self.deviations, np.nan)

    @property
    def along(self) -> str:
        """The wrist angle that the view shows, against which measures are plotted."""
        return FLEXION if self.view.direction == "side" else DEVIATION

    def sees(self, direction: Direction) -> bool:
        return self.view.direction == direction or self.views > 1

    def interval(self, key: str) -> Array:
        return self.intervals[:, list(MEASURES).index(key)]

    @property
    def neutral_frame(self) -> int:
        """The fitted frame that is least deviated and flexed."""
        return int(np.nanargmin(np.hypot(*self.angles.values())))

    @cached_property
    def helical_axes(self) -> HelicalAxes:
        """Of each bone in each frame, from the neutral frame, in the radius's axes as a right wrist."""
        return helical_axes(self.wrist.poses @ invert(self.wrist.poses[self.neutral_frame]))
