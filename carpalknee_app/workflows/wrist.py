"""The wrist: from a cohort to a model, and from a run to a fit and its finding."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from carpalknee_app.errors import Action, InputError
from carpalknee_app.geometry.transforms import Side
from carpalknee_app.io.files import AnyPath, as_paths
from carpalknee_app.io.meshes.folders import Labels, read_cohort, whole_wrist
from carpalknee_app.io.meshes.listing import Entry, listed_scans
from carpalknee_app.io.project import Project, open_project
from carpalknee_app.notes import note
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.simulation.population import built_in_model
from carpalknee_app.simulation.wrist import wrist_template
from carpalknee_app.studies.assessment import finding_for
from carpalknee_app.studies.study import ModelStudy, WristStudy
from carpalknee_app.workflows import runs
from carpalknee_app.workflows.anonymity import anonymous_model
from carpalknee_app.workflows.checks import check_choice, check_side
from carpalknee_app.workflows.patients import research_study
from carpalknee_app.wrist.anatomy.bones import Subject
from carpalknee_app.wrist.fitting.pipeline import Case, fit_run, refit
from carpalknee_app.wrist.fitting.result import Method, WristFit
from carpalknee_app.wrist.paper.pipeline import fit_run_by_paper
from carpalknee_app.wrist.training.model import train_model

__all__ = ["fit_wrist", "load_cohort", "load_own_bones", "load_wrist_model", "train_wrist"]


def load_cohort(
    project: Project,
    folders: AnyPath | Iterable[AnyPath],
    labels: Labels = None,
    progress: Progress = SILENT,
    listed: Sequence[Entry] = (),
) -> Project:
    """Load the wrists to train on, in place of any earlier ones. A patient's project takes no cohort.

    Each of `folders` is one subject, or a folder of subjects. `labels` gives each bone's value in label maps that do
    not name theirs. `listed` is the window's table of which file is which, in place of their names.
    """
    study = research_study(project)
    cohort = _read_subjects(as_paths(folders), labels, progress, listed)
    return project.with_study(replace(study, cohort=cohort, model=None))


def train_wrist(
    project: Project,
    progress: Progress = SILENT,
    *,
    shape_modes: int | None = None,
    pose_modes: int | None = None,
) -> Project:
    """Train the shape and pose models on the cohort.

    `shape_modes` and `pose_modes` are how many of each to keep. By default all are kept, and the paper keeps 15 and 2.
    """
    if min(shape_modes or 0, pose_modes or 0) < 0:
        raise InputError("A number of modes cannot be negative.")
    study = project.find(ModelStudy)
    if study is None or not study.cohort:
        raise InputError("There is no cohort to train on.", "Load one first.")
    model = train_model(study.cohort, wrist_template(), progress).truncate(shape_modes, pose_modes)
    return project.with_study(replace(study, model=model))


def use_built_in_model(project: Project) -> Project:
    """To explore it, as research."""
    return project.with_study(replace(research_study(project), cohort=(), model=built_in_model()))


def load_wrist_model(project: Project, path: AnyPath) -> Project:
    """Fit with the model in the project at `path`. Its scans and its subjects' names stay behind."""
    other = open_project(path)
    holders = [study for study in other.studies if isinstance(study, ModelStudy | WristStudy) and study.model]
    model = holders[-1].model if holders else None
    if model is None:
        raise InputError(f"{path} holds no wrist model.", "Train one first.", action=Action.TRAIN_MODEL)
    project, study = _wrist_to_prepare(project)
    return project.with_study(replace(runs.unfitted(study), model=anonymous_model(model)))


def load_own_bones(
    project: Project,
    path: AnyPath,
    labels: Labels = None,
    progress: Progress = SILENT,
    listed: Sequence[Entry] = (),
) -> Project:
    """Fit this wrist's own ten bones from CT, as meshes or a label map. Of several scans, the first is taken.

    `labels` and `listed` are as for `load_cohort`.
    """
    subjects = _read_subjects([Path(path)], labels, progress, listed)
    if len(subjects) > 1:
        raise InputError(f"{path} holds {len(subjects)} wrists.", "Give a folder with the bones of one.")
    own_bones = replace(subjects[0].scans[0], name="the CT scan")  # The folder's name may be the patient's.
    project, study = _wrist_to_prepare(project)
    return project.with_study(replace(runs.unfitted(study), own_bones=own_bones))


def fit_wrist(
    project: Project,
    radius_at: Sequence[float] | None = None,
    side: Side | None = None,
    progress: Progress = SILENT,
    *,
    method: Method = "default",
) -> Project:
    """Fit the ten bones to every frame of the run, and make the finding.

    The wrist is found automatically. Should that fail, `radius_at` is a column and a row on the radius in the first
    frame. `side` is "left" or "right", and by default what the DICOM file says. `method` may be "paper".
    """
    check_side(side)
    check_choice("method", method, ("default", "paper"))
    study = runs.study_for(project, WristStudy)
    progress.report("Preparing the model")
    case = _case(study, side)
    click = None if radius_at is None else np.array(radius_at, float)
    solve = fit_run_by_paper if method == "paper" else fit_run
    return _with_fit(project, replace(study, model=case.model), solve(case, radius_at=click, progress=progress))


def refit_wrist(project: Project, progress: Progress = SILENT) -> Project:
    """Track the run again, outwards from its pinned frames, by the default method."""
    study, fit = fitted_wrist(project)
    if not fit.pinned.any():
        raise InputError("No frame is pinned.", "Place the bones in a frame, or pin one that is right.")
    return _with_fit(project, study, refit(_case(study, fit.side), fit, progress))


def fitted_wrist(project: Project) -> tuple[WristStudy, WristFit]:
    study = project.find(WristStudy)
    if study is None or study.fit is None:
        raise InputError("This project has no wrist fit.", "Fit a run first.")
    return study, study.fit


def _with_fit(project: Project, study: WristStudy, fit: WristFit) -> Project:
    return project.with_study(replace(study, fit=fit, finding=finding_for(study, fit)))


def _wrist_to_prepare(project: Project) -> tuple[Project, WristStudy]:
    """A model or own bones may come before the run. They then start the study that the run will fill."""
    if project.is_research:
        model = project.all_of(ModelStudy)[-1].model
        return Project(), WristStudy(model=anonymous_model(model) if model else None)
    return project, project.find(WristStudy) or WristStudy()


def _read_subjects(
    paths: list[Path], labels: Labels, progress: Progress, listed: Sequence[Entry]
) -> tuple[Subject, ...]:
    if not listed:
        return read_cohort(paths, labels, progress)
    subjects = []
    for name, scans in progress.over("Reading the cohort", list(listed_scans(listed).items())):
        subjects.append(Subject(name, tuple(whole_wrist(scan, labels, progress) for scan in scans)))
    return tuple(subjects)


def _case(study: WristStudy, side: Side | None) -> Case:
    run = runs.run_of(study)
    if side and run.side and side != run.side and study.fit is None:
        note(f"The file says that this is a {run.side} wrist. It is fitted as a {side} one, as asked.")
    side = side or run.side
    if side is None:
        raise InputError("The run does not say which wrist it shows.", "Give the side.", action=Action.CHOOSE_SIDE)
    return Case(
        run=run,
        model=study.model or built_in_model(),
        template=wrist_template(),
        side=side,
        own_bones=study.own_bones,
        second_run=study.second_run,
    )
