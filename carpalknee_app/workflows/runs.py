"""X-ray runs and films: reading them into a study, and their calibration."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from carpalknee_app.errors import Action, InputError
from carpalknee_app.io.files import AnyPath
from carpalknee_app.io.interchange.cameras import with_camera_file
from carpalknee_app.io.runs.reader import read_run_and_origin
from carpalknee_app.studies.patient import Origin
from carpalknee_app.studies.project import Project
from carpalknee_app.studies.study import ModelStudy, TrackStudy, WristStudy, XrayStudy
from carpalknee_app.workflows import patients
from carpalknee_app.workflows.anonymity import anonymous_model
from carpalknee_app.wrist.training.model import WristModel
from carpalknee_app.xray.acquisition.calibration import with_distances, with_ruler
from carpalknee_app.xray.acquisition.run import Run

__all__ = ["Calibration", "load_run", "load_second_run"]

FEWEST_PIXELS = 64  # along a side
LEAST_ANGLE = np.radians(15)  # between two cameras, for the second to add any depth
TYPED = "what was typed"
NO_ORIGIN = Origin()


@dataclass(frozen=True)
class Calibration:
    """A run's geometry, given by hand in mm. What is None stays as the file has it.

    `pixel` is a pixel's size at the detector. `detector` and `depth` are the distances from the source to the detector
    and to the bones. `ruler` is a known length beside the bones: column, row, column, row and mm.
    """

    pixel: float | None = None
    detector: float | None = None
    depth: float | None = None
    ruler: Sequence[float] | None = None


def load_run(
    project: Project,
    path: AnyPath,
    camera_file: AnyPath | None = None,
    *,
    series: int | None = None,
    calibration: Calibration | None = None,
    identify: bool = False,
) -> Project:
    """Add a run or a film as a new study, from DICOM, images or a video. Another patient's is refused.

    `camera_file` is a MayaCam 2 or JointTrack file. `series` chooses, from 1, in a DICOM folder that holds several.
    With a `calibration`, even an empty one, a run that still lacks its geometry is refused. `identify` keeps the
    patient's name, ID and birth date, and the study's date, from a DICOM file.
    """
    path = Path(path)
    run, origin = read_run_and_origin(path, Path(camera_file) if camera_file else None, series)
    if calibration:
        run = _calibrated(run, calibration)
        _check_geometry(run, path)
    try:
        added = add_run(project, run, origin, identify=identify)
    except InputError as error:
        raise error.about(path) from None
    patients.note_admission(project, origin)
    return added


def add_run(project: Project, run: Run, origin: Origin = NO_ORIGIN, *, identify: bool = False) -> Project:
    """It fills the study that is waiting for its run, and otherwise starts a new one."""
    model = _latest_model(project)
    project = patients.admit(project, origin, identify=identify)
    study = _waiting_study(project) or WristStudy(model=model)
    # A date of examination helps to identify a patient, so it is kept only with the identity.
    if identify and origin.taken_on:
        study = replace(study, taken_on=origin.taken_on)
    return project.with_study(replace(study, views=(run,)))


def load_second_run(project: Project, path: AnyPath, camera_file: AnyPath) -> Project:
    """Add a second view of the same moments. Its `camera_file` and the first's are MayaCam 2, of one calibration."""
    study = xray_study(project)
    first = run_of(study)
    second, origin = read_run_and_origin(Path(path), Path(camera_file))
    if first.camera_from_world is None or second.camera_from(first)[2, 2] > np.cos(LEAST_ANGLE):
        raise InputError(
            "Two views need a MayaCam 2 file each, from one calibration of cameras that look different ways."
        )
    if len(first.frames) != len(second.frames):
        raise InputError(
            f"{path} has {len(second.frames)} frames, but the first view has {len(first.frames)}.", "Give both whole."
        )
    if project.patient.relation_to(origin.identity) == "another patient":
        raise InputError(f"{path} is of another patient than the first view.", "Choose this run's own second view.")
    return _with_views(patients.admit(project, origin), study, (first, second))


def calibrate(project: Project, calibration: Calibration) -> Project:
    study = xray_study(project)
    return _with_views(project, study, (_calibrated(study.views[0], calibration), *study.views[1:]))


def load_camera(project: Project, path: AnyPath) -> Project:
    """A second view was calibrated with the old camera, so it is dropped."""
    study = xray_study(project)
    return _with_views(project, study, (with_camera_file(study.views[0], Path(path)),))


def xray_study(project: Project) -> XrayStudy:
    study = project.find(XrayStudy)
    if study is None or not study.views:
        raise InputError("There is no run to fit.", "Load one first.")
    return study


def run_of(study: XrayStudy) -> Run:
    """Its first view, if that is fit to measure in."""
    run = study.views[0]
    _check_geometry(run, "The run")
    if min(run.frames.shape[1:]) < FEWEST_PIXELS:
        raise InputError(f"The run has under {FEWEST_PIXELS} pixels a side.", "Export it again at full size.")
    return run


def study_for[Kind: (WristStudy, TrackStudy)](project: Project, kind: type[Kind]) -> Kind:
    """The chosen run's study, as the kind that the next step needs.

    A study of the other kind turns into this one, unless it holds some work. Then its run starts a new study.
    """
    study = xray_study(project)
    if isinstance(study, kind):
        return study
    fresh = kind(views=study.views, taken_on=study.taken_on)
    if study.result or (isinstance(study, WristStudy) and study.own_bones):
        return fresh
    return replace(fresh, key=study.key, added_on=study.added_on, notes=study.notes, conclusion=study.conclusion)


def unfitted(study: WristStudy) -> WristStudy:
    """A step that changes a fit's inputs drops the fit, so that a study never shows numbers from other inputs."""
    return replace(study, fit=None, finding=None)


def _waiting_study(project: Project) -> XrayStudy | None:
    """The chosen study if it is waiting. Where no X-ray study is chosen, as after opening, the only one that is."""
    meant = [project.study] if isinstance(project.study, XrayStudy) else project.all_of(XrayStudy)
    waiting = [study for study in meant if patients.is_waiting(study)]
    return waiting[0] if len(waiting) == 1 else None


def _with_views(project: Project, study: XrayStudy, views: tuple[Run, ...]) -> Project:
    if isinstance(study, WristStudy):
        study = unfitted(study)
    elif isinstance(study, TrackStudy) and study.track:
        study = replace(study, track=study.track.as_start())  # Its poses are still good starts.
    return project.with_study(replace(study, views=views))


def _calibrated(run: Run, given: Calibration) -> Run:
    run = with_distances(run, TYPED, pixel=given.pixel, detector=given.detector, depth=given.depth)
    return with_ruler(run, given.ruler[:4], given.ruler[4]) if given.ruler else run


def _check_geometry(run: Run, subject: object) -> None:
    if not run.calibrated:
        raise InputError(
            f"{subject} does not give both its pixel size and its distance from source to detector, "
            "so nothing can be measured in it.",
            "Give a camera file, both numbers, or a known length.",
            action=Action.CALIBRATE,
        )


def _latest_model(project: Project) -> WristModel | None:
    """A new study is fitted with the model that was last used or trained, so that the two can be compared."""
    models = [study.model for study in project.studies if isinstance(study, WristStudy | ModelStudy) and study.model]
    if not models or models[-1].synthetic:  # The built-in model serves, as this version has it.
        return None
    return anonymous_model(models[-1])
