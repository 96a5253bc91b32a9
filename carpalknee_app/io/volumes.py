"""3D images and label maps: NRRD, 3D Slicer's .seg.nrrd, NIfTI and MHA."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.errors import InputError
from carpalknee_app.geometry.transforms import compose
from carpalknee_app.io.files import existing_file, replacing
from carpalknee_app.volume.volume import Volume

ENDING = re.compile(r"(\.seg)?\.(nrrd|nhdr|nii|nii\.gz|mha|mhd)$", re.IGNORECASE)
MOST_VOXELS = 1_200_000_000


def is_volume(path: Path) -> bool:
    return bool(ENDING.search(path.name)) and path.is_file()


def bare_name(path: Path) -> str:
    return ENDING.sub("", path.name) if ENDING.search(path.name) else path.stem


def read_layers(path: Path) -> tuple[Array, Array, dict[str, str]]:
    """(X, Y, Z, L) voxels, `world_from_index` in LPS, and the file's tags."""
    import SimpleITK  # Slow to import, and most commands never need it.

    reader = SimpleITK.ImageFileReader()
    reader.SetFileName(str(existing_file(path)))
    try:
        reader.ReadImageInformation()
        if (
            reader.GetDimension() != 3
            or min(reader.GetSize()) < 3
            or np.prod(reader.GetSize(), dtype=float) > MOST_VOXELS
        ):
            size = " x ".join(map(str, reader.GetSize()))
            raise InputError(f"{path} is {size} voxels. Give a 3D volume of up to {MOST_VOXELS:,}.")
        image = reader.Execute()
    except RuntimeError as error:
        raise InputError(f"{path} could not be read as a volume: it may be cut short. Export it again.") from error
    layers = SimpleITK.GetArrayFromImage(image).reshape(*image.GetSize()[::-1], -1).transpose(2, 1, 0, 3)
    axes = np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing()
    return (
        layers,
        compose(axes, np.array(image.GetOrigin())),
        {key: image.GetMetaData(key) for key in image.GetMetaDataKeys()},
    )


def read_image(path: Path) -> Volume:
    layers, world_from_index, _ = read_layers(path)
    if layers.shape[3] > 1:
        raise InputError(f"{path} has {layers.shape[3]} values in each voxel. Give a greyscale CT or MRI volume.")
    return Volume(np.ascontiguousarray(layers[..., 0]), world_from_index)


def check_label_ending(path: Path) -> None:
    if not path.name.endswith((".nrrd", ".nii", ".nii.gz", ".mha")):
        raise InputError(f"{path} has no label map's ending. Use .seg.nrrd, .nrrd, .nii.gz, .nii or .mha.")


def write_labels(path: Path, labels: Volume, names: Sequence[str]) -> None:
    """Label n is `names[n - 1]`. An NRRD file also holds the names, as 3D Slicer's segments."""
    import SimpleITK

    check_label_ending(path)
    image = SimpleITK.GetImageFromArray(labels.voxels.T)
    image.SetSpacing(labels.spacing.tolist())
    image.SetDirection((labels.world_from_index[:3, :3] / labels.spacing).ravel().tolist())
    image.SetOrigin(labels.world_from_index[:3, 3].tolist())
    for index, name in enumerate(names if path.suffix == ".nrrd" else ()):
        for key, value in {"ID": name, "Name": name, "LabelValue": index + 1, "Layer": 0}.items():
            image.SetMetaData(f"Segment{index}_{key}", str(value))
    with replacing(path) as draft:
        try:
            SimpleITK.WriteImage(image, str(draft), useCompression=True)
        except RuntimeError as error:
            raise OSError("the disk refused it") from error
