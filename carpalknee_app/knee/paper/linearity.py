"""How far flexion is from linear, and which parameters move the bones most (section II-C, Fig. 4)."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import RigidTransform

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import apply
from carpalknee_app.knee.anatomy.parameters import TIBIA_TWIST, to_parameters, to_poses
from carpalknee_app.knee.anatomy.scans import Knee

SMALLEST_FLEXION = 0.01  # radians: keeps a middle scan that is not flexed from dividing by zero


@dataclass(frozen=True, eq=False)
class Linearity:
    middle_scan: int
    misses: Array  # (B,) mm: from the last scan, of the middle scan's motion carried on to that angle
    per_unit: Array  # (B, 6) mm that each bone's centre moves per degree or mm of each parameter
    over_range: Array  # (B, 6) mm: the same, times the parameter's range over the scans


def linearity(knee: Knee) -> Linearity:
    """The paper applies the 45 degree motion twice. At other angles, its screw motion is carried on in proportion."""
    parameters = to_parameters(knee.poses)
    middle = _middle_scan(knee.flexions, twists=np.radians(parameters[:, TIBIA_TWIST]))
    per_unit = _motion_per_unit(knee)
    ranges = np.ptp(parameters, axis=0).reshape(-1, 6)
    return Linearity(
        middle_scan=middle,
        misses=_extrapolation_misses(knee, middle),
        per_unit=per_unit,
        over_range=per_unit * ranges,
    )


def _middle_scan(flexions: Array, twists: Array) -> int:
    """The scan, other than the first and the last, that is nearest half way to the last."""
    from_half_way = np.abs(flexions - flexions[-1] / 2) + np.abs(twists - twists[-1] / 2)
    return 1 + int(from_half_way[1:-1].argmin())


def _extrapolation_misses(knee: Knee, middle: int) -> Array:
    screws = RigidTransform.from_matrix(knee.poses[middle]).as_exp_coords()
    whole_screws = screws * knee.flexions[-1] / max(knee.flexions[middle], SMALLEST_FLEXION)
    extrapolated = RigidTransform.from_exp_coords(whole_screws).as_matrix()

    misses = []
    for name, difference in zip(knee.moving, extrapolated - knee.poses[-1], strict=True):
        offsets = apply(difference, knee.bones[name].points)
        misses.append(np.linalg.norm(offsets, axis=1).mean())
    return np.array(misses)


def _motion_per_unit(knee: Knee) -> Array:
    unit_changes = to_poses(np.eye(6))[:, 0] - np.eye(4)
    offsets = np.array([apply(unit_changes, knee.bones[name].centroid) for name in knee.moving])
    return np.linalg.norm(offsets, axis=-1)
