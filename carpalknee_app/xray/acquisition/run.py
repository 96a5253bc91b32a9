"""A fluoroscopy run, or a single radiograph."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.transforms import MIRROR, Side, apply, invert
from carpalknee_app.xray.acquisition.camera import Camera, last_pixel

# The keys of `Run.sources`. Projects store them.
PIXEL = "Pixel size"
DETECTOR = "Distance to the detector"
DEPTH = "Distance to the bones"
GEOMETRY = (PIXEL, DETECTOR, DEPTH)

BOUNDS_POINTS = 60  # of each mesh: enough for a box with a margin
BOUNDS_MARGIN = 0.1  # of the box's longer side

# A few frames, coarsely sampled, give the grey range of a whole run.
GREY_FRAMES = 4
GREY_SAMPLES = 150  # along each side
GREY_PERCENTILES = (1.5, 99.5)
BLACK_MARGIN = 0.25  # of the range, so that dark bone keeps its detail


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
        return self.camera.point_at(last_pixel(self.frames) / 2, self.depth)

    @property
    def world(self) -> Array:
        """`camera_from_world`, where a run with no camera file is its own world."""
        return np.eye(4) if self.camera_from_world is None else self.camera_from_world

    def camera_from(self, other: Run) -> Array:
        """The transform from another run's camera to this one's."""
        return self.world @ invert(other.world)

    @property
    def seconds(self) -> Array:
        """Each frame's time, or NaN."""
        if self.times is not None:
            return self.times
        return np.arange(len(self.frames)) * (self.frame_time or np.nan)

    def bounds(self, meshes: Iterable[Mesh], poses: Array) -> Array:
        """The low and the high corner, in pixels, of a box with a margin round meshes at (F, B, 4, 4) poses."""
        points = []
        for index, mesh in enumerate(meshes):
            stride = len(mesh.points) // BOUNDS_POINTS + 1
            points.append(apply(poses[:, index], mesh.points[::stride]))

        pixels = self.camera.project(np.concatenate(points, axis=1)).reshape(-1, 2)
        margin = BOUNDS_MARGIN * np.ptp(pixels, axis=0).max()
        return np.array([pixels.min(0) - margin, pixels.max(0) + margin])

    def mirrored(self) -> Run:
        """The run that the mirror image of the limb would have given."""
        column, row = self.camera.centre
        last_column = self.frames.shape[2] - 1
        camera = Camera(self.camera.focal, np.array([last_column - column, row]))

        camera_from_world = self.camera_from_world
        if camera_from_world is not None:
            camera_from_world = MIRROR @ camera_from_world @ MIRROR
        return replace(self, frames=self.frames[:, :, ::-1], camera=camera, camera_from_world=camera_from_world)


def grey_range(frames: Array) -> tuple[float, float]:
    """The values to show as black and as white. The collimator and burnt-out air are left out."""
    count, rows, columns = frames.shape
    sample = frames[:: count // GREY_FRAMES + 1, :: rows // GREY_SAMPLES + 1, :: columns // GREY_SAMPLES + 1]
    unclipped = sample[(sample > sample.min()) & (sample < sample.max())]
    low, high = np.percentile(unclipped if unclipped.size else sample, GREY_PERCENTILES)

    black = low - BLACK_MARGIN * (high - low)
    white = max(high, low + 1e-6)
    return float(black), float(white)
