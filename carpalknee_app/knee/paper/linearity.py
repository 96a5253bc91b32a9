"""How far flexion is from linear, and which parameters move the bones most (section II-C, Fig. 4)."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import RigidTransform

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import apply
from carpalknee_app.knee.anatomy.parameters import to_parameters, to_poses
from carpalknee_app.knee.anatomy.scans import Knee


@dataclass(frozen=True, eq=False)
class Linearity:
    middle_scan: int
    misses: Array  # (B,) mm: from the last scan, of the middle scan's motion carried on to that angle
    per_unit: Array  # (B, 6) mm that each bone's centre moves per degree or mm of each parameter
    over_range: Array  # (B, 6) mm: the same, times the parameter's range over the scans


def linearity(knee: Knee) -> Linearity:
    """The paper applies the 45 degree motion twice. At other angles, its screw motion is carried on in proportion."""
    flexions = knee.flexions
    twists = np.radians(to_parameters(knee.poses)[:, -4])
    unlike_half = np.abs(flexions - flexions[-1] / 2) + np.abs(twists - twists[-1] / 2)
    middle = 1 + int(unlike_half[1:-1].argmin())
    screws = RigidTransform.from_matrix(knee.poses[middle]).as_exp_coords()
    carried_on = RigidTransform.from_exp_coords(screws * flexions[-1] / max(flexions[middle], 0.01)).as_matrix()
    meshes = [knee.bones[name] for name in knee.moving]
    misses = [
        np.linalg.norm(apply(miss, mesh.points), axis=1).mean()
        for miss, mesh in zip(carried_on - knee.poses[-1], meshes, strict=True)
    ]

    nudges = to_poses(np.eye(6))[:, 0] - np.eye(4)
    per_unit = np.array([np.linalg.norm(apply(nudges, mesh.centroid), axis=1) for mesh in meshes])
    ranges = np.ptp(to_parameters(knee.poses), axis=0).reshape(-1, 6)
    return Linearity(middle, np.array(misses), per_unit, per_unit * ranges)
