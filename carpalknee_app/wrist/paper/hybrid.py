"""The paper's hybrid model (section II): both statistical models, and a free motion of each bone."""

from dataclasses import dataclass

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import compose, rotation_matrices
from carpalknee_app.stats.gaussian import GaussianModel
from carpalknee_app.wrist.anatomy.bones import BONES
from carpalknee_app.wrist.anatomy.kinematics import to_poses
from carpalknee_app.wrist.training.model import PAPER_POSE_MODES, PAPER_SHAPE_MODES, POSE_WEIGHTS

# Where each parameter lies in the one vector that holds them all. A scale is held as its logarithm.
# The whole wrist's: tx, tz, r1, r2, r3 and s, since its depth is held.
GLOBAL = np.arange(6)
GLOBAL_SHIFT = GLOBAL[:2]
GLOBAL_TURN = GLOBAL[2:5]
GLOBAL_SCALE = GLOBAL[5]
# The pose model's coefficients.
POSE = GLOBAL[-1] + 1 + np.arange(PAPER_POSE_MODES)
# Three shifts, three turns and a scale for each bone.
LOCAL = POSE[-1] + 1 + np.arange(7 * len(BONES)).reshape(-1, 7)
LOCAL_SHIFTS = LOCAL[:, :3]
LOCAL_TURNS = LOCAL[:, 3:6]
LOCAL_SCALES = LOCAL[:, 6]
# The shape model's coefficients.
SHAPE = LOCAL[-1, -1] + 1 + np.arange(PAPER_SHAPE_MODES)

PARAMETER_COUNT = SHAPE[-1] + 1
SHAPING = np.r_[GLOBAL_SCALE, LOCAL_SCALES, SHAPE]  # all that change a bone's own points


@dataclass(frozen=True, eq=False, kw_only=True)
class Hybrid:
    """Eq. 1."""

    shape: GaussianModel
    pose: GaussianModel
    camera_from_wrist: Array  # where the global parameters start from
    free_size: bool  # If not, as for a patient's own bones, no scale is fitted.
    local_scale: bool  # whether each bone has a scale of its own

    @property
    def shape_indices(self) -> Array:
        """A small cohort has fewer modes than the paper keeps."""
        return SHAPE[: len(self.shape.variances)]

    @property
    def pose_indices(self) -> Array:
        return POSE[: len(self.pose.variances)]

    def shapes(self, values: Array) -> Array:
        """(10, 1002, 3), each bone in its own frame."""
        shapes = self.shape.instance(values[self.shape_indices]).reshape(len(BONES), -1, 3)
        scales = np.exp(values[GLOBAL_SCALE] + values[LOCAL_SCALES])
        return shapes * scales[:, None, None]

    def poses(self, values: Array) -> Array:
        """(10, 4, 4) `camera_from_bone`, by Eq. 2 and 5."""
        by_model = to_poses(self.pose.instance(values[self.pose_indices]) / POSE_WEIGHTS)
        rotations = by_model[:, :3, :3] @ rotation_matrices(values[LOCAL_TURNS])
        centres = np.exp(values[GLOBAL_SCALE]) * by_model[:, :3, 3] + values[LOCAL_SHIFTS]

        start = self.camera_from_wrist
        wrist_rotation = rotation_matrices(values[GLOBAL_TURN]) @ start[:3, :3]
        wrist_centre = start[:3, 3] + np.append(values[GLOBAL_SHIFT], 0)
        return compose(wrist_rotation, wrist_centre) @ compose(rotations, centres)

    def kinematic_poses(self, values: Array) -> Array:
        """The poses without each bone's own motion."""
        values = values.copy()
        values[LOCAL] = 0
        return self.poses(values)
