"""The knee's clinical measures at any poses. A left knee is held mirrored, so each sign means the same on both."""

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import apply
from carpalknee_app.knee.anatomy.footprints import Footprints
from carpalknee_app.knee.anatomy.parameters import euler_angles
from carpalknee_app.knee.anatomy.scans import TIBIA, Knee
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


def grood_suntay(knee: Knee, poses: Array) -> Array:
    """(..., 6) flexion, adduction and internal rotation, then the lateral, anterior and distal shifts.

    Flexion is about the femur's x, rotation about the tibia's long axis, and adduction about the floating axis
    between them. The shifts are those of the middle of the plateau from the middle of the condyles, along those axes.
    """
    tibia = poses[..., TIBIA, :, :]
    axes = tibia[..., :3, :3] @ knee.bone_axes[TIBIA]
    flexion, abduction, rotation = np.moveaxis(euler_angles(axes), -1, 0)
    grid = knee.tibial_grid
    origin = apply(tibia, grid.corner + grid.sides.sum(0) / 2)
    floating = origin[..., 1] * np.cos(flexion) + origin[..., 2] * np.sin(flexion)
    return np.stack(
        [flexion, -abduction, rotation, -origin[..., 0], -floating, -(origin * axes[..., 2]).sum(-1)], axis=-1
    )


def measure(
    knee: Knee, poses: Array, footprints: Footprints | None = None, plan: GraftPlan | None = None
) -> dict[str, Array]:
    """Each of `TITLES` that the knee has, at (..., B, 4, 4) poses. The first six count from the reference scan."""
    joint = grood_suntay(knee, poses) - grood_suntay(knee, knee.poses[0])
    values = dict(zip(TITLES, np.moveaxis(joint, -1, 0), strict=False))
    if "patella" in knee.bones:
        patella = poses[..., 0, :, :]
        values["patellar_tilt_deg"] = -euler_angles(patella[..., :3, :3] @ knee.bone_axes[0])[..., 2]
        values["patellar_shift_mm"] = knee.groove - apply(patella, knee.bones["patella"].centroid)[..., 0]
    if footprints:
        values["acl_length_mm"] = np.linalg.norm(np.diff(footprints.centres_at(poses), axis=-2)[..., 0, :], axis=-1)
    if plan:
        values["graft_length_mm"] = graft_lengths(plan, poses)
        values["notch_clearance_mm"] = notch_clearances(knee, plan, poses)
        values["roof_clearance_mm"] = roof_clearances(knee, plan, poses)
        values["femoral_bend_deg"], values["tibial_bend_deg"] = np.moveaxis(bending_angles(knee, plan, poses), -1, 0)
    return {key: np.degrees(value) if key.endswith("_deg") else value for key, value in values.items()}
