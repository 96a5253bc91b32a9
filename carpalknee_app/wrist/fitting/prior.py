"""What a fit expects before it sees the image: the trained models, enlarged.

A few training wrists cannot span a new one. So smooth deformations are added to the shape model, and
an ordinary wrist's motion and scatter to the pose model.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import cross_matrices
from carpalknee_app.stats.gaussian import GaussianModel
from carpalknee_app.threads import fan_out
from carpalknee_app.wrist.anatomy.bones import (
    BONES,
    CARPALS,
    DISTAL_ROW,
    LUNATE,
    PISIFORM,
    PROXIMAL_ROW,
    RADIUS,
    SCAPHOID,
    TRIQUETRUM,
    ULNA,
    Template,
    Wrist,
    size_of,
)
from carpalknee_app.wrist.anatomy.joints import joint_widths
from carpalknee_app.wrist.anatomy.kinematics import move, to_neutral, to_poses, to_vectors
from carpalknee_app.wrist.fitting.parts import deformable_bone, known_bone, metacarpal_bases
from carpalknee_app.wrist.training.model import WristModel
from carpalknee_app.wrist.training.registration import RegisteredSubject
from carpalknee_app.xray.rendering.body import Body

# The radius is the wrist's frame, so its six numbers never vary and are left out of every pose here.
POSE_SIZE = 6 * (len(BONES) - 1)
MOST_SHAPE_MODES = 24  # each bone's basis has room for these beside its own deformations

# Standard deviations, in mm and degrees.
SIZE = 0.08  # of the whole wrist, as a share
MOTION = (20.0, 20.0, 3.0)  # flexion, deviation and forearm rotation within a run
# Of each of the two bones in a dissociation: across their joint. Known bones fit better if less of that is in depth.
PARTING, KNOWN_PARTING = 2 * np.array([[0.96, -0.23, -0.12], [0.98, -0.12, -0.12]])
FOREARM_ROTATION = 20.0  # between runs


@dataclass(frozen=True)
class Scatter:
    """Standard deviations of a shift and of a turn: for each bone alone, and for each row as a whole."""

    bone: tuple[float, float]
    row: tuple[float, float]


BETWEEN_PEOPLE = Scatter(bone=(0.9, 5.0), row=(1.2, 6.0))
BETWEEN_POSES = Scatter(bone=(0.3, 2.0), row=(0.45, 3.0))
BETWEEN_FRAMES = Scatter(bone=(0.08, 0.4), row=(0.1, 0.5))
SHARE_PER_FRAME = 0.2  # of the whole motion
LOOSENESS = {PISIFORM: 2.0, ULNA: 1.3}  # the pisiform rides in a tendon, and the ulna's length varies


@dataclass(frozen=True, eq=False)
class Prior:
    """Shared by all frames are the person's offset from the mean pose, then each body's coefficients."""

    bodies: list[Body]  # the ten bones, then the metacarpals' bases
    pose: Array  # (54,): neutral
    shared: Array  # covariance of the shared unknowns
    motion: Array  # (54, 54) covariance of a frame's pose about the person's
    step: Array  # (54, 54) covariance of its change from one frame to the next
    shaft_end: float  # the radius's z up to which its shape is known, or can be fitted
    size_doubt: float  # as a share
    joints: Array  # the usual widths: the patient's own, or the template's
    growth: Array  # what the shared unknowns gain if the wrist doubles in size

    @property
    def size(self) -> float:
        return size_of(np.array([body.mesh.points for body in self.bodies[: len(BONES)]]))


def population_prior(model: WristModel, template: Template) -> Prior:
    """For a wrist of unknown shape."""
    people = model.neutral_poses[:, 6:]
    pose, shapes = people.mean(0), model.mean_shapes
    trained = model.shape.truncate(MOST_SHAPE_MODES).factors.reshape(-1, *shapes.shape)
    global_modes = np.concatenate([SIZE * shapes[None], trained])
    parts = fan_out(lambda bone: deformable_bone(shapes[bone], global_modes[:, bone]), range(len(BONES)))
    parts += metacarpal_bases(template, Wrist(shapes, with_radius(pose)), SIZE)

    # Growth moves the bones apart as it enlarges them, so it is one mode of both pose and shape.
    growth = SIZE * (pose.reshape(-1, 6) * [1, 1, 1, 0, 0, 0]).reshape(1, -1)
    blocks = [growth, *(part.global_modes for part in parts)]
    factors = np.hstack([np.pad(block, ((0, len(global_modes) - len(block)), (0, 0))) for block in blocks])
    between = _scatter(pose, BETWEEN_PEOPLE) + _trust(len(people)) * GaussianModel.from_samples(people).covariance
    between += _forearm_rotation() + _dissociation(PARTING)
    shared = factors.T @ factors + block_diag(between, *(part.covariance for part in parts))
    shaft_end = float(shapes[RADIUS, :, 2].max())
    return Prior(
        [part.body for part in parts],
        pose,
        shared,
        *_motion(model, pose, PARTING),
        shaft_end,
        SIZE,
        joint_widths(template),
        factors[0] / SIZE,
    )


def patient_prior(model: WristModel, template: Template, patient: RegisteredSubject) -> Prior:
    """For a wrist whose own bones were scanned: they fix its shape and size, and give one of its poses."""
    neutral = Wrist(patient.shapes, to_neutral(patient.poses[0]))
    pose = to_vectors(neutral.poses)[6:]
    parts = [*map(known_bone, patient.shapes), *metacarpal_bases(template, neutral, 0.0)]
    between = 2 * _scatter(pose, BETWEEN_POSES) + _forearm_rotation() + _dissociation(KNOWN_PARTING)
    shared = block_diag(between, *(part.covariance for part in parts))
    return Prior(
        [part.body for part in parts],
        pose,
        shared,
        *_motion(model, pose, KNOWN_PARTING),
        float(patient.shaft_ends[0]),
        0.0,
        joint_widths(Wrist(patient.shapes, patient.poses[0])),
        np.zeros(len(shared)),
    )


def with_radius(pose: Array) -> Array:
    """(..., 10, 4, 4) poses of (..., 54) vectors."""
    return to_poses(np.concatenate([np.zeros((*pose.shape[:-1], 6)), pose], axis=-1))


def _trust(samples: int) -> float:
    return samples / (samples + 3)


def _motion(model: WristModel, pose: Array, parting: Array) -> tuple[Array, Array]:
    nodes, weights = np.polynomial.hermite_e.hermegauss(3)
    grid = np.stack(np.meshgrid(nodes, nodes, nodes), -1).reshape(-1, 3)
    moved = to_vectors(move(with_radius(pose), grid * np.radians(MOTION)))[:, 6:] - pose
    ordinary = moved.T * np.einsum("i,j,k->ijk", weights, weights, weights).ravel() @ moved / weights.sum() ** 3

    departures = to_vectors(to_neutral(model.scan_poses))[:, 6:] - model.neutral_poses[:, 6:][model.scan_subjects]
    freedom = len(departures) - len(model.subject_names)
    learnt = _trust(freedom) * departures.T @ departures / max(freedom, 1)
    motion = ordinary + learnt + _scatter(pose, BETWEEN_POSES)
    # The scapholunate gap is what is measured, so it may open as the wrist moves.
    motion += _dissociation(parting) / 4
    return motion, SHARE_PER_FRAME**2 * (ordinary + learnt + _dissociation(parting) / 4) + _scatter(
        pose, BETWEEN_FRAMES
    )


def _scatter(pose: Array, scatter: Scatter) -> Array:
    def deviations(shift: float, turn: float) -> Array:
        return np.repeat([shift, np.radians(turn)], 3)

    looseness = np.array([LOOSENESS.get(bone, 1.0) for bone in range(1, len(BONES))])
    covariance = np.diag(np.outer(looseness, deviations(*scatter.bone)).ravel() ** 2)
    centres = with_radius(pose)[:, :3, 3]
    for row in (PROXIMAL_ROW, DISTAL_ROW, CARPALS):
        together = np.zeros((len(BONES), 6, 6))
        together[row] = np.eye(6)
        together[row, :3, 3:] = -cross_matrices(centres[row] - centres[row].mean(0))
        factors = together[1:].reshape(POSE_SIZE, 6) * deviations(*scatter.row)
        covariance += factors @ factors.T
    return covariance


def _single_mode(changes: dict[int, tuple[float, ...]]) -> Array:
    """The covariance of one mode, from each bone's shift in mm and turn in degrees."""
    mode = np.zeros((len(BONES), 6))
    for bone, change in changes.items():
        mode[bone] = np.r_[change[:3], np.radians(change[3:])]
    return np.outer(mode[1:], mode[1:])


def _forearm_rotation() -> Array:
    return _single_mode({ULNA: (0, 0, 0, 0, 0, FOREARM_ROTATION)})


def _dissociation(parting: Array) -> Array:
    """With its ligament torn the scaphoid parts from the lunate, and flexes while the lunate extends."""
    apart = _single_mode({SCAPHOID: (*-parting, 0, 0, 0)})
    apart += _single_mode(dict.fromkeys((LUNATE, TRIQUETRUM, PISIFORM), (*parting, 0, 0, 0)))
    return apart + _single_mode(
        {SCAPHOID: (0, 0, 0, -8, 0, 0), LUNATE: (0, 0, 0, 8, 0, 0), TRIQUETRUM: (0, 0, 0, 4, 0, 0)}
    )
