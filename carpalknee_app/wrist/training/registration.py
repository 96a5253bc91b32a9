"""From a subject's scans to one set of corresponded shapes, and their poses in each scan (section III)."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.errors import InputError
from carpalknee_app.geometry.alignment import Alignment, Target, align
from carpalknee_app.geometry.cut_end import RIM, cut_end
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.transforms import (
    Side,
    apply,
    best_fit,
    compose,
    invert,
    mirror_if_left,
    rotation_matrices,
    unit,
    without_scale,
)
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.threads import fan_out
from carpalknee_app.wrist.anatomy.bones import (
    BONES,
    FOREARM,
    PISIFORM,
    RADIUS,
    ULNA,
    Subject,
    Wrist,
    WristScan,
    bone_mesh,
)
from carpalknee_app.wrist.training.correspondence import deform
from carpalknee_app.wrist.training.layout import Layout, find_layout

# An alignment starts from its guess, and from that turned each way about each axis.
WOBBLE = np.radians(25)
STARTS = rotation_matrices(WOBBLE * np.vstack([np.zeros(3), np.eye(3), -np.eye(3)]))
# The ulna turns with the forearm. So it starts from many turns about z, each with the wobbles about x and y.
FOREARM_TURNS = rotation_matrices(np.radians([[0, 0, angle] for angle in range(-120, 121, 30)]))
ULNA_STARTS = (FOREARM_TURNS[:, None] @ STARTS[[0, 1, 2, 4, 5]]).reshape(-1, 3, 3)

# For each round of an alignment: its points, its steps, and the starts that it keeps.
ROUNDS = ((60, 8, 3), (400, 8, 1))
PISIFORM_ROUNDS = ((200, 2, 1),)

WORST_MISMATCH = 0.6  # mm between two scans of one bone
LONGEST_SHAFT = 25.0  # mm past a forearm bone's centre: the template has nothing to match the rest
CUT_PERCENTILE = 10  # of a cut's z: where an oblique or ragged one begins


@dataclass(frozen=True, eq=False)
class RegisteredSubject:
    """A left wrist is mirrored into a right one."""

    side: Side
    shapes: Array  # (10, 1002, 3), in mm
    poses: Array  # (N, 10, 4, 4): `wrist_from_bone` in each scan
    bones_from_scan: Array  # (10, 4, 4), with the mirror, for the first scan
    shaft_ends: Array  # (2,): the z, in its own frame, up to which the radius and the ulna were scanned


@dataclass(frozen=True, eq=False)
class _PreparedScan:
    """A scan as a right wrist, ready to be aligned to."""

    name: str
    layout: Layout
    targets: list[Target]


def register_subject(subject: Subject, template: Wrist, progress: Progress = SILENT) -> RegisteredSubject:
    """The shapes come from the first scan. Its bones are then laid, rigidly, on each other scan."""
    first = _prepare(subject, subject.scans[0], template, progress)
    side = first.layout.side

    corresponded = fan_out(partial(_correspond, template, first), range(len(BONES)), progress)
    shapes = np.array([shape for shape, _ in corresponded])
    first_poses = np.array([pose for _, pose in corresponded])
    shaft_ends = {bone: _shaft_end(shapes[bone], first_poses[bone], first.targets[bone]) for bone in FOREARM}

    sources = [_source(shape, shaft_ends.get(bone, np.inf)) for bone, shape in enumerate(shapes)]
    scan_poses = [first_poses]
    for scan in subject.scans[1:]:
        prepared = _prepare(subject, scan, template, progress)
        if prepared.layout.side != side:
            raise InputError(f"{subject.name} has scans of both a left and a right wrist.", "Give each its own folder.")
        scan_poses.append(_place(subject, sources, prepared, progress))

    wrist_from_scans = invert(np.array(scan_poses)[:, [RADIUS]])
    return RegisteredSubject(
        side=side,
        shapes=shapes,
        poses=wrist_from_scans @ scan_poses,
        bones_from_scan=invert(first_poses) @ mirror_if_left(side),
        shaft_ends=np.array([shaft_ends[bone] for bone in FOREARM]),
    )


def _prepare(subject: Subject, scan: WristScan, template: Wrist, progress: Progress) -> _PreparedScan:
    title = f"{subject.name}'s scan {scan.name}"
    missing = [name for name in BONES if name not in scan.meshes]
    if missing:
        raise InputError(f"{title} lacks the {', '.join(missing)}.", "All ten bones are needed.")

    # What a mesh caches is many times its size, and a cohort's would fill the memory. These copies take it with them.
    meshes = [replace(scan.meshes[name]) for name in BONES]
    layout = find_layout(meshes, template, title=title, named_side=scan.named_side)
    targets = fan_out(lambda bone: _target(bone, meshes[bone], layout), range(len(BONES)), progress)
    return _PreparedScan(scan.name, layout, targets)


def _target(bone: int, mesh: Mesh, layout: Layout) -> Target:
    """A scanned bone, less the far part of a long shaft, or else the face where a short one was cut."""
    mesh = mesh.moved(mirror_if_left(layout.side))
    if bone not in FOREARM:
        return Target(mesh)

    proximal = unit(layout.poses[RADIUS, :3, 2])
    is_far = (mesh.face_centres - layout.centres[bone]) @ proximal > LONGEST_SHAFT
    return Target(mesh, is_far if is_far.any() else cut_end(mesh, proximal))


def _source(shape: Array, shaft_end: float) -> Target:
    """A corresponded bone, less what lies at or past the end of its shaft."""
    mesh = bone_mesh(shape)
    return Target(mesh, mesh.face_centres[:, 2] > shaft_end - RIM)


def _starts(bone: int, guess: Array) -> Array:
    turns = ULNA_STARTS if bone == ULNA else STARTS
    return guess @ compose(turns, np.zeros(3))


def _correspond(template: Wrist, scan: _PreparedScan, bone: int) -> tuple[Array, Array]:
    """One bone's shape, and its `scan_from_bone`."""
    shape = template.shapes[bone]
    target = scan.targets[bone]
    shaft_end = shape[:, 2].max() if bone in FOREARM else np.inf
    source = _source(shape, shaft_end)

    starts = _starts(bone, scan.layout.poses[bone])
    if bone == PISIFORM:
        # It is too round for its shape to say which way it faces, so it keeps the guess.
        aligned = align(source, target, starts[:1], scaling=True, rounds=PISIFORM_ROUNDS)
    else:
        aligned = align(source, target, starts, scaling=True, rounds=ROUNDS)

    points = deform(apply(aligned.target_from_source, shape), target, loose=shape[:, 2] > shaft_end - RIM)
    scan_from_bone = compose(best_fit(shape, points)[:3, :3], bone_mesh(points).centroid)
    return apply(invert(scan_from_bone), points), scan_from_bone


def _shaft_end(shape: Array, scan_from_bone: Array, target: Target) -> float:
    """The z, in the bone's frame, up to which both the template and the scan have its shaft."""
    template_end = float(shape[:, 2].max())
    if not target.ignored.any():
        return template_end
    cut = apply(invert(scan_from_bone), target.mesh.face_centres[target.ignored])
    return min(template_end, float(np.percentile(cut[:, 2], CUT_PERCENTILE) + RIM))


def _place(subject: Subject, sources: list[Target], scan: _PreparedScan, progress: Progress) -> Array:
    """(10, 4, 4) `scan_from_bone`, of the first scan's bones in a later scan."""

    def place(bone: int) -> Alignment:
        starts = _starts(bone, without_scale(scan.layout.poses[bone]))
        return align(sources[bone], scan.targets[bone], starts, rounds=ROUNDS)

    alignments = fan_out(place, range(len(BONES)), progress)
    for name, alignment in zip(BONES, alignments, strict=True):
        if alignment.distance > WORST_MISMATCH:
            raise InputError(
                f"The {name} in {subject.name}'s scan {scan.name} does not match that in {subject.scans[0].name}.",
                "A subject's folder must hold scans of one wrist.",
            )
    return np.array([alignment.target_from_source for alignment in alignments])
