"""Training scans that look wrong: a bone that is misplaced, turned, misshapen or inside another."""

from collections.abc import Iterator

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import best_fit, rotation_vectors
from carpalknee_app.wrist.anatomy.bones import BONES, CARPALS, PISIFORM, bone_mesh
from carpalknee_app.wrist.anatomy.joints import PAIRS, Joints
from carpalknee_app.wrist.anatomy.kinematics import to_neutral, to_poses, to_vectors
from carpalknee_app.xray.rendering.body import Body

# Sound scans of different people stay well within these.
FARTHEST = 6.0  # mm from a bone's usual place
MOST_TURNED = np.radians(55)
DEEPEST_OVERLAP = 2.5  # mm
ODDEST_SHAPE = 2.0  # times the cohort's usual departure from its median shape
LEAST_ODD_DEPARTURE = 1.0  # mm: less is never odd, however alike the cohort is
ODDEST_SIZE = 1.25  # times larger or smaller than usual, in a wrist of the usual size

# The pisiform rides in a tendon, and is too round to say which way it faces.
FIRM_CARPALS = [bone for bone in CARPALS if bone != PISIFORM]


def faults_of(shapes: Array, subjects: Array, poses: Array) -> tuple[str, ...]:
    """What looks wrong in each of N scans, from (S, 10, 1002, 3) shapes and (N, 10, 4, 4) poses of one size.

    `subjects` is each scan's subject.
    """
    shifts, turns = _pose_departures(poses)
    misshapen = _misshapen(shapes)
    widths = _joint_widths(shapes, subjects, poses)
    return tuple(
        ", and ".join(_describe(shifts[scan], turns[scan], misshapen[subject], widths[scan]))
        for scan, subject in enumerate(subjects)
    )


def _pose_departures(poses: Array) -> tuple[Array, Array]:
    """(N, 10) mm and radians by which each bone, in neutral, lies from the cohort's median."""
    neutral = to_neutral(poses)
    usual = to_poses(np.median(to_vectors(neutral), axis=0))

    # The carpus as a whole sits differently on different people's radii, so it is laid on the usual one first.
    usual_centres = usual[FIRM_CARPALS, :3, 3]
    aligned = np.array([best_fit(own[FIRM_CARPALS, :3, 3], usual_centres) @ own for own in neutral])

    shifts = aligned[..., :3, 3] - usual[:, :3, 3]
    turns = rotation_vectors(aligned[..., :3, :3] @ usual[:, :3, :3].mT)
    return np.linalg.norm(shifts, axis=2), np.linalg.norm(turns, axis=2)


def _misshapen(shapes: Array) -> Array:
    """(S, 10): the bones whose shape or size is unlike the cohort's."""
    departures = np.linalg.norm(shapes - np.median(shapes, axis=0), axis=3).mean(2)
    limits = np.maximum(ODDEST_SHAPE * np.median(departures, axis=0), LEAST_ODD_DEPARTURE)

    radii = np.linalg.norm(shapes - shapes.mean(2, keepdims=True), axis=3).mean(2)
    log_sizes = np.log(radii)
    odd_size = np.abs(log_sizes - np.median(log_sizes, axis=0)) > np.log(ODDEST_SIZE)
    return (departures > limits) | odd_size


def _joint_widths(shapes: Array, subjects: Array, poses: Array) -> Array:
    """The width of each of `PAIRS` in each scan."""
    widths = np.empty((len(poses), len(PAIRS)))
    for subject, own in enumerate(shapes):
        joints = Joints(own)
        bodies = [Body.rigid(bone_mesh(shape)) for shape in own]
        for scan in np.flatnonzero(subjects == subject):
            widths[scan], _ = joints.widths(bodies, poses[scan])
    return widths


def _describe(shifts: Array, turns: Array, misshapen: Array, widths: Array) -> Iterator[str]:
    """One scan's faults."""
    for bone in CARPALS:
        if shifts[bone] > FARTHEST:
            yield f"the {BONES[bone]} lies {shifts[bone]:.0f} mm from its usual place"
    for bone in FIRM_CARPALS:
        if turns[bone] > MOST_TURNED:
            yield f"the {BONES[bone]} is turned {np.degrees(turns[bone]):.0f}°"
    for bone in CARPALS:
        if misshapen[bone]:
            yield f"the {BONES[bone]} has an unusual shape"
    for (first, second), overlap in zip(PAIRS, -widths, strict=True):
        if overlap > DEEPEST_OVERLAP:
            yield f"the {BONES[first]} and the {BONES[second]} overlap by {overlap:.0f} mm"
