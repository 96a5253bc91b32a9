"""What every fit to a run has: meshes, and their pose in each frame."""

from dataclasses import dataclass, replace

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.transforms import shift


@dataclass(frozen=True, eq=False)
class Fit:
    bones: dict[str, Mesh]  # each in its own frame
    poses: Array  # (F, B, 4, 4): `camera_from_bone`, for the first camera
    correlations: Array  # of each frame with the projection
    fitted: Array  # (F,): the frames that the bones match. The others have no measures
    pinned: Array  # (F,): the frames that the user placed
    reliability: Array  # (F,) mm: the less, the better

    @property
    def surfaces(self) -> dict[str, Mesh]:
        """The meshes to show and to export."""
        return self.bones

    @property
    def centres(self) -> Array:
        """(B, 4, 4) shifts to the bones' centroids."""
        return shift(np.array([mesh.centroid for mesh in self.bones.values()]))

    @property
    def is_start(self) -> bool:
        """Whether the poses are only where a fit is to start from."""
        return False

    @property
    def trusted(self) -> Array:
        """(F, B): the poses that may be exported."""
        return np.repeat(self.fitted[:, None], len(self.bones), axis=1)

    def by_frame(self, values: Array) -> Array:
        """Values of the fitted frames, with NaN put in for the others."""
        every_frame = np.full((len(self.fitted), *values.shape[1:]), np.nan)
        every_frame[self.fitted] = values
        return every_frame


@dataclass(frozen=True, eq=False)
class Track(Fit):
    """Any rigid meshes. Its `correlations` are (F, B), and its `reliability` the error to expect over the surfaces.

    Until it is `tracked`, its pinned frames are only starts.
    """

    tracked: bool
    matched: Array  # (F, B): each mesh that matches its frame
    covariances: Array  # (F, 6 B, 6 B): of each mesh's shift and turn, in its own axes and about its centroid
    metal: tuple[str, ...] = ()
    of_knee: bool = False  # the meshes are the project's knee, as it lies in its reference scan

    @property
    def is_start(self) -> bool:
        return not self.tracked

    @property
    def trusted(self) -> Array:
        """(F, B): matched, and not since moved by hand."""
        return self.matched & (self.fitted | ~self.pinned)[:, None]

    def as_start(self) -> Track:
        """A track to be made again, from the pinned frames or else from the first that fitted."""
        given = self.pinned
        if not given.any():
            given = np.arange(len(self.poses)) == self.fitted.argmax()
        return replace(unplaced(self.bones, self.poses, given), of_knee=self.of_knee)


def unplaced(bones: dict[str, Mesh], poses: Array, given: Array) -> Track:
    """A track that has only its starts: the `given` frames of (F, B, 4, 4) poses."""
    frame_count, bone_count = poses.shape[:2]
    return Track(
        bones=bones,
        poses=poses,
        correlations=np.zeros((frame_count, bone_count)),
        fitted=np.zeros(frame_count, bool),
        pinned=given,
        reliability=np.full(frame_count, np.nan),
        tracked=False,
        matched=np.zeros((frame_count, bone_count), bool),
        covariances=np.full((frame_count, 6 * bone_count, 6 * bone_count), np.nan),
    )


@dataclass(frozen=True, eq=False)
class FrameDone:
    """A frame's bones, reported while the fit goes on."""

    frame: int
    bones: dict[str, Mesh]
    poses: Array  # (B, 4, 4)
