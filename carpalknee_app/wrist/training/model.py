"""The shape model (Eq. 8) and the pose model (Eq. 9)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import at_scale
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.stats.gaussian import GaussianModel
from carpalknee_app.threads import fan_out
from carpalknee_app.wrist.anatomy.bones import BONES, POINTS_PER_BONE, Subject, Wrist, size_of
from carpalknee_app.wrist.anatomy.kinematics import move, to_neutral, to_poses, to_vectors
from carpalknee_app.wrist.training.description_length import shortened
from carpalknee_app.wrist.training.faults import faults_of
from carpalknee_app.wrist.training.registration import register_subject

# A radian moves a carpal's surface by about its radius, so this many mm weigh the same in the pose PCA.
TURN_LENGTH = 8.0
POSE_WEIGHTS = np.tile([1, 1, 1, TURN_LENGTH, TURN_LENGTH, TURN_LENGTH], len(BONES))


PAPER_SHAPE_MODES, PAPER_POSE_MODES = 15, 2


@dataclass(frozen=True, eq=False)
class WristModel:
    """Both models are of right wrists, scaled to the cohort's mean size."""

    shape: GaussianModel  # of 10 x 1002 x 3 coordinates, each bone about its own centroid
    pose: GaussianModel  # of pose vectors times `POSE_WEIGHTS`
    subject_names: tuple[str, ...]
    shape_scores: Array  # (S, K) mm along every mode of the cohort's, whether or not `shape` keeps it
    scan_names: tuple[str, ...]
    scan_subjects: Array  # (N,): each scan's subject
    scan_poses: Array  # (N, 10, 4, 4)
    faults: tuple[str, ...]  # for each scan, what looks wrong in it, if anything
    synthetic: bool
    healthy: tuple[str, ...] = ()  # the subjects that the user marked so

    @property
    def mean_shapes(self) -> Array:
        return self.shape.mean.reshape(len(BONES), POINTS_PER_BONE, 3)

    @property
    def pose_vectors(self) -> Array:
        return to_vectors(self.scan_poses) * POSE_WEIGHTS

    @property
    def subject_coefficients(self) -> Array:
        return self.shape_scores[:, : len(self.shape.variances)] / np.sqrt(self.shape.variances)

    @property
    def scan_coefficients(self) -> Array:
        return self.pose.coefficients(self.pose_vectors)

    @cached_property
    def neutral_poses(self) -> Array:
        """(S, 60): each subject's pose vector in neutral."""
        neutral = to_vectors(to_neutral(self.scan_poses))
        return np.array([neutral[self.scan_subjects == each].mean(0) for each in range(len(self.subject_names))])

    @cached_property
    def kinematic(self) -> GaussianModel:
        """The paper's two pose modes. A model with fewer gets an ordinary wrist's flexion and deviation."""
        if len(self.pose.variances) >= PAPER_POSE_MODES:
            return self.pose.truncate(PAPER_POSE_MODES)
        moved = move(
            to_poses(self.neutral_poses.mean(0)), np.radians([[40, 0, 0], [-40, 0, 0], [0, 25, 0], [0, -15, 0]])
        )
        return GaussianModel.from_samples(to_vectors(moved) * POSE_WEIGHTS).truncate(PAPER_POSE_MODES)

    def scan_title(self, scan: int) -> str:
        return f"{self.subject_names[self.scan_subjects[scan]]}/{self.scan_names[scan]}"

    def shapes_at(self, coefficients: Array) -> Array:
        return self.shape.instance(coefficients).reshape(self.mean_shapes.shape)

    def poses_at(self, coefficients: Array) -> Array:
        return to_poses(self.pose.instance(coefficients) / POSE_WEIGHTS)

    def truncate(self, shape_modes: int | None, pose_modes: int | None) -> WristModel:
        """None keeps every mode."""
        return replace(self, shape=self.shape.truncate(shape_modes), pose=self.pose.truncate(pose_modes))


@dataclass(frozen=True, eq=False)
class TrainingWrist:
    name: str
    scan_names: tuple[str, ...]
    shapes: Array  # (10, 1002, 3)
    poses: Array  # (N, 10, 4, 4)

    def scaled(self, size: float) -> TrainingWrist:
        scale = size / size_of(self.shapes)
        return replace(self, shapes=scale * self.shapes, poses=at_scale(self.poses, scale))


def train_model(cohort: Sequence[Subject], template: Wrist, progress: Progress = SILENT) -> WristModel:
    wrists = []
    for subject in progress.over("Finding corresponding points", cohort):
        found = register_subject(subject, template, progress)
        wrists.append(
            TrainingWrist(subject.name, tuple(scan.name for scan in subject.scans), found.shapes, found.poses)
        )
    wrists = refined(wrists, progress)
    model = model_of(wrists, synthetic=False)
    return replace(
        model, faults=faults_of(np.array([wrist.shapes for wrist in wrists]), model.scan_subjects, model.scan_poses)
    )


def refined(wrists: Sequence[TrainingWrist], progress: Progress = SILENT) -> list[TrainingWrist]:
    """At one size, with their points slid to the shortest description."""
    wrists = at_common_size(wrists)
    by_bone = np.array([wrist.shapes for wrist in wrists]).transpose(1, 0, 2, 3)
    shapes = np.stack(fan_out(shortened, by_bone, progress, "Refining the points across the cohort"), axis=1)
    return [replace(wrist, shapes=own) for wrist, own in zip(wrists, shapes, strict=True)]


def at_common_size(wrists: Sequence[TrainingWrist]) -> list[TrainingWrist]:
    size = float(np.mean([size_of(wrist.shapes) for wrist in wrists]))
    return [wrist.scaled(size) for wrist in wrists]


def model_of(wrists: Sequence[TrainingWrist], *, synthetic: bool) -> WristModel:
    """The PCA of wrists that are in correspondence, and of one size."""
    shapes, poses = (
        np.array([wrist.shapes.ravel() for wrist in wrists]),
        np.concatenate([wrist.poses for wrist in wrists]),
    )
    shape = GaussianModel.from_samples(shapes)
    return WristModel(
        shape=shape,
        pose=GaussianModel.from_samples(to_vectors(poses) * POSE_WEIGHTS),
        subject_names=tuple(wrist.name for wrist in wrists),
        shape_scores=(shapes - shape.mean) @ shape.modes.T,
        scan_names=tuple(name for wrist in wrists for name in wrist.scan_names),
        scan_subjects=np.repeat(np.arange(len(wrists)), [len(wrist.poses) for wrist in wrists]),
        scan_poses=poses,
        faults=("",) * len(poses),
        synthetic=synthetic,
    )
