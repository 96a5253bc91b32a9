"""Camera files: MayaCam 2, as XMALab and Autoscoper write it, and JointTrack's calibration."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from carpalknee_app.errors import InputError
from carpalknee_app.geometry.transforms import compose
from carpalknee_app.io.files import read_text
from carpalknee_app.xray.acquisition.calibration import with_distances
from carpalknee_app.xray.acquisition.camera import Camera
from carpalknee_app.xray.acquisition.run import DEPTH, PIXEL, Run

# JointTrack's camera looks along -z, with y up.
CAMERA_FROM_JOINTTRACK = np.diag([1.0, -1, -1, 1])
# A calibration's origin is on the object that was held where the limb then goes.
ORIGIN_DOUBT = 0.12  # as a share of the distance to it
SOURCE = "the camera file"


def with_camera_file(run: Run, path: Path) -> Run:
    text = read_text(path).casefold()
    if "intcalib" in text:
        return _with_jointtrack(run, path, text)
    sections = re.split(r"image size|camera matrix|rotation|translation", text)[1:]
    try:
        size, intrinsic, rotation, translation = (
            np.array(section.replace(",", " ").split(), float).reshape(shape)
            for section, shape in zip(sections, [2, (3, 3), (3, 3), 3], strict=True)
        )
        focal, turns = intrinsic.diagonal()[:2].copy(), np.allclose(rotation @ rotation.T, np.eye(3), atol=1e-3)
        if not (np.isfinite(np.r_[size, intrinsic.ravel(), translation]).all() and (focal > 0).all() and turns):
            raise ValueError("no camera has these numbers")
    except ValueError as error:
        raise InputError(
            f"{path} is no JointTrack calibration, and no MayaCam 2 camera file, which lists `image size`, "
            "`camera matrix`, `rotation` and `translation` with a point for decimals. Export it again."
        ) from error
    rows, columns = run.frames.shape[1:]
    if tuple(size) != (columns, rows):
        raise InputError(
            f"{path} is for images of {size[0]:g} x {size[1]:g} pixels, but the run has {columns} x {rows}. "
            "Give the camera file of this run."
        )
    depth = float(translation[2])
    if not 100 < depth < 5000:
        raise InputError(
            f"{path} puts its origin {depth:g} units in front of the source. "
            "Calibrate in mm, with the origin near where the limb lies."
        )
    return replace(
        run,
        camera=Camera(focal, intrinsic[:2, 2].copy()),
        depth=depth,
        depth_uncertainty=ORIGIN_DOUBT * depth,
        camera_from_world=compose(rotation, translation),
        detector=None,
        sources={PIXEL: SOURCE, DEPTH: f"a guess from {SOURCE}'s origin"},
        calibrated=True,
    )


def _with_jointtrack(run: Run, path: Path, text: str) -> Run:
    try:
        detector, across, up, pixel = map(float, text.split("intcalib")[1].split())
        run = with_distances(run, SOURCE, pixel=pixel, detector=detector)
        if not np.isfinite([across, up]).all():
            raise ValueError("no offsets")
    except (ValueError, InputError) as error:
        raise InputError(
            f"{path} must give four numbers in mm after JT_INTCALIB, with a point for decimals: the distance to the "
            "detector, two offsets and the pixel size. Export it again."
        ) from error
    camera = Camera(run.camera.focal, run.camera.centre + np.array([across, -up]) / pixel)
    return replace(run, camera=camera, camera_from_world=CAMERA_FROM_JOINTTRACK)
