"""Where the ACL joins the femur and the tibia (section II-B)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.errors import InputError
from carpalknee_app.geometry.alignment import Target, align
from carpalknee_app.geometry.surface import Surface
from carpalknee_app.geometry.transforms import apply, compose, invert, shift, unit
from carpalknee_app.knee.anatomy.grids import BERNARD_HERTEL, TIBIAL_CENTRE
from carpalknee_app.knee.anatomy.scans import TIBIA, Knee, KneeScan

TOUCHING = 1.0  # mm: the paper's
# Where the ligament's outline stops short of the bone, the nearest bone is taken if it is within this.
FARTHEST = 3.0
NEAREST_BAND = 0.5  # mm further off than that nearest bone, which is taken with it
POINTS_PER_MM2 = 2  # of bone, which puts a few hundred on a footprint
ALONG_FIBRES = 3.0  # mm: the thickest usual slice
OFF_BONE = 5.0  # mm: a point given further than this from its bone is in another frame


@dataclass(frozen=True, eq=False)
class Footprints:
    """(N, 3) points on each bone, spread evenly, as the bones lie in the reference scan."""

    femur: Array
    tibia: Array
    centres: Array  # (2, 3)
    source: str

    def centres_at(self, poses: Array) -> Array:
        """(..., 2, 3) at (..., B, 4, 4) poses."""
        femur, tibia = self.centres
        posed_tibia = apply(poses[..., TIBIA, :, :], tibia)
        return np.stack(np.broadcast_arrays(femur, posed_tibia), axis=-2)


def from_scans(knee: Knee, scans: Sequence[KneeScan]) -> Footprints | None:
    """The bone within 1 mm of the ACL in every scan that has one; None if no bone is.

    The ligament lies along the notch, so the paper's rule on one scan takes in bone that it only rests on.
    """
    ligaments = {}
    for scan in scans:
        if "acl" in scan.meshes:
            ligaments[knee.scan_names.index(scan.name)] = Surface(scan.meshes["acl"])
    if not ligaments:
        return None

    no_offsets = np.zeros((len(ligaments), 3))
    femur = _touching_points(knee, "femur", ligaments, no_offsets)
    tibia = _touching_points(knee, "tibia", ligaments, no_offsets)
    if not len(femur) or not len(tibia):
        return None

    source = f"the ACL in {len(ligaments)} scans" if len(ligaments) > 1 else "the ACL in one scan"
    return Footprints(femur, tibia, _centres(knee, ligaments, femur, tibia), source)


def _centres(knee: Knee, ligaments: dict[int, Surface], femur: Array, tibia: Array) -> Array:
    """(2, 3): on each bone, the centre of the part from which fibres run on into the ligament.

    A ligament meets bone at a slant: it overhangs on one side, and on the other thins to a wedge that slices miss.
    So the middle of all that it touches would be off centre.
    """
    tibial_ends = apply(knee.poses[list(ligaments), TIBIA], tibia.mean(axis=0))
    up_fibres = ALONG_FIBRES * unit(femur.mean(axis=0) - tibial_ends)

    centres = []
    for name, touching, into_ligament in (("femur", femur, -up_fibres), ("tibia", tibia, up_fibres)):
        roots = _touching_points(knee, name, ligaments, into_ligament)
        points = roots if len(roots) else touching
        centres.append(points.mean(axis=0))
    return np.array(centres)


def _touching_points(knee: Knee, name: str, ligaments: dict[int, Surface], offsets: Array) -> Array:
    """The points of a bone that, moved by each scan's offset, touch that scan's ligament."""
    bone = knee.bones[name]
    points, _ = bone.sample(int(POINTS_PER_MM2 * bone.areas.sum()), np.random.default_rng(0))

    widest_gaps = np.zeros(len(points))
    for (scan, ligament), offset in zip(ligaments.items(), offsets, strict=True):
        pose = knee.poses[scan, TIBIA] if name == "tibia" else np.eye(4)
        in_scan = apply(invert(knee.femur_from_scans[scan]) @ shift(offset) @ pose, points)
        # Only the few points in a box round the ligament are worth measuring.
        near = (np.abs(in_scan - ligament.tree.centre) < ligament.tree.half_sizes + FARTHEST).all(axis=1)
        points = points[near]
        widest_gaps = np.maximum(widest_gaps[near], ligament.signed_distance(in_scan[near]))

    limit = np.clip(widest_gaps.min(initial=np.inf) + NEAREST_BAND, TOUCHING, FARTHEST)
    return points[widest_gaps <= limit]


def from_grids(knee: Knee) -> Footprints:
    """One point on each bone, where the mean knee has it."""
    femur = knee.femoral_grid.site(knee.bones["femur"], BERNARD_HERTEL)
    tibia = knee.tibial_grid.site(knee.bones["tibia"], TIBIAL_CENTRE)
    return from_points(knee, femur[None], tibia[None], "the published grid positions")


def from_points(knee: Knee, femur: Array, tibia: Array, source: str) -> Footprints:
    """(N, 3) points in the femur's frame, each laid on its bone."""
    femur = on_bone(knee, "femur", femur)
    tibia = on_bone(knee, "tibia", tibia)
    centres = np.array([femur.mean(axis=0), tibia.mean(axis=0)])
    return Footprints(femur, tibia, centres, source)


def on_bone(knee: Knee, name: str, points: Array) -> Array:
    """The nearest points of a bone. Points that are far from it, or not numbers, are refused."""
    if np.isfinite(points).all():
        nearest, _ = knee.surfaces[name].nearest(points)
    else:
        nearest = np.full_like(points, np.inf)

    distance = np.linalg.norm(nearest - points, axis=-1).max()
    if np.isnan(distance) or distance > OFF_BONE:
        raise InputError(
            f"A point for the {name} lies {distance:.0f} mm from it.",
            f"Give points on the bone, in mm, in the coordinates of the reference scan ({knee.scan_names[0]}).",
        )
    return nearest


def from_other_knee(knee: Knee, other: Knee, footprints: Footprints) -> Footprints:
    """Carry footprints over by laying the other knee's bones on this one's. Both are held as right knees."""
    tibia_start = compose(knee.bone_axes[TIBIA] @ other.bone_axes[TIBIA].T, np.zeros(3))
    femur_from_other = _laid_over(knee, other, "femur", start=np.eye(4))
    tibia_from_other = _laid_over(knee, other, "tibia", start=tibia_start)

    femur, femur_centre = _carried(knee.surfaces["femur"], femur_from_other, footprints.femur, footprints.centres[0])
    tibia, tibia_centre = _carried(knee.surfaces["tibia"], tibia_from_other, footprints.tibia, footprints.centres[1])
    return Footprints(femur, tibia, np.array([femur_centre, tibia_centre]), f"the {other.side} knee's, mirrored")


def _laid_over(knee: Knee, other: Knee, name: str, start: Array) -> Array:
    """The similarity that lays one of the other knee's bones on this one's."""
    source = Target(other.bones[name], other.cut_ends[name])
    target = Target(knee.bones[name], knee.cut_ends[name])
    return align(source, target, start[None], scaling=True).target_from_source


def _carried(bone: Surface, bone_from_other: Array, points: Array, centre: Array) -> tuple[Array, Array]:
    """A footprint's points laid on a bone, and its centre, which follows them there."""
    moved = apply(bone_from_other, points)
    laid, _ = bone.nearest(moved)
    return laid, apply(bone_from_other, centre) + (laid - moved).mean(axis=0)
