"""An Autoscoper trial: its .cfg file, and the masked CT volumes that it tracks."""

from collections import defaultdict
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


@dataclass(frozen=True, eq=False)
class Trial:
    views: list[tuple[Path, Path]]  # each camera's folder of frames, and its file
    meshes: dict[str, Mesh]  # in Autoscoper's frame for each volume, which is what a .tra file moves
    starts: list[Path]  # each one's tracking file, if they all have one


def read_trial(path: Path) -> Trial:
    values: dict[str, list[str]] = defaultdict(list)
    for line in read_text(path).splitlines():
        key, _, value = line.strip().partition(" ")
        values[key].append(value.strip())
    folders, cameras, volumes, surfaces = (
        [path.parent / value.replace("\\", "/") for value in values[key]]
        for key in ("CameraRootDir", "mayaCam_csv", "VolumeFile", "MeshFile")
    )
    try:
        views = list(zip(folders, cameras, strict=True))
        sizes, flips = (
            np.array([value.split() for value in values[key] or ["0 0 0"] * len(volumes)], float).reshape(
                len(volumes), 3
            )
            for key in ("VoxelSize", "VolumeFlip")
        )
        if not (views and volumes and (sizes > 0).all() and len(surfaces) in (0, len(volumes))):
            raise ValueError("incomplete")
    except ValueError as error:
        raise InputError(
            f"{path} is no whole Autoscoper trial. Each camera needs mayaCam_csv and CameraRootDir, "
            "and each bone VolumeFile and VoxelSize."
        ) from error
    meshes = {
        volume.stem: read_mesh(surfaces[index], as_saved=True)
        if surfaces
        else read_masked(volume, sizes[index], flips[index])
        for index, volume in enumerate(volumes)
    }
    starts = [path.parent / "Tracking" / f"{path.stem}_{name}.tra" for name in meshes]
    return Trial(views, meshes, starts if all(start.is_file() for start in starts) else [])


def read_masked(path: Path, voxel: Array, flips: Array) -> Mesh:
    """The surface of a TIFF volume that is zero outside its bone."""
    voxels = np.flip(read_images([path]).T, tuple(np.flatnonzero(flips)))
    mask = ndimage.binary_fill_holes(voxels > 0)
    if not FEWEST_VOXELS < mask.sum() < 0.9 * mask.size:
        raise InputError(f"{path} is not one bone on a background of zeros. Mask it, or give its MeshFile.")
    # Rows run down y from its top, and slices back along z.
    steps = voxel * [1, -1, -1]
    return surface_of(mask, compose(np.diag(steps), steps / 2 + [0, mask.shape[1] * voxel[1], 0]))
