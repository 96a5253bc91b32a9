"""Label maps: NRRD, 3D Slicer's .seg.nrrd, NIfTI and MHA."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.errors import InputError
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.transforms import compose
from carpalknee_app.io.files import entries, existing_file
from carpalknee_app.io.names import structure_named
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.threads import fan_out
from carpalknee_app.volume.surfaces import surface_of

ENDING = re.compile(r"(\.seg)?\.(nrrd|nhdr|nii|nii\.gz|mha|mhd)$", re.IGNORECASE)
MOST_VOXELS = 1_200_000_000
MOST_LABELS = 1000  # more values than this are an image's greys
FEWEST_VOXELS = 20


class UnnamedLabels(InputError):
    """The file does not say which label is which bone. `volumes` gives each label's size in mL."""

    def __init__(self, path: Path, volumes: dict[int, float], wanted: Collection[str]) -> None:
        found = ", ".join(f"{label} ({volume:.1f} mL)" for label, volume in volumes.items())
        example = ",".join(f"{name}={label}" for name, label in zip(wanted, volumes, strict=False))
        super().__init__(
            f"{path} does not name its labels, which are {found}. Say which is which, as in --labels {example}."
        )
        self.volumes = volumes


@dataclass(frozen=True, eq=False)
class _LabelMap:
    layers: Array  # (X, Y, Z, L): Slicer puts segments that overlap on separate layers
    world_from_index: Array
    segments: list[tuple[str, int, int]]  # name, layer and value

    def volumes(self) -> dict[int, float]:
        values, counts = np.unique(self.layers[self.layers != 0], return_counts=True)
        voxel = abs(np.linalg.det(self.world_from_index)) / 1000
        return dict(zip(values.tolist(), (counts * voxel).tolist(), strict=True))


def is_label_map(path: Path) -> bool:
    return bool(ENDING.search(path.name)) and path.is_file()


def bare_name(path: Path) -> str:
    return ENDING.sub("", path.name) if ENDING.search(path.name) else path.stem


def read_structures(
    path: Path, names: Collection[str], labels: Mapping[str, int] | None = None, progress: Progress = SILENT
) -> dict[str, Mesh]:
    """The surfaces of those of `names` that a label map holds.

    `labels` says which value is which, in place of the file's own names or a Slicer colour table beside it.
    """
    if unknown := [text for text in labels or () if not structure_named(text, names)]:
        raise InputError(f"`{unknown[0]}` is none of {', '.join(names)}. Check the labels given.")
    label_map = _read(path)
    segments = (
        [(name, 0, value) for name, value in labels.items()] if labels else label_map.segments or _colour_table(path)
    )
    found: dict[str, tuple[int, int]] = {}
    for text, layer, value in segments:
        if name := structure_named(text, names):
            if name in found:
                raise InputError(
                    f"{path} has two labels for the {name}. Say which to use, as in --labels {name}={value}."
                )
            found[name] = layer, value
    if not found:
        raise UnnamedLabels(path, label_map.volumes(), names)

    def surface(name: str) -> Mesh | None:
        mask = label_map.layers[..., found[name][0]] == found[name][1]
        if np.count_nonzero(mask) >= FEWEST_VOXELS:
            return surface_of(mask, label_map.world_from_index)
        if labels:
            raise InputError(f"{path} has no {name} with the label {found[name][1]}. Check the labels given.")
        return None

    present = [name for name in names if name in found]
    return {name: mesh for name, mesh in zip(present, fan_out(surface, present, progress), strict=True) if mesh}


def describe_labels(path: Path) -> str:
    label_map = _read(path)
    size = " x ".join(map(str, label_map.layers.shape[:3]))
    spacing = " x ".join(f"{step:.3g}" for step in np.linalg.norm(label_map.world_from_index[:3, :3], axis=0))
    found = [name for name, _, _ in label_map.segments] or [
        f"{value} ({ml:.1f} mL)" for value, ml in label_map.volumes().items()
    ]
    return f"Label map: {size} voxels of {spacing} mm, with {', '.join(found)}."


def read_mask(path: Path) -> Mesh:
    """The surface of a file that holds one structure."""
    label_map = _read(path)
    if len(label_map.volumes()) > 1:
        raise InputError(f"{path} is named for one bone, but holds several labels. Name it for its scan instead.")
    return surface_of(label_map.layers.max(-1) != 0, label_map.world_from_index)


def _read(path: Path) -> _LabelMap:
    import SimpleITK  # Slow to import, and most commands never need it.

    reader = SimpleITK.ImageFileReader()
    reader.SetFileName(str(existing_file(path)))
    try:
        reader.ReadImageInformation()
        if reader.GetDimension() != 3 or np.prod(reader.GetSize(), dtype=float) > MOST_VOXELS:
            size = " x ".join(map(str, reader.GetSize()))
            raise InputError(f"{path} is {size} voxels. A label map must be 3D, with up to {MOST_VOXELS:,}. Crop it.")
        image = reader.Execute()
    except RuntimeError as error:
        raise InputError(f"{path} could not be read as a label map: it may be cut short. Export it again.") from error
    layers = SimpleITK.GetArrayFromImage(image).reshape(*image.GetSize()[::-1], -1).transpose(2, 1, 0, 3)
    sample = np.unique(layers[::3, ::3, ::3])
    if (
        len(sample) > MOST_LABELS
        or not np.allclose(sample, sample.round(), atol=1e-3)
        or np.count_nonzero(layers) < FEWEST_VOXELS
    ):
        raise InputError(
            f"{path} holds no labels: it is empty, or an image. Segment the bones, and save the label map."
        )
    if layers.dtype.kind == "f":
        layers = np.rint(layers).astype(np.int32)

    tags = {key: image.GetMetaData(key) for key in image.GetMetaDataKeys()}
    prefixes = [key.removesuffix("_Name") for key in tags if re.fullmatch(r"Segment\d+_Name", key)]
    # Before Slicer 4.11 each segment had a layer to itself, and the value 1.
    segments = [
        (
            tags[f"{prefix}_Name"],
            int(tags.get(f"{prefix}_Layer", prefix.removeprefix("Segment"))),
            int(tags.get(f"{prefix}_LabelValue", 1)),
        )
        for prefix in prefixes
    ]
    axes = np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing()
    return _LabelMap(
        layers, compose(axes, np.array(image.GetOrigin())), [each for each in segments if each[1] < layers.shape[3]]
    )


def _colour_table(path: Path) -> list[tuple[str, int, int]]:
    tables = [each for each in entries(path.parent) if each.suffix.lower() == ".ctbl"]
    text = tables[0].read_text("utf-8-sig", errors="replace") if len(tables) == 1 else ""
    return [(name, 0, int(value)) for value, name in re.findall(r"^(\d+)\s+(\S+)", text, re.MULTILINE)]
