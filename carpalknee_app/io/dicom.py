"""Projection X-rays in DICOM. Nothing that identifies the patient is read."""

from pathlib import Path

import numpy as np
import pydicom
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.uid import ExplicitVRLittleEndian, XRayRadiofluoroscopicImageStorage, generate_uid

from carpalknee_app.arrays import Array
from carpalknee_app.errors import InputError
from carpalknee_app.geometry.transforms import Side
from carpalknee_app.io.files import replacing
from carpalknee_app.xray.camera import Camera
from carpalknee_app.xray.run import Run

SIDES: dict[str, Side] = {"L": "left", "R": "right"}
# The file's distance is to the isocentre or the table, and the wrist lies near that.
DEPTH_DOUBT = 15.0  # mm
# With no distance, a wrist lies somewhere in the third of the beam nearest the detector.
USUAL_DEPTH, USUAL_DEPTH_DOUBT = 0.85, 0.12  # shares of the distance to the detector


def read_tags(path: Path) -> Dataset:
    try:
        tags = pydicom.dcmread(path, stop_before_pixels=True, force=True)
        if tags.get("Rows") and tags.get("Columns"):
            return tags
    except (OSError, ValueError, EOFError, NotImplementedError, pydicom.errors.BytesLengthException):
        pass
    raise InputError(f"{path} is not a DICOM, TIFF, PNG or JPEG image, or is damaged. Export it again.")


def read_pixels(path: Path, tags: Dataset) -> Array:
    """(F, rows, columns), bright where the file shows them bright."""
    import SimpleITK  # It decodes every usual codec under a free licence, and inverts MONOCHROME1.

    try:
        pixels = SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(str(path), imageIO="GDCMImageIO"))
    except RuntimeError as error:
        raise InputError(f"The pixels of {path} could not be decoded: it may be cut short. Export it again.") from error
    if tags.get("SamplesPerPixel", 1) > 1 or pixels.ndim == 4:
        pixels = pixels.max(-1)
    return pixels.reshape(-1, tags.Rows, tags.Columns)


def geometry_of(path: Path, tags: Dataset) -> tuple[Camera, float, float]:
    """The camera, a guess at the bones' depth, and its doubt."""
    # PixelSpacing may be corrected to the patient already, and would count the magnification twice.
    detector, spacing = tags.get("DistanceSourceToDetector"), tags.get("ImagerPixelSpacing")
    if not (detector and detector > 0 and np.size(spacing) == 2 and min(spacing) > 0):
        raise InputError(
            f"{path} does not give both its Distance Source to Detector and its Imager Pixel Spacing, "
            "so nothing can be measured in it. Give a camera file (--camera)."
        )
    camera = Camera(float(detector) / np.array(spacing, float)[::-1], (np.array([tags.Columns, tags.Rows]) - 1) / 2)
    patient = tags.get("DistanceSourceToPatient")
    if patient and 0 < patient <= detector:
        return camera, float(patient), DEPTH_DOUBT
    return camera, USUAL_DEPTH * float(detector), USUAL_DEPTH_DOUBT * float(detector)


def side_of(tags: Dataset) -> Side | None:
    return SIDES.get(tags.get("ImageLaterality") or tags.get("Laterality") or "")


def frame_time_of(tags: Dataset) -> float | None:
    return float(tags.FrameTime) / 1000 if tags.get("FrameTime") else None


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
    tags.PatientName, tags.PatientID = "Synthetic", "SYNTHETIC"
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
