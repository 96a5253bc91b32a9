"""A planned graft: a straight cylinder between two tunnels."""

from dataclasses import dataclass

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.sections import crossings
from carpalknee_app.geometry.surface import Surface
from carpalknee_app.geometry.transforms import apply, unit
from carpalknee_app.knee.anatomy.scans import TIBIA, Knee

# A graft or a tunnel must meet the bone where it enters it, so clearances leave out its ends.
GRAFT_INSERTION = 1.5  # diameters, at the graft's femoral end
TUNNEL_MOUTH = 1.0  # diameters, at each end of a tunnel
SHORTEST_TUNNEL = 0.01  # mm: a nearer exit is only the site's own surface
AXIS_SAMPLES = 40  # points along a graft or a tunnel, under 1 mm apart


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
        return _direction(self.femoral_aim, side_sign=-1, shaft_sign=1)

    def tibial_direction(self, knee: Knee) -> Array:
        return knee.bone_axes[TIBIA] @ _direction(self.tibial_aim, side_sign=1, shaft_sign=-1)


def _direction(aim: Array, *, side_sign: int, shaft_sign: int) -> Array:
    """A unit vector in a bone's axes. The signs say which way along x its side lies, and along z its shaft."""
    sideways, forwards = aim
    x = side_sign * np.sin(sideways) * np.cos(forwards)
    y = -np.sin(forwards)
    z = shaft_sign * np.cos(sideways) * np.cos(forwards)
    return np.array([x, y, z])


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
    length = _tunnel_length(bone, site, direction, diameter)
    end = site + length * direction
    _, exit_face = bone.nearest(end)

    mouth = TUNNEL_MOUTH * diameter
    wall = np.nan
    if length > 2 * mouth:
        axis = site + np.linspace(mouth, length - mouth, AXIS_SAMPLES)[:, None] * direction
        least_depth = -bone.signed_distance(axis).max()
        wall = least_depth - diameter / 2
    return Tunnel(entry=site, exit=end, wall=float(wall), leaves_scan=bool(cut_end[exit_face]))


def _tunnel_length(bone: Surface, site: Array, direction: Array, diameter: float) -> float:
    """To where the drill comes out again; zero if it is aimed away from the bone."""
    distances, entering = crossings(bone.mesh, site, direction)
    # A site in a hollow may clear the surface for a moment before the drill bites.
    near_site = (distances > -diameter) & (distances < diameter / 2)
    entries = distances[entering & near_site]
    if not len(entries):
        return 0.0

    exits = distances[~entering & (distances > max(entries.max(), SHORTEST_TUNNEL))]
    return exits[0] if len(exits) else 0.0


def tunnels(knee: Knee, plan: GraftPlan) -> tuple[Tunnel, Tunnel]:
    """The femoral and the tibial one."""

    def through(name: str, site: Array, direction: Array) -> Tunnel:
        return drill(knee.surfaces[name], knee.cut_ends[name], site, direction, plan.diameter)

    femoral = through("femur", plan.femoral_site, plan.femoral_direction)
    tibial = through("tibia", plan.tibial_site, plan.tibial_direction(knee))
    return femoral, tibial


def graft_spans(plan: GraftPlan, poses: Array) -> Array:
    """(..., 3) from the tibial site to the femoral, at (..., B, 4, 4) poses."""
    return plan.femoral_site - apply(poses[..., TIBIA, :, :], plan.tibial_site)


def graft_lengths(plan: GraftPlan, poses: Array) -> Array:
    return np.linalg.norm(graft_spans(plan, poses), axis=-1)


def notch_clearances(knee: Knee, plan: GraftPlan, poses: Array) -> Array:
    """The least distance from the graft's surface to the femur, negative where the notch presses on it."""
    distances = knee.surfaces["femur"].signed_distance(_free_axis(plan, poses))
    return distances.min(axis=0) - plan.diameter / 2


def roof_clearances(knee: Knee, plan: GraftPlan, poses: Array) -> Array:
    """The same from the roof alone. A graft often lies along the side wall, which would hide the roof's pressure."""
    axis = _free_axis(plan, poses)
    on_roof, _ = knee.roof_surface.nearest(axis)
    distances = np.linalg.norm(axis - on_roof, axis=-1)

    # The roof has no inside of its own. A point is through it if it is in the femur, and no other face is nearer.
    through_roof = np.isclose(knee.surfaces["femur"].signed_distance(axis), -distances)
    signed_distances = np.where(through_roof, -distances, distances)
    return signed_distances.min(axis=0) - plan.diameter / 2


def _free_axis(plan: GraftPlan, poses: Array) -> Array:
    """(samples, ..., 3) points along the graft's axis, from past its femoral insertion to the tibia."""
    spans = graft_spans(plan, poses)
    inserted_share = np.minimum(GRAFT_INSERTION * plan.diameter / np.linalg.norm(spans, axis=-1), 1)
    shares = np.linspace(inserted_share, 1, AXIS_SAMPLES)
    return plan.femoral_site - shares[..., None] * spans


def bending_angles(knee: Knee, plan: GraftPlan, poses: Array) -> Array:
    """(..., 2) radians by which the graft turns into the femoral tunnel, and into the tibial."""
    up_graft = unit(graft_spans(plan, poses))
    tibial_direction = poses[..., TIBIA, :3, :3] @ plan.tibial_direction(knee)
    femoral_cosine = up_graft @ plan.femoral_direction
    tibial_cosine = -(up_graft * tibial_direction).sum(axis=-1)
    return np.arccos(np.stack([femoral_cosine, tibial_cosine], axis=-1).clip(-1, 1))


def isometry(points: Array, tibial_site: Array, poses: Array) -> Array:
    """For a graft from the tibial site to each of (N, 3) points: its longest less its shortest over the poses."""
    posed_sites = apply(poses[:, TIBIA], tibial_site)
    lengths = np.linalg.norm(points - posed_sites[:, None], axis=2)
    return np.ptp(lengths, axis=0)
