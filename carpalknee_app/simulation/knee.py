"""The synthetic knee, and simulated scans of it."""

from collections.abc import Sequence
from functools import cache
from itertools import product

import numpy as np
from scipy.interpolate import CubicSpline

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.isosurface import grid_over, isosurface
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.sphere import capsule
from carpalknee_app.geometry.transforms import Side, apply, compose, mirror_if_left, rotation_matrices, turn
from carpalknee_app.knee.anatomy.scans import BONES, LONG_BONES, MOVING_BONES, KneeScan
from carpalknee_app.simulation.sculpture import Sculpture, anatomy

# The scans of the paper's patients and of its phantom, in degrees.
PAPER_ANGLES = (0.0, 30.0, 45.0, 90.0)
TWISTED_ANGLES = (0.0, 30.0, 45.0, 60.0)
TWISTS = (-5.0, 0.0, 5.0)
BLIND_ANGLES = (70.0, 80.0)

TWIST_CENTRE = np.array([0, -8.0, 0])  # mm: the tibia's long axis lies in front of the condyles' axis

# How one scan differs from the next.
FRAME_TURN = 0.2  # radians: the standard deviation about each axis
FRAME_SHIFT = 40  # mm: the same along each
REACH_RANGE = (64, 76)  # mm from the joint, at which a shaft is cut
SPACING_RANGE = (1.2, 1.5)  # mm between a mesh's points


def knee_bone(name: str, *, reach: float, spacing: float) -> Mesh:
    """One bone in its own axes, cut `reach` mm above or below the middle of the condyles."""
    sculpture = Sculpture.from_table(anatomy("knee")["bones"][name])
    bounds = sculpture.bounds
    bounds[:, 2] = np.clip(bounds[:, 2], -reach, reach)
    points, world_from_index = grid_over(bounds, spacing)
    return isosurface(sculpture.distance(points), world_from_index)


@cache
def knee_template() -> dict[str, Mesh]:
    """The ends of the femur and the tibia that any knee scan holds, for finding a patient's axes."""
    return {"femur": knee_bone("femur", reach=38, spacing=2), "tibia": knee_bone("tibia", reach=58, spacing=2)}


def knee_poses(flexion_deg: float, twist_deg: float = 0.0) -> dict[str, Array]:
    """`femur_from_bone` of each bone. The twist turns the tibia inwards about its own long axis."""
    poses = {"femur": np.eye(4)}
    for name in MOVING_BONES:
        poses[name] = _untwisted_pose(name, flexion_deg)
    poses["tibia"] = poses["tibia"] @ turn(np.radians([0, 0, twist_deg]), TWIST_CENTRE)
    return poses


def _untwisted_pose(name: str, flexion_deg: float) -> Array:
    motion = anatomy("knee")["motion"]
    knots = np.hstack([motion[name]["turn"], motion[name]["shift"]])
    curve = CubicSpline(motion["flexion"], knots, bc_type="natural")
    turn_deg, translation = np.split(curve(flexion_deg), 2)
    return compose(rotation_matrices(np.radians(turn_deg)), translation)


def knee_scan(
    flexion_deg: float,
    rng: np.random.Generator,
    *,
    twist_deg: float = 0.0,
    side: Side = "right",
    bones: Sequence[str] = BONES,
) -> tuple[KneeScan, Array]:
    """A scan with its own frame, crop and mesh, as a real one has; and its `scan_from_femur`."""
    rotation = rotation_matrices(rng.normal(0, FRAME_TURN, 3))
    translation = rng.normal(0, FRAME_SHIFT, 3)
    scan_from_femur = compose(rotation, translation) @ mirror_if_left(side)

    poses = knee_poses(flexion_deg, twist_deg)
    meshes = {}
    for bone in bones:
        mesh = knee_bone(bone, reach=rng.uniform(*REACH_RANGE), spacing=rng.uniform(*SPACING_RANGE))
        meshes[bone] = mesh.moved(scan_from_femur @ poses[bone])
    meshes["acl"] = _ligament(poses["tibia"]).moved(scan_from_femur)

    name = f"flexion-{flexion_deg:02.0f}"
    if twist_deg:
        name += f"-twist{twist_deg:+.0f}"
    return KneeScan(name, meshes), scan_from_femur


def _ligament(femur_from_tibia: Array) -> Mesh:
    acl = anatomy("knee")["acl"]
    tibial_end = apply(femur_from_tibia, np.array(acl["tibia"], float))
    return capsule(np.array([acl["femur"], tibial_end]), acl["radius"])


def knee_scans(angles_deg: Sequence[float] = PAPER_ANGLES, *, seed: int = 0) -> list[KneeScan]:
    """A right knee at each angle."""
    rng = np.random.default_rng(seed)
    return [knee_scan(angle, rng)[0] for angle in angles_deg]


def phantom_scans(seed: int = 0) -> list[KneeScan]:
    """The paper's phantom study (Fig. 2), with no patella: twelve twisted scans, the blind ones, and 90 degrees."""
    rng = np.random.default_rng(seed)
    twisted = list(product(TWISTED_ANGLES, TWISTS))
    untwisted = [(angle, 0.0) for angle in (*BLIND_ANGLES, 90.0)]
    return [knee_scan(angle, rng, twist_deg=twist, bones=LONG_BONES)[0] for angle, twist in twisted + untwisted]
