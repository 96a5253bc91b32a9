"""Measures as tables, with units in the headings."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import Side, to_twists
from carpalknee_app.knee.anatomy.parameters import PARAMETER_NAMES
from carpalknee_app.knee.anatomy.scans import MOVING_BONES
from carpalknee_app.knee.paper.validation import Validation
from carpalknee_app.knee.planning.curves import Curves
from carpalknee_app.knee.planning.graft import GraftPlan
from carpalknee_app.notes import note
from carpalknee_app.studies.study import KneeStudy, TrackStudy
from carpalknee_app.views.knee.measure_groups import GROOD_SUNTAY_KEYS
from carpalknee_app.views.tracking.measures import has_knee_measures, knee_measures
from carpalknee_app.views.units import qualified
from carpalknee_app.wrist.anatomy.bones import BONES, RADIUS
from carpalknee_app.wrist.anatomy.measures import DEVIATION, FLEXION, bone_rotations
from carpalknee_app.wrist.assessment.finding import PairTest
from carpalknee_app.wrist.fitting.result import WristFit
from carpalknee_app.xray.acquisition.run import Run
from carpalknee_app.xray.result import Fit, Track

type Columns = Mapping[str, Sequence[float | str | None]]
type Motion = tuple[str, Array, dict[str, Array]]  # a title, times and columns

MOVING = [(bone, name) for bone, name in enumerate(BONES) if bone != RADIUS]
BONE_PARTS = ("flexion_deg", "ulnar_deviation_deg", "pronation_deg", "ulnar_mm", "dorsal_mm", "proximal_mm")
POSE_PARTS = ("x_mm", "y_mm", "z_mm", "turn_x_deg", "turn_y_deg", "turn_z_deg")
AXIS_PARTS = (
    *("turn_deg", "slide_mm"),
    *("ulnar", "dorsal", "proximal"),
    *("point_ulnar_mm", "point_dorsal_mm", "point_proximal_mm"),
)
DECIMALS = 3  # a micron, or a thousandth of a degree
MM_PER_METRE = 1000


def fit_columns(fit: WristFit, run: Run, distances: Array, *, bones: bool = False) -> Columns:
    """One value per frame, or None where the bones did not match it. `bones` adds each bone's own motion."""
    values = {"reliability_mm": fit.reliability, "mahalanobis_distance": distances}
    for key, measured in fit.measures.items():
        values[key] = measured
        values[qualified(key, "interval")] = fit.interval(key)
    if bones:
        values |= _bone_motion(fit)
        values |= _helical_axes(fit)

    where_fitted = {key: np.where(fit.fitted, column, np.nan) for key, column in values.items()}
    return _frame_columns(fit, run, {"correlation": fit.correlations} | where_fitted)


def track_columns(study: TrackStudy, knee: KneeStudy | None, plan: GraftPlan | None) -> Columns:
    """A knee's measures, and each mesh's centroid and rotation vector in the first camera's axes."""
    track = study.track
    assert track and study.run

    values: dict[str, Array] = {}
    if knee and has_knee_measures(knee, track):
        measures, intervals = knee_measures(knee, track, plan)
        for key, measured in measures.items():
            values[key] = measured
            values[qualified(key, "interval")] = intervals[key]
    values |= _mesh_poses(track)
    values["reliability_mm"] = np.where(track.fitted, track.reliability, np.nan)
    return _frame_columns(track, study.run, values)


def _mesh_poses(track: Track) -> dict[str, Array]:
    twists = to_twists(track.poses @ track.centres)
    twists[..., 3:] = np.degrees(twists[..., 3:])
    twists[~track.trusted] = np.nan

    values = {}
    for mesh, name in enumerate(track.bones):
        for index, part in enumerate(POSE_PARTS):
            values[f"{name}_{part}"] = twists[:, mesh, index]
        values[f"{name}_correlation"] = track.correlations[:, mesh]
    return values


def _frame_columns(fit: Fit, run: Run, values: dict[str, Array]) -> Columns:
    """The columns that every table of a run starts with, and then `values`."""
    return {
        "frame": list(range(len(fit.poses))),
        "time_s": _cells(run.seconds),
        "fitted": fit.fitted.tolist(),
        **{key: _cells(column) for key, column in values.items()},
    }


def pair_facts(test: PairTest) -> dict[str, object]:
    return {
        "abnormal": test.abnormal,
        "weighted_mahalanobis": test.weighted_distance,
        "normal_frame_ratio": test.normal_ratio,
        "mahalanobis_threshold": test.threshold,
        "mahalanobis_distance": _cells(test.distances),
        "gap_mm": _cells(test.gaps),
    }


def _bone_motion(fit: WristFit) -> dict[str, Array]:
    poses = fit.wrist.poses
    turns = np.degrees(bone_rotations(poses))
    shifts = poses[..., :3, 3]
    return _by_bone(np.concatenate([turns, shifts], axis=-1), BONE_PARTS)


def _helical_axes(fit: WristFit) -> dict[str, Array]:
    parts = [f"axis_{part}" for part in AXIS_PARTS]
    if not fit.fitted.any():
        # There is no neutral frame to turn from.
        return _by_bone(np.full((len(fit.poses), len(BONES), len(parts)), np.nan), parts)
    axes = fit.helical_axes
    return _by_bone(np.dstack([np.degrees(axes.angles), axes.slides, axes.directions, axes.points]), parts)


def _by_bone(values: Array, parts: Sequence[str]) -> dict[str, Array]:
    """A column for each moving bone and each part of (F, 10, parts) values."""
    columns = {}
    for bone, name in MOVING:
        for index, part in enumerate(parts):
            columns[f"{name}_{part}"] = values[:, bone, index]
    return columns


def wrist_motion(fit: WristFit, run: Run) -> Motion:
    side = fit.side[0]
    values = {
        f"wrist_flex_{side}_deg": fit.measures[FLEXION],
        f"wrist_dev_{side}_deg": fit.measures[DEVIATION],
        **_bone_motion(fit),
    }
    columns = {key: column[fit.fitted] for key, column in values.items()}
    return "Wrist", times_of(run)[fit.fitted], _in_metres(columns)


def times_of(run: Run) -> Array:
    if np.isfinite(run.seconds).all():
        return run.seconds
    note("The run gives no times, so each frame is written as one second.")
    return np.arange(len(run.frames))


def knee_motion(side: Side, values: dict[str, Array], seconds: Array | None = None) -> Motion:
    """With no times, the knee bends in one second. Flexion is positive, as in Rajagopal's model."""
    columns = {}
    for key in GROOD_SUNTAY_KEYS:
        name = f"knee_{key.replace('flexion', 'angle')}"
        columns[qualified(name, side[0])] = values[key]
    if seconds is None:
        seconds = np.linspace(0, 1, len(values["flexion_deg"]))
    return "Knee", seconds, _in_metres(columns)


def _in_metres(columns: dict[str, Array]) -> dict[str, Array]:
    """OpenSim's names hold no units."""
    converted = {}
    for key, values in columns.items():
        name, unit = key.rsplit("_", 1)
        converted[name] = values / MM_PER_METRE if unit == "mm" else values
    return converted


def curve_columns(curves: Curves) -> Columns:
    columns = {}
    for key, values in curves.values.items():
        columns[key] = _cells(values)
        if key != "flexion_deg":
            columns[qualified(key, "sd")] = _cells(curves.deviations[key])
    return columns


def trial_columns(validation: Validation) -> Columns:
    trials = validation.trials
    columns: dict[str, Sequence[float | str | None]] = {}
    for label in ("knee", "test", "scan", "method", "question"):
        columns[label] = [getattr(trial, label) for trial in trials]
    for error in ("surface_error", "acl_error"):
        columns[f"{error}_mm"] = _cells(np.array([getattr(trial, error) for trial in trials]))

    names = [_parameter_heading(bone, parameter) for bone in MOVING_BONES for parameter in PARAMETER_NAMES]
    parameter_errors = np.array([trial.parameter_errors for trial in trials])
    for name, errors in zip(names, parameter_errors.T, strict=True):
        columns[name] = _cells(errors)
    return columns


def _parameter_heading(bone: str, parameter: str) -> str:
    unit = "deg" if "turn" in parameter else "mm"
    return f"{bone}_{parameter.replace(' ', '_')}_{unit}"


def write_table(path: Path, columns: Columns) -> None:
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    # The byte order mark tells Excel that names are UTF-8.
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file).writerows(map(_inert, row) for row in rows)


def _inert(cell: float | str | None) -> float | str | None:
    """A spreadsheet would run a name that starts like a formula."""
    if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{cell}"
    return cell


def _cells(values: Array) -> list[float | None]:
    """Rounded numbers, with None for NaN. Adding zero takes the sign off a negative zero."""
    return [None if np.isnan(value) else round(float(value), DECIMALS) + 0.0 for value in values]
