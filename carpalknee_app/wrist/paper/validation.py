"""The paper's measures of a fit's error (section V-A and V-B)."""

from dataclasses import dataclass

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import apply, invert
from carpalknee_app.wrist.anatomy.bones import CARPALS, RADIUS, Wrist, size_of
from carpalknee_app.wrist.anatomy.kinematics import wrist_angles
from carpalknee_app.wrist.anatomy.measures import DEVIATION, MEASURES, measure, point_distances
from carpalknee_app.wrist.fitting.result import WristFit


@dataclass(frozen=True, eq=False)
class FitErrors:
    """Of one simulated run, in mm and degrees, over the frames that fitted."""

    fitted: float  # their share
    vertices: Array  # (8, 4): each carpal's mean error in 3D, along columns, in depth, and along rows
    measures: dict[str, Array]  # each of `MEASURES` less its truth, in each frame
    covered: dict[str, Array]  # whether its 95% interval held the truth


def fit_errors(fit: WristFit, shapes: Array, poses: Array) -> FitErrors:
    """Against a right wrist's true (10, 1002, 3) shapes and (F, 10, 4, 4) poses. The depth error is left in."""
    own_shapes, own_poses, poses = (fit.shapes, fit.poses[fit.fitted], poses[fit.fitted])
    got, wanted = apply(own_poses, own_shapes), apply(poses, shapes)
    apart = np.abs(got - wanted)[:, CARPALS][..., [0, 2, 1]]
    vertices = np.concatenate([np.linalg.norm(apart, axis=-1, keepdims=True), apart], axis=-1).mean((0, 2))

    truth = measure(Wrist(shapes, invert(poses[:, [RADIUS]]) @ poses))
    misses = {key: fit.measures[key][fit.fitted] - truth[key] for key in MEASURES}
    covered = {key: np.abs(own) <= fit.interval(key)[fit.fitted] for key, own in misses.items()}
    return FitErrors(float(fit.fitted.mean()), vertices, misses, covered)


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
    wanted = np.interp(
        np.radians(fit.measures[DEVIATION]), deviations[order], point_distances(scanned.points)[order], np.nan, np.nan
    )
    errors = np.abs(got - wanted)
    return errors[np.isfinite(errors)]
