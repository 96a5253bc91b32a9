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

NEAREST_POINTS = 20
FACET_DEPTH = 1.5  # mm: a bone's facet is what lies within this of its nearest approach to its neighbour
MIDDLE_POINTS = 5  # round the facet's centre, which span about 1.5 mm
NOTCH_WIDTH, SEAT_WIDTH = 2.5, 6.0  # mm of the radius and of the ulna, across from their joint
SLAB = 2.5  # mm either side of the middle of the sigmoid notch

Direction = Literal["front", "side"]


@dataclass(frozen=True)
class Measure:
    title: str
    seen_from: Direction  # The other view sees it along the beam, and leans on the model for it.


# Each key ends in its unit.
MEASURES = {
    "scapholunate_gap_mm": Measure("Scapholunate gap, nearest points", "front"),
    "flexion_deg": Measure("Flexion", "side"),
    "ulnar_deviation_deg": Measure("Ulnar deviation", "front"),
    "scapholunate_mid_joint_mm": Measure("Scapholunate width, mid-joint", "front"),
    "scapholunate_point_distance_mm": Measure("Scapholunate mean point distance", "front"),
    "lunotriquetral_gap_mm": Measure("Lunotriquetral gap, nearest points", "front"),
    "scapholunate_angle_deg": Measure("Scapholunate angle", "side"),
    "radiolunate_angle_deg": Measure("Radiolunate angle", "side"),
    "capitolunate_angle_deg": Measure("Capitolunate angle", "side"),
    "ulnar_variance_mm": Measure("Ulnar variance", "front"),
}
GAP, FLEXION, DEVIATION = list(MEASURES)[:3]


def direction_of(facing: Array) -> Direction:
    """Where a camera sees the wrist from, given the (3, 3) rotation `camera_from_wrist`."""
    return "side" if abs(facing[2, 0]) > 0.7 else "front"


def measure(wrist: Wrist) -> dict[str, Array]:
    """Each of `MEASURES`, for a right wrist with (F, 10, 4, 4) poses."""
    meshes, poses = [bone_mesh(shape) for shape in wrist.shapes], wrist.poses
    to_scaphoid = joint_distances(meshes[SCAPHOID], poses[:, SCAPHOID], meshes[LUNATE], poses[:, LUNATE])
    scaphoid, lunate, capitate = (
        sagittal_angles(poses[:, bone], axis(meshes[bone]))
        for bone, axis in ((SCAPHOID, long_axis), (LUNATE, lunate_axis), (CAPITATE, long_axis))
    )
    values = (
        nearest_mean(to_scaphoid),
        *wrist_angles(poses).T[:2],
        mid_joint_widths(meshes[LUNATE], to_scaphoid),
        point_distances(wrist.points),
        joint_gaps(meshes[TRIQUETRUM], poses[:, TRIQUETRUM], meshes[LUNATE], poses[:, LUNATE]),
        scaphoid - lunate,
        lunate,
        capitate - lunate,
        ulnar_variances(wrist.shapes[RADIUS], apply(poses[:, ULNA], wrist.shapes[ULNA])),
    )
    return {key: np.degrees(own) if key.endswith("_deg") else own for key, own in zip(MEASURES, values, strict=True)}


def joint_distances(first: Mesh, first_poses: Array, second: Mesh, second_poses: Array) -> Array:
    """(F, N) distances from the second bone's points to the first's surface, at (F, 4, 4) poses."""
    return Surface(first).signed_distance(apply(invert(first_poses) @ second_poses, second.points)).clip(0)


def nearest_mean(distances: Array) -> Array:
    return np.sort(distances, axis=1)[:, :NEAREST_POINTS].mean(1)


def joint_gaps(first: Mesh, first_poses: Array, second: Mesh, second_poses: Array) -> Array:
    """The paper's nearest-points distance (section V-A): the mean of the 20 shortest of the second bone's 1002."""
    return nearest_mean(joint_distances(first, first_poses, second, second_poses))


def joint_spaces(bones: list[Surface], poses: Array, reach: float) -> list[Array]:
    """From each bone's points to the nearest other bone, or NaN where that is further than `reach`."""
    points = apply(poses, np.array([bone.mesh.points for bone in bones]))
    spaces = np.full(points.shape[:2], np.inf)
    for index, (bone, pose) in enumerate(zip(bones, invert(poses), strict=True)):
        local = apply(pose, points)
        near = (np.abs(local - bone.tree.centre) < bone.tree.half_sizes + reach).all(-1)
        near[index] = False
        spaces[near] = np.minimum(spaces[near], bone.signed_distance(local[near]).clip(0))
    return list(np.where(spaces < reach, spaces, np.nan))


def mid_joint_widths(bone: Mesh, distances: Array) -> Array:
    """The width at the middle of the bone's facet, which is where a radiograph is read."""
    usual = np.median(distances, axis=0)
    centre = bone.points[usual < usual.min() + FACET_DEPTH].mean(0)
    return distances[:, np.argsort(np.linalg.norm(bone.points - centre, axis=1))[:MIDDLE_POINTS]].mean(1)


def point_distances(points: Array) -> Array:
    """The paper's dSL of (F, 10, 1002, 3) points: the mean distance between the two bones' points of one number."""
    return np.linalg.norm(points[:, SCAPHOID] - points[:, LUNATE], axis=-1).mean(-1)


def long_axis(bone: Mesh) -> Array:
    """It points to the fingers, or for a scaphoid that has fallen flat, to the palm."""
    axis = bone.principal_axes[:, -1]
    return axis * -np.sign(axis[1] / 2 + axis[2])


def lunate_axis(lunate: Mesh) -> Array:
    """The perpendicular to the line that joins its two distal horns, as seen from the side."""
    hull = ConvexHull(lunate.points[:, 1:])
    lengths = np.linalg.norm(np.diff(hull.points[hull.simplices], axis=1)[:, 0], axis=1)
    # Only the edges that bridge its hollow are long, so the squares leave little weight to the others.
    return unit(np.r_[0, (lengths**2 * (hull.equations[:, 1] < -0.6)) @ hull.equations[:, :2]])


def sagittal_angles(poses: Array, axis: Array) -> Array:
    """Of a bone's axis to the radius's, seen from the side. Towards the palm is positive."""
    _, dorsal, proximal = (poses[:, :3, :3] @ axis).T
    return np.arctan2(-dorsal, -proximal)


def ulnar_variances(radius: Array, ulnas: Array) -> Array:
    """How far the dome of each (F, N, 3) ulna stands past the radius's ulnar corner. The styloid is left out."""
    end = radius[radius[:, 2] < radius[:, 2].min() + 18]
    notch = end[end[:, 0] > end[:, 0].max() - 2 * NOTCH_WIDTH]
    slab = end[np.abs(end[:, 1] - (notch[:, 1].min() + notch[:, 1].max()) / 2) < SLAB]
    corner = slab[slab[:, 0] > slab[:, 0].max() - NOTCH_WIDTH, 2].min()
    across, along = ulnas[..., 0], ulnas[..., 2]
    nearest = np.where(along < along.min(1, keepdims=True) + 12, across, np.inf).min(1, keepdims=True)
    return corner - np.where(across < nearest + SEAT_WIDTH, along, np.inf).min(1)


def bone_rotations(poses: Array) -> Array:
    """(..., 3) flexion, ulnar deviation and pronation from neutral: the parts of each bone's rotation vector."""
    return rotation_vectors(poses[..., :3, :3]) * [-1, -1, 1]
