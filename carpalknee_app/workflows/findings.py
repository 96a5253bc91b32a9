"""A fitted wrist's finding, its healthy reference, and its comparison with another wrist."""

from collections.abc import Collection
from dataclasses import replace

from carpalknee_app.errors import Action, InputError
from carpalknee_app.io.files import AnyPath
from carpalknee_app.io.project import Project, open_project
from carpalknee_app.studies.assessment import finding_for, reference_of
from carpalknee_app.studies.study import ModelStudy, OutsideWrist, WristStudy
from carpalknee_app.views.wrist.review import WristReview, review_of
from carpalknee_app.workflows.anonymity import without_margins
from carpalknee_app.workflows.wrist import fitted_wrist
from carpalknee_app.wrist.anatomy.bones import BONES
from carpalknee_app.wrist.assessment.finding import PairTest, compare_pair
from carpalknee_app.wrist.assessment.reference import FEWEST_HEALTHY, Pair
from carpalknee_app.wrist.fitting.result import WristFit

__all__ = ["compare_with", "mark_healthy", "reassess", "review_wrist"]


def review_wrist(project: Project) -> WristReview:
    """The wrist's stored finding, as `.finding`, with its `.fit` and any `.other` wrist that it is compared with."""
    study, _ = fitted_wrist(project)
    if study.finding is None:
        raise InputError("No frame of this run is fitted.", "Refit it first.")
    return review_of(project, study)


def reassess(project: Project, *, paper_thresholds: bool | None = None) -> Project:
    """Make a new finding from the stored fit, by this version's rules. Only this and fitting ever change a finding.

    `paper_thresholds` turns the paper's thresholds for the Mahalanobis distance on or off.
    """
    study, fit = _measured_wrist(project)
    if paper_thresholds is not None:
        study = replace(study, paper_thresholds=paper_thresholds)
    return project.with_study(replace(study, finding=finding_for(study, fit)))


def mark_healthy(project: Project, names: Collection[str]) -> Project:
    """Make three or more of the trained model's subjects its healthy reference. With none, synthetic wrists serve."""
    study = project.find(ModelStudy)
    if study is None or study.model is None or study.model.synthetic:
        raise InputError("This project has no model of real wrists.", "Train one first.", action=Action.TRAIN_MODEL)
    model = study.model
    healthy = tuple(dict.fromkeys(names))
    if unknown := [name for name in healthy if name not in model.subject_names]:
        raise InputError(f"The model has no subject {unknown[0]}.", f"Choose from {', '.join(model.subject_names)}.")
    if 0 < len(healthy) < FEWEST_HEALTHY:
        raise InputError(f"A healthy reference needs at least {FEWEST_HEALTHY} subjects.", "Mark more, or none.")
    return project.with_study(replace(study, model=replace(model, healthy=healthy)))


def compare_bones(project: Project, first: str, second: str) -> PairTest:
    """The paper's test, of any two bones."""
    study, fit = _measured_wrist(project)
    pair = pair_named(first, second)
    return compare_pair(fit, reference_of(study), pair, paper_thresholds=study.paper_thresholds)


def pair_named(first: str, second: str) -> Pair:
    if first == second or not {first, second} <= set(BONES):
        raise InputError(
            f"{first} and {second} are not two bones.", f"Name two different bones, from {', '.join(BONES)}."
        )
    return BONES.index(first), BONES.index(second)


def compare_with(project: Project, other: int | AnyPath | None, *, other_patient: bool = False) -> Project:
    """Show another fitted wrist beside this one, in the plots and the report. None ends the comparison.

    `other` is the number of one of this project's studies, or the path of another project. A wrist that is known to be
    another patient's is refused, unless `other_patient` is set. Any that may be another's is labelled on every page.
    """
    study, fit = fitted_wrist(project)
    study = replace(study, compared_key=None, outside_wrist=None)
    if isinstance(other, int):
        study = replace(study, compared_key=_own_study(project, study, other).key)
    elif other is not None:
        study = replace(study, outside_wrist=_outside_wrist(project, fit, other, other_patient))
    return project.with_study(study)


def comparable_studies(project: Project, study: WristStudy) -> list[WristStudy]:
    """The project's other wrists that are fitted, and seen from the same direction."""
    return [
        other
        for other in project.all_of(WristStudy)
        if other.key != study.key and other.finding and other.fit and study.fit
        if other.fit.direction == study.fit.direction
    ]


def _own_study(project: Project, study: WristStudy, number: int) -> WristStudy:
    remedy = "Choose another fitted wrist that is seen as this one is."
    if not 1 <= number <= len(project.studies):
        raise InputError(f"This project has no study {number} to compare with.", remedy)
    other = project.studies[number - 1]
    if not isinstance(other, WristStudy) or other not in comparable_studies(project, study):
        raise InputError(f"Study {number} cannot be compared with this one.", remedy)
    return other


def _outside_wrist(project: Project, fit: WristFit, path: AnyPath, other_patient: bool) -> OutsideWrist:
    other_project = open_project(path)
    relation = project.patient.relation_to_patient(other_project.patient)
    if relation == "another patient" and not other_patient:
        raise InputError(
            f"{path} is another patient's project.",
            "Choose one of this patient's, or compare with it all the same, and every page will say so.",
            action=Action.COMPARE_OTHER_PATIENT,
        )
    fitted = [study for study in other_project.all_of(WristStudy) if study.finding]
    if len(fitted) != 1:
        raise InputError(f"{path} holds {len(fitted)} fitted wrists.", "Choose a project that holds one.")
    other = review_wrist(other_project.choose_study(fitted[0]))
    if other.fit.direction != fit.direction:
        raise InputError(f"{path} is seen from the {other.fit.direction}.", "Choose a run that is seen as this one is.")
    if not other.fit.fitted.any():
        raise InputError(f"No frame of {path} is fitted.", "Refit it first.")
    return OutsideWrist(without_margins(other.run, other.fit, other.run), other.fit, other.finding, relation)


def _measured_wrist(project: Project) -> tuple[WristStudy, WristFit]:
    study, fit = fitted_wrist(project)
    if not fit.fitted.any():
        raise InputError("No frame of this run is fitted.", "Refit it first.")
    return study, fit
