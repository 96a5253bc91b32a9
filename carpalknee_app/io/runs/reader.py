"""A run from a DICOM file or folder, from images, or from a video."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.errors import InputError
from carpalknee_app.io.dicom.headers import image_tags
from carpalknee_app.io.dicom.pixels import read_pixels
from carpalknee_app.io.dicom.projections import run_of
from carpalknee_app.io.dicom.series import Series, choose_series, series_in
from carpalknee_app.io.files import entries, existing_file
from carpalknee_app.io.frames import IMAGE_ENDINGS, check_size, read_images
from carpalknee_app.io.interchange.cameras import with_camera_file
from carpalknee_app.io.runs.video import VIDEO_ENDINGS, read_video
from carpalknee_app.io.volumes.images import is_volume, read_plane
from carpalknee_app.notes import note
from carpalknee_app.studies.patient import Origin
from carpalknee_app.xray.acquisition.calibration import uncalibrated
from carpalknee_app.xray.acquisition.run import Run


def read_run(path: Path, camera_file: Path | None = None, series: int | None = None) -> Run:
    run, _ = read_run_and_origin(path, camera_file, series)
    return run


def read_run_and_origin(path: Path, camera_file: Path | None = None, series: int | None = None) -> tuple[Run, Origin]:
    """The run is not `calibrated` if the file lacks its geometry. A camera file overrides the file's own.

    `series` chooses, from 1, in a folder that holds several.
    """
    if path.name == "DICOMDIR":
        run, origin = _read_folder(path.parent, series)
    elif path.is_dir():
        run, origin = _read_folder(path, series)
    else:
        run, origin = _read_file(path)

    if camera_file:
        run = with_camera_file(run, camera_file)
    return run, origin


def _read_file(path: Path) -> tuple[Run, Origin]:
    ending = existing_file(path).suffix.lower()
    if ending in IMAGE_ENDINGS:
        return _bare_run(read_images([path])), Origin()
    if ending in VIDEO_ENDINGS:
        frames, frame_time = read_video(path)
        return _bare_run(frames, frame_time), Origin()
    if is_volume(path):
        return _bare_run(read_plane(path)), Origin()

    tags = image_tags(path)
    if tags is None:
        raise InputError(f"{path} is not a DICOM file, an image or a video, or is damaged.", "Export it again.")
    return _read_series(path, Series(paths=[path], headers=[tags]))


def _read_folder(folder: Path, number: int | None) -> tuple[Run, Origin]:
    projections = [series for series in series_in(folder) if not series.is_volume]
    if projections:
        return _read_series(folder, choose_series(folder, projections, number))

    images = [path for path in entries(folder) if path.suffix.lower() in IMAGE_ENDINGS]
    if not images:
        raise InputError(f"{folder} holds no X-ray frames.", "Give a folder of DICOM files, or of images in order.")
    if len({path.suffix.lower() for path in images}) > 1:
        raise InputError(f"{folder} holds images of several types.", "Keep only one run's frames in it.")
    return _bare_run(read_images(images)), Origin()


def _bare_run(frames: Array, frame_time: float | None = None) -> Run:
    """With no header, nothing gives the geometry, or says that no text is burned into the frames."""
    return replace(uncalibrated(frames), frame_time=frame_time, may_hold_text=True)


def _read_series(path: Path, series: Series) -> tuple[Run, Origin]:
    first = series.headers[0]
    check_size(path, series.frames, first.Rows, first.Columns)
    if first.get("LossyImageCompression") == "01":
        note(f"{path.name} was compressed with loss, which blurs fine detail.")

    parts = [read_pixels(file, tags) for file, tags in zip(series.paths, series.headers, strict=True)]
    try:
        # Joining would copy even a single part.
        frames = parts[0] if len(parts) == 1 else np.concatenate(parts)
        run = run_of(frames, series.headers)
    except (TypeError, ValueError) as error:
        raise InputError(f"{path} has a damaged header.", "Export it again.") from error
    return run, series.origin
