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

FLEXION_CYCLE = np.outer(np.radians([0, -40, 0, 40]), [1, 0, 0])
USUAL_CYCLE = np.outer(np.radians([0, -15, 0, 28]), [0, 1, 0])  # neutral, full radial, neutral, full ulnar
CYCLE_TIMES = [0, 0.25, 0.5, 1]
LEAST_DEVIATION = np.radians(8)  # from neutral, for a scan to count as a deviated one


@dataclass(frozen=True, eq=False)
class Limb:
    """A right one. `cycle` gives (F, 10, 4, 4) poses at times from 0 to 1 through the paper's movement."""

    neutral: Wrist
    cycle: Callable[[Array], Array]

    def long_bones(self) -> list[tuple[int, Mesh]]:
        """The whole radius and ulna, and the metacarpals, each in the frame of the bone that carries it."""
        template = wrist_template()
        found = []
        for bone in FOREARM:
            mesh = whole_bone(BONES[bone]).moved(invert(template.poses[bone]))
            found.append((bone, _warped(mesh, template.shapes[bone], self.neutral.shapes[bone], 4)))
        before, after = (each.points[DISTAL_ROW].reshape(-1, 3) for each in (template, self.neutral))
        for name in METACARPALS:
            mesh = _warped(whole_bone(name), before, after, 60)
            found.append((CAPITATE, mesh.moved(invert(self.neutral.poses[CAPITATE]))))
        return found


def usual_angles(times: Array, cycle: Array = USUAL_CYCLE) -> Array:
    return CubicSpline(CYCLE_TIMES, cycle, bc_type="clamped")(times)


def scanned_limb(subject: RegisteredSubject, *, flexing: bool = False) -> Limb:
    """A cubic spline through the subject's own neutral, radial and ulnar scans (section V-A), or their flexed ones.

    A subject who lacks those moves as an ordinary wrist does.
    """
    along, across = wrist_angles(subject.poses).T[[0, 1] if flexing else [1, 0]]
    # Of the scans that are little turned the other way: the two extremes, and the one most nearly midway.
    level = np.flatnonzero(np.abs(across - across[np.abs(across).argmin()]) < np.radians(25))
    low, high = level[along[level].argmin()], level[along[level].argmax()]
    middle = level[np.hypot(along[level] - (0.6 * along[low] + 0.4 * along[high]), across[level]).argmin()]
    neutral = Wrist(subject.shapes, to_neutral(subject.poses[middle]))
    if min(along[middle] - along[low], along[high] - along[middle]) < LEAST_DEVIATION:
        return Limb(
            neutral, lambda times: move(neutral.poses, usual_angles(times, FLEXION_CYCLE if flexing else USUAL_CYCLE))
        )
    curve = CubicSpline(CYCLE_TIMES, to_vectors(subject.poses[[middle, low, middle, high]]), bc_type="clamped")
    return Limb(neutral, lambda times: to_poses(curve(times)))


def _warped(mesh: Mesh, before: Array, after: Array, neighbours: int) -> Mesh:
    """Each point follows the nearest of some points that move from `before` to `after`."""
    distances, nearest = KDTree(before).query(mesh.points, neighbours)
    weights = (distances + 0.3) ** -2
    return Mesh(
        mesh.points + np.einsum("nk,nkd->nd", weights / weights.sum(1, keepdims=True), (after - before)[nearest]),
        mesh.triangles,
    )
