"""The paper's measures of a fit's error (section V-A and V-B)."""

from dataclasses import dataclass

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import apply, invert
from carpalknee_app.wrist.anatomy.bones import CARPALS, RADIUS, Wrist, size_of
from carpalknee_app.wrist.anatomy.kinematics import wrist_angles
from carpalknee_app.wrist.anatomy.measures import DEVIATION, MEASURES, measure, point_distances
from carpalknee_app.wrist.fitting.result import WristFit

PAPER_AXES = [0, 2, 1]  # The paper's y is the camera's depth, and its z runs along the rows.


@dataclass(frozen=True, eq=False)
class FitErrors:
    """Of one simulated run, in mm and degrees, over the frames that fitted."""

    fitted: float  # their share
    vertices: Array  # (8, 4): each carpal's mean error in 3D, along columns, in depth, and along rows
    measures: dict[str, Array]  # each of `MEASURES` less its truth, in each frame
    covered: dict[str, Array]  # whether its 95% interval held the truth


def fit_errors(fit: WristFit, shapes: Array, poses: Array) -> FitErrors:
    """Against a right wrist's true (10, 1002, 3) shapes and (F, 10, 4, 4) poses. The depth error is left in."""
    true_poses = poses[fit.fitted]
    fitted_points = apply(fit.poses[fit.fitted], fit.shapes)
    true_points = apply(true_poses, shapes)

    truth = measure(Wrist(shapes, invert(true_poses[:, [RADIUS]]) @ true_poses))
    errors = {key: fit.measures[key][fit.fitted] - truth[key] for key in MEASURES}
    return FitErrors(
        fitted=float(fit.fitted.mean()),
        vertices=_vertex_errors(fitted_points, true_points),
        measures=errors,
        covered={key: np.abs(errors[key]) <= fit.interval(key)[fit.fitted] for key in MEASURES},
    )


def _vertex_errors(fitted: Array, true: Array) -> Array:
    """Table I, from (F, 10, 1002, 3) points."""
    by_axis = np.abs(fitted - true)[:, CARPALS][..., PAPER_AXES]
    in_3d = np.linalg.norm(by_axis, axis=-1, keepdims=True)
    return np.concatenate([in_3d, by_axis], axis=-1).mean((0, 2))


def matched_errors(fit: WristFit, scanned: Wrist) -> Array:
    """Table II: the error of dSL in each fitted frame, against the scanned wrist at the same deviation.

    `scanned` is a right wrist with (N, 10, 4, 4) poses through its motion. Both are taken at the scanned size, and
    frames outside its range are left out. The paper matches poses by its second pose mode, which is deviation only
    in its own cohort.
    """
    shapes = fit.shapes
    fitted = point_distances(apply(fit.poses, shapes)) * size_of(scanned.shapes) / size_of(shapes)

    scanned_deviations = wrist_angles(scanned.poses)[:, 1]
    order = np.argsort(scanned_deviations)
    expected = np.interp(
        np.radians(fit.measures[DEVIATION]),
        scanned_deviations[order],
        point_distances(scanned.points)[order],
        left=np.nan,
        right=np.nan,
    )

    errors = np.abs(fitted - expected)
    return errors[np.isfinite(errors)]
