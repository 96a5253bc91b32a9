"""The DICOM series in a folder, such as a hospital's CD. Their files may have any names, and lie at any depth."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydicom.dataset import Dataset

from carpalknee_app.arrays import Array
from carpalknee_app.errors import Action, InputError
from carpalknee_app.geometry.transforms import compose
from carpalknee_app.io.dicom.headers import frame_count, image_tags, time_of_day
from carpalknee_app.io.dicom.origin import origin_of, patient_id_of
from carpalknee_app.io.files import files_under
from carpalknee_app.studies.patient import Origin

VOLUME_MODALITIES = ("CT", "MR")
RADIOGRAPH_MODALITIES = ("CR", "DX")
# As a share of the slices' spacing. A step that is further out than this has lost or gained a slice.
SPACING_TOLERANCE = 0.1

type _File = tuple[Path, Dataset]


@dataclass(frozen=True, eq=False)
class Series:
    paths: list[Path]
    headers: list[Dataset]

    @property
    def is_volume(self) -> bool:
        return self.headers[0].get("Modality") in VOLUME_MODALITIES

    @property
    def frames(self) -> int:
        return sum(frame_count(tags) for tags in self.headers)

    @property
    def title(self) -> str:
        tags = self.headers[0]
        parts = [str(tags.get(keyword) or "") for keyword in ("Modality", "SeriesDescription", "Laterality")]
        name = " ".join(" ".join(parts).split())
        return f"{name}, {self.frames} of {tags.Columns} x {tags.Rows}"

    @property
    def origin(self) -> Origin:
        """From the first file that gives a patient ID, if any does."""
        identified = (tags for tags in self.headers if patient_id_of(tags))
        return origin_of(next(identified, self.headers[0]))


def series_in(folder: Path) -> list[Series]:
    """A file of many frames, or a radiograph, is a series by itself. Copies of an image count once."""
    groups: dict[Hashable, dict[Hashable, _File]] = defaultdict(dict)
    for path in files_under(folder):
        tags = image_tags(path)
        if tags is None:
            continue
        image_key = (tags.get("SOPInstanceUID") or path, _patient_key(tags))
        series_key = image_key if _stands_alone(tags) else _series_key(tags)
        groups[series_key][image_key] = (path, tags)
    return [_in_order(files.values()) for files in groups.values()]


def _stands_alone(tags: Dataset) -> bool:
    return frame_count(tags) > 1 or tags.get("Modality") in RADIOGRAPH_MODALITIES


def _series_key(tags: Dataset) -> Hashable:
    """Slices of another size or direction, such as a localiser's, are set apart from the rest of their series."""
    orientation = np.array(tags.get("ImageOrientationPatient") or [], float)
    return tags.get("SeriesInstanceUID"), tags.Rows, tags.Columns, tuple(orientation.round(2))


def _patient_key(tags: Dataset) -> str:
    return patient_id_of(tags).casefold()


def _patient_keys(series: Series) -> list[str]:
    """Each ID that its files give, once."""
    keys = (_patient_key(tags) for tags in series.headers)
    return list(dict.fromkeys(key for key in keys if key))


def _in_order(files: Iterable[_File]) -> Series:
    ordered = sorted(files, key=lambda file: _rank(file[1]))
    return Series(paths=[path for path, _ in ordered], headers=[tags for _, tags in ordered])


def _rank(tags: Dataset) -> tuple[float, float]:
    number = float(tags.get("InstanceNumber") or 0)
    seconds = float(np.nan_to_num(time_of_day(tags)))
    return number, seconds


def series_titles(found: Sequence[Series]) -> dict[int, str]:
    """By number, from 1. Several patients are told apart by a number too, and never by a name or an ID."""
    keys_by_series = [_patient_keys(series) for series in found]
    patients = list(dict.fromkeys(key for keys in keys_by_series for key in keys))

    titles = {}
    for number, (series, keys) in enumerate(zip(found, keys_by_series, strict=True), 1):
        parts = [series.title]
        if len(patients) > 1:
            parts += [f"patient {patients.index(key) + 1}" for key in keys]
        titles[number] = ", ".join(parts)
    return titles


def choose_series(folder: Path, found: Sequence[Series], number: int | None) -> Series:
    """`number` counts from 1, and may be left out where there is only one series."""
    if number is None and len(found) == 1:
        number = 1
    if number is None or not 1 <= number <= len(found):
        raise InputError(
            f"{folder} holds {len(found)} series.",
            "Choose one.",
            action=Action.CHOOSE_SERIES,
            choices=series_titles(found),
        )

    series = found[number - 1]
    if len(_patient_keys(series)) > 1:
        raise InputError(
            f"The files of a series in {folder} give different patient IDs, so they may show different people.",
            "Export one patient's series again, into an empty folder.",
        )
    return series


def stack_slices(folder: Path, series: Series) -> tuple[list[Path], Array]:
    """A volume's files in the order of their slices, and its `world_from_index`. The gantry may have been tilted."""
    first = series.headers[0]
    try:
        directions = np.array(first.ImageOrientationPatient, float).reshape(2, 3)
        positions = np.array([tags.ImagePositionPatient for tags in series.headers], float)
        pixel_spacing = np.array(first.PixelSpacing, float)[::-1]
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(f"The slices in {folder} do not say where they lie.", "Export the original series.") from error

    normal = np.cross(*directions)
    order = np.argsort(positions @ normal)
    steps = np.diff(positions[order], axis=0)
    if not _are_even(steps):
        raise InputError(
            f"The slices in {folder} are unevenly spaced: some are missing or repeated.", "Export them again."
        )

    column_step, row_step = directions * pixel_spacing[:, None]
    axes = np.column_stack([column_step, row_step, steps.mean(0)])
    paths = [series.paths[index] for index in order]
    return paths, compose(axes, positions[order[0]])


def _are_even(steps: Array) -> bool:
    if len(steps) < 2:
        return False
    mean_step = steps.mean(0)
    return bool(np.abs(steps - mean_step).max() < SPACING_TOLERANCE * np.linalg.norm(mean_step))
