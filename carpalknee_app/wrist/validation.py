"""The paper's measures of a fit's error (section V-A and V-B)."""

from dataclasses import dataclass

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import apply, best_fit, invert, rotation_vectors
from carpalknee_app.wrist.bones import CARPALS, LUNATE, RADIUS, SCAPHOID, Wrist, bone_mesh, size_of
from carpalknee_app.wrist.fit import WristFit
from carpalknee_app.wrist.kinematics import wrist_angles
from carpalknee_app.wrist.measures import joint_gaps


@dataclass(frozen=True, eq=False)
class FitErrors:
    """Of one simulated run, in mm and radians, over the frames that fitted."""

    fitted: float  # their share
    vertices: Array  # (8, 4): each carpal's mean error in 3D, along columns, in depth, and along rows
    point_distance: Array  # (F,): of the paper's mean distance between the scaphoid's and the lunate's points
    gap: Array  # (F,)
    scapholunate_angle: Array  # (F,): of the scaphoid's flexion on the lunate
    covered: Array  # (F, 3): whether the 95% intervals of the gap, flexion and deviation held the truth


def fit_errors(fit: WristFit, shapes: Array, poses: Array) -> FitErrors:
    """Against a right wrist's true (10, 1002, 3) shapes and (F, 10, 4, 4) poses. The depth error is left in."""
    own_shapes, own_poses, poses = (fit.shapes, fit.poses[fit.fitted], poses[fit.fitted])
    got, wanted = apply(own_poses, own_shapes), apply(poses, shapes)
    misses = np.abs(got - wanted)[:, CARPALS][..., [0, 2, 1]]
    vertices = np.concatenate([np.linalg.norm(misses, axis=-1, keepdims=True), misses], axis=-1).mean((0, 2))

    true_gaps = joint_gaps(bone_mesh(shapes[SCAPHOID]), poses[:, SCAPHOID], bone_mesh(shapes[LUNATE]), poses[:, LUNATE])
    true_angles = wrist_angles(invert(poses[:, [RADIUS]]) @ poses)[:, :2]
    measures = np.column_stack([fit.gaps[fit.fitted] - true_gaps, fit.angles[fit.fitted] - true_angles])
    # How far each fitted bone is turned from the true one, about the radius's own axes.
    turns = [
        rotation_vectors(
            (
                invert(poses[:, RADIUS])
                @ own_poses[:, bone]
                @ best_fit(shapes[bone], own_shapes[bone])
                @ invert(poses[:, bone])
                @ poses[:, RADIUS]
            )[:, :3, :3]
        )
        for bone in (SCAPHOID, LUNATE)
    ]
    return FitErrors(
        float(fit.fitted.mean()),
        vertices,
        np.abs(point_distances(got) - point_distances(wanted)),
        np.abs(measures[:, 0]),
        np.abs(turns[0] - turns[1])[:, 0],
        np.abs(measures) <= fit.intervals[fit.fitted],
    )


def point_distances(points: Array) -> Array:
    """The paper's dSL of (F, 10, 1002, 3) points: the mean distance between the two bones' points of one number."""
    return np.linalg.norm(points[:, SCAPHOID] - points[:, LUNATE], axis=-1).mean(-1)


def matched_errors(fit: WristFit, scanned: Wrist) -> Array:
    """Table II: the error of dSL in each fitted frame, against the scanned wrist at the same deviation.

    `scanned` is a right wrist with (N, 10, 4, 4) poses through its motion. Both are taken at the scanned size, and
    frames outside its range are left out. The paper matches poses by its second pose mode, which is deviation only
    in its own cohort.
    """
    shapes = fit.shapes
    got = point_distances(apply(fit.poses, shapes)) * size_of(scanned.shapes) / size_of(shapes)
    deviations = wrist_angles(scanned.poses)[:, 1]
    order = np.argsort(deviations)
    wanted = np.interp(fit.angles[:, 1], deviations[order], point_distances(scanned.points)[order], np.nan, np.nan)
    errors = np.abs(got - wanted)
    return errors[np.isfinite(errors)]
