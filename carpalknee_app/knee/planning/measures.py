"""The knee's clinical measures at any poses. A left knee is held mirrored, so each sign means the same on both."""

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import apply
from carpalknee_app.knee.anatomy.footprints import Footprints
from carpalknee_app.knee.anatomy.parameters import euler_angles
from carpalknee_app.knee.anatomy.scans import PATELLA, TIBIA, Knee
from carpalknee_app.knee.planning.graft import (
    GraftPlan,
    bending_angles,
    graft_lengths,
    notch_clearances,
    roof_clearances,
)

# Each key ends in its unit.
TITLES = {
    "flexion_deg": "Flexion",
    "adduction_deg": "Adduction",
    "internal_rotation_deg": "Internal rotation",
    "lateral_shift_mm": "Lateral shift",
    "anterior_drawer_mm": "Anterior drawer",
    "distraction_mm": "Distraction",
    "patellar_tilt_deg": "Patellar tilt, lateral",
    "patellar_shift_mm": "Patellar shift, lateral",
    "acl_length_mm": "ACL length",
    "graft_length_mm": "Graft length",
    "notch_clearance_mm": "Notch clearance",
    "roof_clearance_mm": "Roof clearance",
    "femoral_bend_deg": "Femoral bending angle",
    "tibial_bend_deg": "Tibial bending angle",
}
GROOD_SUNTAY_KEYS = tuple(TITLES)[:6]


def grood_suntay(knee: Knee, poses: Array) -> Array:
    """(..., 6) flexion, adduction and internal rotation, then the lateral, anterior and distal shifts.

    Flexion is about the femur's x, rotation about the tibia's long axis, and adduction about the floating axis
    between them. The shifts are those of the middle of the plateau from the middle of the condyles, along those axes.
    """
    tibia = poses[..., TIBIA, :, :]
    axes = tibia[..., :3, :3] @ knee.bone_axes[TIBIA]
    flexion, abduction, rotation = np.moveaxis(euler_angles(axes), -1, 0)

    grid = knee.tibial_grid
    plateau = apply(tibia, grid.corner + grid.sides.sum(axis=0) / 2)
    medial = plateau[..., 0]
    posterior = plateau[..., 1] * np.cos(flexion) + plateau[..., 2] * np.sin(flexion)
    proximal = (plateau * axes[..., 2]).sum(axis=-1)
    return np.stack([flexion, -abduction, rotation, -medial, -posterior, -proximal], axis=-1)


def measure(
    knee: Knee, poses: Array, footprints: Footprints | None = None, plan: GraftPlan | None = None
) -> dict[str, Array]:
    """Each of `TITLES` that the knee has, at (..., B, 4, 4) poses. The first six count from the reference scan."""
    joint = grood_suntay(knee, poses) - grood_suntay(knee, knee.poses[0])
    values = dict(zip(GROOD_SUNTAY_KEYS, np.moveaxis(joint, -1, 0), strict=True))
    if "patella" in knee.bones:
        values |= _patellar_measures(knee, poses)
    if footprints:
        centres = footprints.centres_at(poses)
        values["acl_length_mm"] = np.linalg.norm(centres[..., 1, :] - centres[..., 0, :], axis=-1)
    if plan:
        values |= _graft_measures(knee, poses, plan)

    # Until here, the angles are in radians.
    return {key: np.degrees(value) if key.endswith("_deg") else value for key, value in values.items()}


def propagated_deviation(varied: Array) -> Array:
    """A measure's standard deviation, from (1 + K, ...) values: at a pose, and then with each independent error."""
    return np.linalg.norm(varied[1:] - varied[0], axis=0)


def _patellar_measures(knee: Knee, poses: Array) -> dict[str, Array]:
    patella = poses[..., PATELLA, :, :]
    angles = euler_angles(patella[..., :3, :3] @ knee.bone_axes[PATELLA])
    centroid = apply(patella, knee.bones["patella"].centroid)
    return {"patellar_tilt_deg": -angles[..., 2], "patellar_shift_mm": knee.groove - centroid[..., 0]}


def _graft_measures(knee: Knee, poses: Array, plan: GraftPlan) -> dict[str, Array]:
    femoral_bend, tibial_bend = np.moveaxis(bending_angles(knee, plan, poses), -1, 0)
    return {
        "graft_length_mm": graft_lengths(plan, poses),
        "notch_clearance_mm": notch_clearances(knee, plan, poses),
        "roof_clearance_mm": roof_clearances(knee, plan, poses),
        "femoral_bend_deg": femoral_bend,
        "tibial_bend_deg": tibial_bend,
    }
