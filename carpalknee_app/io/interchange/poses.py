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
JOINTTRACK_HEADER_LINES = 2
JOINTTRACK_UNTRACKED = "NOT_OPTIMIZED"
# Autoscoper knows NaN in this spelling only.
AUTOSCOPER_UNTRACKED = "NaN"
# The axes of each program's intrinsic Euler angles.
JOINTTRACK_AXES = "ZXY"
AUTOSCOPER_AXES = "ZYX"
POSE_ENDINGS = (".tra", *JOINTTRACK_HEADERS)


def read_poses(path: Path, camera_from_world: Array) -> Array:
    """(F, B, 4, 4) `camera_from_mesh`. A .tra file is in the calibration's world, and may hold several meshes."""
    lines = [line for line in read_text(path).splitlines() if line.strip(" \t,")]
    rows = [line.replace(",", " ").split() for line in lines]
    is_jointtrack = bool(rows) and "EULER" in rows[0][0].upper()
    try:
        if is_jointtrack:
            return CAMERA_FROM_JOINTTRACK @ _parse_jointtrack(rows)
        return camera_from_world @ _parse_autoscoper(path, rows)
    except ValueError as error:
        raise InputError(
            f"{path} holds no poses.",
            "Give a JointTrack file, or an Autoscoper .tra file with 16 or 6 numbers for each mesh on every line, "
            "with a point for decimals.",
        ) from error


def _parse_jointtrack(rows: list[list[str]]) -> Array:
    numbers = _numbers(rows[JOINTTRACK_HEADER_LINES:])
    return _from_euler(numbers.reshape(len(numbers), 1, 6), JOINTTRACK_AXES)


def _parse_autoscoper(path: Path, rows: list[list[str]]) -> Array:
    """A pose is a matrix by rows or by columns, or a translation and three angles. The file does not say which."""
    numbers = _numbers(rows)
    frame_count, width = numbers.shape
    if width % 16 == 0:
        by_rows = numbers.reshape(frame_count, -1, 4, 4)
        for poses in (by_rows, by_rows.swapaxes(2, 3)):
            if _are_rigid(poses):
                return poses

    parameters = numbers.reshape(frame_count, -1, 6)
    largest_angle = np.nanmax(np.abs(parameters[..., 3:]))
    if 0 < largest_angle <= np.pi:
        raise InputError(f"The angles in {path} are so small that they may be radians.", "Save it as matrices instead.")
    return _from_euler(parameters, AUTOSCOPER_AXES)


def _numbers(rows: list[list[str]]) -> Array:
    untracked = ["nan"] * 6
    rows = [untracked if row[0].upper() == JOINTTRACK_UNTRACKED else row for row in rows]
    numbers = np.array(rows, float).reshape(len(rows), -1)
    if np.isinf(numbers).any() or np.isnan(numbers).all():
        raise ValueError("no poses")
    return numbers


def _are_rigid(poses: Array) -> bool:
    tracked = poses[_is_tracked(poses)]
    rotations = tracked[:, :3, :3]
    are_affine = np.allclose(tracked[:, 3], [0, 0, 0, 1])
    return are_affine and np.allclose(rotations @ rotations.swapaxes(1, 2), np.eye(3), atol=1e-3)


def _is_tracked(poses: Array) -> Array:
    return np.isfinite(poses.sum((-2, -1)))


def _from_euler(parameters: Array, axes: str) -> Array:
    """(F, B, 4, 4) poses from (F, B, 6): a translation in mm, then three angles in degrees."""
    angles = np.nan_to_num(parameters[..., 3:]).reshape(-1, 3)
    rotations = Rotation.from_euler(axes, angles, degrees=True).as_matrix()
    poses = compose(rotations.reshape(*parameters.shape[:-1], 3, 3), parameters[..., :3])

    is_untracked = np.isnan(parameters).any(-1)
    return np.where(is_untracked[..., None, None], np.nan, poses)


def write_poses(path: Path, poses: Array, camera_from_world: Array) -> None:
    """One mesh's (F, 4, 4) `camera_from_mesh`, in the format of the path's ending."""
    ending = with_ending(path, *POSE_ENDINGS).suffix.lower()
    if ending in JOINTTRACK_HEADERS:
        lines = _jointtrack_lines(poses, ending)
    else:
        lines = _autoscoper_lines(poses, camera_from_world)
    with replacing(path) as draft:
        draft.write_text("\n".join(lines) + "\n", "ascii")


def _autoscoper_lines(poses: Array, camera_from_world: Array) -> list[str]:
    world_from_mesh = invert(camera_from_world) @ poses
    lines = []
    for pose, is_tracked in zip(world_from_mesh, _is_tracked(poses), strict=True):
        cells = [f"{value:.16f}" if is_tracked else AUTOSCOPER_UNTRACKED for value in pose.ravel()]
        lines.append(",".join(cells))
    return lines


def _jointtrack_lines(poses: Array, ending: str) -> list[str]:
    tracked = _is_tracked(poses)
    # SciPy takes no NaN. The change of axes is its own inverse.
    finite_poses = np.where(tracked[:, None, None], poses, np.eye(4))
    jointtrack_from_mesh = CAMERA_FROM_JOINTTRACK @ finite_poses
    rotations = Rotation.from_matrix(jointtrack_from_mesh[:, :3, :3])
    angles = rotations.as_euler(JOINTTRACK_AXES, degrees=True, suppress_warnings=True)
    parameters = np.hstack([jointtrack_from_mesh[:, :3, 3], angles])

    line_end = "," if ending == ".jtak" else ""
    lines = [JOINTTRACK_HEADERS[ending]]
    for row, is_tracked in zip(parameters, tracked, strict=True):
        cells = ",\t".join(f"{value:.8f}" for value in row)
        lines.append(cells + line_end if is_tracked else JOINTTRACK_UNTRACKED)
    return lines
