"""Measures as tables, with units in the headings."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import Side, to_twists
from carpalknee_app.io.project import Project
from carpalknee_app.knee.anatomy.parameters import PARAMETER_NAMES
from carpalknee_app.knee.anatomy.scans import MOVING_BONES
from carpalknee_app.knee.paper.validation import Validation
from carpalknee_app.knee.planning.curves import Curves
from carpalknee_app.knee.planning.graft import GraftPlan
from carpalknee_app.knee.planning.measures import TITLES
from carpalknee_app.notes import note
from carpalknee_app.views.tracking.measures import knee_measures
from carpalknee_app.views.units import qualified
from carpalknee_app.wrist.anatomy.bones import BONES
from carpalknee_app.wrist.anatomy.measures import DEVIATION, FLEXION, bone_rotations
from carpalknee_app.wrist.assessment.finding import PairTest
from carpalknee_app.wrist.fitting.result import WristFit
from carpalknee_app.xray.acquisition.run import Run
from carpalknee_app.xray.result import Fit

Columns = Mapping[str, Sequence[float | str | None]]
Motion = tuple[str, Array, dict[str, Array]]  # a title, times and columns
MOVING = list(enumerate(BONES))[1:]
BONE_PARTS = ("flexion_deg", "ulnar_deviation_deg", "pronation_deg", "ulnar_mm", "dorsal_mm", "proximal_mm")
POSE_PARTS = ("x_mm", "y_mm", "z_mm", "turn_x_deg", "turn_y_deg", "turn_z_deg")
AXIS_PARTS = ("turn_deg", "slide_mm", "ulnar", "dorsal", "proximal", *(f"point_{part}" for part in BONE_PARTS[3:]))


def fit_columns(fit: WristFit, run: Run, distances: Array, *, bones: bool = False) -> Columns:
    """One value per frame, or None where the bones did not match it. `bones` adds each bone's own motion."""
    values = {"reliability_mm": fit.reliability, "mahalanobis_distance": distances}
    for key, own in fit.measures.items():
        values |= {key: own, qualified(key, "interval"): fit.interval(key)}
    if bones:
        values |= _bone_motion(fit) | _helical_axes(fit)
    return {
        **_frame_columns(fit, run),
        "correlation": _known(fit.correlations),
        **{key: _known(np.where(fit.fitted, own, np.nan)) for key, own in values.items()},
    }


def track_columns(project: Project, plan: GraftPlan | None) -> Columns:
    """A knee's measures, and each mesh's centroid and rotation vector in the first camera's axes."""
    track = project.track
    values: dict[str, Array] = {}
    assert track and project.run
    if track.of_knee and track.fitted.any():
        measures, intervals = knee_measures(project, plan)
        for key, own in measures.items():
            values |= {key: own, qualified(key, "interval"): intervals[key]}
    twists = np.where(
        track.trusted[..., None], to_twists(track.poses @ track.centres) * np.repeat([1, np.degrees(1)], 3), np.nan
    )
    for index, name in enumerate(track.bones):
        values |= {f"{name}_{part}": own for part, own in zip(POSE_PARTS, twists[:, index].T, strict=True)}
        values[f"{name}_correlation"] = track.correlations[:, index]
    values["reliability_mm"] = np.where(track.fitted, track.reliability, np.nan)
    return {**_frame_columns(track, project.run), **{key: _known(own) for key, own in values.items()}}


def _frame_columns(fit: Fit, run: Run) -> Columns:
    return {"frame": [*range(len(fit.poses))], "time_s": _known(run.seconds), "fitted": fit.fitted.tolist()}


def pair_facts(test: PairTest) -> dict[str, object]:
    return {
        "abnormal": test.abnormal,
        "weighted_mahalanobis": test.weighted_distance,
        "normal_frame_ratio": test.normal_ratio,
        "mahalanobis_threshold": test.threshold,
        "mahalanobis_distance": _known(test.distances),
        "gap_mm": _known(test.gaps),
    }


def _bone_motion(fit: WristFit) -> dict[str, Array]:
    poses = fit.wrist.poses
    motion = np.concatenate([np.degrees(bone_rotations(poses)), poses[..., :3, 3]], axis=-1)
    return {f"{name}_{part}": motion[:, bone, index] for bone, name in MOVING for index, part in enumerate(BONE_PARTS)}


def _helical_axes(fit: WristFit) -> dict[str, Array]:
    axes = fit.helical_axes
    parts = np.dstack([np.degrees(axes.angles), axes.slides, axes.directions, axes.points])
    return {
        f"{name}_axis_{part}": parts[:, bone, index] for bone, name in MOVING for index, part in enumerate(AXIS_PARTS)
    }


def wrist_motion(fit: WristFit, run: Run) -> Motion:
    named = {
        f"wrist_flex_{fit.side[0]}_deg": fit.measures[FLEXION],
        f"wrist_dev_{fit.side[0]}_deg": fit.measures[DEVIATION],
    }
    columns = {key: own[fit.fitted] for key, own in (named | _bone_motion(fit)).items()}
    return "Wrist", times_of(run)[fit.fitted], _in_metres(columns)


def times_of(run: Run) -> Array:
    if np.isfinite(run.seconds).all():
        return run.seconds
    note("The run gives no times, so each frame is written as one second.")
    return np.arange(len(run.frames))


def knee_motion(side: Side, values: dict[str, Array], seconds: Array | None = None) -> Motion:
    """With no times, the knee bends in one second. Flexion is positive, as in Rajagopal's model."""
    keys = [key for key in values if key in list(TITLES)[:6]]
    names = [f"knee_{key.replace('flexion', 'angle')}" for key in keys]
    columns = {qualified(name, side[0]): values[key] for name, key in zip(names, keys, strict=True)}
    return "Knee", np.linspace(0, 1, len(values[keys[0]])) if seconds is None else seconds, _in_metres(columns)


def _in_metres(columns: dict[str, Array]) -> dict[str, Array]:
    """OpenSim's names hold no units."""
    return {key.rsplit("_", 1)[0]: values / 1000 if key.endswith("_mm") else values for key, values in columns.items()}


def curve_columns(curves: Curves) -> Columns:
    columns = {}
    for key, values in curves.values.items():
        columns[key] = _known(values)
        if key != "flexion_deg":
            columns[qualified(key, "sd")] = _known(curves.deviations[key])
    return columns


def trial_columns(validation: Validation) -> Columns:
    trials = validation.trials
    labels = {key: [getattr(trial, key) for trial in trials] for key in ("knee", "test", "scan", "method", "question")}
    errors = {
        f"{key}_mm": _known(np.array([getattr(trial, key) for trial in trials]))
        for key in ("surface_error", "acl_error")
    }
    names = [
        f"{bone}_{name.replace(' ', '_')}_{'deg' if 'turn' in name else 'mm'}"
        for bone in MOVING_BONES
        for name in PARAMETER_NAMES
    ]
    by_parameter = np.array([trial.parameter_errors for trial in trials])
    return {**labels, **errors, **dict(zip(names, map(_known, by_parameter.T), strict=True))}


def write_table(path: Path, columns: Columns) -> None:
    # The byte order mark tells Excel that names are UTF-8.
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file).writerows(map(_inert, row) for row in [list(columns), *zip(*columns.values(), strict=True)])


def _inert(cell: float | str | None) -> float | str | None:
    """A spreadsheet would run a name that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def _known(values: Array) -> list[float | None]:
    return [None if np.isnan(value) else round(float(value), 3) + 0.0 for value in values]
