"""The standard deviation of each measure in each frame, from the engine's posterior."""

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.wrist.anatomy.bones import BONES, CAPITATE, LUNATE, SCAPHOID, ULNA
from carpalknee_app.wrist.anatomy.joints import LUNOTRIQUETRAL, SCAPHOLUNATE
from carpalknee_app.wrist.anatomy.measures import MEASURES
from carpalknee_app.wrist.fitting.estimate import STATE_SIZE, Estimate, twists_of
from carpalknee_app.wrist.fitting.prior import POSE_SIZE
from carpalknee_app.wrist.fitting.solver import Engine

# The posterior leaves out faults of the model itself. A factor on it, and a floor in mm or degrees, make its 95%
# intervals hold on simulated runs, of real bones too. The floors are with the patient's own bones and without.
# Those of angles are mostly the doubt in where a bone's axes lie, which is the same in every frame.
CALIBRATION = {
    "scapholunate_gap_mm": (0.4, 0.15, 0.25),
    "flexion_deg": (1.0, 3.3, 4.6),
    "ulnar_deviation_deg": (1.0, 3.8, 3.8),
    "scapholunate_mid_joint_mm": (0.4, 0.2, 0.38),
    "scapholunate_point_distance_mm": (0.4, 0.3, 0.2),
    "lunotriquetral_gap_mm": (0.4, 0.17, 0.28),
    "scapholunate_angle_deg": (1.0, 2.2, 5.0),
    "radiolunate_angle_deg": (1.0, 3.5, 5.0),
    "capitolunate_angle_deg": (1.0, 2.2, 9.0),
    "ulnar_variance_mm": (1.0, 0.5, 1.0),
}
FROM_THE_SIDE = 1.6  # times the doubt in what lies along the beam, when that is the only view


def deviations(engine: Engine, estimate: Estimate, pixel: float) -> Array:
    """(F, M), in the order and the units of `MEASURES`."""
    slopes = np.array([_slopes(engine, estimate, state) for state in estimate.states])
    posterior = engine.variances(estimate, pixel, slopes[..., :STATE_SIZE], slopes[..., STATE_SIZE:])
    factors, own_floors, model_floors = np.transpose([CALIBRATION[key] for key in MEASURES])
    found = np.hypot(factors * np.sqrt(posterior), model_floors if engine.prior.size_doubt else own_floors)
    if estimate.view.direction == "side" and len(engine.sights) == 1:
        found[:, [each.seen_from == "front" for each in MEASURES.values()]] *= FROM_THE_SIDE
    return found


def _slopes(engine: Engine, estimate: Estimate, state: Array) -> Array:
    """Each measure's derivatives by a frame's state, and then by the shared unknowns."""
    poses, size = estimate.view.poses(state), STATE_SIZE + len(engine.prior.shared)
    widths = engine.joints.widths(estimate.person.bodies[: len(BONES)], poses, shapes=True)[1]

    def width(pair: int) -> Array:
        by_bone = widths[pair].reshape(len(BONES), -1)
        rigid = np.einsum("bi,bis->s", by_bone[:, :6], twists_of(state, poses))
        known = np.r_[rigid, np.zeros(POSE_SIZE), by_bone[:, 6:].ravel()]
        return np.pad(known, (0, size - len(known)))

    def entry(bone: int, index: int) -> Array:
        return np.eye(1, size, 6 * bone + index)[0]

    scaphoid, lunate, capitate = (np.degrees(entry(bone, 3)) for bone in (SCAPHOID, LUNATE, CAPITATE))
    gap = width(SCAPHOLUNATE)
    return np.array([
        gap, capitate, np.degrees(entry(CAPITATE, 4)), gap, gap, width(LUNOTRIQUETRAL),
        scaphoid - lunate, lunate, capitate - lunate, entry(ULNA, 2),
    ])  # fmt: skip
