"""Runs: reading them, and their calibration."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from carpalknee_app.errors import InputError
from carpalknee_app.io.interchange.cameras import with_camera_file
from carpalknee_app.io.project import Project
from carpalknee_app.io.runs.reader import read_run
from carpalknee_app.xray.acquisition.calibration import with_distances, with_ruler
from carpalknee_app.xray.acquisition.run import Run

SMALLEST_SIDE = 64  # pixels
LEAST_ANGLE = np.radians(15)  # between two cameras
TYPED = "what was typed"
NO_GEOMETRY = (
    "does not give both its pixel size and its distance from source to detector, so nothing can be measured in it. "
    "Give a camera file (--camera), both numbers (--pixel and --distance), or a known length (--ruler)."
)


@dataclass(frozen=True)
class Calibration:
    """By hand, in mm. What is None stays as the file has it."""

    pixel: float | None = None  # at the detector
    detector: float | None = None  # from the source
    depth: float | None = None  # from the source to the bones
    ruler: Sequence[float] | None = None  # two columns and rows, and the length between them


def load_run(
    project: Project,
    path: Path,
    camera_file: Path | None = None,
    *,
    series: int | None = None,
    calibration: Calibration | None = None,
) -> Project:
    """With a `calibration`, even an empty one, the run must end up with its geometry."""
    project = with_run(project, read_run(path, camera_file, series))
    if calibration and not run_of(project := calibrate(project, calibration), calibrated=False).calibrated:
        raise InputError(f"{path} {NO_GEOMETRY}")
    return project


def with_run(project: Project, run: Run) -> Project:
    """What went with an earlier run is dropped with it, as it may be another patient's."""
    own_bones = None if project.run else project.own_bones
    return replace(project, run=run, second_run=None, own_bones=own_bones, wrist_fit=None, track=None, other_run=None)


def load_second_run(project: Project, path: Path, camera_file: Path) -> Project:
    """A second view, taken at the same moments. Both need MayaCam 2 files from one calibration."""
    first, second = run_of(project), read_run(path, camera_file)
    if first.camera_from_world is None or second.camera_from(first)[2, 2] > np.cos(LEAST_ANGLE):
        raise InputError(
            "Two views need a MayaCam 2 file each, from one calibration of cameras that look different ways."
        )
    if len(first.frames) != len(second.frames):
        raise InputError(
            f"{path} has {len(second.frames)} frames, but the first view has {len(first.frames)}. Give both whole."
        )
    return replace(_unfitted(project), second_run=second)


def calibrate(project: Project, calibration: Calibration) -> Project:
    run = run_of(project, calibrated=False)
    run = with_distances(run, TYPED, pixel=calibration.pixel, detector=calibration.detector, depth=calibration.depth)
    if calibration.ruler:
        run = with_ruler(run, calibration.ruler[:4], calibration.ruler[4])
    return replace(_unfitted(project), run=run)


def load_camera(project: Project, path: Path) -> Project:
    return replace(_unfitted(project), run=with_camera_file(run_of(project, calibrated=False), path), second_run=None)


def run_of(project: Project, *, calibrated: bool = True) -> Run:
    if project.run is None:
        raise InputError("There is no run to fit. Load one first.")
    if calibrated and not project.run.calibrated:
        raise InputError(f"The run {NO_GEOMETRY}")
    if calibrated and min(project.run.frames.shape[1:]) < SMALLEST_SIDE:
        raise InputError(f"The run has under {SMALLEST_SIDE} pixels a side. Export it again at full size.")
    return project.run


def _unfitted(project: Project) -> Project:
    """A track's poses are still good starts."""
    track = project.track and project.track.as_start()
    return replace(project, wrist_fit=None, track=track)
