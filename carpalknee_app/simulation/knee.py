"""The synthetic knee, and simulated scans of it."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy.interpolate import CubicSpline

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.isosurface import grid_over, isosurface
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.sphere import capsule
from carpalknee_app.geometry.transforms import Side, apply, compose, mirror_if_left, rotation_matrices, turn
from carpalknee_app.knee.anatomy.scans import BONES, KneeScan
from carpalknee_app.simulation.sculpture import Sculpture, anatomy

PAPER_ANGLES = (0.0, 30.0, 45.0, 90.0)  # degrees
TWISTED_ANGLES, TWISTS, BLIND_ANGLES = (0.0, 30.0, 45.0, 60.0), (-5.0, 0.0, 5.0), (70.0, 80.0)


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
    motion = anatomy("knee")["motion"]
    poses = {"femur": np.eye(4)}
    for name in ("patella", "tibia"):
        curve = CubicSpline(
            motion["flexion"], np.hstack([motion[name]["turn"], motion[name]["shift"]]), bc_type="natural"
        )
        turns, shifts = np.split(curve(flexion_deg), 2)
        poses[name] = compose(rotation_matrices(np.radians(turns)), shifts)
    poses["tibia"] = poses["tibia"] @ turn(np.radians([0, 0, twist_deg]), np.array([0, -8.0, 0]))
    return poses


def knee_scan(
    flexion_deg: float,
    rng: np.random.Generator,
    *,
    twist_deg: float = 0.0,
    side: Side = "right",
    bones: Sequence[str] = BONES,
) -> tuple[KneeScan, Array]:
    """A scan with its own frame, crop and mesh, as a real one has; and its `scan_from_femur`."""
    scan_from_femur = compose(rotation_matrices(rng.normal(0, 0.2, 3)), rng.normal(0, 40, 3)) @ mirror_if_left(side)
    poses = knee_poses(flexion_deg, twist_deg)
    meshes = {
        name: knee_bone(name, reach=rng.uniform(64, 76), spacing=rng.uniform(1.2, 1.5)).moved(
            scan_from_femur @ poses[name]
        )
        for name in bones
    }
    acl = anatomy("knee")["acl"]
    ends = np.array([acl["femur"], apply(poses["tibia"], np.array(acl["tibia"], float))])
    meshes["acl"] = capsule(ends, acl["radius"]).moved(scan_from_femur)
    name = f"flexion-{flexion_deg:02.0f}" + (f"-twist{twist_deg:+.0f}" if twist_deg else "")
    return KneeScan(name, meshes), scan_from_femur


def knee_scans(angles_deg: Sequence[float] = PAPER_ANGLES, *, seed: int = 0) -> list[KneeScan]:
    rng = np.random.default_rng(seed)
    return [knee_scan(angle, rng)[0] for angle in angles_deg]


def phantom_scans(seed: int = 0) -> list[KneeScan]:
    """The paper's phantom study (Fig. 2), with no patella: twelve twisted scans, the blind ones, and 90 degrees."""
    rng = np.random.default_rng(seed)
    poses = [(angle, twist) for angle in TWISTED_ANGLES for twist in TWISTS] + [
        (angle, 0.0) for angle in (*BLIND_ANGLES, 90.0)
    ]
    return [knee_scan(angle, rng, twist_deg=twist, bones=("femur", "tibia"))[0] for angle, twist in poses]
