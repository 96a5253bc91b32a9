"""Any wrist as the simulator needs it: moving through deviation, with shafts and metacarpals added."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.spatial import KDTree

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.transforms import invert
from carpalknee_app.simulation.wrist import METACARPALS, whole_bone, wrist_template
from carpalknee_app.wrist.anatomy.bones import BONES, CAPITATE, DISTAL_ROW, FOREARM, Wrist
from carpalknee_app.wrist.anatomy.kinematics import move, to_neutral, to_poses, to_vectors, wrist_angles
from carpalknee_app.wrist.training.registration import RegisteredSubject

FLEXION_CYCLE = np.outer(np.radians([0, -40, 0, 40]), [1, 0, 0])  # neutral, extended, neutral, flexed
USUAL_CYCLE = np.outer(np.radians([0, -15, 0, 28]), [0, 1, 0])  # neutral, full radial, neutral, full ulnar
CYCLE_TIMES = [0, 0.25, 0.5, 1]  # of a cycle's four poses, as shares of the run
LEAST_DEVIATION = np.radians(8)  # from neutral, for a scan to count as a deviated one
MOST_CROSS_TURN = np.radians(25)  # about the other axis, for a scan to count as part of the movement
NEUTRAL_SHARE = 0.4  # of the way from one extreme to the other, since a wrist goes further ulnarly than radially

# How many of the template's points each added point follows.
SHAFT_NEIGHBOURS = 4  # a shaft must join its own bone exactly
METACARPAL_NEIGHBOURS = 60  # a metacarpal follows the distal row only broadly
SOFTENING = 0.3  # mm: keeps a neighbour's weight finite where two points coincide


@dataclass(frozen=True, eq=False)
class Limb:
    """A right one. `cycle` gives (F, 10, 4, 4) poses at times from 0 to 1 through the paper's movement."""

    neutral: Wrist
    cycle: Callable[[Array], Array]

    def long_bones(self) -> list[tuple[int, Mesh]]:
        """The whole radius and ulna, and the metacarpals, each in the frame of the bone that carries it."""
        template = wrist_template()
        bones = []
        for bone in FOREARM:
            mesh = whole_bone(BONES[bone]).moved(invert(template.poses[bone]))
            mesh = _warped(mesh, template.shapes[bone], self.neutral.shapes[bone], SHAFT_NEIGHBOURS)
            bones.append((bone, mesh))

        template_row = template.points[DISTAL_ROW].reshape(-1, 3)
        own_row = self.neutral.points[DISTAL_ROW].reshape(-1, 3)
        capitate_from_wrist = invert(self.neutral.poses[CAPITATE])
        for name in METACARPALS:
            mesh = _warped(whole_bone(name), template_row, own_row, METACARPAL_NEIGHBOURS)
            bones.append((CAPITATE, mesh.moved(capitate_from_wrist)))
        return bones


def usual_angles(times: Array, cycle: Array = USUAL_CYCLE) -> Array:
    """(F, 3) angles of the wrist at times from 0 to 1 through a cycle."""
    return CubicSpline(CYCLE_TIMES, cycle, bc_type="clamped")(times)


def scanned_limb(subject: RegisteredSubject, *, flexing: bool = False) -> Limb:
    """A cubic spline through the subject's own neutral, radial and ulnar scans (section V-A), or their flexed ones.

    A subject who lacks those moves as an ordinary wrist does.
    """
    flexions, deviations = wrist_angles(subject.poses).T[:2]
    along = flexions if flexing else deviations
    across = deviations if flexing else flexions
    low, middle, high = _key_scans(along, across)
    neutral = Wrist(subject.shapes, to_neutral(subject.poses[middle]))

    lesser_excursion = min(along[middle] - along[low], along[high] - along[middle])
    if lesser_excursion < LEAST_DEVIATION:
        cycle = FLEXION_CYCLE if flexing else USUAL_CYCLE
        return Limb(neutral, lambda times: move(neutral.poses, usual_angles(times, cycle)))

    knots = to_vectors(subject.poses[[middle, low, middle, high]])
    curve = CubicSpline(CYCLE_TIMES, knots, bc_type="clamped")
    return Limb(neutral, lambda times: to_poses(curve(times)))


def _key_scans(along: Array, across: Array) -> tuple[int, int, int]:
    """Of the scans that are little turned across the movement: the lowest, the most nearly neutral, and the highest."""
    least_across = across[np.abs(across).argmin()]
    scans = np.flatnonzero(np.abs(across - least_across) < MOST_CROSS_TURN)
    low = scans[along[scans].argmin()]
    high = scans[along[scans].argmax()]

    neutral = (1 - NEUTRAL_SHARE) * along[low] + NEUTRAL_SHARE * along[high]
    middle = scans[np.hypot(along[scans] - neutral, across[scans]).argmin()]
    return low, middle, high


def _warped(mesh: Mesh, before: Array, after: Array, neighbours: int) -> Mesh:
    """Each point follows the nearest of some points that move from `before` to `after`."""
    distances, nearest = KDTree(before).query(mesh.points, neighbours)
    weights = (distances + SOFTENING) ** -2
    weights /= weights.sum(axis=1, keepdims=True)
    moves = np.einsum("nk,nkd->nd", weights, (after - before)[nearest])
    return Mesh(mesh.points + moves, mesh.triangles)
