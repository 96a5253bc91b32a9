"""A fluoroscopy run, or a single radiograph."""

from dataclasses import dataclass, replace

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import Side
from carpalknee_app.xray.camera import Camera


@dataclass(frozen=True, eq=False)
class Run:
    frames: Array  # (F, rows, columns), bright where the file shows them bright
    camera: Camera
    depth: float  # mm from the source to the bones: only a guess
    depth_doubt: float  # mm: that guess's standard deviation
    frame_time: float | None = None  # seconds
    side: Side | None = None

    def mirrored(self) -> "Run":
        """The run that the mirror image of the limb would have given."""
        column, row = self.camera.centre
        camera = Camera(self.camera.focal, np.array([self.frames.shape[2] - 1 - column, row]))
        return replace(self, frames=self.frames[:, :, ::-1], camera=camera)
