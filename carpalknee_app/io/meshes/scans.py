"""Which files in a folder make up which scan.

A scan is a label map, or a mesh or a mask of each bone. Those lie in a folder of their own, or share one with other
scans' and are told apart by the rest of their names.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from carpalknee_app.errors import InputError
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.transforms import Side
from carpalknee_app.io.files import entries
from carpalknee_app.io.meshes.formats import MESH_ENDINGS, read_mesh
from carpalknee_app.io.names import side_named, structure_named, without_structure
from carpalknee_app.io.volumes.images import bare_name, is_volume
from carpalknee_app.io.volumes.labels import read_mask, read_structures
from carpalknee_app.progress import Progress


@dataclass(frozen=True, eq=False)
class Scan:
    name: str
    place: Path  # the label map, or the folder
    files: dict[str, Path] = field(default_factory=dict)  # each bone's, if it is no label map
    units: dict[Path, float] = field(default_factory=dict)  # mm, of the meshes whose unit the user gave

    @property
    def side(self) -> Side | None:
        """As its files are named, or else as their folder is."""
        paths = list(self.files.values()) or [self.place]
        file_names = " ".join(bare_name(path) for path in paths)
        folder_name = paths[0].absolute().parent.name
        return side_named(file_names) or side_named(folder_name)

    def read(self, names: Collection[str], labels: Mapping[str, int] | None, progress: Progress) -> dict[str, Mesh]:
        if not self.files:
            return read_structures(self.place, names, labels, progress)
        return {name: self._read_bone(self.files[name]) for name in names if name in self.files}

    def _read_bone(self, path: Path) -> Mesh:
        if is_volume(path):
            return read_mask(path)
        return read_mesh(path, unit=self.units.get(path))


def scans_in(path: Path, names: Collection[str]) -> list[Scan]:
    """The scans of the structures in `names`. `path` is a label map, one scan's folder, or a folder of scans."""
    if is_volume(path):
        return [Scan(name_of(path), path)]

    label_maps = [entry for entry in entries(path) if _is_label_map(entry, names)]
    scans = []
    for folder in subfolders(path):
        inside = _scans_of_bone_files(folder, names)
        # An inner folder that holds several scans is a subject's.
        if len(inside) == 1:
            scans += inside
    scans += [Scan(name_of(label_map), label_map) for label_map in label_maps]

    for name, count in Counter(scan.name for scan in scans).items():
        if count > 1:
            raise InputError(f"{path} has two scans named {name}.", "Remove or rename one.")
    return scans or _scans_of_bone_files(path, names)


def subfolders(path: Path) -> list[Path]:
    if path.is_file():
        return []
    return [entry for entry in entries(path) if entry.is_dir()]


def name_of(path: Path) -> str:
    """What a scan or a subject is called after its file or folder."""
    return path.absolute().name if path.is_dir() else bare_name(path)


def may_hold_bones(path: Path) -> bool:
    return path.suffix.lower() in MESH_ENDINGS or is_volume(path)


def _is_label_map(path: Path, names: Collection[str]) -> bool:
    """A volume that is named for one bone is that bone's mask."""
    return is_volume(path) and not structure_named(bare_name(path), names)


def _scans_of_bone_files(folder: Path, names: Collection[str]) -> list[Scan]:
    """The scans whose bones are files directly in `folder`."""
    bones = _bone_files(folder, names)
    if not bones:
        return []

    file_counts = Counter(bones.values())
    repeated = [name for name in names if file_counts[name] > 1]
    if not repeated:
        return [Scan(name_of(folder), folder, {name: path for path, name in bones.items()})]

    scans = _group_by_scan(folder, bones)
    # A scan of one bone is more likely a second copy of that bone.
    if any(len(scan.files) < 2 for scan in scans):
        copies = [path for path, name in bones.items() if name == repeated[0]]
        raise _two_files(folder, repeated[0], copies[0], copies[1])
    return scans


def _bone_files(folder: Path, names: Collection[str]) -> dict[Path, str]:
    bones = {}
    for path in filter(may_hold_bones, entries(folder)):
        if name := structure_named(bare_name(path), names):
            bones[path] = name
    return bones


def _group_by_scan(folder: Path, bones: dict[Path, str]) -> list[Scan]:
    """Files belong together if their names are the same but for the bone, in whatever case."""
    titles: dict[str, str] = {}
    groups: dict[str, dict[str, Path]] = defaultdict(dict)
    for path, name in bones.items():
        title = without_structure(bare_name(path), name)
        key = title.casefold()
        titles.setdefault(key, title or name_of(folder))
        if name in groups[key]:
            raise _two_files(folder, name, groups[key][name], path)
        groups[key][name] = path
    return [Scan(titles[key], folder, files) for key, files in groups.items()]


def _two_files(folder: Path, name: str, first: Path, second: Path) -> InputError:
    return InputError(
        f"{folder} has two files of the {name}: {first.name} and {second.name}.",
        "Give each scan a folder of its own with one file per bone, "
        "or name its files alike, as in femur_30.stl and tibia_30.stl.",
    )
