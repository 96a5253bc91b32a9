"""What a fit expects before it sees the image: the trained models, enlarged.

A few training wrists cannot span a new one. So smooth deformations are added to the shape model, and
an ordinary wrist's motion and scatter to the pose model.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag

from carpalknee_app.arrays import Array
from carpalknee_app.stats.gaussian import GaussianModel
from carpalknee_app.threads import fan_out
from carpalknee_app.wrist.anatomy.bones import BONES, FOREARM, RADIUS, Template, Wrist, size_of
from carpalknee_app.wrist.anatomy.joints import Joints, joint_widths
from carpalknee_app.wrist.anatomy.kinematics import to_neutral, to_vectors
from carpalknee_app.wrist.fitting.parts import Part, deformable_bone, known_bone, metacarpal_bases
from carpalknee_app.wrist.fitting.pose_prior import (
    BETWEEN_PEOPLE,
    BETWEEN_POSES,
    KNOWN_PARTING,
    PARTING,
    dissociation,
    forearm_rotation,
    motion_and_step,
    sample_weight,
    with_radius,
    without_radius,
)
from carpalknee_app.wrist.training.model import WristModel
from carpalknee_app.wrist.training.registration import RegisteredSubject
from carpalknee_app.xray.rendering.body import Body

MOST_SHAPE_MODES = 24  # each bone's basis has room for these beside its own deformations
SIZE_UNCERTAINTY = 0.08  # the standard deviation of a whole wrist's size, as a share

# The points that close a shaft face along it, and lie near its end.
CAP_COSINE = 0.7
CAP_LENGTH = 6  # mm


@dataclass(frozen=True, eq=False, kw_only=True)
class Prior:
    """Shared by all frames are the person's offset from the mean pose, then each body's coefficients."""

    bodies: list[Body]  # the ten bones, then the metacarpals' bases
    pose: Array  # (54,): neutral
    covariance: Array  # of the shared unknowns
    motion: Array  # (54, 54) covariance of a frame's pose about the person's
    step: Array  # (54, 54) covariance of its change from one frame to the next
    shaft_end: float  # the radius's z up to which its shape is known, or can be fitted
    size_uncertainty: float  # as a share
    usual_widths: Array  # of the joints: the patient's own, or the template's
    growth: Array  # what the shared unknowns gain if the wrist doubles in size

    @property
    def knows_size(self) -> bool:
        return self.size_uncertainty == 0

    @property
    def bones(self) -> list[Body]:
        return self.bodies[: len(BONES)]

    @cached_property
    def shapes(self) -> Array:
        return np.array([bone.mesh.points for bone in self.bones])

    @property
    def size(self) -> float:
        return size_of(self.shapes)

    @cached_property
    def joints(self) -> Joints:
        return Joints(self.shapes)

    @cached_property
    def shaft_caps(self) -> Array:
        """(2, 1002): the points at which the radius and the ulna end, where the real ones go on."""
        faces_along = np.array([self.bodies[bone].mesh.point_normals[:, 2] > CAP_COSINE for bone in FOREARM])
        heights = self.shapes[FOREARM, :, 2]
        return faces_along & (heights > heights.max(1, keepdims=True) - CAP_LENGTH)

    @cached_property
    def precision(self) -> Array:
        return np.linalg.inv(self.covariance)

    @cached_property
    def motion_precision(self) -> Array:
        return np.linalg.inv(self.motion)

    @cached_property
    def step_precision(self) -> Array:
        return np.linalg.inv(self.step)


def population_prior(model: WristModel, template: Template) -> Prior:
    """For a wrist of unknown shape."""
    people = without_radius(model.neutral_poses)
    pose = people.mean(0)
    shapes = model.mean_shapes

    trained_modes = model.shape.truncate(MOST_SHAPE_MODES).factors.reshape(-1, *shapes.shape)
    global_modes = np.concatenate([SIZE_UNCERTAINTY * shapes[None], trained_modes])
    parts = fan_out(lambda bone: deformable_bone(shapes[bone], global_modes[:, bone]), range(len(BONES)))
    parts += metacarpal_bases(template, Wrist(shapes, with_radius(pose)), SIZE_UNCERTAINTY)
    factors = _global_factors(pose, parts, len(global_modes))

    learnt = sample_weight(len(people)) * GaussianModel.from_samples(people).covariance
    between_people = BETWEEN_PEOPLE.covariance(pose) + learnt
    between_people += forearm_rotation() + dissociation(PARTING)

    motion, step = motion_and_step(model, pose, PARTING)
    return Prior(
        bodies=[part.body for part in parts],
        pose=pose,
        covariance=factors.T @ factors + block_diag(between_people, *(part.covariance for part in parts)),
        motion=motion,
        step=step,
        shaft_end=float(shapes[RADIUS, :, 2].max()),
        size_uncertainty=SIZE_UNCERTAINTY,
        usual_widths=joint_widths(template),
        growth=factors[0] / SIZE_UNCERTAINTY,
    )


def patient_prior(model: WristModel, template: Template, patient: RegisteredSubject) -> Prior:
    """For a wrist whose own bones were scanned: they fix its shape and size, and give one of its poses."""
    scanned = Wrist(patient.shapes, patient.poses[0])
    neutral = Wrist(patient.shapes, to_neutral(scanned.poses))
    pose = without_radius(to_vectors(neutral.poses))
    parts = [known_bone(shape) for shape in patient.shapes]
    parts += metacarpal_bases(template, neutral, size_uncertainty=0.0)

    # The scan and the run are two poses, and each has its own scatter.
    from_scan = 2 * BETWEEN_POSES.covariance(pose) + forearm_rotation() + dissociation(KNOWN_PARTING)
    covariance = block_diag(from_scan, *(part.covariance for part in parts))

    motion, step = motion_and_step(model, pose, KNOWN_PARTING)
    return Prior(
        bodies=[part.body for part in parts],
        pose=pose,
        covariance=covariance,
        motion=motion,
        step=step,
        shaft_end=float(patient.shaft_ends[RADIUS]),
        size_uncertainty=0.0,
        usual_widths=joint_widths(scanned),
        growth=np.zeros(len(covariance)),
    )


def _global_factors(pose: Array, parts: list[Part], count: int) -> Array:
    """Each of the `count` global modes, as a change in all the shared unknowns."""
    # Growth moves the bones apart as it enlarges them, so it is one mode of both pose and shape.
    shifts_alone = pose.reshape(-1, 6) * [1, 1, 1, 0, 0, 0]
    growth_of_pose = SIZE_UNCERTAINTY * shifts_alone.reshape(1, -1)

    blocks = [growth_of_pose, *(part.global_modes for part in parts)]
    return np.hstack([np.pad(block, ((0, count - len(block)), (0, 0))) for block in blocks])
