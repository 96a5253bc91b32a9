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

VOLUME_ENDING = re.compile(r"(\.seg)?\.(nrrd|nhdr|nii|nii\.gz|mha|mhd|hdr)$", re.IGNORECASE)
LABEL_MAP_ENDINGS = (".nrrd", ".nii", ".nii.gz", ".mha")
# A whole volume is held in memory, so a larger one is refused from its header.
MAX_VOXELS = 1_200_000_000
# A series of fewer is a scout view.
MIN_SLICES = 3


def is_volume(path: Path) -> bool:
    return bool(VOLUME_ENDING.search(path.name)) and path.is_file()


def bare_name(path: Path) -> str:
    """Without its ending, which for a volume may have two parts."""
    if VOLUME_ENDING.search(path.name):
        return VOLUME_ENDING.sub("", path.name)
    return path.stem


def transposed(voxels: Array) -> Array:
    """A contiguous copy of `voxels.T`. A plane at a time stays in the cache, which is several times as fast."""
    result = np.empty(voxels.shape[::-1], voxels.dtype)
    for row in range(voxels.shape[1]):
        result[:, row] = voxels[:, row].copy().T
    return result


def read_image(path: Path, series: int | None = None) -> Volume:
    """From a file, or from a folder that holds a DICOM series. `series` chooses, from 1, if there are several."""
    if path.is_dir():
        return _read_series(path, series)

    layers, world_from_index = read_layers(path)
    layer_count = layers.shape[3]
    if layer_count > 1:
        raise InputError(
            f"{path} has {layer_count} layers, as a segmentation or a colour picture does.",
            "Load a greyscale CT or MRI volume first, and any labels over it.",
        )
    return Volume(transposed(layers[..., 0].T), world_from_index)


def _read_series(folder: Path, number: int | None) -> Volume:
    # pydicom is slow to import.
    from carpalknee_app.io.dicom.pixels import read_pixels
    from carpalknee_app.io.dicom.series import choose_series, series_in, stack_slices

    found = [series for series in series_in(folder) if series.is_volume and series.frames >= MIN_SLICES]
    if not found:
        raise InputError(f"{folder} holds no CT or MRI series.", "Give the folder of its DICOM files.")
    series = choose_series(folder, found, number)
    if len(series.paths) == 1:
        return read_image(series.paths[0])

    first = series.headers[0]
    _check_size(folder, (first.Columns, first.Rows, series.frames))
    paths, world_from_index = stack_slices(folder, series)
    slices = [read_pixels(path, first) for path in paths]
    return Volume(transposed(np.concatenate(slices)), world_from_index)


def read_layers(path: Path) -> tuple[Array, Array]:
    """(X, Y, Z, L) voxels, and `world_from_index` in LPS."""
    voxels, image = _read(path, dimensions=3)
    is_analyze = path.suffix.lower() in (".hdr", ".img") and image.GetMetaData("nifti_type") == "0"
    if is_analyze:
        note(f"{path.name} is an Analyze file, which does not say which side is left. Check the side.")

    columns, rows, slices = image.GetSize()
    layers = voxels.reshape(slices, rows, columns, -1).transpose(2, 1, 0, 3)
    axes = np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing()
    return layers, compose(axes, np.array(image.GetOrigin()))


def read_plane(path: Path) -> Array:
    """(1, rows, columns), of a 2D image in a volume's format."""
    pixels, image = _read(path, dimensions=2)
    columns, rows = image.GetSize()
    return pixels.reshape(1, rows, columns, -1).max(-1)


def read_tags(path: Path) -> dict[str, str]:
    """3D Slicer's, which name the segments."""
    with quiet_itk(*_unreadable(path)) as itk:
        reader = _read_header(itk, path)
        return {key: reader.GetMetaData(key) for key in reader.GetMetaDataKeys() if key.startswith("Segment")}


def dimensions_of(path: Path) -> int:
    with quiet_itk(*_unreadable(path)) as itk:
        return sum(length > 1 for length in _read_header(itk, path).GetSize())


def _read(path: Path, *, dimensions: int) -> tuple[Array, Any]:
    """The voxels in the file's own order, and SimpleITK's image."""
    with quiet_itk(*_unreadable(path)) as itk:
        reader = _read_header(itk, path)
        size = reader.GetSize()
        _check_dimensions(path, size, dimensions)
        _check_size(path, size)
        _check_whole(path, reader)

        image = reader.Execute()
        if len(size) > dimensions:
            whole_axes = (slice(None),) * dimensions
            image = image[*whole_axes, 0]
        voxels = itk.GetArrayFromImage(image)

    if voxels.dtype.kind == "f":
        # Outside its field of view an MRI scan may hold NaN.
        voxels = np.nan_to_num(voxels, copy=False, posinf=0, neginf=0)
    return voxels, image


def _read_header(itk: Any, path: Path) -> Any:
    reader = itk.ImageFileReader()
    reader.SetFileName(str(existing_file(path)))
    reader.ReadImageInformation()
    return reader


def _check_dimensions(path: Path, size: tuple[int, ...], dimensions: int) -> None:
    """One more axis is allowed if its length is 1, as a single time point's is."""
    has_extra_axes = size[dimensions:] not in ((), (1,))
    is_flat = len(size) < dimensions or min(size[:dimensions]) < dimensions
    if has_extra_axes or is_flat:
        raise InputError(f"{path} is {size_text(size)} voxels.", f"Give a {dimensions}D image.")


def _check_size(path: Path, size: Sequence[int]) -> None:
    if np.prod(size, dtype=float) > MAX_VOXELS:
        raise InputError(f"{path} is {size_text(size)} voxels.", f"Give a 3D volume of up to {MAX_VOXELS:,}.")


def _check_whole(path: Path, reader: Any) -> None:
    """ITK's NIfTI reader would fill the rest of a file that is cut short with zeros."""
    if not reader.HasMetaDataKey("bitpix"):
        return
    header_bytes = float(reader.GetMetaData("vox_offset"))
    voxel_bytes = np.prod(reader.GetSize()) * int(reader.GetMetaData("bitpix")) / 8

    data_path = path.with_suffix(".img") if path.suffix.lower() == ".hdr" else path
    open_file = gzip.open if data_path.suffix.lower() == ".gz" else open
    try:
        with open_file(data_path, "rb") as file:
            if file.seek(0, os.SEEK_END) < header_bytes + voxel_bytes:
                raise EOFError
    except (EOFError, OSError, zlib.error) as error:
        raise InputError(*_unreadable(path)) from error


def _unreadable(path: Path) -> tuple[str, str]:
    """The cause and the remedy."""
    return f"{path} could not be read as a volume: it may be cut short.", "Export it again."


def size_text(size: Sequence[int]) -> str:
    return " x ".join(map(str, size))


def check_label_ending(path: Path) -> None:
    if not path.name.endswith(LABEL_MAP_ENDINGS):
        raise InputError(f"{path} has no label map's ending.", "Use .seg.nrrd, .nrrd, .nii.gz, .nii or .mha.")


def write_labels(path: Path, labels: Volume, names: Sequence[str]) -> None:
    """Label n is `names[n - 1]`. An NRRD file also holds the names, as 3D Slicer's segments."""
    check_label_ending(path)
    directions = labels.world_from_index[:3, :3] / labels.spacing
    origin = labels.world_from_index[:3, 3]

    with replacing(path) as draft, quiet_itk(f"{path} could not be written.", "Choose another place.") as itk:
        image = itk.GetImageFromArray(transposed(labels.voxels))
        image.SetSpacing(labels.spacing.tolist())
        image.SetDirection(directions.ravel().tolist())
        image.SetOrigin(origin.tolist())
        if path.suffix == ".nrrd":
            _name_segments(image, names)
        itk.WriteImage(image, str(draft), useCompression=True)


def _name_segments(image: Any, names: Sequence[str]) -> None:
    for index, name in enumerate(names):
        segment = {"ID": name, "Name": name, "LabelValue": index + 1, "Layer": 0}
        for key, value in segment.items():
            image.SetMetaData(f"Segment{index}_{key}", str(value))
