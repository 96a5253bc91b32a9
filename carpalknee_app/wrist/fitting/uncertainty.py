"""The standard deviation of each measure in each frame, from the solver's posterior."""

from typing import NamedTuple

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.wrist.anatomy.bones import BONES, CAPITATE, LUNATE, SCAPHOID, ULNA
from carpalknee_app.wrist.anatomy.joints import LUNOTRIQUETRAL, SCAPHOLUNATE
from carpalknee_app.wrist.anatomy.measures import (
    CAPITOLUNATE_ANGLE,
    DEVIATION,
    FLEXION,
    GAP,
    LUNOTRIQUETRAL_GAP,
    MEASURES,
    MID_JOINT_WIDTH,
    POINT_DISTANCE,
    RADIOLUNATE_ANGLE,
    SCAPHOLUNATE_ANGLE,
    ULNAR_VARIANCE,
    is_length,
)
from carpalknee_app.wrist.fitting.estimate import STATE_SIZE, Estimate, twists_of
from carpalknee_app.wrist.fitting.pose_prior import POSE_SIZE
from carpalknee_app.wrist.fitting.scale import scale_uncertainty
from carpalknee_app.wrist.fitting.settings import FINEST
from carpalknee_app.wrist.fitting.solver import Solver
from carpalknee_app.wrist.fitting.tracking import key_frames


class Calibration(NamedTuple):
    """A factor on the posterior's standard deviation, and a floor in mm or degrees."""

    factor: float
    own_floor: float  # with the patient's own bones
    model_floor: float  # without


# The posterior leaves out faults of the model itself. These make its 95% intervals hold on simulated runs, of real
# bones too. The floors of angles are mostly the uncertainty in where a bone's axes lie, the same in every frame.
CALIBRATION = {
    GAP: Calibration(0.4, own_floor=0.15, model_floor=0.25),
    FLEXION: Calibration(1.0, own_floor=3.3, model_floor=4.6),
    DEVIATION: Calibration(1.0, own_floor=3.8, model_floor=3.8),
    MID_JOINT_WIDTH: Calibration(0.4, own_floor=0.2, model_floor=0.38),
    POINT_DISTANCE: Calibration(0.4, own_floor=0.3, model_floor=0.2),
    LUNOTRIQUETRAL_GAP: Calibration(0.4, own_floor=0.17, model_floor=0.28),
    SCAPHOLUNATE_ANGLE: Calibration(1.0, own_floor=2.2, model_floor=5.0),
    RADIOLUNATE_ANGLE: Calibration(1.0, own_floor=3.5, model_floor=5.0),
    CAPITOLUNATE_ANGLE: Calibration(1.0, own_floor=2.2, model_floor=9.0),
    ULNAR_VARIANCE: Calibration(1.0, own_floor=0.5, model_floor=1.0),
}
FROM_THE_SIDE = 1.6  # times the uncertainty in what lies along the beam, when that is the only view
UNSEEN_OPENING = 0.05  # of a joint's width: it opens partly along the beam, where one view does not see it
WIDTHS = (GAP, MID_JOINT_WIDTH, LUNOTRIQUETRAL_GAP)


def deviations(solver: Solver, estimate: Estimate, measured: dict[str, Array]) -> dict[str, Array]:
    """(F,) for each of `MEASURES`, in its unit. The posterior is taken in the key frames, and interpolated between."""
    keys = key_frames(estimate, solver.settings)
    found = {}
    for key, posterior in _posterior_deviations(solver, keys).items():
        deviation = np.interp(estimate.frames, keys.frames, _calibrated(solver, estimate, key, posterior))
        if is_length(key):
            share = np.hypot(scale_uncertainty(solver), UNSEEN_OPENING if key in WIDTHS else 0)
            deviation = np.hypot(deviation, share * np.nan_to_num(measured[key]))
        found[key] = deviation
    return found


def _posterior_deviations(solver: Solver, estimate: Estimate) -> dict[str, Array]:
    by_frame = [_slopes(estimate, index) for index in range(len(estimate.frames))]
    slopes = np.array([[own[key] for key in MEASURES] for own in by_frame])
    by_state, by_shared = np.split(slopes, [STATE_SIZE], axis=-1)
    variances = solver.variances(estimate, FINEST, by_state=by_state, by_shared=by_shared)
    return dict(zip(MEASURES, np.sqrt(variances).T, strict=True))


def _calibrated(solver: Solver, estimate: Estimate, key: str, posterior: Array) -> Array:
    calibration = CALIBRATION[key]
    floor = calibration.own_floor if solver.prior.knows_size else calibration.model_floor
    deviation = np.hypot(calibration.factor * posterior, floor)

    only_from_side = estimate.orientation.direction == "side" and len(solver.views) == 1
    if only_from_side and MEASURES[key].seen_from == "front":
        return FROM_THE_SIDE * deviation
    return deviation


def _slopes(estimate: Estimate, index: int) -> dict[str, Array]:
    """Each measure's derivatives by one frame's state, and then by the shared unknowns. Their signs do not matter."""
    person = estimate.person
    poses = estimate.poses(index)
    twists = twists_of(estimate.states[index], poses)
    _, width_slopes = person.prior.joints.widths(person.bones, poses, shapes=True)
    size = STATE_SIZE + len(person.shared)

    def width(pair: int) -> Array:
        by_bone = width_slopes[pair].reshape(len(BONES), -1)
        by_state = np.einsum("bi,bis->s", by_bone[:, :6], twists)
        of_bones = np.r_[by_state, np.zeros(POSE_SIZE), by_bone[:, 6:].ravel()]
        return np.pad(of_bones, (0, size - len(of_bones)))

    def shift(bone: int, axis: int) -> Array:
        return np.eye(1, size, 6 * bone + axis)[0]

    def turn(bone: int, axis: int) -> Array:
        return np.degrees(np.eye(1, size, 6 * bone + 3 + axis)[0])

    x, y, z = range(3)
    gap = width(SCAPHOLUNATE)
    return {
        GAP: gap,
        FLEXION: turn(CAPITATE, x),
        DEVIATION: turn(CAPITATE, y),
        MID_JOINT_WIDTH: gap,
        POINT_DISTANCE: gap,
        LUNOTRIQUETRAL_GAP: width(LUNOTRIQUETRAL),
        SCAPHOLUNATE_ANGLE: turn(SCAPHOID, x) - turn(LUNATE, x),
        RADIOLUNATE_ANGLE: turn(LUNATE, x),
        CAPITOLUNATE_ANGLE: turn(CAPITATE, x) - turn(LUNATE, x),
        ULNAR_VARIANCE: shift(ULNA, z),
    }
