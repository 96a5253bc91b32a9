"""Pose files: Autoscoper's .tra, and JointTrack's .jts and .jtak. An untracked frame is NaN."""

from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from carpalknee_app.arrays import Array
from carpalknee_app.errors import InputError
from carpalknee_app.geometry.transforms import compose, invert
from carpalknee_app.io.files import read_text, replacing, with_ending
from carpalknee_app.io.interchange.cameras import CAMERA_FROM_JOINTTRACK

JOINTTRACK_HEADERS = {
    ".jts": "JT_EULER_312\nx_tran,\ty_tran,\tz_tran,\tz_rot,\tx_rot,\ty_rot",
    ".jtak": "JTA_EULER_KINEMATICS\nX_TRAN\t\tY_TRAN\t\tZ_TRAN\t\tZ_ROT\t\tX_ROT\t\tY_ROT",
}
POSE_ENDINGS = (".tra", *JOINTTRACK_HEADERS)
UNTRACKED = "NOT_OPTIMIZED"


def read_poses(path: Path, camera_from_world: Array) -> Array:
    """(F, B, 4, 4) `camera_from_mesh`. A .tra file is in the calibration's world, and may hold several meshes."""
    lines = [line.replace(",", " ").split() for line in read_text(path).splitlines() if line.strip(" \t,")]
    jointtrack = bool(lines) and "EULER" in lines[0][0].upper()
    try:
        rows = [["nan"] * 6 if line[0].upper() == UNTRACKED else line for line in lines[2 * jointtrack :]]
        numbers = np.array(rows, float).reshape(len(rows), -1)
        if np.isinf(numbers).any() or np.isnan(numbers).all():
            raise ValueError("no poses")
        if jointtrack:
            return CAMERA_FROM_JOINTTRACK @ _from_angles(numbers.reshape(len(rows), 1, 6), "ZXY")
        return camera_from_world @ _from_tra(path, numbers)
    except ValueError as error:
        raise InputError(
            f"{path} holds no poses. Give a JointTrack file, or an Autoscoper .tra file with 16 or 6 numbers for each "
            "mesh on every line, with a point for decimals."
        ) from error


def _from_tra(path: Path, numbers: Array) -> Array:
    if numbers.shape[1] % 16 == 0:
        by_rows = numbers.reshape(len(numbers), -1, 4, 4)
        for poses in (by_rows, by_rows.swapaxes(2, 3)):
            known = poses[np.isfinite(poses.sum((2, 3)))]
            products = known[:, :3, :3] @ known[:, :3, :3].swapaxes(1, 2)
            if np.allclose(known[:, 3], [0, 0, 0, 1]) and np.allclose(products, np.eye(3), atol=1e-3):
                return poses
    sixes = numbers.reshape(len(numbers), -1, 6)
    if 0 < np.nanmax(np.abs(sixes[..., 3:])) <= np.pi:
        raise InputError(f"The angles in {path} are so small that they may be radians. Save it as matrices instead.")
    return _from_angles(sixes, "ZYX")


def _from_angles(sixes: Array, order: str) -> Array:
    turns = Rotation.from_euler(order, np.nan_to_num(sixes[..., 3:]).reshape(-1, 3), degrees=True).as_matrix()
    poses = compose(turns.reshape(*sixes.shape[:-1], 3, 3), sixes[..., :3])
    return np.where(np.isnan(sixes.sum(-1))[..., None, None], np.nan, poses)


def write_poses(path: Path, poses: Array, camera_from_world: Array) -> None:
    """One mesh's (F, 4, 4) `camera_from_mesh`, in the format of the path's ending."""
    ending, known = with_ending(path, *POSE_ENDINGS).suffix.lower(), np.isfinite(poses.sum((1, 2)))
    if ending == ".tra":
        # Autoscoper knows NaN in this spelling only.
        rows = (invert(camera_from_world) @ poses).reshape(-1, 16)
        lines = [
            ",".join(f"{value:.16f}" if seen else "NaN" for value in row) for row, seen in zip(rows, known, strict=True)
        ]
    else:
        placed = CAMERA_FROM_JOINTTRACK @ np.where(known[:, None, None], poses, np.eye(4))
        angles = Rotation.from_matrix(placed[:, :3, :3]).as_euler("ZXY", degrees=True, suppress_warnings=True)
        lines = [JOINTTRACK_HEADERS[ending]] + [
            ",\t".join(f"{value:.8f}" for value in row) + "," * (ending == ".jtak") if seen else UNTRACKED
            for row, seen in zip(np.hstack([placed[:, :3, 3], angles]), known, strict=True)
        ]
    with replacing(path) as draft:
        draft.write_text("\n".join(lines) + "\n", "ascii")
