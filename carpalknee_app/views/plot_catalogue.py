"""Every page of plots that a study has."""

from carpalknee_app.knee.planning.graft import GraftPlan
from carpalknee_app.studies.project import Project
from carpalknee_app.studies.study import KneeStudy, ModelStudy, Study, TrackStudy, WristStudy
from carpalknee_app.views.knee.plots import knee_pages
from carpalknee_app.views.plot_style import Pages
from carpalknee_app.views.tracking.plots import track_pages
from carpalknee_app.views.wrist.model_plots import model_pages
from carpalknee_app.views.wrist.plots import fit_pages
from carpalknee_app.views.wrist.review import review_of


def plots_of(project: Project, study: Study, plan: GraftPlan | None) -> Pages:
    """The plots of one study. A tracked knee's own follow those of its run."""
    match study:
        case WristStudy():
            return _wrist_plots(project, study)
        case TrackStudy():
            return _tracking_plots(study, project.tracked_knee(study), plan)
        case KneeStudy():
            return _knee_plots(study, plan)
        case ModelStudy() if study.model:
            return model_pages(study.model)
    return {}


def _wrist_plots(project: Project, study: WristStudy) -> Pages:
    pages: Pages = {}
    if study.finding and study.fit and study.fit.fitted.any():
        pages |= fit_pages(review_of(project, study))
    if study.model:
        pages |= model_pages(study.model)
    return pages


def _tracking_plots(study: TrackStudy, knee: KneeStudy | None, plan: GraftPlan | None) -> Pages:
    pages: Pages = {}
    if study.track:
        pages |= track_pages(study.track, knee, plan)
    if knee:
        pages |= _knee_plots(knee, plan)
    return pages


def _knee_plots(study: KneeStudy, plan: GraftPlan | None) -> Pages:
    return knee_pages(study.model, study.footprints, plan) if study.model else {}
