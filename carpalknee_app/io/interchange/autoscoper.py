"""An Autoscoper trial: its .cfg file, and the masked CT volumes that it tracks."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import ndimage

from carpalknee_app.arrays import Array
from carpalknee_app.errors import InputError
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.transforms import compose
from carpalknee_app.io.files import read_text
from carpalknee_app.io.frames import read_images
from carpalknee_app.io.meshes.formats import read_mesh
from carpalknee_app.volume.surfaces import FEWEST_VOXELS, surface_of

# A bone that fills this share of its volume is a volume that was never masked.
MAX_FILLED_SHARE = 0.9


@dataclass(frozen=True, eq=False)
class Trial:
    views: list[tuple[Path, Path]]  # each camera's folder of frames, and its file
    meshes: dict[str, Mesh]  # in Autoscoper's frame for each volume, which is what a .tra file moves
    starts: list[Path]  # each one's tracking file, if they all have one


@dataclass(frozen=True, eq=False)
class _Bone:
    volume_file: Path
    voxel_size: Array  # (3,) mm
    flips: Array  # (3,): non-zero for each axis that is reversed
    mesh_file: Path | None

    def read(self) -> Mesh:
        if self.mesh_file:
            return read_mesh(self.mesh_file, as_saved=True)
        return read_masked(self.volume_file, self.voxel_size, self.flips)


class _Config:
    """A .cfg file, which repeats a key for each camera or bone. What is incomplete raises `ValueError`."""

    def __init__(self, path: Path) -> None:
        self._folder = path.parent
        self._values: dict[str, list[str]] = defaultdict(list)
        for line in read_text(path).splitlines():
            key, _, value = line.strip().partition(" ")
            self._values[key].append(value.strip())

    def views(self) -> list[tuple[Path, Path]]:
        views = list(zip(self._paths("CameraRootDir"), self._paths("mayaCam_csv"), strict=True))
        if not views:
            raise ValueError("no cameras")
        return views

    def bones(self) -> list[_Bone]:
        volume_files = self._paths("VolumeFile")
        count = len(volume_files)
        voxel_sizes = self._triples("VoxelSize", count)
        if not count or not (voxel_sizes > 0).all():
            raise ValueError("no volumes of known size")

        flips = self._triples("VolumeFlip", count)
        mesh_files: Sequence[Path | None] = self._paths("MeshFile") or [None] * count
        return [_Bone(*fields) for fields in zip(volume_files, voxel_sizes, flips, mesh_files, strict=True)]

    def _paths(self, key: str) -> list[Path]:
        return [self._folder / value.replace("\\", "/") for value in self._values[key]]

    def _triples(self, key: str, count: int) -> Array:
        """(count, 3), and zeros if the key is not there."""
        if not self._values[key]:
            return np.zeros((count, 3))
        return np.array([value.split() for value in self._values[key]], float).reshape(count, 3)


def read_trial(path: Path) -> Trial:
    config = _Config(path)
    try:
        views = config.views()
        bones = config.bones()
    except ValueError as error:
        raise InputError(
            f"{path} is no whole Autoscoper trial.",
            "Each camera needs mayaCam_csv and CameraRootDir, and each bone VolumeFile and VoxelSize.",
        ) from error

    meshes = {bone.volume_file.stem: bone.read() for bone in bones}
    starts = [path.parent / "Tracking" / f"{path.stem}_{name}.tra" for name in meshes]
    if not all(start.is_file() for start in starts):
        starts = []
    return Trial(views, meshes, starts)


def read_masked(path: Path, voxel_size: Array, flips: Array) -> Mesh:
    """The surface of a TIFF volume that is zero outside its bone."""
    flipped_axes = tuple(np.flatnonzero(flips).tolist())
    voxels = np.flip(read_images([path]).T, flipped_axes)
    mask = ndimage.binary_fill_holes(voxels > 0)
    if not FEWEST_VOXELS < mask.sum() < MAX_FILLED_SHARE * mask.size:
        raise InputError(f"{path} is not one bone on a background of zeros.", "Mask it, or give its MeshFile.")

    # Rows run down y from its top, and slices back along z.
    steps = voxel_size * [1, -1, -1]
    height = mask.shape[1] * voxel_size[1]
    first_centre = steps / 2 + [0, height, 0]
    return surface_of(mask, compose(np.diag(steps), first_centre))
