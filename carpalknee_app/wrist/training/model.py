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

# The modes that the paper keeps.
PAPER_SHAPE_MODES = 15
PAPER_POSE_MODES = 2

# Flexion, extension, ulnar and radial deviation: the poses that stand in for scans that a cohort lacks.
ORDINARY_EXTREMES = np.radians([[40, 0, 0], [-40, 0, 0], [0, 25, 0], [0, -15, 0]])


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
        """(10, 1002, 3)."""
        return self.shape.mean.reshape(len(BONES), POINTS_PER_BONE, 3)

    @property
    def pose_vectors(self) -> Array:
        """(N, 60): each scan's, weighted as in the pose model."""
        return to_vectors(self.scan_poses) * POSE_WEIGHTS

    @property
    def subject_coefficients(self) -> Array:
        """(S, K): each subject's, in standard deviations of the shape modes that are kept."""
        variances = self.shape.variances
        return self.shape_scores[:, : len(variances)] / np.sqrt(variances)

    @property
    def scan_coefficients(self) -> Array:
        """Each scan's, in standard deviations of the pose modes."""
        return self.pose.coefficients(self.pose_vectors)

    @cached_property
    def neutral_poses(self) -> Array:
        """(S, 60): each subject's pose vector in neutral."""
        neutral = to_vectors(to_neutral(self.scan_poses))
        subjects = range(len(self.subject_names))
        return np.array([neutral[self.scan_subjects == subject].mean(0) for subject in subjects])

    @cached_property
    def kinematic(self) -> GaussianModel:
        """The paper's two pose modes. A model with fewer gets an ordinary wrist's flexion and deviation."""
        if len(self.pose.variances) >= PAPER_POSE_MODES:
            return self.pose.truncate(PAPER_POSE_MODES)
        neutral = to_poses(self.neutral_poses.mean(0))
        extremes = to_vectors(move(neutral, ORDINARY_EXTREMES)) * POSE_WEIGHTS
        return GaussianModel.from_samples(extremes).truncate(PAPER_POSE_MODES)

    def scan_title(self, scan: int) -> str:
        subject = self.scan_subjects[scan]
        return f"{self.subject_names[subject]}/{self.scan_names[scan]}"

    def shapes_at(self, coefficients: Array) -> Array:
        """Eq. 8, as (10, 1002, 3)."""
        return self.shape.instance(coefficients).reshape(self.mean_shapes.shape)

    def poses_at(self, coefficients: Array) -> Array:
        """Eq. 9, as (10, 4, 4)."""
        return to_poses(self.pose.instance(coefficients) / POSE_WEIGHTS)

    def truncate(self, shape_modes: int | None, pose_modes: int | None) -> WristModel:
        """None keeps every mode."""
        return replace(self, shape=self.shape.truncate(shape_modes), pose=self.pose.truncate(pose_modes))


@dataclass(frozen=True, eq=False)
class TrainingWrist:
    """One subject, as a right wrist of corresponded bones."""

    name: str
    scan_names: tuple[str, ...]
    shapes: Array  # (10, 1002, 3)
    poses: Array  # (N, 10, 4, 4)

    def scaled(self, size: float) -> TrainingWrist:
        scale = size / size_of(self.shapes)
        return replace(self, shapes=scale * self.shapes, poses=at_scale(self.poses, scale))


def train_model(cohort: Sequence[Subject], template: Wrist, progress: Progress = SILENT) -> WristModel:
    """Both models of a cohort, with every mode, and what looks wrong in its scans."""
    wrists = []
    for subject in progress.over("Finding corresponding points", cohort):
        registered = register_subject(subject, template, progress)
        scan_names = tuple(scan.name for scan in subject.scans)
        wrists.append(TrainingWrist(subject.name, scan_names, registered.shapes, registered.poses))

    wrists = refined(wrists, progress)
    model = model_of(wrists, synthetic=False)
    shapes = np.array([wrist.shapes for wrist in wrists])
    return replace(model, faults=faults_of(shapes, model.scan_subjects, model.scan_poses))


def refined(wrists: Sequence[TrainingWrist], progress: Progress = SILENT) -> list[TrainingWrist]:
    """At one size, with their points slid to the shortest description."""
    wrists = at_common_size(wrists)
    by_bone = np.array([wrist.shapes for wrist in wrists]).swapaxes(0, 1)
    slid = fan_out(shortened, by_bone, progress, "Refining the points across the cohort")
    by_subject = np.stack(slid, axis=1)
    return [replace(wrist, shapes=shapes) for wrist, shapes in zip(wrists, by_subject, strict=True)]


def at_common_size(wrists: Sequence[TrainingWrist]) -> list[TrainingWrist]:
    """Each scaled to their mean size, so that the models hold shape alone."""
    size = float(np.mean([size_of(wrist.shapes) for wrist in wrists]))
    return [wrist.scaled(size) for wrist in wrists]


def model_of(wrists: Sequence[TrainingWrist], *, synthetic: bool) -> WristModel:
    """The PCA of wrists that are in correspondence, and of one size."""
    shapes = np.array([wrist.shapes.ravel() for wrist in wrists])
    poses = np.concatenate([wrist.poses for wrist in wrists])
    scan_counts = [len(wrist.poses) for wrist in wrists]
    shape = GaussianModel.from_samples(shapes)
    return WristModel(
        shape=shape,
        pose=GaussianModel.from_samples(to_vectors(poses) * POSE_WEIGHTS),
        subject_names=tuple(wrist.name for wrist in wrists),
        shape_scores=(shapes - shape.mean) @ shape.modes.T,
        scan_names=tuple(name for wrist in wrists for name in wrist.scan_names),
        scan_subjects=np.repeat(np.arange(len(wrists)), scan_counts),
        scan_poses=poses,
        faults=("",) * len(poses),
        synthetic=synthetic,
    )
