"""A knee in a fluoroscopy run: its flexion path is the prior, and gives the start."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.transforms import compose, invert, with_twists
from carpalknee_app.knee.anatomy.footprints import Footprints
from carpalknee_app.knee.anatomy.parameters import TIBIA_FLEXION
from carpalknee_app.knee.model import KneeModel
from carpalknee_app.knee.planning.graft import GraftPlan
from carpalknee_app.knee.planning.measures import measure, propagated_deviation
from carpalknee_app.stats.gaussian import INTERVAL
from carpalknee_app.xray.acquisition.run import Run
from carpalknee_app.xray.result import Track

TRIAL_FLEXIONS = np.radians(np.arange(0, 136, 12))  # near enough together for a fit to converge from the best
LAXITY_SHARE = 0.5  # a knee that moves by itself strays from its path less than one in a surgeon's hands
MIN_DEVIATIONS = {"deg": 0.2, "mm": 0.15}  # of a measure, by its unit: the meshes' own errors
FROM_THE_SIDE = np.array([[0.0, 1, 0], [0, 0, -1], [-1, 0, 0]])  # `camera_from_femur`, with the patella to the left


@dataclass(frozen=True, eq=False)
class MovingKnee:
    """Its meshes lie as in the reference scan, on the patient's own side. The femur is the first."""

    model: KneeModel

    @cached_property
    def _femur_from_scan(self) -> Array:
        return self.model.knee.femur_from_scans[0]

    @cached_property
    def meshes(self) -> dict[str, Mesh]:
        scan_from_femur = invert(self._femur_from_scan)
        return {name: mesh.moved(scan_from_femur) for name, mesh in self.model.knee.bones.items()}

    @property
    def trials(self) -> list[Array]:
        """Each bone's motion from the reference scan, at flexions all along the path."""
        path = self.model.path
        coordinates, _ = path.coordinates(TRIAL_FLEXIONS)
        moving_bones = self.model.knee.in_reference_scan(path.poses_of(coordinates))
        with_still_femur = np.insert(moving_bones, 0, np.eye(4), axis=1)
        return list(with_still_femur)

    def first_guess(self, run: Run) -> Array:
        """`camera_from_scan`: the extended knee from the side, in the middle of the image."""
        mirror = np.diag([1, 1, np.linalg.det(self._femur_from_scan)])
        return compose(mirror @ FROM_THE_SIDE, run.middle) @ self._femur_from_scan

    def joint_poses(self, poses: Array) -> Array:
        """The model's (..., B - 1, 4, 4) poses, from (..., B, 4, 4) poses of the meshes in a camera."""
        femur_from_camera = self._femur_from_scan @ invert(poses[..., :1, :, :])
        return femur_from_camera @ poses[..., 1:, :, :] @ invert(self._femur_from_scan)

    def departures(self, poses: Array) -> Array:
        """From the path at the same flexion, in standard deviations. The flexion itself is free, and is left out."""
        path = self.model.path
        joint_poses = self.joint_poses(poses)
        mean, deviations = path.coordinates(self.model.knee.flexion_of(joint_poses))

        differences = path.coordinates_of(joint_poses) - mean
        tolerances = np.hypot(deviations, LAXITY_SHARE * path.laxity)
        return np.delete(differences, TIBIA_FLEXION, axis=-1) / np.delete(tolerances, TIBIA_FLEXION, axis=-1)

    def measures(
        self, track: Track, footprints: Footprints | None, plan: GraftPlan | None
    ) -> tuple[dict[str, Array], dict[str, Array]]:
        """Each measure in each frame, and half the width of its 95% interval. Both are NaN where it did not fit."""
        joint_poses = self.joint_poses(_perturbed_poses(track))
        values = {}
        intervals = {}
        for key, varied in measure(self.model.knee, joint_poses, footprints, plan).items():
            unit = key.rpartition("_")[2]
            deviations = np.hypot(propagated_deviation(varied), MIN_DEVIATIONS[unit])
            values[key] = track.by_frame(varied[0])
            intervals[key] = track.by_frame(INTERVAL * deviations)
        return values, intervals


def _perturbed_poses(track: Track) -> Array:
    """(1 + 6 B, F, B, 4, 4): the fitted frames' poses, and then those moved by each independent error in turn."""
    centres = track.centres
    errors = np.linalg.cholesky(track.covariances[track.fitted]).transpose(2, 0, 1)
    twists = np.insert(errors, 0, 0, axis=0).reshape(len(errors) + 1, -1, len(centres), 6)
    # A twist turns a bone about its own centre.
    return with_twists(track.poses[track.fitted] @ centres, twists) @ invert(centres)
