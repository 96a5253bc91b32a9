"""The DICOM series in a folder, such as a hospital's CD. Their files may have any names, and lie at any depth."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydicom.dataset import Dataset

from carpalknee_app.arrays import Array
from carpalknee_app.errors import InputError
from carpalknee_app.geometry.transforms import compose
from carpalknee_app.io.dicom.projections import clock, frame_count, image_tags
from carpalknee_app.io.files import files_under

VOLUMES, RADIOGRAPHS = ("CT", "MR"), ("CR", "DX")
UNEVEN = 0.1  # of a slice's spacing


@dataclass(frozen=True, eq=False)
class Series:
    paths: list[Path]
    headers: list[Dataset]

    @property
    def is_volume(self) -> bool:
        return self.headers[0].get("Modality") in VOLUMES

    @property
    def frames(self) -> int:
        return sum(map(frame_count, self.headers))

    @property
    def title(self) -> str:
        tags = self.headers[0]
        name = " ".join(str(tags.get(key) or "") for key in ("Modality", "SeriesDescription", "Laterality"))
        return f"{' '.join(name.split())}, {self.frames} of {tags.Columns} x {tags.Rows}"


class SeveralSeries(InputError):
    def __init__(self, folder: Path, titles: list[str]) -> None:
        listed = "; ".join(f"{number}: {title}" for number, title in enumerate(titles, 1))
        super().__init__(f"{folder} holds {len(titles)} series. Choose one with --series. {listed}.")
        self.titles = titles


def series_in(folder: Path) -> list[Series]:
    """A file of many frames, or a radiograph, is a series by itself."""
    groups: dict[object, dict[object, tuple[Path, Dataset]]] = {}
    for path in files_under(folder):
        if tags := image_tags(path):
            image = tags.get("SOPInstanceUID") or path
            alone = frame_count(tags) > 1 or tags.get("Modality") in RADIOGRAPHS
            lie = tuple(np.round(np.array(tags.get("ImageOrientationPatient") or [], float), 2))
            key = image if alone else (tags.get("SeriesInstanceUID"), tags.Rows, tags.Columns, lie)
            groups.setdefault(key, {})[image] = path, tags
    ordered = (sorted(group.values(), key=lambda each: _order(each[1])) for group in groups.values())
    return [Series([path for path, _ in group], [tags for _, tags in group]) for group in ordered]


def _order(tags: Dataset) -> tuple[float, float]:
    return float(tags.get("InstanceNumber") or 0), float(np.nan_to_num(clock(tags)))


def chosen(folder: Path, found: list[Series], number: int | None) -> Series:
    """`number` counts from 1."""
    if len(found) == 1 and number is None:
        return found[0]
    if number is None or not 1 <= number <= len(found):
        raise SeveralSeries(folder, [series.title for series in found])
    return found[number - 1]


def stacked(folder: Path, series: Series) -> tuple[list[Path], Array]:
    """A volume's files in the order of their slices, and its `world_from_index`. The gantry may have been tilted."""
    try:
        axes = np.array(series.headers[0].ImageOrientationPatient, float).reshape(2, 3)
        places = np.array([tags.ImagePositionPatient for tags in series.headers], float)
        spacing = np.array(series.headers[0].PixelSpacing, float)[::-1]
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(f"The slices in {folder} do not say where they lie. Export the original series.") from error
    order = np.argsort(places @ np.cross(*axes))
    steps = np.diff(places[order], axis=0)
    if len(steps) < 2 or not np.abs(steps - steps.mean(0)).max() < UNEVEN * np.linalg.norm(steps.mean(0)):
        raise InputError(
            f"The slices in {folder} are unevenly spaced: some are missing or repeated. Export them again."
        )
    return [series.paths[index] for index in order], compose(
        np.column_stack([*(axes * spacing[:, None]), steps.mean(0)]), places[order[0]]
    )
