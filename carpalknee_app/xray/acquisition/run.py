"""A fluoroscopy run, or a single radiograph."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.transforms import MIRROR, Side, apply, invert
from carpalknee_app.xray.acquisition.camera import Camera

GEOMETRY = PIXEL, DETECTOR, DEPTH = ("Pixel size", "Distance to the detector", "Distance to the bones")


@dataclass(frozen=True, eq=False)
class Run:
    frames: Array  # (F, rows, columns), bright where the file shows them bright
    camera: Camera
    depth: float  # mm from the source to the bones: only a guess
    depth_uncertainty: float  # mm: that guess's standard deviation
    frame_time: float | None = None  # seconds
    side: Side | None = None
    times: Array | None = None  # seconds, where the frames are not evenly spaced
    may_hold_text: bool = False  # burned into the pixels, such as the patient's name
    camera_from_world: Array | None = None  # if a camera file gave it
    detector: float | None = None  # mm from the source, if that is known
    sources: dict[str, str] = field(default_factory=dict)  # where each of `GEOMETRY` came from
    calibrated: bool = True  # If not, the camera is only a stand-in, to show the frames by.

    @property
    def middle(self) -> Array:
        """The point at the bones' depth that lies in the middle of the image."""
        return self.camera.point_at((np.array(self.frames.shape[:0:-1]) - 1) / 2, self.depth)

    @property
    def world(self) -> Array:
        """`camera_from_world`, where a run with no camera file is its own world."""
        return np.eye(4) if self.camera_from_world is None else self.camera_from_world

    def camera_from(self, other: Run) -> Array:
        return self.world @ invert(other.world)

    @property
    def seconds(self) -> Array:
        """Each frame's time, or NaN."""
        return np.arange(len(self.frames)) * (self.frame_time or np.nan) if self.times is None else self.times

    def bounds(self, meshes: Iterable[Mesh], poses: Array) -> Array:
        """The low and the high corner, in pixels, of a box with a margin round meshes at (F, B, 4, 4) poses."""
        points = [
            apply(poses[:, index], mesh.points[:: len(mesh.points) // 60 + 1]) for index, mesh in enumerate(meshes)
        ]
        pixels = self.camera.project(np.concatenate(points, axis=1)).reshape(-1, 2)
        margin = 0.1 * np.ptp(pixels, axis=0).max()
        return np.array([pixels.min(0) - margin, pixels.max(0) + margin])

    def mirrored(self) -> Run:
        """The run that the mirror image of the limb would have given."""
        column, row = self.camera.centre
        camera = Camera(self.camera.focal, np.array([self.frames.shape[2] - 1 - column, row]))
        pose = None if self.camera_from_world is None else MIRROR @ self.camera_from_world @ MIRROR
        return replace(self, frames=self.frames[:, :, ::-1], camera=camera, camera_from_world=pose)


def grey_range(frames: Array) -> tuple[float, float]:
    """The values to show as black and as white. The collimator and burnt-out air are left out."""
    sample = frames[:: len(frames) // 4 + 1, :: frames.shape[1] // 150 + 1, :: frames.shape[2] // 150 + 1]
    unclipped = sample[(sample > sample.min()) & (sample < sample.max())]
    low, high = np.percentile(unclipped if unclipped.size else sample, [1.5, 99.5])
    return float(low - 0.25 * (high - low)), float(max(high, low + 1e-6))
