"""Measures as tables, with units in the headings."""

import csv
from pathlib import Path

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.wrist.fitting import WristFit
from carpalknee_app.xray.run import Run


def fit_columns(fit: WristFit, run: Run) -> dict[str, list[float | None]]:
    """One value per frame, or None where the bones did not match it."""

    def known(values: Array) -> list[float | None]:
        return [None if np.isnan(value) else round(float(value), 3) for value in values]

    frames = np.arange(len(fit.poses))
    return {
        "frame": [*range(len(frames))],
        "time_s": known(frames * (run.frame_time or np.nan)),
        "correlation": known(fit.correlations),
        "ulnar_deviation_deg": known(np.degrees(fit.deviations)),
        "scapholunate_gap_mm": known(fit.gaps),
    }


def write_fit_table(path: Path, fit: WristFit, run: Run) -> None:
    columns = fit_columns(fit, run)
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
