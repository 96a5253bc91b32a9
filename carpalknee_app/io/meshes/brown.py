"""A subject of the Brown carpal database, as it comes."""

from pathlib import Path

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.errors import InputError
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.transforms import Side, compose, mirror_if_left
from carpalknee_app.io.files import entries, read_text
from carpalknee_app.io.meshes.formats import read_mesh
from carpalknee_app.io.names import structure_named
from carpalknee_app.wrist.anatomy.bones import BONES, Subject, WristScan

MESH_FOLDERS: dict[Side, str] = {"left": "LeftIV", "right": "RightIV"}
# How far a rotation's determinant may lie from 1, since the files round their numbers.
DETERMINANT_TOLERANCE = 0.01


def is_brown_subject(folder: Path) -> bool:
    return any((folder / name).is_dir() for name in MESH_FOLDERS.values())


def read_brown_subject(folder: Path) -> list[Subject]:
    """Each wrist in its reference pose, then in each motion file's. A left one, stored mirrored, is turned back."""
    return [_read_wrist(folder, side) for side, name in MESH_FOLDERS.items() if (folder / name).is_dir()]


def _read_wrist(folder: Path, side: Side) -> Subject:
    meshes = _read_bones(folder / MESH_FOLDERS[side])
    motions = {"reference": np.tile(np.eye(4), (len(BONES), 1, 1))}
    side_letter = side[0].upper()
    for path in sorted(folder.glob(f"*/[!.]*Motion*{side_letter}.dat")):
        motions[path.parent.name] = _read_motion(path)

    mirror = mirror_if_left(side)
    scans = []
    for pose_name, poses in motions.items():
        moved = {bone: meshes[bone].moved(mirror @ pose) for bone, pose in zip(BONES, poses, strict=True)}
        scans.append(WristScan(pose_name, moved))
    return Subject(f"{folder.absolute().name}-{side}", tuple(scans))


def _read_bones(folder: Path) -> dict[str, Mesh]:
    files = {structure_named(path.stem, BONES): path for path in entries(folder) if path.suffix == ".iv"}
    if missing := [bone for bone in BONES if bone not in files]:
        raise InputError(f"{folder} has no {', '.join(missing)}.", "All ten bones are needed.")
    return {bone: read_mesh(files[bone]) for bone in BONES}


def _read_motion(path: Path) -> Array:
    """(10, 4, 4). The file gives each bone three rows of a rotation, then a translation. Metacarpals may follow."""
    try:
        blocks = np.array(read_text(path).split(), float).reshape(-1, 4, 3)[: len(BONES)]
        if len(blocks) < len(BONES) or not np.isfinite(blocks).all():
            raise ValueError("no motion for some bone")
        rotations = blocks[:, :3]
        if not np.allclose(np.linalg.det(rotations), 1, atol=DETERMINANT_TOLERANCE):
            raise ValueError("not rotations")
    except ValueError as error:
        raise InputError(f"{path} does not give a rotation and a shift for each bone.", "Copy it again.") from error
    return compose(rotations, blocks[:, 3])
