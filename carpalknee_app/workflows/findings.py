"""From a fitted run to a finding, and its comparison with another."""

from collections.abc import Collection
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from carpalknee_app.errors import InputError
from carpalknee_app.io.project import OtherRun, Project, open_project
from carpalknee_app.simulation.population import built_in_model
from carpalknee_app.views.wrist.review import WristReview
from carpalknee_app.workflows.wrist import wrist_fit_of
from carpalknee_app.wrist.anatomy.bones import BONES
from carpalknee_app.wrist.assessment.finding import PairTest, compare_pair, diagnose
from carpalknee_app.wrist.assessment.reference import FEWEST_HEALTHY, HealthyReference, Pair
from carpalknee_app.wrist.fitting.result import WristFit
from carpalknee_app.wrist.training.model import WristModel
from carpalknee_app.xray.acquisition.run import Run


def mark_healthy(project: Project, names: Collection[str]) -> Project:
    """Choose the model's subjects that make the healthy reference. With none, the synthetic one is used."""
    model = project.wrist_model
    if model is None or model.synthetic:
        raise InputError("This project has no model of real wrists. Train one first.")
    if unknown := [name for name in names if name not in model.subject_names]:
        raise InputError(f"The model has no subject {unknown[0]}. Choose from {', '.join(model.subject_names)}.")
    if 0 < len(set(names)) < FEWEST_HEALTHY:
        raise InputError(f"A healthy reference needs at least {FEWEST_HEALTHY} subjects. Mark more, or none.")
    return replace(project, wrist_model=replace(model, healthy=tuple(dict.fromkeys(names))))


def reference_of(model: WristModel | None) -> HealthyReference:
    return HealthyReference(model if model and model.healthy else built_in_model())


def review_wrist(project: Project) -> WristReview:
    """The finding and the measures of the project's run, and of the run that it is compared with."""
    fit = wrist_fit_of(project)
    if not fit.fitted.any():
        raise InputError("No frame of this run is fitted. Refit it first.")
    assert project.run
    return _review(fit, project.run, project.wrist_model, project.paper_thresholds, project.other_run)


@lru_cache(maxsize=2)
def _review(fit: WristFit, run: Run, model: WristModel | None, paper: bool, other: OtherRun | None) -> WristReview:
    compared = _review(other.fit, other.run, model, paper, None) if other else None
    return WristReview(fit, run, diagnose(fit, reference_of(model), paper_thresholds=paper), compared)


def pair_named(first: str, second: str) -> Pair:
    if first == second or not {first, second} <= set(BONES):
        raise InputError(f"Name two different bones, from {', '.join(BONES)}.")
    return BONES.index(first), BONES.index(second)


def compare_bones(project: Project, first: str, second: str) -> PairTest:
    """The paper's test, of any two bones."""
    review, pair = review_wrist(project), pair_named(first, second)
    return compare_pair(review.fit, reference_of(project.wrist_model), pair, paper_thresholds=project.paper_thresholds)


def compare_with(project: Project, path: Path | None) -> Project:
    """Take the fitted run of another project, such as the other wrist's, to show beside this one. None drops it."""
    if path is None:
        return replace(project, other_run=None)
    other = review_wrist(open_project(path))
    if other.fit.direction != wrist_fit_of(project).direction:
        raise InputError(f"{path} is seen from the {other.fit.direction}. Choose a run that is seen as this one is.")
    return replace(project, other_run=OtherRun(other.run, other.fit))
