"""Measures as tables, with units in the headings."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.knee.curves import Curves
from carpalknee_app.knee.parameters import PARAMETER_NAMES
from carpalknee_app.knee.scans import MOVING_BONES
from carpalknee_app.knee.validation import Validation
from carpalknee_app.wrist.fit import WristFit
from carpalknee_app.xray.run import Run

Columns = Mapping[str, Sequence[float | str | None]]


def fit_columns(fit: WristFit, run: Run) -> Columns:
    """One value per frame, or None where the bones did not match it."""
    frames = np.arange(len(fit.poses))
    return {
        "frame": [*range(len(frames))],
        "time_s": _known(frames * (run.frame_time or np.nan)),
        "fitted": fit.fitted.tolist(),
        "correlation": _known(fit.correlations),
        "reliability_mm": _known(np.where(fit.fitted, fit.reliability, np.nan)),
        "scapholunate_gap_mm": _known(fit.gaps),
        "scapholunate_gap_interval_mm": _known(fit.intervals[:, 0]),
        "flexion_deg": _known(np.degrees(fit.angles[:, 0])),
        "flexion_interval_deg": _known(np.degrees(fit.intervals[:, 1])),
        "ulnar_deviation_deg": _known(np.degrees(fit.angles[:, 1])),
        "ulnar_deviation_interval_deg": _known(np.degrees(fit.intervals[:, 2])),
    }


def curve_columns(curves: Curves) -> Columns:
    columns = {}
    for key, values in curves.values.items():
        columns[key] = _known(values)
        if key != "flexion_deg":
            columns["_sd_".join(key.rsplit("_", 1))] = _known(curves.deviations[key])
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
        csv.writer(file).writerows([columns, *(map(_inert, row) for row in zip(*columns.values(), strict=True))])


def _inert(cell: float | str | None) -> float | str | None:
    """A spreadsheet would run a name that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def _known(values: Array) -> list[float | None]:
    return [None if np.isnan(value) else round(float(value), 3) + 0.0 for value in values]
