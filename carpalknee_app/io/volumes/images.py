"""3D images and label maps: NRRD, 3D Slicer's .seg.nrrd, NIfTI, MHA, Analyze and DICOM series."""

import gzip
import os
import re
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.errors import InputError
from carpalknee_app.geometry.transforms import compose
from carpalknee_app.io.files import existing_file, replacing
from carpalknee_app.io.itk import quiet_itk
from carpalknee_app.notes import note
from carpalknee_app.volume.volume import Volume

ENDING = re.compile(r"(\.seg)?\.(nrrd|nhdr|nii|nii\.gz|mha|mhd|hdr)$", re.IGNORECASE)
MOST_VOXELS = 1_200_000_000


def is_volume(path: Path) -> bool:
    return bool(ENDING.search(path.name)) and path.is_file()


def bare_name(path: Path) -> str:
    return ENDING.sub("", path.name) if ENDING.search(path.name) else path.stem


def transposed(voxels: Array) -> Array:
    """A contiguous copy of `voxels.T`. A plane at a time stays in the cache, which is several times as fast."""
    turned = np.empty(voxels.shape[::-1], voxels.dtype)
    for row in range(voxels.shape[1]):
        turned[:, row] = voxels[:, row].copy().T
    return turned


def read_layers(path: Path) -> tuple[Array, Array, dict[str, str]]:
    """(X, Y, Z, L) voxels, `world_from_index` in LPS, and the file's tags."""
    voxels, image = _read(path, 3)
    if path.suffix.lower() in (".hdr", ".img") and image.GetMetaData("nifti_type") == "0":
        note(f"{path.name} is an Analyze file, which does not say which side is left. Check the side.")
    axes = np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing()
    return (
        voxels.reshape(*image.GetSize()[::-1], -1).transpose(2, 1, 0, 3),
        compose(axes, np.array(image.GetOrigin())),
        read_tags(path),
    )


def read_plane(path: Path) -> Array:
    """(1, rows, columns), of a 2D image in a volume's format."""
    pixels, image = _read(path, 2)
    return pixels.reshape(1, *image.GetSize()[::-1], -1).max(-1)


def read_tags(path: Path) -> dict[str, str]:
    """3D Slicer's, which name the segments."""
    with quiet_itk(_unreadable(path)) as itk:
        header = _header(itk, path)
        return {key: header.GetMetaData(key) for key in header.GetMetaDataKeys() if key.startswith("Segment")}


def dimensions_of(path: Path) -> int:
    with quiet_itk(_unreadable(path)) as itk:
        return sum(size > 1 for size in _header(itk, path).GetSize())


def _header(itk: Any, path: Path) -> Any:
    reader = itk.ImageFileReader()
    reader.SetFileName(str(existing_file(path)))
    reader.ReadImageInformation()
    return reader


def _read(path: Path, dimensions: int) -> tuple[Array, Any]:
    with quiet_itk(_unreadable(path)) as itk:
        reader = _header(itk, path)
        size = reader.GetSize()
        if (size[dimensions:] or (1,)) != (1,) or len(size) < dimensions or min(size[:dimensions]) < dimensions:
            raise InputError(f"{path} is {' x '.join(map(str, size))} voxels. Give a {dimensions}D image.")
        _check_size(path, size)
        _refuse_cut_short(path, reader)
        image = reader.Execute()
        image = image[(slice(None),) * dimensions + (0,)] if len(size) > dimensions else image
        voxels = itk.GetArrayFromImage(image)
    # Outside its field of view an MRI scan may hold NaN.
    return np.nan_to_num(voxels, copy=False, posinf=0, neginf=0) if voxels.dtype.kind == "f" else voxels, image


def _refuse_cut_short(path: Path, reader: Any) -> None:
    """ITK's NIfTI reader would fill the rest with zeros."""
    if not reader.HasMetaDataKey("bitpix"):
        return
    wanted = float(reader.GetMetaData("vox_offset")) + np.prod(reader.GetSize()) * int(reader.GetMetaData("bitpix")) / 8
    data = path.with_suffix(".img") if path.suffix.lower() == ".hdr" else path
    try:
        with (gzip.open if data.suffix.lower() == ".gz" else open)(data, "rb") as file:
            if file.seek(0, os.SEEK_END) < wanted:
                raise EOFError
    except (EOFError, OSError, zlib.error) as error:
        raise InputError(_unreadable(path)) from error


def _check_size(path: Path, size: Sequence[int]) -> None:
    if np.prod(size, dtype=float) > MOST_VOXELS:
        raise InputError(f"{path} is {' x '.join(map(str, size))} voxels. Give a 3D volume of up to {MOST_VOXELS:,}.")


def _unreadable(path: Path) -> str:
    return f"{path} could not be read as a volume: it may be cut short. Export it again."


def read_image(path: Path, series: int | None = None) -> Volume:
    """From a file, or from a folder that holds a DICOM series. `series` chooses, from 1, if there are several."""
    if path.is_dir():
        return _read_series(path, series)
    layers, world_from_index, _ = read_layers(path)
    if layers.shape[3] > 1:
        raise InputError(
            f"{path} has {layers.shape[3]} layers, as a segmentation or a colour picture does. "
            "Load a greyscale CT or MRI volume first, and any labels over it."
        )
    return Volume(transposed(layers[..., 0].T), world_from_index)


def _read_series(folder: Path, number: int | None) -> Volume:
    from carpalknee_app.io.dicom.projections import read_pixels  # pydicom is slow to import.
    from carpalknee_app.io.dicom.series import chosen, series_in, stacked

    found = [series for series in series_in(folder) if series.is_volume and series.frames > 2]
    if not found:
        raise InputError(f"{folder} holds no CT or MRI series. Give the folder of its DICOM files.")
    series = chosen(folder, found, number)
    if len(series.paths) == 1:
        return read_image(series.paths[0])
    _check_size(folder, (series.headers[0].Columns, series.headers[0].Rows, series.frames))
    paths, world_from_index = stacked(folder, series)
    slices = [read_pixels(path, series.headers[0]) for path in paths]
    return Volume(transposed(np.concatenate(slices)), world_from_index)


def check_label_ending(path: Path) -> None:
    if not path.name.endswith((".nrrd", ".nii", ".nii.gz", ".mha")):
        raise InputError(f"{path} has no label map's ending. Use .seg.nrrd, .nrrd, .nii.gz, .nii or .mha.")


def write_labels(path: Path, labels: Volume, names: Sequence[str]) -> None:
    """Label n is `names[n - 1]`. An NRRD file also holds the names, as 3D Slicer's segments."""
    check_label_ending(path)
    with replacing(path) as draft, quiet_itk(f"{path} could not be written. Choose another place.") as itk:
        image = itk.GetImageFromArray(transposed(labels.voxels))
        image.SetSpacing(labels.spacing.tolist())
        image.SetDirection((labels.world_from_index[:3, :3] / labels.spacing).ravel().tolist())
        image.SetOrigin(labels.world_from_index[:3, 3].tolist())
        for index, name in enumerate(names if path.suffix == ".nrrd" else ()):
            for key, value in {"ID": name, "Name": name, "LabelValue": index + 1, "Layer": 0}.items():
                image.SetMetaData(f"Segment{index}_{key}", str(value))
        itk.WriteImage(image, str(draft), useCompression=True)
