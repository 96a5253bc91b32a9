"""Projection X-rays in DICOM. A run keeps nothing that identifies the patient."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.uid import (
    ExplicitVRLittleEndian,
    SecondaryCaptureImageStorage,
    XRayRadiofluoroscopicImageStorage,
    generate_uid,
)

from carpalknee_app.arrays import Array
from carpalknee_app.errors import InputError
from carpalknee_app.geometry.transforms import Side
from carpalknee_app.io.dicom.headers import frame_times, tag_value
from carpalknee_app.io.dicom.shutters import open_field
from carpalknee_app.io.files import replacing
from carpalknee_app.xray.acquisition.calibration import uncalibrated, with_distances
from carpalknee_app.xray.acquisition.run import Run

SIDES: dict[str, Side] = {"L": "left", "R": "right"}
SOURCE = "the DICOM file"


def run_of(frames: Array, headers: Sequence[Dataset]) -> Run:
    """With what the headers of its files say of it. `frames` is changed in place."""
    tags = headers[0]
    # The edges of a shutter or a collimator would be the boldest in the image.
    frames[:, ~open_field(tags)] = frames.min()

    run = _with_stated_geometry(uncalibrated(frames), tags)
    times = frame_times(headers, len(frames))
    frame_time = None if times is None else float(np.median(np.diff(times)))
    return replace(run, frame_time=frame_time, times=times, side=_side(tags), may_hold_text=_may_hold_text(tags))


def _with_stated_geometry(run: Run, tags: Dataset) -> Run:
    # PixelSpacing may be corrected to the patient already, and would count the magnification twice.
    spacing = tag_value(tags, "ImagerPixelSpacing")
    detector = tag_value(tags, "DistanceSourceToDetector")

    # Machines write zeros where they do not know.
    with suppress(InputError, TypeError, ValueError):
        pixel = np.array(spacing, float).reshape(2)[::-1]
        run = with_distances(run, SOURCE, pixel=pixel, detector=float(detector))
        depth = tag_value(tags, "DistanceSourceToPatient", "DistanceSourceToIsocenter")
        run = with_distances(run, SOURCE, depth=float(depth))
    return run


def _side(tags: Dataset) -> Side | None:
    laterality = tag_value(tags, "ImageLaterality", "Laterality", "FrameLaterality")
    return SIDES.get(str(laterality).strip().upper())


def _may_hold_text(tags: Dataset) -> bool:
    """A secondary capture is often of a screen, so it may unless it says otherwise."""
    burned_in = tags.get("BurnedInAnnotation")
    if burned_in in ("YES", "NO"):
        return burned_in == "YES"
    return str(tags.get("SOPClassUID")).startswith(SecondaryCaptureImageStorage)


def write_run(path: Path, run: Run, source_to_detector: float) -> None:
    """Save a simulated run, whose camera is centred on its image."""
    tags = _simulated_header()
    pixel_spacing = source_to_detector / run.camera.focal[::-1]
    tags.ImagerPixelSpacing = [f"{spacing:.8g}" for spacing in pixel_spacing]
    tags.DistanceSourceToDetector = f"{source_to_detector:g}"
    tags.DistanceSourceToPatient = f"{run.depth:g}"
    if run.side:
        tags.Laterality = run.side[0].upper()
    if run.frame_time:
        tags.FrameTime = f"{1000 * run.frame_time:g}"
        tags.FrameIncrementPointer = "FrameTime"

    pixels = run.frames if len(run.frames) > 1 else run.frames[0]
    tags.set_pixel_data(np.ascontiguousarray(pixels), "MONOCHROME2", bits_stored=8 * pixels.itemsize)
    with replacing(path) as draft:
        tags.save_as(draft, enforce_file_format=True)


def _simulated_header() -> Dataset:
    tags = Dataset()
    tags.file_meta = FileMetaDataset()
    tags.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    tags.SOPClassUID = XRayRadiofluoroscopicImageStorage
    tags.Modality = "RF"
    tags.ImageType = ["DERIVED", "PRIMARY", "SINGLE PLANE"]
    tags.StudyInstanceUID = generate_uid()
    tags.SeriesInstanceUID = generate_uid()
    tags.PatientName = "Synthetic"
    # Any fixed ID would make all simulated wrists one patient.
    tags.PatientID = ""
    return tags
