"""Folders of meshes: a knee's scans, a wrist's bones, and a cohort of wrists."""

from collections.abc import Collection, Sequence
from pathlib import Path

from carpalknee_app.errors import InputError
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.io.files import entries
from carpalknee_app.io.meshes import MESH_ENDINGS, read_mesh, write_mesh
from carpalknee_app.io.names import structure_named
from carpalknee_app.knee.scans import STRUCTURES, KneeScan
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.wrist.bones import BONES, Subject, WristScan


def read_knee_scans(folder: Path, progress: Progress = SILENT) -> tuple[KneeScan, ...]:
    scans = _scan_folders(folder, STRUCTURES)
    if not scans:
        raise InputError(
            f"{folder} holds no knee scans. Give a folder with one folder per scan, "
            "each with meshes named femur, tibia and, if there is one, patella."
        )
    return tuple(
        KneeScan(_name(scan), _read_bones(scan, STRUCTURES)) for scan in progress.over("Reading the scans", scans)
    )


def read_wrist_scan(folder: Path) -> WristScan:
    if missing := [name for name in BONES if name not in _bone_files(folder, BONES)]:
        raise InputError(
            f"{folder} has no mesh of the {', '.join(missing)}. All ten bones are needed, each in a file named for it."
        )
    return WristScan(_name(folder), _read_bones(folder, BONES))


def read_cohort(folders: Sequence[Path], progress: Progress = SILENT) -> tuple[Subject, ...]:
    """Each folder is one scan, one subject's folder of scans, or a folder of subjects."""
    subjects: dict[Path, list[Path]] = {}
    for folder in folders:
        candidates = [folder] if _scan_folders(folder, BONES) else [path for path in entries(folder) if path.is_dir()]
        found = {path.resolve(): scans for path in candidates if (scans := _scan_folders(path, BONES))}
        if not found:
            raise InputError(f"{folder} holds no wrist scans. Lay them out as subject/pose/scaphoid.ply and so on.")
        subjects |= found
    return tuple(
        Subject(subject.name, tuple(read_wrist_scan(scan) for scan in scans))
        for subject, scans in progress.over("Reading the cohort", list(subjects.items()))
    )


def write_bones(folder: Path, meshes: dict[str, Mesh]) -> None:
    for name, mesh in meshes.items():
        write_mesh(folder / f"{name}.ply", mesh)


def _name(folder: Path) -> str:
    return folder.absolute().name


def _scan_folders(folder: Path, names: Collection[str]) -> list[Path]:
    inner = [path for path in entries(folder) if path.is_dir() and _bone_files(path, names)]
    return inner or ([folder] if _bone_files(folder, names) else [])


def _bone_files(folder: Path, names: Collection[str]) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for path in entries(folder):
        if path.suffix.lower() in MESH_ENDINGS and (name := structure_named(path.stem, names)):
            if name in files:
                raise InputError(
                    f"{folder} has two meshes of the {name}: {files[name].name} and {path.name}. "
                    "Give each scan a folder of its own, with one mesh per bone."
                )
            files[name] = path
    return files


def _read_bones(folder: Path, names: Collection[str]) -> dict[str, Mesh]:
    files = _bone_files(folder, names)
    return {name: read_mesh(files[name]) for name in names if name in files}
