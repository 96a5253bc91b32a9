"""The shape model (Eq. 8) and the pose model (Eq. 9)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import compose
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.stats.gaussian import GaussianModel
from carpalknee_app.wrist.bones import BONES, POINTS_PER_BONE, Subject, Wrist, size_of
from carpalknee_app.wrist.kinematics import to_poses, to_vectors
from carpalknee_app.wrist.registration import register_subject

# A radian moves a carpal's surface by about its radius, so this many mm weigh the same in the pose PCA.
TURN_LENGTH = 8.0
POSE_WEIGHTS = np.tile([1, 1, 1, TURN_LENGTH, TURN_LENGTH, TURN_LENGTH], len(BONES))


@dataclass(frozen=True, eq=False)
class WristModel:
    """Both models are of right wrists, scaled to the cohort's mean size."""

    shape: GaussianModel  # of 10 x 1002 x 3 coordinates, each bone about its own centroid
    pose: GaussianModel  # of pose vectors times `POSE_WEIGHTS`
    subject_names: tuple[str, ...]
    scan_names: tuple[str, ...]
    scan_subjects: Array  # (N,): each scan's subject
    scan_poses: Array  # (N, 10, 4, 4)
    synthetic: bool

    @property
    def mean_shapes(self) -> Array:
        return self.shape.mean.reshape(len(BONES), POINTS_PER_BONE, 3)

    def instance(self, shape_coefficients: Array, pose_coefficients: Array) -> Wrist:
        shapes = self.shape.instance(shape_coefficients).reshape(self.mean_shapes.shape)
        return Wrist(shapes, to_poses(self.pose.instance(pose_coefficients) / POSE_WEIGHTS))


@dataclass(frozen=True, eq=False)
class TrainingWrist:
    name: str
    scan_names: tuple[str, ...]
    shapes: Array  # (10, 1002, 3)
    poses: Array  # (N, 10, 4, 4)


def train_model(cohort: Sequence[Subject], template: Wrist, progress: Progress = SILENT) -> WristModel:
    wrists = []
    for subject in progress.over("Finding corresponding points", cohort):
        found = register_subject(subject, template, progress)
        names = tuple(scan.name for scan in subject.scans)
        wrists.append(TrainingWrist(subject.name, names, found.shapes, found.poses))
    return model_of(wrists, synthetic=False)


def model_of(wrists: Sequence[TrainingWrist], *, synthetic: bool) -> WristModel:
    """The PCA of wrists that are in correspondence."""
    sizes = np.array([size_of(wrist.shapes) for wrist in wrists])
    scaled = list(zip(wrists, sizes.mean() / sizes, strict=True))
    poses = np.concatenate([compose(w.poses[..., :3, :3], scale * w.poses[..., :3, 3]) for w, scale in scaled])
    return WristModel(
        shape=GaussianModel.from_samples(np.array([scale * wrist.shapes.ravel() for wrist, scale in scaled])),
        pose=GaussianModel.from_samples(to_vectors(poses) * POSE_WEIGHTS),
        subject_names=tuple(wrist.name for wrist in wrists),
        scan_names=tuple(name for wrist in wrists for name in wrist.scan_names),
        scan_subjects=np.repeat(np.arange(len(wrists)), [len(wrist.poses) for wrist in wrists]),
        scan_poses=poses,
        synthetic=synthetic,
    )
