"""A planned graft: a straight cylinder between two tunnels."""

from dataclasses import dataclass

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.sections import crossings
from carpalknee_app.geometry.surface import Surface
from carpalknee_app.geometry.transforms import apply, unit
from carpalknee_app.knee.anatomy.scans import TIBIA, Knee

# A graft or a tunnel must meet the bone where it enters it. So clearances leave out this many diameters at the
# graft's femoral end, and at each end of a tunnel.
GRAFT_INSERTION, TUNNEL_MOUTH = 1.5, 1.0
SAMPLES = 40


@dataclass(frozen=True, eq=False)
class GraftPlan:
    """Sites are in the femur's frame, as the bones lie in the reference scan.

    An aim is two angles in its bone's own axes: out from the shaft towards the side (lateral in the femur,
    medial in the tibia), and then forwards.
    """

    name: str
    femoral_site: Array
    tibial_site: Array
    diameter: float
    femoral_aim: Array
    tibial_aim: Array

    @property
    def femoral_direction(self) -> Array:
        return _direction(self.femoral_aim, -1, 1)

    def tibial_direction(self, knee: Knee) -> Array:
        return knee.bone_axes[TIBIA] @ _direction(self.tibial_aim, 1, -1)


def _direction(aim: Array, sideways: int, upwards: int) -> Array:
    side, forwards = aim
    return np.array(
        [sideways * np.sin(side) * np.cos(forwards), -np.sin(forwards), upwards * np.cos(side) * np.cos(forwards)]
    )


@dataclass(frozen=True, eq=False)
class Tunnel:
    entry: Array
    exit: Array
    wall: float  # mm: the least bone round it, negative where it breaks out; NaN if it is too short to have a wall
    leaves_scan: bool  # it runs out through the cut end, so the real tunnel is longer

    @property
    def length(self) -> float:
        return float(np.linalg.norm(self.exit - self.entry))


def drill(bone: Surface, cut_end: Array, site: Array, direction: Array, diameter: float) -> Tunnel:
    """A tunnel from a site on the surface. `cut_end` marks the bone's triangles where the scan ended."""
    distances, entering = crossings(bone.mesh, site, direction)
    # A site in a hollow may clear the surface for a moment before the drill bites.
    entries = distances[entering & (distances > -diameter) & (distances < diameter / 2)]
    exits = distances[~entering & (distances > max(entries.max(initial=-np.inf), 0.01))]
    length = exits[0] if len(entries) and len(exits) else 0.0
    end, mouth = site + length * direction, TUNNEL_MOUTH * diameter
    wall = np.nan
    if length > 2 * mouth:
        axis = site + np.linspace(mouth, length - mouth, SAMPLES)[:, None] * direction
        wall = -bone.signed_distance(axis).max() - diameter / 2
    return Tunnel(site, end, float(wall), bool(cut_end[bone.nearest(end)[1]]))


def tunnels(knee: Knee, plan: GraftPlan) -> tuple[Tunnel, Tunnel]:
    """The femoral and the tibial one."""
    return (
        drill(knee.surfaces["femur"], knee.cut_ends["femur"], plan.femoral_site, plan.femoral_direction, plan.diameter),
        drill(
            knee.surfaces["tibia"], knee.cut_ends["tibia"], plan.tibial_site, plan.tibial_direction(knee), plan.diameter
        ),
    )


def graft_spans(plan: GraftPlan, poses: Array) -> Array:
    """(..., 3) from the tibial site to the femoral, at (..., B, 4, 4) poses."""
    return plan.femoral_site - apply(poses[..., TIBIA, :, :], plan.tibial_site)


def graft_lengths(plan: GraftPlan, poses: Array) -> Array:
    return np.linalg.norm(graft_spans(plan, poses), axis=-1)


def notch_clearances(knee: Knee, plan: GraftPlan, poses: Array) -> Array:
    """The least distance from the graft's surface to the femur, negative where the notch presses on it."""
    return knee.surfaces["femur"].signed_distance(_free_axis(plan, poses)).min(0) - plan.diameter / 2


def roof_clearances(knee: Knee, plan: GraftPlan, poses: Array) -> Array:
    """The same from the roof alone. A graft often lies along the side wall, which would hide the roof's pressure."""
    axis, femur = _free_axis(plan, poses), knee.surfaces["femur"]
    distances = np.linalg.norm(axis - knee.roof_surface.nearest(axis)[0], axis=-1)
    through_roof = np.isclose(femur.signed_distance(axis), -distances)
    return np.where(through_roof, -distances, distances).min(0) - plan.diameter / 2


def _free_axis(plan: GraftPlan, poses: Array) -> Array:
    spans = graft_spans(plan, poses)
    first = np.minimum(GRAFT_INSERTION * plan.diameter / np.linalg.norm(spans, axis=-1), 1)
    return plan.femoral_site - np.linspace(first, 1, SAMPLES)[..., None] * spans


def bending_angles(knee: Knee, plan: GraftPlan, poses: Array) -> Array:
    """(..., 2) radians by which the graft turns into the femoral tunnel, and into the tibial."""
    along = unit(graft_spans(plan, poses))
    tibial = poses[..., TIBIA, :3, :3] @ plan.tibial_direction(knee)
    return np.arccos(np.stack([along @ plan.femoral_direction, -(along * tibial).sum(-1)], axis=-1).clip(-1, 1))


def isometry(points: Array, tibial_site: Array, poses: Array) -> Array:
    """For a graft from the tibial site to each of (N, 3) points: its longest less its shortest over the poses."""
    return np.ptp(np.linalg.norm(points - apply(poses[:, TIBIA], tibial_site)[:, None], axis=2), axis=0)
