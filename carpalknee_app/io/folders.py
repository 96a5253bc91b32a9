"""Folders of meshes and label maps: a knee's scans, a wrist's bones, and a cohort of wrists."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from carpalknee_app.errors import InputError
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.io.files import entries
from carpalknee_app.io.labels import bare_name, is_label_map, read_mask, read_structures
from carpalknee_app.io.meshes import MESH_ENDINGS, read_mesh, write_mesh
from carpalknee_app.io.names import structure_named
from carpalknee_app.knee.scans import STRUCTURES, KneeScan
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.wrist.bones import BONES, Subject, WristScan


def read_knee_scans(
    path: Path, labels: Mapping[str, int] | None = None, progress: Progress = SILENT
) -> tuple[KneeScan, ...]:
    """Each scan is a label map, or a folder with a mesh or a mask of each bone. `path` is one, or a folder of them."""
    paths = [path] if is_label_map(path) else _knee_scan_paths(path)
    if not paths:
        raise InputError(
            f"{path} holds no knee scans. Give a folder with one label map or one folder per scan, "
            "each with a femur, a tibia and, if there are any, a patella and an ACL."
        )
    names = [_name(each) if each.is_dir() else bare_name(each) for each in paths]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"{path} has two scans named {twice[0]}. Remove or rename one.")
    return tuple(
        KneeScan(
            name,
            _read_bones(each, STRUCTURES) if each.is_dir() else read_structures(each, STRUCTURES, labels, progress),
        )
        for name, each in progress.over("Reading the scans", list(zip(names, paths, strict=True)))
    )


def holds_knee_scans(folder: Path) -> bool:
    return bool(_knee_scan_paths(folder))


def _knee_scan_paths(folder: Path) -> list[Path]:
    label_maps = [
        path for path in entries(folder) if is_label_map(path) and not structure_named(bare_name(path), STRUCTURES)
    ]
    folders = [path for path in entries(folder) if path.is_dir() and _bone_files(path, STRUCTURES)]
    return folders + label_maps or _scan_folders(folder, STRUCTURES)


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
        if (path.suffix.lower() in MESH_ENDINGS or is_label_map(path)) and (
            name := structure_named(bare_name(path), names)
        ):
            if name in files:
                raise InputError(
                    f"{folder} has two meshes of the {name}: {files[name].name} and {path.name}. "
                    "Give each scan a folder of its own, with one mesh per bone."
                )
            files[name] = path
    return files


def _read_bones(folder: Path, names: Collection[str]) -> dict[str, Mesh]:
    files = _bone_files(folder, names)
    return {
        name: (read_mask if is_label_map(files[name]) else read_mesh)(files[name]) for name in names if name in files
    }
