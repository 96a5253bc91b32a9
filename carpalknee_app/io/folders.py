"""Folders of meshes and label maps: a knee's scans, a wrist's bones, and a cohort of wrists.

A scan is a label map, or a folder with a mesh or a mask of each bone.
"""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from carpalknee_app.errors import InputError
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.io.files import entries
from carpalknee_app.io.labels import read_mask, read_structures
from carpalknee_app.io.meshes import MESH_ENDINGS, read_mesh, write_mesh
from carpalknee_app.io.names import structure_named
from carpalknee_app.io.volumes import bare_name, is_volume
from carpalknee_app.knee.scans import STRUCTURES, KneeScan
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.wrist.bones import BONES, Subject, WristScan

Labels = Mapping[str, int] | None


def read_knee_scans(path: Path, labels: Labels = None, progress: Progress = SILENT) -> tuple[KneeScan, ...]:
    """`path` is one scan, or a folder of them."""
    paths = _scan_paths(path, STRUCTURES)
    if not paths:
        raise InputError(
            f"{path} holds no knee scans. Give a folder with one label map or one folder per scan, "
            "each with a femur, a tibia and, if there are any, a patella and an ACL."
        )
    return tuple(
        KneeScan(_name(each), _read_scan(each, STRUCTURES, labels, progress))
        for each in progress.over("Reading the scans", paths)
    )


def holds_knee_scans(folder: Path) -> bool:
    return bool(_scan_paths(folder, STRUCTURES))


def read_wrist_scan(path: Path, labels: Labels = None, progress: Progress = SILENT) -> WristScan:
    meshes = _read_scan(path, BONES, labels, progress)
    if missing := [name for name in BONES if name not in meshes]:
        raise InputError(
            f"{path} has no {', '.join(missing)}. All ten bones are needed, each in a file or a label named for it."
        )
    return WristScan(_name(path), meshes)


def read_cohort(paths: Sequence[Path], labels: Labels = None, progress: Progress = SILENT) -> tuple[Subject, ...]:
    """Each path is one scan, one subject's folder of scans, or a folder of subjects."""
    subjects: dict[Path, list[Path]] = {}
    for path in paths:
        candidates = [path] if _scan_paths(path, BONES) else [each for each in entries(path) if each.is_dir()]
        found = {each.resolve(): scans for each in candidates if (scans := _scan_paths(each, BONES))}
        if not found:
            raise InputError(
                f"{path} holds no wrist scans. Lay them out as subject/pose/scaphoid.ply, or subject/pose.nii.gz."
            )
        subjects |= found
    return tuple(
        Subject(_name(subject), tuple(read_wrist_scan(scan, labels, progress) for scan in scans))
        for subject, scans in progress.over("Reading the cohort", list(subjects.items()))
    )


def write_bones(folder: Path, meshes: dict[str, Mesh]) -> None:
    for name, mesh in meshes.items():
        write_mesh(folder / f"{name}.ply", mesh)


def _name(path: Path) -> str:
    return path.absolute().name if path.is_dir() else bare_name(path)


def _scan_paths(path: Path, names: Collection[str]) -> list[Path]:
    if is_volume(path):
        return [path]
    label_maps = [each for each in entries(path) if is_volume(each) and not structure_named(bare_name(each), names)]
    scans = [each for each in entries(path) if each.is_dir() and _bone_files(each, names)] + label_maps
    titles = [_name(scan) for scan in scans]
    if twice := [title for title in titles if titles.count(title) > 1]:
        raise InputError(f"{path} has two scans named {twice[0]}. Remove or rename one.")
    return scans or ([path] if _bone_files(path, names) else [])


def _bone_files(folder: Path, names: Collection[str]) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for path in entries(folder):
        if (path.suffix.lower() in MESH_ENDINGS or is_volume(path)) and (
            name := structure_named(bare_name(path), names)
        ):
            if name in files:
                raise InputError(
                    f"{folder} has two files of the {name}: {files[name].name} and {path.name}. "
                    "Give each scan a folder of its own, with one file per bone."
                )
            files[name] = path
    return files


def _read_scan(path: Path, names: Collection[str], labels: Labels, progress: Progress) -> dict[str, Mesh]:
    if is_volume(path):
        return read_structures(path, names, labels, progress)
    files = _bone_files(path, names)
    return {name: (read_mask if is_volume(files[name]) else read_mesh)(files[name]) for name in names if name in files}
