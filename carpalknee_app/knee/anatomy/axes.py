"""Anatomical axes, found from the bones alone: x medial, y posterior and z proximal on a right knee.

A knee scan holds no hip or ankle, so these are local axes, and not the limb's mechanical ones.
"""

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.alignment import Alignment, Target, align
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.transforms import apply, compose, invert, scale_of, unit, without_scale

# The 60 starts leave no orientation more than 45 degrees from one of them.
ROUNDS = ((40, 6, 10), (120, 12, 3), (500, 15, 1))
JOINT_END, LONG_BONE = 45.0, 110.0  # mm; a piece longer than any knee is wide has its shaft as its long axis


def fit_template(template: Target, bone: Target) -> Alignment:
    """Lay a template bone on a patient's, at any size and orientation, and however long its shaft."""
    template_end, bone_end = _joint_end(template), _joint_end(bone)
    turns = bone.mesh.principal_axes @ Rotation.create_group("I").as_matrix()
    linear = turns * bone_end[1] / template_end[1]
    starts = compose(linear, bone_end[0] - linear @ template_end[0])
    return align(template, bone, starts, scaling=True, rounds=ROUNDS)


def _joint_end(bone: Target) -> tuple[Array, float]:
    """The centre and the size of the knee's end of a long bone: the thicker end, or that far from the cut."""
    points = bone.sample(3000)[0]
    along = points @ bone.mesh.principal_axes[:, 2]
    if np.ptp(along) > LONG_BONE:
        points = max(points[along < along.min() + JOINT_END], points[along > along.max() - JOINT_END], key=len)
    elif bone.ignored.any():
        from_cut = np.linalg.norm(points - bone.mesh.face_centres[bone.ignored].mean(0), axis=1)
        points = points[from_cut > from_cut.max() - JOINT_END]
    return points.mean(0), float(np.sqrt(np.linalg.eigvalsh(np.cov(points.T))[-1]))


def femur_frame(femur: Mesh, scan_from_template: Array) -> Array:
    """`femur_from_scan`. Its x is the axis of a cylinder through both posterior condyles.

    The template says where the condyles are, and which way the shaft runs.
    """
    size = float(scale_of(scan_from_template))
    rough = invert(without_scale(scan_from_template))
    points, normals = femur.moved(rough).sample(12_000, np.random.default_rng(0))
    x, y, z = points.T / size
    # From the condyles' lowest point to a little above their rearmost, where they face away from the axis.
    angle = np.degrees(np.arctan2(y, -z))
    facing = np.einsum("nd,nd->n", normals[:, 1:], unit(points[:, 1:]))
    condyles = points[(np.abs(x) > 12) & (angle > 10) & (angle < 110) & (facing > 0.9) & (np.hypot(y, z) < 30)]

    def off_cylinder(values: Array) -> Array:
        centres = values[:2] + condyles[:, :1] * values[2:4]
        # The weak pull towards the template's axis settles what the arcs leave open.
        return np.r_[np.linalg.norm(condyles[:, 1:] - centres, axis=1) - values[4], values[:4] * [0.5, 0.5, 20, 20]]

    cylinder = least_squares(off_cylinder, np.array([0, 0, 0, 0, 20 * size]), loss="soft_l1", f_scale=0.5).x
    medial = unit(np.r_[1.0, cylinder[2:4]])
    posterior = unit(np.cross([0, 0, 1], medial))
    axes = np.column_stack([medial, posterior, np.cross(medial, posterior)])
    return invert(compose(axes, np.r_[0.0, cylinder[:2]])) @ rough


def patella_axes(patella: Mesh, femur_from_scan: Array) -> Array:
    """Its axes in the femur's frame: y through its thickness, and x across it, nearest the femur's x."""
    posterior = femur_from_scan[:3, :3] @ patella.principal_axes[:, 0]
    posterior = -posterior * np.sign(posterior @ apply(femur_from_scan, patella.centroid))
    proximal = unit(np.cross([1, 0, 0], posterior))
    return np.column_stack([np.cross(posterior, proximal), posterior, proximal])
