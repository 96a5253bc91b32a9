"""A subject of the Brown carpal database, as it comes."""

from pathlib import Path

import numpy as np

from carpalknee_app.errors import InputError
from carpalknee_app.geometry.transforms import Side, compose, mirror_if_left
from carpalknee_app.io.files import entries, read_text
from carpalknee_app.io.meshes.formats import read_mesh
from carpalknee_app.io.names import structure_named
from carpalknee_app.wrist.anatomy.bones import BONES, Subject, WristScan

FOLDERS: dict[Side, str] = {"left": "LeftIV", "right": "RightIV"}


def is_brown_subject(folder: Path) -> bool:
    return any((folder / name).is_dir() for name in FOLDERS.values())


def read_brown_subject(folder: Path) -> list[Subject]:
    """Each wrist in its reference pose, then in each motion file's. A left one, stored mirrored, is turned back."""
    subjects = []
    for side, name in FOLDERS.items():
        if not (folder / name).is_dir():
            continue
        files = {structure_named(path.stem, BONES): path for path in entries(folder / name) if path.suffix == ".iv"}
        if missing := [bone for bone in BONES if bone not in files]:
            raise InputError(f"{folder / name} has no {', '.join(missing)}. All ten bones are needed.")
        meshes, motions = (
            [read_mesh(files[bone]) for bone in BONES],
            {"reference": np.tile(np.eye(4), (len(BONES), 1, 1))},
        )
        for path in sorted(folder.glob(f"*/[!.]*Motion*{name[0]}.dat")):
            try:
                rows = np.array(read_text(path).split(), float).reshape(-1, 4, 3)[list(range(len(BONES)))]
                if not np.allclose(np.linalg.det(rows[:, :3]), 1, atol=0.01) or not np.isfinite(rows).all():
                    raise ValueError("no motions")
            except (ValueError, IndexError) as error:
                raise InputError(
                    f"{path} does not give a rotation and a shift for each bone. Copy it again."
                ) from error
            motions[path.parent.name] = compose(rows[:, :3], rows[:, 3])
        scans = tuple(
            WristScan(
                pose,
                {
                    bone: mesh.moved(mirror_if_left(side) @ own)
                    for bone, mesh, own in zip(BONES, meshes, motion, strict=True)
                },
            )
            for pose, motion in motions.items()
        )
        subjects.append(Subject(f"{folder.absolute().name}-{side}", scans))
    return subjects
