"""Projection X-rays in DICOM. Nothing that identifies the patient is kept."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from PIL import Image, ImageDraw
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.uid import ExplicitVRLittleEndian, XRayRadiofluoroscopicImageStorage, generate_uid
from pydicom.valuerep import DT, TM

from carpalknee_app.arrays import Array
from carpalknee_app.errors import InputError
from carpalknee_app.geometry.transforms import Side
from carpalknee_app.io.files import replacing
from carpalknee_app.io.itk import quiet_itk
from carpalknee_app.xray.acquisition.calibration import uncalibrated, with_distances
from carpalknee_app.xray.acquisition.run import Run

SIDES: dict[str, Side] = {"L": "left", "R": "right"}
SOURCE = "the DICOM file"
SECONDARY_CAPTURE = "1.2.840.10008.5.1.4.1.1.7"
# Each is the tag of the shapes, and those of the edges, the circle's centre and radius, and the polygon.
MASKS = [
    (
        f"{kind}Shape",
        [f"{kind}{edge}Edge" for edge in ("LeftVertical", "RightVertical", "UpperHorizontal", "LowerHorizontal")],
        [f"CenterOfCircular{kind}", f"RadiusOfCircular{kind}"],
        [f"VerticesOfThePolygonal{kind}"],
    )
    for kind in ("Shutter", "Collimator")
]
# pydicom would quote a malformed value, which may be the patient's name.
warnings.filterwarnings("ignore", module="pydicom")
pydicom.config.logger.disabled = True


def image_tags(path: Path) -> Dataset | None:
    """The header, if the file is a DICOM image."""
    with suppress(Exception):  # Any file may be tried, and pydicom fails on others in ways that it does not list.
        tags = pydicom.dcmread(path, stop_before_pixels=True, force=True, defer_size=4096)
        if tags.get("Rows") and tags.get("Columns"):
            return tags
    return None


def frame_count(tags: Dataset) -> int:
    return int(tags.get("NumberOfFrames") or 1)


def read_pixels(path: Path, tags: Dataset) -> Array:
    """(F, rows, columns), bright where the file shows them bright."""
    # SimpleITK decodes every usual codec under a free licence, and inverts MONOCHROME1.
    with quiet_itk(f"The pixels of {path} could not be decoded: it may be cut short. Export it again.") as itk:
        if _cut_short(path):
            raise RuntimeError("GDCM would fill the rest with zeros")
        pixels = itk.GetArrayFromImage(itk.ReadImage(str(path), imageIO="GDCMImageIO"))
    if tags.get("SamplesPerPixel", 1) > 1 or pixels.ndim == 4:
        pixels = pixels.max(-1)
    return pixels.reshape(-1, tags.Rows, tags.Columns)


def _cut_short(path: Path) -> bool:
    with suppress(Exception):
        raw: Any = pydicom.dcmread(path, force=True, defer_size=4096).get_item("PixelData", keep_deferred=True)
        return raw.length != 0xFFFFFFFF and raw.value is None and raw.value_tell + raw.length > path.stat().st_size
    return True


def run_of(frames: Array, headers: Sequence[Dataset]) -> Run:
    """With what the headers of its files say of it."""
    tags, shown = headers[0], _unshuttered(headers[0])
    frames[:, ~shown] = frames.min()
    run, burned = uncalibrated(frames), tags.get("BurnedInAnnotation")
    # PixelSpacing may be corrected to the patient already, and would count the magnification twice.
    detector, spacing = _value(tags, "DistanceSourceToDetector"), _value(tags, "ImagerPixelSpacing")
    with suppress(InputError, TypeError, ValueError):  # Machines write zeros where they do not know.
        run = with_distances(run, SOURCE, pixel=np.array(spacing, float).reshape(2)[::-1], detector=float(detector))
        run = with_distances(
            run, SOURCE, depth=float(_value(tags, "DistanceSourceToPatient", "DistanceSourceToIsocenter"))
        )
    times = _times(headers, len(frames))
    captured = str(tags.get("SOPClassUID")).startswith(SECONDARY_CAPTURE)
    return replace(
        run,
        frame_time=None if times is None else float(np.median(np.diff(times))),
        times=times,
        side=SIDES.get(str(_value(tags, "ImageLaterality", "Laterality", "FrameLaterality")).strip().upper()),
        may_hold_text=burned == "YES" or (burned != "NO" and captured),
    )


def _value(tags: Dataset, *keywords: str, frame: int = 0) -> Any:
    """An enhanced file keeps it in the frame's functional groups, or in the shared ones."""
    groups = [
        *tags.get("PerFrameFunctionalGroupsSequence", [])[frame : frame + 1],
        *tags.get("SharedFunctionalGroupsSequence", []),
    ]
    places = [*(item for group in groups for element in group if element.VR == "SQ" for item in element.value), tags]
    values = (place.get(keyword) for place in places for keyword in keywords)
    return next((value for value in values if value is not None and value != ""), None)


def clock(tags: Dataset, frame: int = 0) -> float:
    """Seconds into the day at which a frame was taken, or NaN. Only their differences are kept."""
    for keyword, kind in (("FrameAcquisitionDateTime", DT), ("ContentTime", TM), ("AcquisitionTime", TM)):
        with suppress(ValueError, TypeError):
            if time := kind(_value(tags, keyword, frame=frame)):
                return 3600 * time.hour + 60 * time.minute + time.second + time.microsecond / 1e6
    return np.nan


def _times(headers: Sequence[Dataset], count: int) -> Array | None:
    tags = headers[0]
    stamps = np.array([clock(each, frame) for each in headers for frame in range(frame_count(each))])
    steps = np.cumsum(np.array(tags.get("FrameTimeVector") or [], float)) / 1000
    even = [float(tags.get("FrameTime") or 0) / 1000, 1 / float(tags.get("CineRate") or np.inf)]
    for times in (steps, even[0] * np.arange(count), (stamps - stamps[0]) % 86400, even[1] * np.arange(count)):
        if len(times) == count > 1 and (np.diff(times) > 0).all():
            return times - times[0]
    return None


def _unshuttered(tags: Dataset) -> Array:
    """The edges of a shutter or a collimator would be the boldest in the image. Their tags count from 1."""
    shown = np.ones((tags.Rows, tags.Columns), bool)
    for shapes, *parts in MASKS:
        for shape, keywords in zip(("RECTANGULAR", "CIRCULAR", "POLYGONAL"), parts, strict=True):
            values = [_value(tags, keyword) for keyword in keywords]
            if shape in str(_value(tags, shapes)) and None not in values:
                with suppress(ValueError):
                    inside = _inside(shape, np.hstack(values).astype(float), shown.shape)
                    shown &= inside if inside.mean() > 0.01 else True
    return shown


def _inside(shape: str, numbers: Array, size: tuple[int, ...]) -> Array:
    pen = ImageDraw.Draw(mask := Image.new("1", (size[1], size[0])))
    if shape == "RECTANGULAR":
        pen.rectangle((numbers[[0, 2, 1, 3]] - 1).tolist(), 1)
    elif shape == "CIRCULAR":
        pen.circle((numbers[1::-1] - 1).tolist(), numbers[2], 1)
    else:
        pen.polygon((numbers.reshape(-1, 2)[:, ::-1] - 1).ravel().tolist(), 1)
    return np.array(mask)


def write_run(path: Path, run: Run, source_to_detector: float) -> None:
    """Save a simulated run, whose camera is centred on its image."""
    tags = Dataset()
    tags.file_meta = FileMetaDataset()
    tags.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    tags.SOPClassUID, tags.Modality, tags.ImageType = (
        XRayRadiofluoroscopicImageStorage,
        "RF",
        ["DERIVED", "PRIMARY", "SINGLE PLANE"],
    )
    tags.StudyInstanceUID, tags.SeriesInstanceUID = generate_uid(), generate_uid()
    tags.PatientName, tags.PatientID = "Synthetic", ""
    tags.DistanceSourceToDetector, tags.DistanceSourceToPatient = f"{source_to_detector:g}", f"{run.depth:g}"
    tags.ImagerPixelSpacing = [f"{spacing:.8g}" for spacing in source_to_detector / run.camera.focal[::-1]]
    if run.side:
        tags.Laterality = run.side[0].upper()
    if run.frame_time:
        tags.FrameTime, tags.FrameIncrementPointer = f"{1000 * run.frame_time:g}", "FrameTime"
    frames = run.frames if len(run.frames) > 1 else run.frames[0]
    tags.set_pixel_data(np.ascontiguousarray(frames), "MONOCHROME2", 8 * run.frames.itemsize)
    with replacing(path) as draft:
        tags.save_as(draft, enforce_file_format=True)
