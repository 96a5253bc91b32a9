"""What the schema cannot say: that the parts of a project that was read belong together."""

from carpalknee_app.studies.project import Project
from carpalknee_app.studies.study import KneeStudy, TrackStudy, WristStudy, XrayStudy
from carpalknee_app.wrist.anatomy.bones import BONES
from carpalknee_app.wrist.anatomy.measures import MEASURES
from carpalknee_app.wrist.fitting.result import WristFit
from carpalknee_app.xray.acquisition.run import Run
from carpalknee_app.xray.result import Fit


def check_whole(project: Project) -> None:
    """Raises ValueError where a part is missing that another needs, so that no later step has to find that out."""
    keys = {study.key for study in project.studies}
    _require(len(keys) == len(project.studies), "a key of its own for each study")
    for study in project.studies:
        if isinstance(study, XrayStudy) and study.result:
            _check_fit(study.result, study.views)
        if isinstance(study, WristStudy):
            _check_wrist(study)
        if isinstance(study, TrackStudy) and study.knee_key:
            _require(project.tracked_knee(study) is not None, "the knee that is tracked")
        if isinstance(study, KneeStudy) and study.knee:
            _require(len(study.knee.scan_names) == len(study.knee.poses), "a pose for each scan")


def _check_wrist(study: WristStudy) -> None:
    _require(study.fit is not None or study.finding is None, "the fit of its finding")
    if other := study.outside_wrist:
        _require(other.finding is not None, "the other wrist's finding")
        _check_fit(other.fit, (other.run,))


def _check_fit(fit: Fit, views: tuple[Run, ...]) -> None:
    frames = len(fit.poses)
    _require({len(run.frames) for run in views} == {frames}, "the run that was fitted")
    _require(fit.poses.shape == (frames, len(fit.bones), 4, 4), "a pose for each bone")
    _require(fit.fitted.shape == fit.pinned.shape == (frames,), "a flag for each frame")
    if isinstance(fit, WristFit):
        _require(tuple(fit.bones) == BONES, "the ten bones")
        _require(fit.measured.keys() >= MEASURES.keys() and fit.deviations.keys() >= MEASURES.keys(), "each measure")


def _require(holds: bool, needed: str) -> None:
    if not holds:
        raise ValueError(f"the project lacks {needed}")
