"""A label map as its file has it: the voxels, and the names that the file gives its labels."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.errors import InputError
from carpalknee_app.io.files import entries
from carpalknee_app.io.volumes.images import read_layers, read_tags

# More values than this are an image's greys.
MAX_LABELS = 200
# Every third voxel along each axis is enough to tell labels from greys.
SAMPLE_STEP = 3
MM3_IN_ML = 1000


@dataclass(frozen=True)
class Segment:
    name: str
    value: int
    layer: int = 0


@dataclass(frozen=True, eq=False)
class LabelMap:
    path: Path
    layers: Array  # (X, Y, Z, L): Slicer puts segments that overlap on separate layers
    world_from_index: Array
    segments: list[Segment]  # those that the file itself names

    def mask(self, segment: Segment) -> Array:
        return self.layers[..., segment.layer] == segment.value

    def volumes(self) -> dict[int, float]:
        """Each label's, in mL."""
        voxels = self.layers.ravel("K")
        values, counts = np.unique(voxels[voxels != 0], return_counts=True)
        voxel_volume = abs(np.linalg.det(self.world_from_index)) / MM3_IN_ML
        return dict(zip(values.tolist(), (counts * voxel_volume).tolist(), strict=True))


def read_label_map(path: Path) -> LabelMap:
    layers, world_from_index = read_layers(path)
    if not are_labels(layers):
        raise InputError(
            f"{path} holds no labels: it is empty, or an image.", "Segment the bones, and save the label map."
        )
    if layers.dtype.kind == "f":
        layers = np.rint(layers).astype(np.int32)

    segments = [segment for segment in _slicer_segments(read_tags(path)) if segment.layer < layers.shape[3]]
    return LabelMap(path, layers, world_from_index, segments)


def are_labels(layers: Array) -> bool:
    values = np.unique(layers[::SAMPLE_STEP, ::SAMPLE_STEP, ::SAMPLE_STEP])
    if len(values) > MAX_LABELS:
        return False
    are_whole = np.allclose(values, values.round(), atol=1e-3)
    return are_whole and bool(layers.any())


def _slicer_segments(tags: dict[str, str]) -> list[Segment]:
    segments = []
    for key, name in tags.items():
        if match := re.fullmatch(r"Segment(\d+)_Name", key):
            number = match[1]
            # Before Slicer 4.11 each segment had a layer to itself, and the value 1.
            layer = tags.get(f"Segment{number}_Layer", number)
            value = tags.get(f"Segment{number}_LabelValue", 1)
            segments.append(Segment(name, value=int(value), layer=int(layer)))
    return segments


def colour_table_segments(path: Path) -> list[Segment]:
    """From the Slicer colour table beside a label map, if there is exactly one."""
    tables = [entry for entry in entries(path.parent) if entry.suffix.lower() == ".ctbl"]
    if len(tables) != 1:
        return []
    text = tables[0].read_text("utf-8-sig", errors="replace")
    rows = re.findall(r"^(\d+)\s+(\S+)", text, re.MULTILINE)
    return [Segment(name, int(value)) for value, name in rows]
