"""Anatomical axes, found from the bones alone: x medial, y posterior and z proximal on a right knee.

A knee scan holds no hip or ankle, so these are local axes, and not the limb's mechanical ones.
"""

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.alignment import Alignment, Round, Target, align
from carpalknee_app.geometry.cut_end import cut_end
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.transforms import apply, compose, invert, scale_of, unit, without_scale

# The 60 starts leave no orientation more than 45 degrees from one of them.
TEMPLATE_ROUNDS = (
    Round(points=40, iterations=6, starts_kept=10),
    Round(points=120, iterations=12, starts_kept=3),
    Round(points=500, iterations=15, starts_kept=1),
)
JOINT_END = 45.0  # mm of a long bone that widen into the joint
LONG_PIECE = 110.0  # mm: a piece longer than any knee is wide has its shaft as its long axis
JOINT_END_SAMPLES = 3000
CONDYLE_SAMPLES = 12_000  # over the whole femur, since only a few lie on the condyles' arcs

# Where the posterior condyles lie, at the template's size.
NOTCH_HALF_WIDTH = 12  # mm from the middle
CONDYLE_ARC_DEG = (10, 110)  # backwards from straight down: from their lowest point to a little above their rearmost
CONDYLE_REACH = 30  # mm from the axis
CONDYLE_COSINE = 0.9  # between the normal and the way out from the axis

CONDYLE_RADIUS = 20  # mm at the template's size, from which the cylinder's fit starts
CYLINDER_ROUGHNESS = 0.5  # mm: a point further off the cylinder counts for less
# For the axis's y and z, and their slopes. This weak pull towards the template's settles what the arcs leave open.
AXIS_PULL = np.array([0.5, 0.5, 20, 20])


def bone_target(name: str, mesh: Mesh) -> Target:
    """A bone to align to. A long one's cut end is left out."""
    return Target(mesh, ignored=None if name == "patella" else cut_end(mesh))


def fit_template(template: Target, bone: Target) -> Alignment:
    """Lay a template bone on a patient's, at any size and orientation, and however long its shaft."""
    template_centre, template_size = _joint_end(template)
    bone_centre, bone_size = _joint_end(bone)

    rotations = bone.mesh.principal_axes @ Rotation.create_group("I").as_matrix()
    linear = rotations * bone_size / template_size
    starts = compose(linear, bone_centre - linear @ template_centre)
    return align(template, bone, starts, scaling=True, rounds=TEMPLATE_ROUNDS)


def _joint_end(bone: Target) -> tuple[Array, float]:
    """The centre and the size of the knee's end of a long bone: the thicker end, or that far from the cut."""
    points, _ = bone.sample(JOINT_END_SAMPLES)
    along = points @ bone.mesh.principal_axes[:, 2]
    if np.ptp(along) > LONG_PIECE:
        low_end = points[along < along.min() + JOINT_END]
        high_end = points[along > along.max() - JOINT_END]
        points = max(low_end, high_end, key=len)
    elif bone.ignored.any():
        cut_centre = bone.mesh.face_centres[bone.ignored].mean(axis=0)
        from_cut = np.linalg.norm(points - cut_centre, axis=1)
        points = points[from_cut > from_cut.max() - JOINT_END]

    largest_variance = np.linalg.eigvalsh(np.cov(points.T))[-1]
    return points.mean(axis=0), float(np.sqrt(largest_variance))


def femur_frame(femur: Mesh, scan_from_template: Array) -> Array:
    """`femur_from_scan`. Its x is the axis of a cylinder through both posterior condyles.

    The template says where the condyles are, and which way the shaft runs.
    """
    size = float(scale_of(scan_from_template))
    rough_from_scan = invert(without_scale(scan_from_template))
    condyles = _posterior_condyles(femur.moved(rough_from_scan), size)
    origin, medial = _cylinder_axis(condyles, size)

    posterior = unit(np.cross([0, 0, 1], medial))
    proximal = np.cross(medial, posterior)
    rough_from_femur = compose(np.column_stack([medial, posterior, proximal]), origin)
    return invert(rough_from_femur) @ rough_from_scan


def _posterior_condyles(femur: Mesh, size: float) -> Array:
    """(N, 3) points on them, for a femur that lies as the template does and is `size` times as large."""
    points, normals = femur.sample(CONDYLE_SAMPLES, np.random.default_rng(0))
    x, y, z = points.T / size
    angle = np.degrees(np.arctan2(y, -z))

    beside_notch = np.abs(x) > NOTCH_HALF_WIDTH
    on_arc = (angle > CONDYLE_ARC_DEG[0]) & (angle < CONDYLE_ARC_DEG[1])
    near_axis = np.hypot(y, z) < CONDYLE_REACH
    facing_out = np.einsum("nd,nd->n", normals[:, 1:], unit(points[:, 1:])) > CONDYLE_COSINE
    return points[beside_notch & on_arc & near_axis & facing_out]


def _cylinder_axis(points: Array, size: float) -> tuple[Array, Array]:
    """Of a cylinder that runs roughly along x: where its axis crosses x = 0, and its direction."""

    def residuals(unknowns: Array) -> Array:
        centre, slopes, radius = np.split(unknowns, [2, 4])
        on_axis = centre + points[:, :1] * slopes
        off_cylinder = np.linalg.norm(points[:, 1:] - on_axis, axis=1) - radius
        return np.r_[off_cylinder, unknowns[:4] * AXIS_PULL]

    start = np.array([0, 0, 0, 0, CONDYLE_RADIUS * size])
    solution = least_squares(residuals, start, loss="soft_l1", f_scale=CYLINDER_ROUGHNESS)
    centre, slopes, _ = np.split(solution.x, [2, 4])
    return np.r_[0.0, centre], unit(np.r_[1.0, slopes])


def patella_axes(patella: Mesh, femur_from_scan: Array) -> Array:
    """Its axes in the femur's frame: y through its thickness, and x across it, nearest the femur's x."""
    thinnest = femur_from_scan[:3, :3] @ patella.principal_axes[:, 0]
    centroid = apply(femur_from_scan, patella.centroid)
    # Its back faces the femur's origin at any flexion.
    posterior = -thinnest * np.sign(thinnest @ centroid)
    proximal = unit(np.cross([1, 0, 0], posterior))
    medial = np.cross(posterior, proximal)
    return np.column_stack([medial, posterior, proximal])
