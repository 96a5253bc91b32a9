"""Camera files: MayaCam 2, as XMALab and Autoscoper write it."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.errors import InputError
from carpalknee_app.geometry.transforms import compose
from carpalknee_app.io.files import existing_file
from carpalknee_app.xray.camera import Camera


@dataclass(frozen=True, eq=False)
class Calibration:
    camera: Camera
    size: tuple[int, int]  # columns and rows
    camera_from_world: Array


def read_calibration(path: Path) -> Calibration:
    text = existing_file(path).read_text("utf-8-sig", errors="replace").casefold()
    sections = re.split(r"image size|camera matrix|rotation|translation", text)[1:]
    try:
        size, intrinsic, rotation, translation = (
            np.array(section.replace(",", " ").split(), float).reshape(shape)
            for section, shape in zip(sections, [2, (3, 3), (3, 3), 3], strict=True)
        )
        focal = intrinsic.diagonal()[:2].copy()
        if not (np.isfinite(np.r_[size, intrinsic.ravel(), translation]).all() and (focal > 0).all()):
            raise ValueError("no camera has these numbers")
    except ValueError as error:
        raise InputError(
            f"{path} is not a MayaCam 2 camera file, which lists `image size`, `camera matrix`, `rotation` and "
            "`translation` with a point for decimals. Export it again from XMALab."
        ) from error
    return Calibration(
        Camera(focal, intrinsic[:2, 2].copy()), (int(size[0]), int(size[1])), compose(rotation, translation)
    )
