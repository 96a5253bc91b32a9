"""The knee: from scans to a flexion model, and poses from it."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.errors import InputError
from carpalknee_app.geometry.transforms import Side, apply
from carpalknee_app.io.folders import read_knee_scans
from carpalknee_app.io.points import read_points
from carpalknee_app.io.project import Project
from carpalknee_app.knee.enlargement import PAPER_STEP
from carpalknee_app.knee.model import KneeModel, build_model
from carpalknee_app.knee.path import Prediction
from carpalknee_app.knee.probe import fit_probe
from carpalknee_app.phantoms.knee import knee_template
from carpalknee_app.progress import SILENT, Progress

FLEXION_LIMITS = (-30.0, 160.0)  # degrees: past these no knee bends


@dataclass(frozen=True, eq=False)
class KneePose:
    """`matrices` move each bone from where it lies in the reference scan, in that scan's own coordinates."""

    matrices: dict[str, Array]
    flexion_deg: float  # Grood-Suntay, less the reference scan's
    within_scans: bool
    doubts: dict[str, float]  # mm: the root mean square error to expect over each bone


def load_knee_scans(project: Project, folder: Path, progress: Progress = SILENT) -> Project:
    """Take a folder of one knee's scans, in place of any knee that the project had."""
    return replace(project, knee_scans=read_knee_scans(folder, progress), knee_model=None)


def build_knee(project: Project, side: Side, *, step: float = PAPER_STEP, progress: Progress = SILENT) -> Project:
    """Align the scans, enlarge their poses by `step` standard deviations, and build the models."""
    if not 0 < step <= 10:
        raise InputError(f"The enlargement's step is {step:g} standard deviations. Give more than 0, and at most 10.")
    return replace(
        project, knee_model=build_model(project.knee_scans, side, knee_template(), step=step, progress=progress)
    )


def knee_model_of(project: Project) -> KneeModel:
    if project.knee_model is None:
        raise InputError("This project has no knee model. Build one with `carpalknee knee build`.")
    return project.knee_model


def pose_of_scan(model: KneeModel, name: str) -> KneePose:
    knee = model.knee
    if name not in knee.scan_names:
        raise InputError(f"There is no scan named {name}. Choose from {', '.join(knee.scan_names)}.")
    scan = knee.scan_names.index(name)
    doubts = np.hypot(knee.misfits[scan, 0], knee.misfits[scan, 1:])
    return _pose(model, knee.poses[scan], knee.flexions[scan], True, doubts.tolist())


def pose_at_flexion(model: KneeModel, flexion_deg: float) -> KneePose:
    if not FLEXION_LIMITS[0] <= flexion_deg <= FLEXION_LIMITS[1]:
        raise InputError(
            f"No knee flexes to {flexion_deg:g} degrees. Give {FLEXION_LIMITS[0]:g} to {FLEXION_LIMITS[1]:g}."
        )
    return _predicted(model, model.path.predict(np.radians(flexion_deg)))


def pose_from_points(model: KneeModel, path: Path) -> KneePose:
    """The pose that puts the bones under probed points, given in the reference scan's coordinates."""
    probe = read_points(path)
    probe = replace(probe, points=apply(model.knee.femur_from_scans[0], probe.points))
    try:
        return _predicted(model, fit_probe(model.knee, model.path, probe).prediction)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _predicted(model: KneeModel, prediction: Prediction) -> KneePose:
    knee = model.knee
    doubts = [prediction.doubt(index, knee.bones[name].points[::20]) for index, name in enumerate(knee.moving)]
    return _pose(model, prediction.poses, prediction.flexion, prediction.within_scans, doubts)


def _pose(model: KneeModel, poses: Array, flexion: float, within_scans: bool, doubts: list[float]) -> KneePose:
    knee = model.knee
    matrices = dict(zip(knee.moving, knee.in_reference_scan(poses), strict=True))
    return KneePose(matrices, float(np.degrees(flexion)), within_scans, dict(zip(knee.moving, doubts, strict=True)))
