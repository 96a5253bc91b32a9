"""Which label of a label map is which bone."""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import numpy as np

from carpalknee_app.errors import Action, InputError
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.io.names import structure_named
from carpalknee_app.io.volumes.images import read_layers, read_tags, size_text, transposed
from carpalknee_app.io.volumes.label_map import LabelMap, Segment, are_labels, colour_table_segments, read_label_map
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.threads import fan_out
from carpalknee_app.volume.surfaces import FEWEST_VOXELS, rough_surface_of, surface_of
from carpalknee_app.volume.volume import Volume
from carpalknee_app.wrist.anatomy.bones import BONES


def read_structures(
    path: Path, names: Collection[str], labels: Mapping[str, int] | None = None, progress: Progress = SILENT
) -> dict[str, Mesh]:
    """The surfaces of those of `names` that a label map holds.

    `labels` says which value is which, in place of the file's own names or a Slicer colour table beside it.
    """
    label_map = read_label_map(path)
    segments = _match_segments(label_map, names, labels)

    def surface(name: str) -> Mesh | None:
        mask = label_map.mask(segments[name])
        if np.count_nonzero(mask) >= FEWEST_VOXELS:
            return surface_of(mask, label_map.world_from_index)
        if labels:
            raise InputError(f"{path} has no {name} with the label {segments[name].value}.", "Check the labels given.")
        return None

    present = [name for name in names if name in segments]
    meshes = fan_out(surface, present, progress)
    return {name: mesh for name, mesh in zip(present, meshes, strict=True) if mesh is not None}


def read_segments(path: Path, progress: Progress = SILENT) -> dict[str, Mesh]:
    """The surface of each of 3D Slicer's segments, whatever it is of. They are only to look at, and not faired."""
    label_map = read_label_map(path)
    meshes = {}
    for number, segment in enumerate(progress.over("Making surfaces", label_map.segments), 1):
        mask = label_map.mask(segment)
        if np.count_nonzero(mask) >= FEWEST_VOXELS:
            # Slicer lets names repeat, and hold signs that no file's name can.
            words = re.findall(r"\w+", segment.name)
            title = " ".join([str(number), *words])
            meshes[title] = rough_surface_of(mask, label_map.world_from_index)
    return meshes


def read_mask(path: Path) -> Mesh:
    """The surface of a file that holds one structure."""
    label_map = read_label_map(path)
    if len(label_map.volumes()) > 1:
        raise InputError(f"{path} is named for one bone, but holds several labels.", "Name it for its scan instead.")
    mask = label_map.layers.max(-1) != 0
    return surface_of(mask, label_map.world_from_index)


def read_numbered(path: Path, names: Sequence[str]) -> Volume:
    """A label map in which label n is `names[n - 1]`. One that names no labels must be numbered so already."""
    label_map = read_label_map(path)
    labels = None if label_map.segments else _own_numbering(label_map, names)
    segments = _match_segments(label_map, names, labels)

    # In the order in which the file lies, which is far faster.
    voxels = np.zeros(label_map.layers.shape[:3], np.uint8, order="F")
    for name, segment in segments.items():
        np.copyto(voxels, names.index(name) + 1, where=label_map.mask(segment))
    return Volume(transposed(voxels.T), label_map.world_from_index)


def _own_numbering(label_map: LabelMap, names: Sequence[str]) -> dict[str, int] | None:
    """None if any label is beyond `names`."""
    values = list(label_map.volumes())
    if all(0 < value <= len(names) for value in values):
        return {names[value - 1]: value for value in values}
    return None


def _match_segments(
    label_map: LabelMap, names: Collection[str], labels: Mapping[str, int] | None
) -> dict[str, Segment]:
    """The segment of each of `names` that is there."""
    segments = _given_segments(labels, names) if labels else _named_segments(label_map, names)

    matched: dict[str, Segment] = {}
    for segment in segments:
        name = structure_named(segment.name, names)
        if name in matched:
            raise _ask_about_labels(label_map, f"{label_map.path} has two labels for the {name}.", "Say which to use.")
        if name:
            matched[name] = segment

    if not matched:
        raise _ask_about_labels(label_map, f"{label_map.path} does not name its labels.", "Say which is which.")
    return matched


def _given_segments(labels: Mapping[str, int], names: Collection[str]) -> list[Segment]:
    for text in labels:
        if not structure_named(text, names):
            raise InputError(f"`{text}` is none of {', '.join(names)}.", "Check the labels given.")
    return [Segment(text, value) for text, value in labels.items()]


def _named_segments(label_map: LabelMap, names: Collection[str]) -> list[Segment]:
    segments = label_map.segments or colour_table_segments(label_map.path)
    if segments or tuple(names) != BONES:
        return segments

    # This is the order that CarpalKnee writes. Any other is caught when the bones do not lie as a wrist's do.
    own_order = dict(enumerate(BONES, 1))
    if label_map.volumes().keys() == own_order.keys():
        return [Segment(name, value) for value, name in own_order.items()]
    return []


def _ask_about_labels(label_map: LabelMap, cause: str, remedy: str) -> InputError:
    return InputError(cause, remedy, action=Action.NAME_LABELS, choices=_volume_texts(label_map))


def _volume_texts(label_map: LabelMap) -> dict[int, str]:
    return {value: f"{volume:.1f} mL" for value, volume in label_map.volumes().items()}


def named_structures(path: Path, names: Collection[str]) -> set[str]:
    """Those of `names` that a volume's header or its colour table gives."""
    texts = [value for key, value in read_tags(path).items() if key.endswith("_Name")]
    texts += [segment.name for segment in colour_table_segments(path)]
    structures = (structure_named(text, names) for text in texts)
    return {name for name in structures if name}


def describe_image(image: Volume) -> str:
    return f"Image: {_describe_grid(image)}, from {image.voxels.min():g} to {image.voxels.max():g}."


def describe_volume(path: Path) -> str:
    layers, world_from_index = read_layers(path)
    volume = Volume(layers[..., 0], world_from_index)
    if not are_labels(layers):
        return describe_image(volume)

    label_map = read_label_map(path)
    if label_map.segments:
        contents = [segment.name for segment in label_map.segments]
    else:
        contents = [f"{value} ({size})" for value, size in _volume_texts(label_map).items()]
    return f"Label map: {_describe_grid(volume)}, with {', '.join(contents)}."


def _describe_grid(volume: Volume) -> str:
    spacing = " x ".join(f"{step:.3g}" for step in volume.spacing)
    return f"{size_text(volume.voxels.shape)} voxels of {spacing} mm"
