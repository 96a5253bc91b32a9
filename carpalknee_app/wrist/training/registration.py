"""From a subject's scans to one set of corresponded shapes, and their poses in each scan (section III)."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from carpalknee_app.arrays import Array
from carpalknee_app.errors import InputError
from carpalknee_app.geometry.alignment import Alignment, Target, align
from carpalknee_app.geometry.cut_end import RIM, cut_end
from carpalknee_app.geometry.transforms import (
    Side,
    apply,
    best_fit,
    compose,
    invert,
    mirror_if_left,
    rotation_matrices,
    scale_of,
    unit,
    without_scale,
)
from carpalknee_app.notes import note
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.threads import fan_out
from carpalknee_app.wrist.anatomy.bones import (
    BONES,
    CARPALS,
    FOREARM,
    PISIFORM,
    RADIUS,
    ULNA,
    Subject,
    Wrist,
    WristScan,
    bone_mesh,
)
from carpalknee_app.wrist.anatomy.kinematics import move
from carpalknee_app.wrist.training.correspondence import deform

TRIAL_ANGLES = np.radians(list(product(range(-75, 76, 15), range(-30, 46, 15), [0])))
WOBBLES = rotation_matrices(np.radians(25) * np.vstack([np.zeros(3), np.eye(3), -np.eye(3)]))
FOREARM_TURNS = rotation_matrices(np.radians([[0, 0, angle] for angle in range(-120, 121, 30)]))
ULNA_STARTS = (FOREARM_TURNS[:, None] @ WOBBLES[[0, 1, 2, 4, 5]]).reshape(-1, 3, 3)
ROUNDS = ((60, 8, 3), (400, 8, 1))
WORST_LAYOUT = 7.0  # mm: the carpals' centres lie within 3 of the template's, and 5 in a collapsed wrist
WORST_MISFIT = 0.6  # mm between two scans of one bone


@dataclass(frozen=True, eq=False)
class RegisteredSubject:
    """A left wrist is mirrored into a right one."""

    side: Side
    shapes: Array  # (10, 1002, 3), in mm
    poses: Array  # (N, 10, 4, 4): `wrist_from_bone` in each scan
    bones_from_scan: Array  # (10, 4, 4), with the mirror, for the first scan
    shaft_ends: Array  # (2,): the z, in its own frame, up to which the radius and the ulna were scanned


@dataclass(frozen=True, eq=False)
class _Scan:
    side: Side
    targets: list[Target]
    guesses: Array  # (10, 4, 4): a rough `scan_from_bone`, with the wrist's size


def register_subject(subject: Subject, template: Wrist, progress: Progress = SILENT) -> RegisteredSubject:
    """The shapes come from the first scan. Its bones are then laid, rigidly, on each other scan."""
    first = _prepare(subject.name, subject.scans[0], template, progress)
    corresponded = fan_out(lambda bone: _correspond(bone, template, first), range(len(BONES)), progress)
    shapes, scan_from_bones = (np.array(part) for part in zip(*corresponded, strict=True))
    ends = np.array([_shaft_end(shapes[bone], scan_from_bones[bone], first.targets[bone]) for bone in FOREARM])
    sources = [_source(shapes[bone], ends[bone] if bone in FOREARM else np.inf) for bone in range(len(BONES))]

    placed = [scan_from_bones]
    for scan in subject.scans[1:]:
        prepared = _prepare(subject.name, scan, template, progress)
        if prepared.side != first.side:
            raise InputError(f"{subject.name} has scans of both a left and a right wrist. Give each its own folder.")
        found = _place_all(sources, prepared, progress)
        for name, alignment in zip(BONES, found, strict=True):
            if alignment.distance > WORST_MISFIT:
                raise InputError(
                    f"The {name} in {subject.name}'s scan {scan.name} does not match that in {subject.scans[0].name}. "
                    "A subject's folder must hold scans of one wrist."
                )
        placed.append(np.array([alignment.target_from_source for alignment in found]))
    poses = invert(np.array(placed)[:, [RADIUS]]) @ placed
    return RegisteredSubject(first.side, shapes, poses, invert(scan_from_bones) @ mirror_if_left(first.side), ends)


def _prepare(subject: str, scan: WristScan, template: Wrist, progress: Progress) -> _Scan:
    """Find the side and the rough pose from where the bones' centres lie."""
    if missing := [name for name in BONES if name not in scan.meshes]:
        raise InputError(f"{subject}'s scan {scan.name} lacks the {', '.join(missing)}. All ten bones are needed.")
    # What a mesh caches is many times its size, and a cohort's would fill the memory. These copies take it with them.
    meshes = [replace(scan.meshes[name]) for name in BONES]
    centres = np.array([mesh.centroid for mesh in meshes])
    carpus = centres[CARPALS].mean(0)
    for bone in FOREARM:  # However long the shaft is, take the part that the template has.
        points = meshes[bone].sample(4000, np.random.default_rng(0))[0]
        distances = np.linalg.norm(points - carpus, axis=1)
        centres[bone] = points[distances < distances.min() + 28].mean(0)

    trials = move(template.poses, TRIAL_ANGLES)
    sides: tuple[Side, ...] = ("right", "left")
    layouts = []
    for side in sides:
        wanted = apply(mirror_if_left(side), centres)
        placed = best_fit(trials[..., :3, 3], wanted, scaling=True)[:, None] @ trials
        misfits = np.sqrt(((placed[..., :3, 3] - wanted) ** 2).sum(2).mean(1)) / scale_of(placed[:, 0])
        layouts.append((misfits.min(), side, placed[misfits.argmin()], wanted))
    misfit, side, guesses, wanted = min(layouts, key=lambda layout: layout[0])
    if misfit > WORST_LAYOUT or not 0.4 < scale_of(guesses[0]) < 1.8:
        raise InputError(
            f"The bones of {subject}'s scan {scan.name} do not lie as a wrist's do. "
            "Check their names, and that all are in mm and in one coordinate frame."
        )
    places, partners = linear_sum_assignment(cdist(guesses[:, :3, 3], wanted, "sqeuclidean"))
    if mixed := [BONES[bone] for bone in places[places != partners]]:
        raise InputError(
            f"In {subject}'s scan {scan.name}, the {' and the '.join(mixed)} lie in each other's places. "
            "Check their names or labels."
        )
    if scan.named_side not in (None, side):
        note(
            f"{subject}'s scan {scan.name} is named as a {scan.named_side} wrist, but its bones lie as a {side} one's, "
            "and were taken so. They may be mirrored."
        )
    guesses[:, :3, 3] = wanted
    proximal = unit(guesses[RADIUS, :3, 2])

    def target(bone: int) -> Target:
        mesh = meshes[bone].moved(mirror_if_left(side))
        if bone not in FOREARM:
            return Target(mesh)
        far = (mesh.face_centres - wanted[bone]) @ proximal > 25
        return Target(mesh, far if far.any() else cut_end(mesh, proximal))

    return _Scan(side, fan_out(target, range(len(BONES)), progress), guesses)


def _source(shape: Array, end: float) -> Target:
    mesh = bone_mesh(shape)
    return Target(mesh, mesh.face_centres[:, 2] > end - RIM)


def _starts(bone: int, guess: Array) -> Array:
    return guess @ compose(ULNA_STARTS if bone == ULNA else WOBBLES, np.zeros(3))


def _place_all(sources: list[Target], scan: _Scan, progress: Progress) -> list[Alignment]:
    def place(bone: int) -> Alignment:
        return align(sources[bone], scan.targets[bone], _starts(bone, without_scale(scan.guesses[bone])), rounds=ROUNDS)

    return fan_out(place, range(len(BONES)), progress)


def _correspond(bone: int, template: Wrist, scan: _Scan) -> tuple[Array, Array]:
    """One bone's shape, and its `scan_from_bone`."""
    shape, target = template.shapes[bone], scan.targets[bone]
    end = shape[:, 2].max() if bone in FOREARM else np.inf
    starts = _starts(bone, scan.guesses[bone])
    # The pisiform is too round for its shape to say which way it faces, so it keeps the guess.
    rounds = ((200, 2, 1),) if bone == PISIFORM else ROUNDS
    aligned = align(
        _source(shape, end), target, starts[:1] if bone == PISIFORM else starts, scaling=True, rounds=rounds
    )
    points = deform(apply(aligned.target_from_source, shape), target, loose=shape[:, 2] > end - RIM)
    scan_from_bone = compose(best_fit(shape, points)[:3, :3], bone_mesh(points).centroid)
    return apply(invert(scan_from_bone), points), scan_from_bone


def _shaft_end(shape: Array, scan_from_bone: Array, target: Target) -> float:
    cut = apply(invert(scan_from_bone), target.mesh.face_centres[target.ignored])[:, 2]
    return float(min(shape[:, 2].max(), np.percentile(cut, 10) + RIM if len(cut) else np.inf))
