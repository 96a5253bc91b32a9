"""Covariances of pose vectors: between people, within a run, and from one frame to the next.

The radius is the wrist's frame, so its six numbers never vary and are left out of every pose here.
"""

from dataclasses import dataclass

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import cross_matrices
from carpalknee_app.wrist.anatomy.bones import (
    BONES,
    CARPALS,
    DISTAL_ROW,
    LUNATE,
    PISIFORM,
    PROXIMAL_ROW,
    SCAPHOID,
    TRIQUETRUM,
    ULNA,
)
from carpalknee_app.wrist.anatomy.kinematics import move, to_neutral, to_poses, to_vectors
from carpalknee_app.wrist.training.model import WristModel

POSE_SIZE = 6 * (len(BONES) - 1)

# Standard deviations, in mm and degrees.
MOTION = (20.0, 20.0, 3.0)  # flexion, deviation and forearm rotation within a run
FOREARM_ROTATION = 20.0  # between runs
# Of each of the two bones in a dissociation: across their joint. Known bones fit better if less of that is in depth.
PARTING = 2 * np.array([0.96, -0.23, -0.12])
KNOWN_PARTING = 2 * np.array([0.98, -0.12, -0.12])
# With its ligament torn, the scaphoid flexes while the lunate extends and takes the triquetrum with it.
COLLAPSE = {SCAPHOID: -8, LUNATE: 8, TRIQUETRUM: 4}

OPENING_SHARE = 0.5  # of a dissociation, within one run: the gap is what is measured, so it may open as the wrist moves
SHARE_PER_FRAME = 0.2  # of the whole motion
LOOSENESS = {PISIFORM: 2.0, ULNA: 1.3}  # the pisiform rides in a tendon, and the ulna's length varies
HALF_WEIGHT_SAMPLES = 3  # A covariance that was learnt from this many counts half.


@dataclass(frozen=True, kw_only=True)
class Scatter:
    """Standard deviations in mm and degrees: of each bone alone, and of each row as a whole."""

    bone_shift: float
    bone_turn: float
    row_shift: float
    row_turn: float

    def covariance(self, pose: Array) -> Array:
        """(54, 54), about a pose vector."""
        looseness = np.array([LOOSENESS.get(bone, 1.0) for bone in range(1, len(BONES))])
        of_bones = np.outer(looseness, _twist_deviations(self.bone_shift, self.bone_turn))
        covariance = np.diag(of_bones.ravel() ** 2)

        centres = with_radius(pose)[:, :3, 3]
        for row in (PROXIMAL_ROW, DISTAL_ROW, CARPALS):
            factors = _rigid_motion(row, centres) * _twist_deviations(self.row_shift, self.row_turn)
            covariance += factors @ factors.T
        return covariance


BETWEEN_PEOPLE = Scatter(bone_shift=0.9, bone_turn=5.0, row_shift=1.2, row_turn=6.0)
BETWEEN_POSES = Scatter(bone_shift=0.3, bone_turn=2.0, row_shift=0.45, row_turn=3.0)
BETWEEN_FRAMES = Scatter(bone_shift=0.08, bone_turn=0.4, row_shift=0.1, row_turn=0.5)


def with_radius(pose: Array) -> Array:
    """(..., 10, 4, 4) poses of (..., 54) vectors."""
    radius = np.zeros((*pose.shape[:-1], 6))
    return to_poses(np.concatenate([radius, pose], axis=-1))


def without_radius(vectors: Array) -> Array:
    """(..., 54) of (..., 60) pose vectors."""
    return vectors[..., 6:]


def sample_weight(samples: int) -> float:
    """How much a covariance that was learnt from a few samples counts."""
    return samples / (samples + HALF_WEIGHT_SAMPLES)


def motion_and_step(model: WristModel, pose: Array, parting: Array) -> tuple[Array, Array]:
    """The covariances of a frame's pose about the person's, and of its change from one frame to the next."""
    smooth = _ordinary_motion(pose) + _learnt_motion(model)
    opening = OPENING_SHARE**2 * dissociation(parting)
    motion = smooth + BETWEEN_POSES.covariance(pose) + opening
    step = SHARE_PER_FRAME**2 * (smooth + opening) + BETWEEN_FRAMES.covariance(pose)
    return motion, step


def forearm_rotation() -> Array:
    mode = np.zeros((len(BONES), 6))
    mode[ULNA, 5] = np.radians(FOREARM_ROTATION)
    return _covariance_of(mode)


def dissociation(parting: Array) -> Array:
    """Three independent modes: the scaphoid parts from the joint, the lunate's side does, and both collapse."""
    scaphoid_side, lunate_side, collapse = np.zeros((3, len(BONES), 6))
    scaphoid_side[SCAPHOID, :3] = -parting
    lunate_side[[LUNATE, TRIQUETRUM, PISIFORM], :3] = parting
    for bone, extension in COLLAPSE.items():
        collapse[bone, 3] = np.radians(extension)
    return _covariance_of(scaphoid_side) + _covariance_of(lunate_side) + _covariance_of(collapse)


def _ordinary_motion(pose: Array) -> Array:
    """Of an ordinary wrist whose angles are Gaussian, by Gauss-Hermite quadrature with three nodes for each."""
    nodes, node_weights = np.polynomial.hermite_e.hermegauss(3)
    grid = np.stack(np.meshgrid(nodes, nodes, nodes), axis=-1).reshape(-1, 3)
    weights = np.einsum("i,j,k->ijk", node_weights, node_weights, node_weights).ravel()

    moved = move(with_radius(pose), grid * np.radians(MOTION))
    departures = without_radius(to_vectors(moved)) - pose
    return departures.T * weights @ departures / node_weights.sum() ** 3


def _learnt_motion(model: WristModel) -> Array:
    """Of the training scans about their subjects' neutral poses: all that the ordinary motion leaves unexplained."""
    scans = without_radius(to_vectors(to_neutral(model.scan_poses)))
    departures = scans - without_radius(model.neutral_poses)[model.scan_subjects]
    freedom = len(departures) - len(model.subject_names)
    return sample_weight(freedom) * departures.T @ departures / max(freedom, 1)


def _rigid_motion(bones: list[int], centres: Array) -> Array:
    """(54, 6): the change in a pose vector as some bones shift, and turn about their middle, as one."""
    motion = np.zeros((len(BONES), 6, 6))
    motion[bones] = np.eye(6)
    motion[bones, :3, 3:] = -cross_matrices(centres[bones] - centres[bones].mean(0))
    return motion[1:].reshape(POSE_SIZE, 6)


def _twist_deviations(shift: float, turn: float) -> Array:
    return np.repeat([shift, np.radians(turn)], 3)


def _covariance_of(mode: Array) -> Array:
    """Of one (10, 6) mode."""
    vector = without_radius(mode.ravel())
    return np.outer(vector, vector)
