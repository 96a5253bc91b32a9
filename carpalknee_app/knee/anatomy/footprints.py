"""Where the ACL joins the femur and the tibia (section II-B)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.errors import InputError
from carpalknee_app.geometry.alignment import Target, align
from carpalknee_app.geometry.cut_end import cut_end
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.surface import Surface
from carpalknee_app.geometry.transforms import apply, compose, invert, shift, unit
from carpalknee_app.knee.anatomy.grids import BERNARD_HERTEL, TIBIAL_CENTRE
from carpalknee_app.knee.anatomy.scans import TIBIA, Knee, KneeScan

TOUCHING = 1.0  # mm: the paper's
# Where the ligament's outline stops short of the bone, the nearest bone is taken if it is within this.
FARTHEST = 3.0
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
        return np.stack(np.broadcast_arrays(femur, apply(poses[..., TIBIA, :, :], tibia)), axis=-2)


def from_scans(knee: Knee, scans: Sequence[KneeScan]) -> Footprints | None:
    """The bone within 1 mm of the ACL in every scan that has one; None if no bone is.

    The ligament lies along the notch, so the paper's rule on one scan takes in bone that it only rests on.
    """
    ligaments = {
        knee.scan_names.index(scan.name): Surface(scan.meshes["acl"]) for scan in scans if "acl" in scan.meshes
    }
    if not ligaments:
        return None
    bones = ("femur", "tibia")
    femur, tibia = (_touched(knee, name, ligaments, np.zeros((len(ligaments), 3))) for name in bones)
    if not (len(femur) and len(tibia)):
        return None
    # A ligament meets bone at a slant: it overhangs on one side, and on the other thins to a wedge that slices miss.
    # So a centre is that of the bone from which fibres run on into the ligament.
    upwards = unit(femur.mean(0) - apply(knee.poses[list(ligaments), TIBIA], tibia.mean(0)))
    rooted = [
        _touched(knee, name, ligaments, way * ALONG_FIBRES * upwards) for name, way in zip(bones, (-1, 1), strict=True)
    ]
    centres = [
        (points if len(points) else touched).mean(0) for points, touched in zip(rooted, (femur, tibia), strict=True)
    ]
    source = f"the ACL in {len(ligaments)} scans" if len(ligaments) > 1 else "the ACL in one scan"
    return Footprints(femur, tibia, np.array(centres), source)


def _touched(knee: Knee, name: str, ligaments: dict[int, Surface], offsets: Array) -> Array:
    """The points of a bone that, moved by each scan's offset, touch that scan's ligament."""
    points = knee.bones[name].sample(int(2 * knee.bones[name].areas.sum()), np.random.default_rng(0))[0]
    farthest = np.zeros(len(points))
    for (scan, ligament), offset in zip(ligaments.items(), offsets, strict=True):
        pose = knee.poses[scan, TIBIA] if name == "tibia" else np.eye(4)
        moved = apply(invert(knee.femur_from_scans[scan]) @ shift(offset) @ pose, points)
        near = (np.abs(moved - ligament.tree.centre) < ligament.tree.half_sizes + FARTHEST).all(1)
        points, farthest = points[near], np.maximum(farthest[near], ligament.signed_distance(moved[near]))
    return points[farthest <= np.clip(farthest.min(initial=np.inf) + 0.5, TOUCHING, FARTHEST)]


def from_grids(knee: Knee) -> Footprints:
    femur = knee.femoral_grid.site(knee.bones["femur"], BERNARD_HERTEL)
    tibia = knee.tibial_grid.site(knee.bones["tibia"], TIBIAL_CENTRE)
    return from_points(knee, femur[None], tibia[None], "the published grid positions")


def from_points(knee: Knee, femur: Array, tibia: Array, source: str) -> Footprints:
    """(N, 3) points in the femur's frame, each laid on its bone."""
    femur, tibia = on_bone(knee, "femur", femur), on_bone(knee, "tibia", tibia)
    return Footprints(femur, tibia, np.array([femur.mean(0), tibia.mean(0)]), source)


def on_bone(knee: Knee, name: str, points: Array) -> Array:
    nearest = knee.surfaces[name].nearest(points)[0] if np.isfinite(points).all() else np.full_like(points, np.inf)
    if not (distance := np.linalg.norm(nearest - points, axis=-1).max()) <= OFF_BONE:
        raise InputError(
            f"A point for the {name} lies {distance:.0f} mm from it. Give points on the bone, in mm, "
            f"in the coordinates of the reference scan ({knee.scan_names[0]})."
        )
    return nearest


def from_other_knee(knee: Knee, other: Knee, footprints: Footprints) -> Footprints:
    """Carry footprints over by laying the other knee's bones on this one's. Both are held as right knees."""

    def target(mesh: Mesh) -> Target:
        return Target(mesh, cut_end(mesh))

    tibia_start = compose(knee.bone_axes[TIBIA] @ other.bone_axes[TIBIA].T, np.zeros(3))
    carried, centres = [], []
    starts = {"femur": np.eye(4), "tibia": tibia_start}
    for name, points, centre in zip(starts, (footprints.femur, footprints.tibia), footprints.centres, strict=True):
        found = align(target(other.bones[name]), target(knee.bones[name]), starts[name][None], scaling=True)
        moved = apply(found.target_from_source, points)
        carried.append(knee.surfaces[name].nearest(moved)[0])
        centres.append(apply(found.target_from_source, centre) + (carried[-1] - moved).mean(0))
    return Footprints(carried[0], carried[1], np.array(centres), f"the {other.side} knee's, mirrored")
