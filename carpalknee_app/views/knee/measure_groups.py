"""The knee's measures, in the groups that are shown together."""

GROOD_SUNTAY_KEYS = (
    "flexion_deg",
    "adduction_deg",
    "internal_rotation_deg",
    "lateral_shift_mm",
    "anterior_drawer_mm",
    "distraction_mm",
)
LIGAMENT_KEYS = ("acl_length_mm", "graft_length_mm", "notch_clearance_mm", "roof_clearance_mm")
GRAFT_KEYS = ("graft_length_mm", "notch_clearance_mm", "roof_clearance_mm", "femoral_bend_deg", "tibial_bend_deg")
PATELLA_AND_ACL_KEYS = ("patellar_tilt_deg", "patellar_shift_mm", "acl_length_mm")
