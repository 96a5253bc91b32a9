"""The wrist's clinical measures. A left wrist is held mirrored, so each sign means the same on both."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.spatial import ConvexHull

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.surface import Surface
from carpalknee_app.geometry.transforms import apply, invert, rotation_vectors, unit
from carpalknee_app.wrist.anatomy.bones import CAPITATE, LUNATE, RADIUS, SCAPHOID, TRIQUETRUM, ULNA, Wrist, bone_mesh
from carpalknee_app.wrist.anatomy.kinematics import wrist_angles

NEAREST_POINTS = 20  # over which the paper averages a gap
FACET_DEPTH = 1.5  # mm: a bone's facet is what lies within this of its nearest approach to its neighbour
MIDDLE_POINTS = 5  # round the facet's centre, which span about 1.5 mm
FACING_FINGERS = -0.6  # An edge of the lunate's outline is distal if its normal's z is under this.
SIDE_VIEW_COSINE = 0.7  # A beam within 45 degrees of the line from radius to ulna sees the wrist from the side.

# For ulnar variance, in mm.
RADIUS_END = 18.0  # from the styloid's tip: this takes in the whole sigmoid notch
NOTCH_WIDTH = 2.5  # of the radius, across from its joint with the ulna
SLAB = 2.5  # either side of the middle of the sigmoid notch
ULNA_HEAD = 12.0  # from the styloid's tip
SEAT_WIDTH = 6.0  # of the ulna, across from the same joint: this stops short of its styloid

type Direction = Literal["front", "side"]


@dataclass(frozen=True)
class Measure:
    title: str
    seen_from: Direction  # The other view sees it along the beam, and leans on the model for it.


# Each key ends in its unit.
GAP = "scapholunate_gap_mm"
FLEXION = "flexion_deg"
DEVIATION = "ulnar_deviation_deg"
MID_JOINT_WIDTH = "scapholunate_mid_joint_mm"
POINT_DISTANCE = "scapholunate_point_distance_mm"
LUNOTRIQUETRAL_GAP = "lunotriquetral_gap_mm"
SCAPHOLUNATE_ANGLE = "scapholunate_angle_deg"
RADIOLUNATE_ANGLE = "radiolunate_angle_deg"
CAPITOLUNATE_ANGLE = "capitolunate_angle_deg"
ULNAR_VARIANCE = "ulnar_variance_mm"

MEASURES = {
    GAP: Measure("Scapholunate gap, nearest points", "front"),
    FLEXION: Measure("Flexion", "side"),
    DEVIATION: Measure("Ulnar deviation", "front"),
    MID_JOINT_WIDTH: Measure("Scapholunate width, mid-joint", "front"),
    POINT_DISTANCE: Measure("Scapholunate mean point distance", "front"),
    LUNOTRIQUETRAL_GAP: Measure("Lunotriquetral gap, nearest points", "front"),
    SCAPHOLUNATE_ANGLE: Measure("Scapholunate angle", "side"),
    RADIOLUNATE_ANGLE: Measure("Radiolunate angle", "side"),
    CAPITOLUNATE_ANGLE: Measure("Capitolunate angle", "side"),
    ULNAR_VARIANCE: Measure("Ulnar variance", "front"),
}


def is_length(key: str) -> bool:
    return key.endswith("_mm")


def direction_of(facing: Array) -> Direction:
    """Where a camera sees the wrist from, given the (3, 3) rotation `camera_from_wrist`."""
    return "side" if abs(facing[2, 0]) > SIDE_VIEW_COSINE else "front"


def measure(wrist: Wrist) -> dict[str, Array]:
    """Each of `MEASURES` as (F,), for a right wrist with (F, 10, 4, 4) poses."""
    found = _lengths(wrist) | _angles(wrist)
    return {key: found[key] for key in MEASURES}


def _lengths(wrist: Wrist) -> dict[str, Array]:
    scaphoid, lunate, triquetrum = (bone_mesh(wrist.shapes[bone]) for bone in (SCAPHOID, LUNATE, TRIQUETRUM))
    poses = wrist.poses
    to_scaphoid = joint_distances(scaphoid, poses[:, SCAPHOID], lunate, poses[:, LUNATE])
    ulnas = apply(poses[:, ULNA], wrist.shapes[ULNA])
    return {
        GAP: nearest_mean(to_scaphoid),
        MID_JOINT_WIDTH: mid_joint_widths(lunate, to_scaphoid),
        POINT_DISTANCE: point_distances(wrist.points),
        LUNOTRIQUETRAL_GAP: joint_gaps(triquetrum, poses[:, TRIQUETRUM], lunate, poses[:, LUNATE]),
        ULNAR_VARIANCE: ulnar_variances(wrist.shapes[RADIUS], ulnas),
    }


def _angles(wrist: Wrist) -> dict[str, Array]:
    shapes = wrist.shapes
    poses = wrist.poses
    flexion, deviation, _ = wrist_angles(poses).T
    scaphoid = sagittal_angles(poses[:, SCAPHOID], long_axis(bone_mesh(shapes[SCAPHOID])))
    lunate = sagittal_angles(poses[:, LUNATE], lunate_axis(bone_mesh(shapes[LUNATE])))
    capitate = sagittal_angles(poses[:, CAPITATE], long_axis(bone_mesh(shapes[CAPITATE])))
    return {
        FLEXION: np.degrees(flexion),
        DEVIATION: np.degrees(deviation),
        SCAPHOLUNATE_ANGLE: np.degrees(scaphoid - lunate),
        RADIOLUNATE_ANGLE: np.degrees(lunate),
        CAPITOLUNATE_ANGLE: np.degrees(capitate - lunate),
    }


def joint_distances(first: Mesh, first_poses: Array, second: Mesh, second_poses: Array) -> Array:
    """(F, N) distances from the second bone's points to the first's surface, at (F, 4, 4) poses."""
    in_first = apply(invert(first_poses) @ second_poses, second.points)
    return Surface(first).signed_distance(in_first).clip(0)


def nearest_mean(distances: Array) -> Array:
    """The mean of the shortest few of each row's distances."""
    return np.sort(distances, axis=1)[:, :NEAREST_POINTS].mean(1)


def joint_gaps(first: Mesh, first_poses: Array, second: Mesh, second_poses: Array) -> Array:
    """The paper's nearest-points distance (section V-A): the mean of the 20 shortest of the second bone's 1002."""
    return nearest_mean(joint_distances(first, first_poses, second, second_poses))


def joint_spaces(bones: list[Surface], poses: Array, reach: float) -> list[Array]:
    """From each bone's points to the nearest other bone, or NaN where that is further than `reach`."""
    points = apply(poses, np.array([bone.mesh.points for bone in bones]))
    spaces = np.full(points.shape[:2], np.inf)
    for index, (bone, bone_from_wrist) in enumerate(zip(bones, invert(poses), strict=True)):
        in_bone = apply(bone_from_wrist, points)
        is_near = (np.abs(in_bone - bone.tree.centre) < bone.tree.half_sizes + reach).all(-1)
        is_near[index] = False

        distances = bone.signed_distance(in_bone[is_near]).clip(0)
        spaces[is_near] = np.minimum(spaces[is_near], distances)
    return list(np.where(spaces < reach, spaces, np.nan))


def mid_joint_widths(bone: Mesh, distances: Array) -> Array:
    """The width at the middle of the bone's facet, which is where a radiograph is read."""
    usual = np.median(distances, axis=0)
    facet = bone.points[usual < usual.min() + FACET_DEPTH]
    from_centre = np.linalg.norm(bone.points - facet.mean(0), axis=1)
    middle = np.argsort(from_centre)[:MIDDLE_POINTS]
    return distances[:, middle].mean(1)


def point_distances(points: Array) -> Array:
    """The paper's dSL of (F, 10, 1002, 3) points: the mean distance between the two bones' points of one number."""
    return np.linalg.norm(points[:, SCAPHOID] - points[:, LUNATE], axis=-1).mean(-1)


def long_axis(bone: Mesh) -> Array:
    """It points to the fingers, or for a scaphoid that has fallen flat, to the palm."""
    axis = bone.principal_axes[:, -1]
    _, dorsal, proximal = axis
    return axis * -np.sign(dorsal / 2 + proximal)


def lunate_axis(lunate: Mesh) -> Array:
    """The perpendicular to the line that joins its two distal horns, as seen from the side."""
    hull = ConvexHull(lunate.points[:, 1:])
    starts, ends = hull.points[hull.simplices.T]
    lengths = np.linalg.norm(ends - starts, axis=1)
    normals = hull.equations[:, :2]

    # Only the edges that bridge its hollow are long, so the squares leave little weight to the others.
    weights = np.where(normals[:, 1] < FACING_FINGERS, lengths**2, 0)
    return unit(np.r_[0, weights @ normals])


def sagittal_angles(poses: Array, axis: Array) -> Array:
    """Of a bone's axis to the radius's, seen from the side, in radians. Towards the palm is positive."""
    _, dorsal, proximal = (poses[:, :3, :3] @ axis).T
    return np.arctan2(-dorsal, -proximal)


def ulnar_variances(radius: Array, ulnas: Array) -> Array:
    """How far the dome of each (F, N, 3) ulna stands past the radius's ulnar corner. The styloid is left out."""
    ulnar = ulnas[..., 0]
    proximal = ulnas[..., 2]
    in_head = proximal < proximal.min(1, keepdims=True) + ULNA_HEAD
    nearest_radius = np.where(in_head, ulnar, np.inf).min(1, keepdims=True)
    dome = np.where(ulnar < nearest_radius + SEAT_WIDTH, proximal, np.inf).min(1)
    return _ulnar_corner(radius) - dome


def _ulnar_corner(radius: Array) -> float:
    """The z of the sigmoid notch's distal rim, midway between its dorsal and its palmar edge."""
    end = radius[radius[:, 2] < radius[:, 2].min() + RADIUS_END]
    notch = end[end[:, 0] > end[:, 0].max() - 2 * NOTCH_WIDTH]
    middle = (notch[:, 1].min() + notch[:, 1].max()) / 2
    slab = end[np.abs(end[:, 1] - middle) < SLAB]
    rim = slab[slab[:, 0] > slab[:, 0].max() - NOTCH_WIDTH]
    return float(rim[:, 2].min())


def bone_rotations(poses: Array) -> Array:
    """(..., 3) flexion, ulnar deviation and pronation from neutral: the parts of each bone's rotation vector."""
    return rotation_vectors(poses[..., :3, :3]) * [-1, -1, 1]
