"""A fitted run, and its measures."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.transforms import Side, invert, mirror_if_left
from carpalknee_app.wrist.bones import LUNATE, RADIUS, SCAPHOID
from carpalknee_app.wrist.estimate import View
from carpalknee_app.wrist.kinematics import wrist_angles
from carpalknee_app.wrist.measures import joint_gaps

Method = Literal["default", "paper"]
INTERVAL = 1.96  # standard deviations either way, for 95%


@dataclass(frozen=True, eq=False)
class WristFit:
    """The bones in each frame, on the patient's own side."""

    method: Method
    side: Side
    radius_at: Array | None  # the click, if there was one: a column and a row
    bones: dict[str, Mesh]  # corresponded, each in its own frame
    own_bones: dict[str, Mesh] | None  # the patient's CT surfaces in those same frames, if they were given
    poses: Array  # (F, 10, 4, 4): `camera_from_bone`
    correlations: Array  # (F,): of each frame with the bones' projection
    fitted: Array  # (F,): the frames that the bones match. The others have no measures
    pinned: Array  # (F,): the frames that the user placed
    reliability: Array  # (F,) mm: the root of Eq. 12, which is how far the carpals lie from the pose model's poses
    deviations: Array  # (F, 3): standard deviations of the gap, flexion and ulnar deviation; NaN by the paper's method
    # To refit from: the engine's view of the right wrist, and its shared unknowns.
    view: View
    shared: Array

    @property
    def surfaces(self) -> dict[str, Mesh]:
        return self.own_bones or self.bones

    @property
    def shapes(self) -> Array:
        return np.array([mesh.points for mesh in self.bones.values()])

    @property
    def wrist_poses(self) -> Array:
        """(F, 10, 4, 4) `wrist_from_bone`, as a right wrist."""
        mirror = mirror_if_left(self.side)
        return mirror @ invert(self.poses[:, [RADIUS]]) @ self.poses @ mirror

    @cached_property
    def gaps(self) -> Array:
        """(F,) mm: the scapholunate gap, or NaN."""
        gaps = joint_gaps(self.bones["scaphoid"], self.poses[:, SCAPHOID], self.bones["lunate"], self.poses[:, LUNATE])
        return np.where(self.fitted, gaps, np.nan)

    @cached_property
    def angles(self) -> Array:
        """(F, 2) radians of flexion and of ulnar deviation, or NaN."""
        return np.where(self.fitted[:, None], wrist_angles(self.wrist_poses)[:, :2], np.nan)

    @property
    def intervals(self) -> Array:
        """(F, 3): the 95% interval's half width for the gap, flexion and ulnar deviation, or NaN."""
        return np.where(self.fitted[:, None], INTERVAL * self.deviations, np.nan)


@dataclass(frozen=True, eq=False)
class FrameDone:
    """A frame's bones, reported while the fit goes on."""

    frame: int
    bones: dict[str, Mesh]
    poses: Array
