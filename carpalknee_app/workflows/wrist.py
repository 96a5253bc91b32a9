"""The wrist: from a cohort to a model, and from a run to a fit."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from carpalknee_app.errors import InputError
from carpalknee_app.geometry.transforms import Side, shift, turn, unit
from carpalknee_app.io.folders import Labels, read_cohort, read_wrist_scan
from carpalknee_app.io.project import Project, open_project
from carpalknee_app.io.runs import read_run
from carpalknee_app.phantoms.population import built_in_model
from carpalknee_app.phantoms.wrist import wrist_template
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.wrist.bones import BONES
from carpalknee_app.wrist.fit import Method, WristFit
from carpalknee_app.wrist.fitting import Case, fit_run, refit
from carpalknee_app.wrist.model import train_model

# Each step drops the results that it outdates, so that a project never shows numbers from other inputs.


def load_cohort(
    project: Project, folders: Sequence[Path], labels: Labels = None, progress: Progress = SILENT
) -> Project:
    return replace(project, cohort=read_cohort(folders, labels, progress), wrist_model=None, wrist_fit=None)


def train_wrist(
    project: Project, progress: Progress = SILENT, *, shape_modes: int | None = None, pose_modes: int | None = None
) -> Project:
    """Every mode is kept, unless a number is given. The paper keeps 15 and 2."""
    if min(shape_modes or 0, pose_modes or 0) < 0:
        raise InputError("A number of modes cannot be negative.")
    if not project.cohort:
        raise InputError("There is no cohort to train on. Load one first.")
    model = train_model(project.cohort, wrist_template(), progress).truncate(shape_modes, pose_modes)
    return replace(project, wrist_model=model, wrist_fit=None)


def load_wrist_model(project: Project, path: Path) -> Project:
    """Take the model, but not the scans, of another project."""
    model = open_project(path).wrist_model
    if model is None:
        raise InputError(f"{path} holds no wrist model. Make one with `carpalknee wrist train`.")
    return replace(project, cohort=(), wrist_model=model, wrist_fit=None)


def use_built_in_model(project: Project) -> Project:
    return replace(project, cohort=(), wrist_model=built_in_model(), wrist_fit=None)


def load_run(project: Project, path: Path, camera_file: Path | None = None) -> Project:
    """Take a run. Bones that went with an earlier run are dropped with it, as they may be another patient's."""
    own_bones = None if project.run else project.own_bones
    return replace(project, run=read_run(path, camera_file), own_bones=own_bones, wrist_fit=None)


def load_own_bones(project: Project, path: Path, labels: Labels = None) -> Project:
    return replace(project, own_bones=read_wrist_scan(path, labels), wrist_fit=None)


def fit_wrist(
    project: Project,
    radius_at: Sequence[float] | None = None,
    side: Side | None = None,
    progress: Progress = SILENT,
    *,
    method: Method = "default",
) -> Project:
    """Fit the project's model, or else the built-in one, to its run.

    The wrist is found by itself. Should that fail, `radius_at` is a column and a row on the radius in the first frame.
    """
    progress.report("Preparing the model")
    case = _case(project, side)
    fit = fit_run(case, radius_at=None if radius_at is None else np.array(radius_at), method=method, progress=progress)
    return replace(project, wrist_model=case.model, wrist_fit=fit)


def nudge(
    project: Project, frame: int, bone: str | None, pixels: Sequence[float] = (0, 0), turn_deg: float = 0.0
) -> Project:
    """Move one bone, or the whole wrist, in the plane of one frame; and pin that frame. A turn is clockwise."""
    fit = wrist_fit_of(project)
    assert project.run
    chosen = [BONES.index(bone)] if bone else list(range(len(BONES)))
    poses, pinned = fit.poses.copy(), fit.pinned.copy()
    centre = poses[frame, chosen, :3, 3].mean(0)
    across = np.append(np.divide(pixels, project.run.camera.focal) * centre[2], 0)
    poses[frame, chosen] = shift(across) @ turn(np.radians(turn_deg) * unit(centre), centre) @ poses[frame, chosen]
    pinned[frame] = True
    # Until it is refitted, nothing says that the image agrees with the frame, so it has no measures.
    fitted = fit.fitted & (np.arange(len(poses)) != frame) if any(pixels) or turn_deg else fit.fitted
    return replace(project, wrist_fit=replace(fit, poses=poses, pinned=pinned, fitted=fitted))


def unpin(project: Project, frame: int) -> Project:
    fit = wrist_fit_of(project)
    return replace(project, wrist_fit=replace(fit, pinned=fit.pinned & (np.arange(len(fit.pinned)) != frame)))


def refit_wrist(project: Project, progress: Progress = SILENT) -> Project:
    """Track the run again, outwards from its pinned frames, with the default engine."""
    fit = wrist_fit_of(project)
    if not fit.pinned.any():
        raise InputError("No frame is pinned. Place the bones in a frame, or pin one that is right.")
    return replace(project, wrist_fit=refit(_case(project, fit.side), fit, progress))


def wrist_fit_of(project: Project) -> WristFit:
    if project.wrist_fit is None:
        raise InputError("This project has no wrist fit. Fit a run first.")
    return project.wrist_fit


def _case(project: Project, side: Side | None) -> Case:
    if project.run is None:
        raise InputError("There is no run to fit. Load one first.")
    side = side or project.run.side
    if side is None:
        raise InputError("The run does not say which wrist it shows. Give the side (--side left or --side right).")
    return Case(project.run, project.wrist_model or built_in_model(), wrist_template(), side, project.own_bones)
