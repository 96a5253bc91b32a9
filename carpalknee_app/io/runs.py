"""A run from a DICOM file, or from an image with a camera file."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageSequence

from carpalknee_app.arrays import Array
from carpalknee_app.errors import InputError
from carpalknee_app.io import dicom
from carpalknee_app.io.cameras import read_calibration
from carpalknee_app.io.files import existing_file
from carpalknee_app.xray.camera import Camera
from carpalknee_app.xray.run import Run

IMAGE_ENDINGS = (".tif", ".tiff", ".png", ".jpg", ".jpeg", ".bmp")
MOST_FRAMES, MOST_PIXELS = 2000, 1_500_000_000
SMALLEST_SIDE = 64
# A calibration's origin is on the object that was held where the limb then goes.
CALIBRATION_DEPTH_DOUBT = 0.12  # as a share of the distance to it


def needs_camera(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_ENDINGS


def read_run(path: Path, camera_file: Path | None = None) -> Run:
    """A camera file overrides a DICOM file's own geometry."""
    existing_file(path)
    if needs_camera(path):
        if camera_file is None:
            raise InputError(
                f"{path} holds no geometry, so nothing can be measured in it. Give its camera file (--camera)."
            )
        frames = _read_image(path)
        return Run(frames, *_calibrated(camera_file, path, frames.shape[1:]))
    tags = dicom.read_tags(path)
    _check_size(path, int(tags.get("NumberOfFrames") or 1), tags.Rows, tags.Columns)
    geometry = (
        _calibrated(camera_file, path, (tags.Rows, tags.Columns)) if camera_file else dicom.geometry_of(path, tags)
    )
    return Run(dicom.read_pixels(path, tags), *geometry, dicom.frame_time_of(tags), dicom.side_of(tags))


def _calibrated(camera_file: Path, image: Path, shape: tuple[int, ...]) -> tuple[Camera, float, float]:
    calibration = read_calibration(camera_file)
    if calibration.size != shape[::-1]:
        raise InputError(
            f"{camera_file} is for images of {calibration.size[0]} x {calibration.size[1]} pixels, but {image.name} "
            f"has {shape[1]} x {shape[0]}. Give the camera file of this image."
        )
    depth = float(calibration.camera_from_world[2, 3])
    if not 100 < depth < 5000:
        raise InputError(
            f"{camera_file} puts its origin {depth:g} units in front of the source. "
            "Calibrate in mm, with the origin near where the limb lies."
        )
    return calibration.camera, depth, CALIBRATION_DEPTH_DOUBT * depth


def _read_image(path: Path) -> Array:
    try:
        with Image.open(path) as image:
            _check_size(path, getattr(image, "n_frames", 1), image.height, image.width)
            grey = image.mode.startswith(("I", "F"))
            frames = np.array(
                [np.asarray(page if grey else page.convert("L")) for page in ImageSequence.Iterator(image)]
            )
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"{path} could not be read as an image: it may be cut short. Export it again.") from error
    if not np.isfinite(frames).all():
        raise InputError(f"{path} has pixels that are not numbers. Export it again as whole numbers.")
    return frames


def _check_size(path: Path, frames: int, rows: int, columns: int) -> None:
    if frames > MOST_FRAMES or frames * rows * columns > MOST_PIXELS or min(rows, columns) < SMALLEST_SIDE:
        raise InputError(
            f"{path} has {frames} frames of {columns} x {rows} pixels. A run may have up to {MOST_FRAMES} frames and "
            f"{MOST_PIXELS:,} pixels in all, and needs {SMALLEST_SIDE} a side. "
            "Export the part that you need, at full size."
        )
