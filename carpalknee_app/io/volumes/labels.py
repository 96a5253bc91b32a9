"""Which label of a label map is which bone."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.errors import Action, InputError
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.io.files import entries
from carpalknee_app.io.names import structure_named
from carpalknee_app.io.volumes.images import read_layers, read_tags, transposed
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.threads import fan_out
from carpalknee_app.volume.surfaces import FEWEST_VOXELS, rough_surface_of, surface_of
from carpalknee_app.volume.volume import Volume
from carpalknee_app.wrist.anatomy.bones import BONES

MOST_LABELS = 200  # more values than this are an image's greys


@dataclass(frozen=True, eq=False)
class _LabelMap:
    layers: Array  # (X, Y, Z, L): Slicer puts segments that overlap on separate layers
    world_from_index: Array
    segments: list[tuple[str, int, int]]  # name, layer and value

    def volumes(self) -> dict[int, float]:
        flat = self.layers.ravel("K")
        values, counts = np.unique(flat[flat != 0], return_counts=True)
        voxel = abs(np.linalg.det(self.world_from_index)) / 1000
        return dict(zip(values.tolist(), (counts * voxel).tolist(), strict=True))


def read_structures(
    path: Path, names: Collection[str], labels: Mapping[str, int] | None = None, progress: Progress = SILENT
) -> dict[str, Mesh]:
    """The surfaces of those of `names` that a label map holds.

    `labels` says which value is which, in place of the file's own names or a Slicer colour table beside it.
    """
    label_map = _read(path)
    found = _places(path, label_map, names, labels)

    def surface(name: str) -> Mesh | None:
        mask = label_map.layers[..., found[name][0]] == found[name][1]
        if np.count_nonzero(mask) >= FEWEST_VOXELS:
            return surface_of(mask, label_map.world_from_index)
        if labels:
            raise InputError(f"{path} has no {name} with the label {found[name][1]}. Check the labels given.")
        return None

    present = [name for name in names if name in found]
    return {name: mesh for name, mesh in zip(present, fan_out(surface, present, progress), strict=True) if mesh}


def read_segments(path: Path, progress: Progress = SILENT) -> dict[str, Mesh]:
    """The surface of each of 3D Slicer's segments, whatever it is of. They are only to look at, and not faired."""
    label_map, meshes = _read(path), {}
    for number, (name, layer, value) in enumerate(progress.over("Making surfaces", label_map.segments), 1):
        mask = label_map.layers[..., layer] == value
        if np.count_nonzero(mask) >= FEWEST_VOXELS:
            # Slicer lets names repeat, and hold signs that no file's name can.
            title = " ".join([str(number), *re.findall(r"\w+", name)])
            meshes[title] = rough_surface_of(mask, label_map.world_from_index)
    return meshes


def read_numbered(path: Path, names: Sequence[str]) -> Volume:
    """A label map in which label n is `names[n - 1]`. One that names no labels must be numbered so already."""
    label_map = _read(path)
    values = label_map.volumes()
    numbered = (
        {names[value - 1]: value for value in values} if all(0 < value <= len(names) for value in values) else None
    )
    voxels = np.zeros(label_map.layers.shape[:3], np.uint8, order="F")  # As the file lies, which is far faster.
    for name, (layer, value) in _places(path, label_map, names, None if label_map.segments else numbered).items():
        np.copyto(voxels, names.index(name) + 1, where=label_map.layers[..., layer] == value)
    return Volume(transposed(voxels.T), label_map.world_from_index)


def _places(
    path: Path, label_map: _LabelMap, names: Collection[str], labels: Mapping[str, int] | None
) -> dict[str, tuple[int, int]]:
    """The layer and the value of each of `names` that is there."""
    if unknown := [text for text in labels or () if not structure_named(text, names)]:
        raise InputError(f"`{unknown[0]}` is none of {', '.join(names)}. Check the labels given.")
    segments = (
        [(name, 0, value) for name, value in labels.items()] if labels else label_map.segments or _colour_table(path)
    )
    if not segments and tuple(names) == BONES and list(label_map.volumes()) == list(range(1, len(BONES) + 1)):
        # This is the order that CarpalKnee writes. Any other is caught when the bones do not lie as a wrist's do.
        segments = [(name, 0, value) for value, name in enumerate(BONES, 1)]
    found: dict[str, tuple[int, int]] = {}
    for text, layer, value in segments:
        if name := structure_named(text, names):
            if name in found:
                raise _ask_about_labels(label_map, f"{path} has two labels for the {name}.", "Say which to use.")
            found[name] = layer, value
    if not found:
        raise _ask_about_labels(label_map, f"{path} does not name its labels.", "Say which is which.")
    return found


def _ask_about_labels(label_map: _LabelMap, cause: str, remedy: str) -> InputError:
    choices = {label: f"{volume:.1f} mL" for label, volume in label_map.volumes().items()}
    return InputError(cause, remedy, action=Action.NAME_LABELS, choices=choices)


def named_structures(path: Path, names: Collection[str]) -> set[str]:
    """Those of `names` that a volume's header or its colour table gives."""
    texts = [value for key, value in read_tags(path).items() if key.endswith("_Name")]
    texts += [text for text, _, _ in _colour_table(path)]
    return {name for text in texts if (name := structure_named(text, names))}


def describe_image(image: Volume) -> str:
    return f"Image: {_grid(image)}, from {image.voxels.min():g} to {image.voxels.max():g}."


def _grid(volume: Volume) -> str:
    spacing = " x ".join(f"{step:.3g}" for step in volume.spacing)
    return f"{' x '.join(map(str, volume.voxels.shape))} voxels of {spacing} mm"


def describe_volume(path: Path) -> str:
    layers, world_from_index, _ = read_layers(path)
    if not _are_labels(layers):
        return describe_image(Volume(layers[..., 0], world_from_index))
    grid = _grid(Volume(layers[..., 0], world_from_index))
    label_map = _read(path)
    found = [name for name, _, _ in label_map.segments] or [
        f"{value} ({ml:.1f} mL)" for value, ml in label_map.volumes().items()
    ]
    return f"Label map: {grid}, with {', '.join(found)}."


def _are_labels(layers: Array) -> bool:
    sample = np.unique(layers[::3, ::3, ::3])
    return len(sample) <= MOST_LABELS and np.allclose(sample, sample.round(), atol=1e-3) and bool(layers.any())


def read_mask(path: Path) -> Mesh:
    """The surface of a file that holds one structure."""
    label_map = _read(path)
    if len(label_map.volumes()) > 1:
        raise InputError(f"{path} is named for one bone, but holds several labels. Name it for its scan instead.")
    return surface_of(label_map.layers.max(-1) != 0, label_map.world_from_index)


def _read(path: Path) -> _LabelMap:
    layers, world_from_index, tags = read_layers(path)
    if not _are_labels(layers):
        raise InputError(
            f"{path} holds no labels: it is empty, or an image. Segment the bones, and save the label map."
        )
    if layers.dtype.kind == "f":
        layers = np.rint(layers).astype(np.int32)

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
    return _LabelMap(layers, world_from_index, [each for each in segments if each[1] < layers.shape[3]])


def _colour_table(path: Path) -> list[tuple[str, int, int]]:
    tables = [each for each in entries(path.parent) if each.suffix.lower() == ".ctbl"]
    text = tables[0].read_text("utf-8-sig", errors="replace") if len(tables) == 1 else ""
    return [(name, 0, int(value)) for value, name in re.findall(r"^(\d+)\s+(\S+)", text, re.MULTILINE)]
