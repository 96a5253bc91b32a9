"""Camera files: MayaCam 2, as XMALab and Autoscoper write it, and JointTrack's calibration."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.errors import InputError
from carpalknee_app.geometry.transforms import compose
from carpalknee_app.io.files import read_text
from carpalknee_app.xray.acquisition.calibration import with_distances
from carpalknee_app.xray.acquisition.camera import Camera
from carpalknee_app.xray.acquisition.run import DEPTH, PIXEL, Run

SOURCE = "the camera file"
# JointTrack's camera looks along -z, with y up.
CAMERA_FROM_JOINTTRACK = np.diag([1.0, -1, -1, 1])
# As a share of the distance to it. A calibration's origin is on the object that was held where the limb then goes.
ORIGIN_UNCERTAINTY = 0.12
# In mm from the source. An origin outside these is in another unit, or nowhere near the limb.
MIN_ORIGIN_DEPTH = 100
MAX_ORIGIN_DEPTH = 5000


@dataclass(frozen=True, eq=False)
class _MayaCam:
    image_size: Array  # (2,): columns and rows
    camera: Camera
    camera_from_world: Array


def with_camera_file(run: Run, path: Path) -> Run:
    text = read_text(path).casefold()
    if "intcalib" in text:
        return _with_jointtrack(run, path, text)
    return _with_mayacam(run, path, text)


def _with_mayacam(run: Run, path: Path, text: str) -> Run:
    try:
        calibration = _parse_mayacam(text)
    except ValueError as error:
        raise InputError(
            f"{path} is no JointTrack calibration, and no MayaCam 2 camera file, which lists `image size`, "
            "`camera matrix`, `rotation` and `translation` with a point for decimals.",
            "Export it again.",
        ) from error
    _check_image_size(path, calibration.image_size, run)

    depth = float(calibration.camera_from_world[2, 3])
    if not MIN_ORIGIN_DEPTH < depth < MAX_ORIGIN_DEPTH:
        raise InputError(
            f"{path} puts its origin {depth:g} units in front of the source.",
            "Calibrate in mm, with the origin near where the limb lies.",
        )
    return replace(
        run,
        camera=calibration.camera,
        depth=depth,
        depth_uncertainty=ORIGIN_UNCERTAINTY * depth,
        camera_from_world=calibration.camera_from_world,
        detector=None,
        sources={PIXEL: SOURCE, DEPTH: f"a guess from {SOURCE}'s origin"},
        calibrated=True,
    )


def _parse_mayacam(text: str) -> _MayaCam:
    sections = re.split(r"image size|camera matrix|rotation|translation", text)[1:]
    numbers = [np.array(section.replace(",", " ").split(), float) for section in sections]
    size, intrinsic, rotation, translation = numbers
    if not np.isfinite(np.concatenate(numbers)).all():
        raise ValueError("not numbers")

    intrinsic = intrinsic.reshape(3, 3)
    rotation = rotation.reshape(3, 3)
    camera = Camera(focal=intrinsic.diagonal()[:2].copy(), centre=intrinsic[:2, 2].copy())
    is_orthogonal = np.allclose(rotation @ rotation.T, np.eye(3), atol=1e-3)
    if not (is_orthogonal and (camera.focal > 0).all()):
        raise ValueError("no camera has these numbers")
    return _MayaCam(size.reshape(2), camera, compose(rotation, translation.reshape(3)))


def _check_image_size(path: Path, size: Array, run: Run) -> None:
    rows, columns = run.frames.shape[1:]
    if tuple(size) != (columns, rows):
        raise InputError(
            f"{path} is for images of {size[0]:g} x {size[1]:g} pixels, but the run has {columns} x {rows}.",
            "Give the camera file of this run.",
        )


def _with_jointtrack(run: Run, path: Path, text: str) -> Run:
    numbers = text.split("intcalib")[1].split()
    try:
        detector, offset_across, offset_up, pixel = map(float, numbers)
        run = with_distances(run, SOURCE, pixel=pixel, detector=detector)
        offset = np.array([offset_across, -offset_up])
        if not np.isfinite(offset).all():
            raise ValueError("no offsets")
    except (ValueError, InputError) as error:
        raise InputError(
            f"{path} must give four numbers in mm after JT_INTCALIB, with a point for decimals: the distance to the "
            "detector, two offsets and the pixel size.",
            "Export it again.",
        ) from error

    camera = Camera(run.camera.focal, run.camera.centre + offset / pixel)
    return replace(run, camera=camera, camera_from_world=CAMERA_FROM_JOINTTRACK)
