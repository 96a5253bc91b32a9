"""The wrist: from a cohort to a model, and from a run to a fit."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from carpalknee_app.errors import InputError
from carpalknee_app.geometry.transforms import Side
from carpalknee_app.io.meshes.folders import Labels, read_cohort, whole_wrist
from carpalknee_app.io.meshes.listing import Entry, listed_scans
from carpalknee_app.io.project import Project, open_project
from carpalknee_app.notes import note
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.simulation.population import built_in_model
from carpalknee_app.simulation.wrist import wrist_template
from carpalknee_app.workflows.runs import run_of
from carpalknee_app.wrist.anatomy.bones import Subject
from carpalknee_app.wrist.fitting.pipeline import Case, fit_run, refit
from carpalknee_app.wrist.fitting.result import Method, WristFit
from carpalknee_app.wrist.paper.pipeline import fit_run_by_paper
from carpalknee_app.wrist.training.model import train_model

# Each step drops the results that it outdates, so that a project never shows numbers from other inputs.


def load_cohort(
    project: Project,
    folders: Sequence[Path],
    labels: Labels = None,
    progress: Progress = SILENT,
    listed: Sequence[Entry] = (),
) -> Project:
    """`listed` says which file is which, in place of their names."""
    cohort = _listed_cohort(listed, labels, progress) if listed else read_cohort(folders, labels, progress)
    return replace(project, cohort=cohort, wrist_model=None, wrist_fit=None)


def _listed_cohort(listed: Sequence[Entry], labels: Labels, progress: Progress) -> tuple[Subject, ...]:
    subjects = progress.over("Reading the cohort", list(listed_scans(listed).items()))
    return tuple(
        Subject(name, tuple(whole_wrist(scan, labels, progress) for scan in scans)) for name, scans in subjects
    )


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


def load_own_bones(
    project: Project, path: Path, labels: Labels = None, progress: Progress = SILENT, listed: Sequence[Entry] = ()
) -> Project:
    """Of several scans of the one wrist, the first. The folder's name, which may be the patient's, is not kept."""
    subjects = load_cohort(Project(), [path], labels, progress, listed).cohort
    if len(subjects) > 1:
        raise InputError(f"{path} holds {len(subjects)} wrists. Give a folder with the bones of one.")
    return replace(project, own_bones=replace(subjects[0].scans[0], name="the CT scan"), wrist_fit=None)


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
    fit_by = fit_run_by_paper if method == "paper" else fit_run
    fit = fit_by(case, radius_at=None if radius_at is None else np.array(radius_at), progress=progress)
    return replace(project, wrist_model=case.model, wrist_fit=fit, track=None)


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
    run = run_of(project)
    if side and run.side and side != run.side and not project.wrist_fit:
        note(f"The file says that this is a {run.side} wrist. It is fitted as a {side} one, as asked.")
    side = side or run.side
    if side is None:
        raise InputError("The run does not say which wrist it shows. Give the side (--side left or --side right).")
    return Case(
        run, project.wrist_model or built_in_model(), wrist_template(), side, project.own_bones, project.second_run
    )
