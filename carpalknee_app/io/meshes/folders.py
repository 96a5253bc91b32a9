"""Folders of meshes and label maps: a knee's scans, a wrist's bones, and a cohort of wrists.

A scan is a label map, or a mesh or a mask of each bone. Those lie in a folder of their own, or share one with other
scans' and are told apart by the rest of their names.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from carpalknee_app.errors import InputError
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.transforms import Side
from carpalknee_app.io.files import entries
from carpalknee_app.io.meshes.brown import is_brown_subject, read_brown_subject
from carpalknee_app.io.meshes.formats import MESH_ENDINGS, read_mesh, write_mesh
from carpalknee_app.io.names import side_named, structure_named, without_structure
from carpalknee_app.io.volumes.images import bare_name, is_volume
from carpalknee_app.io.volumes.labels import read_mask, read_structures
from carpalknee_app.knee.anatomy.scans import STRUCTURES, KneeScan
from carpalknee_app.notes import note
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.wrist.anatomy.bones import BONES, CARPALS, Subject, WristScan

Labels = Mapping[str, int] | None
MOST_KNEE_SCANS, MOST_WRIST_SCANS = 100, 5000
SAME_WRIST = 0.04  # the share by which a carpal's volume differs between scans, at the median


@dataclass(frozen=True, eq=False)
class Scan:
    name: str
    place: Path  # the label map, or the folder
    files: dict[str, Path]  # each bone's, if it is no label map
    units: dict[Path, float] = field(default_factory=dict)  # mm, of the meshes whose unit the user gave

    @property
    def side(self) -> Side | None:
        """As its files are named, or else as their folder is."""
        paths = self.files.values() or [self.place]
        return side_named(" ".join(map(bare_name, paths))) or side_named(next(iter(paths)).absolute().parent.name)

    def read(self, names: Collection[str], labels: Labels, progress: Progress) -> dict[str, Mesh]:
        if not self.files:
            return read_structures(self.place, names, labels, progress)
        files = {name: self.files[name] for name in names if name in self.files}
        return {
            name: read_mask(path) if is_volume(path) else read_mesh(path, unit=self.units.get(path))
            for name, path in files.items()
        }


def read_knee_scans(
    path: Path, labels: Labels = None, progress: Progress = SILENT, scans: list[Scan] | None = None
) -> tuple[KneeScan, ...]:
    """`path` is one scan, or a folder of them. `scans` says which file is which, in place of their names."""
    scans = scans_in(path, STRUCTURES) if scans is None else scans
    if not scans:
        raise InputError(
            f"{path} holds no knee scans. Give a folder with one label map or one folder per scan, "
            "each with a femur, a tibia and, if there are any, a patella and an ACL."
        )
    _check_count(path, len(scans), MOST_KNEE_SCANS)
    return tuple(
        KneeScan(scan.name, scan.read(STRUCTURES, labels, progress), scan.side)
        for scan in progress.over("Reading the scans", scans)
    )


def holds_knee_scans(folder: Path) -> bool:
    return bool(scans_in(folder, STRUCTURES))


def read_cohort(paths: Sequence[Path], labels: Labels = None, progress: Progress = SILENT) -> tuple[Subject, ...]:
    """Each path is one scan, one subject's folder of scans, or a folder of subjects."""
    folders: dict[Path, list[Scan]] = {}
    for path in paths:
        whole = is_brown_subject(path) or (not any(map(is_brown_subject, _inner(path))) and scans_in(path, BONES))
        candidates = [path] if whole else _inner(path)
        found: dict[Path, list[Scan]] = {each.resolve(): [] for each in candidates if is_brown_subject(each)}
        found |= {
            each.resolve(): scans
            for each in candidates
            if not is_brown_subject(each) and (scans := scans_in(each, BONES))
        }
        if not found:
            raise InputError(
                f"{path} holds no wrist scans. Lay them out as subject/pose/scaphoid.ply, or subject/pose.nii.gz."
            )
        folders |= found
        _check_count(path, sum(map(len, folders.values())), MOST_WRIST_SCANS)
    subjects = []
    for folder, scans in progress.over("Reading the cohort", list(folders.items())):
        read = [whole_wrist(scan, labels, progress) for scan in scans]
        if not scans:
            subjects += read_brown_subject(folder)
        elif len(scans) > 1 and all(scan.place.resolve() == folder for scan in scans):
            subjects += _by_wrist(read)
        else:
            subjects.append(Subject(_name(folder), tuple(read)))
    return tuple(subjects)


def write_bones(folder: Path, meshes: dict[str, Mesh]) -> None:
    for name, mesh in meshes.items():
        write_mesh(folder / f"{name}.ply", mesh)


def whole_wrist(scan: Scan, labels: Labels, progress: Progress) -> WristScan:
    meshes = scan.read(BONES, labels, progress)
    if missing := [name for name in BONES if name not in meshes]:
        place = scan.place if scan.name == _name(scan.place) else f"{scan.name} in {scan.place}"
        raise InputError(
            f"{place} has no {', '.join(missing)}. All ten bones are needed, each in a file or a label named for it."
        )
    return WristScan(scan.name, meshes, scan.side)


def _by_wrist(scans: list[WristScan]) -> list[Subject]:
    """A flat folder may hold many people's scans. Those whose carpals have the same volumes are of one wrist."""
    groups: list[list[WristScan]] = []
    for scan in scans:
        for group in groups:
            ratios = [scan.meshes[BONES[bone]].volume / group[0].meshes[BONES[bone]].volume for bone in CARPALS]
            if np.median(np.abs(np.log(ratios))) < SAME_WRIST:
                group.append(scan)
                break
        else:
            groups.append([scan])
    for group in (group for group in groups if len(group) > 1):
        note(f"{', '.join(scan.name for scan in group)} have bones of the same sizes, and were taken as one wrist.")
    return [Subject(group[0].name, tuple(group)) for group in groups]


def _check_count(path: Path, count: int, most: int) -> None:
    if count > most:
        raise InputError(f"{path} holds {count:,} scans, and the limit is {most:,}. Give fewer.")


def _inner(path: Path) -> list[Path]:
    return [] if path.is_file() else [each for each in entries(path) if each.is_dir()]


def _name(path: Path) -> str:
    return path.absolute().name if path.is_dir() else bare_name(path)


def scans_in(path: Path, names: Collection[str]) -> list[Scan]:
    if is_volume(path):
        return [Scan(_name(path), path, {})]
    label_maps = [each for each in entries(path) if is_volume(each) and not structure_named(bare_name(each), names)]
    # An inner folder that holds several scans is a subject's.
    scans = [found[0] for each in _inner(path) if len(found := _loose_scans(each, names)) == 1]
    scans += [Scan(_name(each), each, {}) for each in label_maps]
    titles = [scan.name for scan in scans]
    if twice := [title for title in titles if titles.count(title) > 1]:
        raise InputError(f"{path} has two scans named {twice[0]}. Remove or rename one.")
    return scans or _loose_scans(path, names)


def _loose_scans(folder: Path, names: Collection[str]) -> list[Scan]:
    bones = {
        path: name
        for path in entries(folder)
        if (path.suffix.lower() in MESH_ENDINGS or is_volume(path))
        and (name := structure_named(bare_name(path), names))
    }
    if len(set(bones.values())) == len(bones):
        return [Scan(_name(folder), folder, {name: path for path, name in bones.items()})] if bones else []
    groups: dict[str, dict[str, Path]] = defaultdict(dict)
    for path, name in bones.items():
        files = groups[without_structure(bare_name(path), name).casefold()]
        if files.setdefault(name, path) != path:
            raise _two_files(folder, name, [files[name], path])
    if min(map(len, groups.values())) < 2:
        name = next(name for name in names if list(bones.values()).count(name) > 1)
        raise _two_files(folder, name, [path for path in bones if bones[path] == name])
    titles = [
        without_structure(bare_name(path), name) for name, path in (next(iter(own.items())) for own in groups.values())
    ]
    return [Scan(title or _name(folder), folder, files) for title, files in zip(titles, groups.values(), strict=True)]


def _two_files(folder: Path, name: str, paths: list[Path]) -> InputError:
    return InputError(
        f"{folder} has two files of the {name}: {paths[0].name} and {paths[1].name}. Give each scan a folder of its "
        "own with one file per bone, or name its files alike, as in femur_30.stl and tibia_30.stl."
    )
