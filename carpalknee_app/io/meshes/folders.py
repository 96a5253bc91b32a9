"""Folders of meshes and label maps: a knee's scans, a wrist's bones, and a cohort of wrists."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from carpalknee_app.errors import InputError
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.io.meshes.brown import is_brown_subject, read_brown_subject
from carpalknee_app.io.meshes.formats import write_mesh
from carpalknee_app.io.meshes.scans import Scan, name_of, scans_in, subfolders
from carpalknee_app.knee.anatomy.scans import STRUCTURES, KneeScan
from carpalknee_app.notes import note
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.wrist.anatomy.bones import BONES, CARPALS, Subject, WristScan

# Each bone's value, in label maps that do not name theirs.
Labels = Mapping[str, int] | None

# Every scan is held in memory, so a folder of more is refused before any is read.
MAX_KNEE_SCANS = 100
MAX_WRIST_SCANS = 5000
# The share by which a carpal's volume may differ between scans of one wrist, at the median.
SAME_WRIST_TOLERANCE = 0.04


def read_knee_scans(
    path: Path, labels: Labels = None, progress: Progress = SILENT, scans: list[Scan] | None = None
) -> tuple[KneeScan, ...]:
    """`path` is one scan, or a folder of them. `scans` says which file is which, in place of their names."""
    if scans is None:
        scans = scans_in(path, STRUCTURES)
    if not scans:
        raise InputError(
            f"{path} holds no knee scans.",
            "Give a folder with one label map or one folder per scan, "
            "each with a femur, a tibia and, if there are any, a patella and an ACL.",
        )
    _check_count(path, len(scans), MAX_KNEE_SCANS)

    knee_scans = []
    for scan in progress.over("Reading the scans", scans):
        meshes = scan.read(STRUCTURES, labels, progress)
        knee_scans.append(KneeScan(scan.name, meshes, scan.side))
    return tuple(knee_scans)


def holds_knee_scans(folder: Path) -> bool:
    return bool(scans_in(folder, STRUCTURES))


def read_cohort(paths: Sequence[Path], labels: Labels = None, progress: Progress = SILENT) -> tuple[Subject, ...]:
    """Each path is one scan, one subject's folder of scans, or a folder of subjects."""
    scans_by_place: dict[Path, list[Scan]] = {}
    for path in paths:
        scans_by_place |= _find_subjects(path)
        scan_count = sum(len(scans) for scans in scans_by_place.values())
        _check_count(path, scan_count, MAX_WRIST_SCANS)

    subjects = []
    for place, scans in progress.over("Reading the cohort", list(scans_by_place.items())):
        subjects += _read_subjects(place, scans, labels, progress)
    return tuple(subjects)


def _find_subjects(path: Path) -> dict[Path, list[Scan]]:
    """Each subject's place, and its scans. Those of the Brown database come first, and list none."""
    places = [path] if _is_one_subject(path) else subfolders(path)
    brown_places = [place for place in places if is_brown_subject(place)]
    other_places = [place for place in places if not is_brown_subject(place)]

    found: dict[Path, list[Scan]] = {place.resolve(): [] for place in brown_places}
    for place in other_places:
        if scans := scans_in(place, BONES):
            found[place.resolve()] = scans

    if not found:
        raise InputError(
            f"{path} holds no wrist scans.", "Lay them out as subject/pose/scaphoid.ply, or subject/pose.nii.gz."
        )
    return found


def _is_one_subject(path: Path) -> bool:
    if is_brown_subject(path):
        return True
    if any(is_brown_subject(folder) for folder in subfolders(path)):
        return False
    return bool(scans_in(path, BONES))


def _read_subjects(place: Path, scans: list[Scan], labels: Labels, progress: Progress) -> list[Subject]:
    if not scans:
        return read_brown_subject(place)

    wrist_scans = [whole_wrist(scan, labels, progress) for scan in scans]
    is_flat_folder = len(scans) > 1 and all(scan.place.resolve() == place for scan in scans)
    if is_flat_folder:
        return _group_by_wrist(wrist_scans)
    return [Subject(name_of(place), tuple(wrist_scans))]


def whole_wrist(scan: Scan, labels: Labels, progress: Progress) -> WristScan:
    meshes = scan.read(BONES, labels, progress)
    if missing := [name for name in BONES if name not in meshes]:
        where = scan.place if scan.name == name_of(scan.place) else f"{scan.name} in {scan.place}"
        raise InputError(
            f"{where} has no {', '.join(missing)}.",
            "All ten bones are needed, each in a file or a label named for it.",
        )
    return WristScan(scan.name, meshes, scan.side)


def _group_by_wrist(scans: list[WristScan]) -> list[Subject]:
    """A flat folder may hold many people's scans. Those whose carpals have the same volumes are of one wrist."""
    groups: list[list[WristScan]] = []
    for scan in scans:
        for group in groups:
            if _is_same_wrist(scan, group[0]):
                group.append(scan)
                break
        else:
            groups.append([scan])

    for group in groups:
        if len(group) > 1:
            names = ", ".join(scan.name for scan in group)
            note(f"{names} have bones of the same sizes, and were taken as one wrist.")
    return [Subject(group[0].name, tuple(group)) for group in groups]


def _is_same_wrist(scan: WristScan, other: WristScan) -> bool:
    carpals = [BONES[index] for index in CARPALS]
    ratios = [scan.meshes[name].volume / other.meshes[name].volume for name in carpals]
    return bool(np.median(np.abs(np.log(ratios))) < SAME_WRIST_TOLERANCE)


def _check_count(path: Path, count: int, limit: int) -> None:
    if count > limit:
        raise InputError(f"{path} holds {count:,} scans, and the limit is {limit:,}.", "Give fewer.")


def write_bones(folder: Path, meshes: dict[str, Mesh]) -> None:
    for name, mesh in meshes.items():
        write_mesh(folder / f"{name}.ply", mesh)
