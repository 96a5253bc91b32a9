"""A run from a DICOM file or folder, from images, or from a video."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from carpalknee_app.errors import InputError
from carpalknee_app.io.dicom import projections as dicom
from carpalknee_app.io.dicom.series import Series, chosen, series_in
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
    return read_run_and_origin(path, camera_file, series)[0]


def read_run_and_origin(path: Path, camera_file: Path | None = None, series: int | None = None) -> tuple[Run, Origin]:
    """It is not `calibrated` if the file lacks its geometry. A camera file overrides the file's own.

    `series` chooses, from 1, in a folder that holds several.
    """
    run, origin = (
        _read_folder(path.parent if path.name == "DICOMDIR" else path, series)
        if path.is_dir() or path.name == "DICOMDIR"
        else _read_file(path)
    )
    return with_camera_file(run, camera_file) if camera_file else run, origin


def _read_file(path: Path) -> tuple[Run, Origin]:
    ending = existing_file(path).suffix.lower()
    if ending in IMAGE_ENDINGS:
        return replace(uncalibrated(read_images([path])), may_hold_text=True), Origin()
    if ending in VIDEO_ENDINGS:
        frames, frame_time = read_video(path)
        return replace(uncalibrated(frames), frame_time=frame_time, may_hold_text=True), Origin()
    if is_volume(path):
        return replace(uncalibrated(read_plane(path)), may_hold_text=True), Origin()
    if (tags := dicom.image_tags(path)) is None:
        raise InputError(f"{path} is not a DICOM file, an image or a video, or is damaged. Export it again.")
    return _read_series(path, Series([path], [tags]))


def _read_folder(folder: Path, number: int | None) -> tuple[Run, Origin]:
    if found := [series for series in series_in(folder) if not series.is_volume]:
        return _read_series(folder, chosen(folder, found, number))
    if images := [path for path in entries(folder) if path.suffix.lower() in IMAGE_ENDINGS]:
        if len({path.suffix.lower() for path in images}) > 1:
            raise InputError(f"{folder} holds images of several types. Keep only one run's frames in it.")
        return replace(uncalibrated(read_images(images)), may_hold_text=True), Origin()
    raise InputError(f"{folder} holds no X-ray frames. Give a folder of DICOM files, or of images in order.")


def _read_series(path: Path, series: Series) -> tuple[Run, Origin]:
    tags = series.headers[0]
    check_size(path, series.frames, tags.Rows, tags.Columns)
    if tags.get("LossyImageCompression") == "01":
        note(f"{path.name} was compressed with loss, which blurs fine detail.")
    frames = list(map(dicom.read_pixels, series.paths, series.headers, strict=False))
    try:
        return dicom.run_of(frames[0] if len(frames) == 1 else np.concatenate(frames), series.headers), series.origin
    except (TypeError, ValueError) as error:
        raise InputError(f"{path} has a damaged header. Export it again.") from error
