"""A DICOM image's pixels."""

from pathlib import Path
from typing import Any

import pydicom
from pydicom.dataset import Dataset

from carpalknee_app.arrays import Array
from carpalknee_app.io.dicom.headers import DEFERRED_BYTES
from carpalknee_app.io.itk import quiet_itk

# What compressed pixel data gives as its length.
UNDEFINED_LENGTH = 0xFFFFFFFF


def read_pixels(path: Path, tags: Dataset) -> Array:
    """(F, rows, columns), bright where the file shows them bright."""
    # SimpleITK decodes every usual codec under a free licence, and inverts MONOCHROME1.
    with quiet_itk(f"The pixels of {path} could not be decoded: it may be cut short.", "Export it again.") as itk:
        if _is_cut_short(path):
            raise RuntimeError("GDCM would fill the rest with zeros")
        image = itk.ReadImage(str(path), imageIO="GDCMImageIO")
        pixels = itk.GetArrayFromImage(image)

    in_colour = tags.get("SamplesPerPixel", 1) > 1 or pixels.ndim == 4
    if in_colour:
        pixels = pixels.max(-1)
    return pixels.reshape(-1, tags.Rows, tags.Columns)


def _is_cut_short(path: Path) -> bool:
    try:
        tags = pydicom.dcmread(path, force=True, defer_size=DEFERRED_BYTES)
        pixel_data: Any = tags.get_item("PixelData", keep_deferred=True)
        if pixel_data.length == UNDEFINED_LENGTH or pixel_data.value is not None:
            return False
        return pixel_data.value_tell + pixel_data.length > path.stat().st_size
    except Exception:  # pydicom fails on a damaged file in ways that it does not list.
        return True
