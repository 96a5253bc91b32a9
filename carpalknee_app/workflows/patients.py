"""The patient and their studies: who may join a project, labels, notes and anonymous copies."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from carpalknee_app.errors import Action, InputError
from carpalknee_app.notes import note
from carpalknee_app.studies.patient import Identity, Origin, new_label
from carpalknee_app.studies.project import Project
from carpalknee_app.studies.study import ModelStudy, Study, TrackStudy, XrayStudy
from carpalknee_app.workflows.anonymity import anonymous_copy

__all__ = ["annotate", "anonymous_copy", "label_patient"]

LONGEST_LABEL = 80  # letters: a report's header has room for no more


def label_patient(project: Project, label: str) -> Project:
    """Set the label that stands for the patient in the window and on reports. An empty one gives a random code."""
    label = " ".join(label.split()) or new_label()
    if len(label) > LONGEST_LABEL:
        raise InputError(f"The label has {len(label)} letters.", f"Give at most {LONGEST_LABEL}.")
    return replace(project, patient=replace(project.patient, label=label))


def annotate(project: Project, *, notes: str | None = None, conclusion: str | None = None) -> Project:
    """Set the chosen study's `notes`, or the surgeon's `conclusion`. Both are printed in its report, and no other."""
    study = chosen_study(project)
    if notes is not None:
        study = replace(study, notes=notes)
    if conclusion is not None:
        study = replace(study, conclusion=conclusion)
    return project.with_study(study)


def set_study_date(project: Project, taken_on: date | None) -> Project:
    return project.with_study(replace(chosen_study(project), taken_on=taken_on))


def set_identity(project: Project, identity: Identity | None) -> Project:
    """Keep an identity that the user typed, or forget the one that is kept."""
    if identity is None or identity == Identity():
        return replace(project, patient=replace(project.patient, identity=None))
    if project.is_research:
        raise InputError(
            "This project is research, and has no patient.",
            "Start a new project for the patient.",
            action=Action.START_PROJECT,
        )
    patient = project.patient
    if not any(isinstance(study, XrayStudy) for study in project.studies):
        patient = replace(patient, check=None)  # No image gave it, so a mistyped ID can be put right.
    if patient.relation_to(identity) == "another patient":
        raise InputError("That is not the patient ID of this project's images.", "Check it against the images' record.")
    return replace(project, patient=replace(patient.checked_by(identity), identity=identity))


def chosen_study(project: Project) -> Study:
    study = project.pick(project.studies)
    if study is None:
        raise InputError("This project has no study.", "Load some images first.")
    return study


def pick_result(project: Project, candidates: Sequence[Study]) -> Study | None:
    """The chosen study, or else the only one. A knee and its tracking count as one, since the tracking shows both."""
    if project.study in candidates:
        return project.study
    tracked_keys = {study.knee_key for study in candidates if isinstance(study, TrackStudy)}
    return project.pick([study for study in candidates if study.key not in tracked_keys])


def admit(project: Project, origin: Origin, *, identify: bool = False) -> Project:
    """The project that images from `origin` are to join. Another patient's are refused.

    A research project holds other people's bones, so a patient's images start a new project in its place.
    """
    if project.is_research:
        project = Project()
    patient = project.patient
    relation = patient.relation_to(origin.identity)
    if relation == "another patient":
        raise InputError(
            "These images are of another patient than this project's.",
            "Start a new project for them.",
            action=Action.START_PROJECT,
        )
    if identify and patient.identity is None and origin.identity != Identity():
        patient = replace(patient, identity=origin.identity)
    return replace(project, patient=patient.checked_by(origin.identity))


def note_admission(project: Project, origin: Origin) -> None:
    """A script cannot be asked whose images these are, so it is told what became of them."""
    if project.is_research:
        note("These images start a patient's own project. It takes any trained model, but not the cohort.")
    has_images = any(not isinstance(study, ModelStudy) and not is_waiting(study) for study in project.studies)
    if has_images and not (project.patient.check and origin.identity.has_id):
        note("There is no patient ID to check these images by. They are added to this patient's studies, as asked.")


def is_waiting(study: Study | None) -> bool:
    """Whether it has a model, own bones or notes, and no run as yet."""
    return isinstance(study, XrayStudy) and not study.views


def research_study(project: Project) -> ModelStudy:
    """The project's study of a cohort, or a new one. Other people's bones never join a patient's project."""
    study = project.find(ModelStudy)
    if study and project.is_research:
        return study
    if project.studies or project.patient.identity or project.patient.check:
        raise InputError(
            "This project is a patient's, and a cohort is of other people.",
            "Start a new project for it.",
            action=Action.START_PROJECT,
        )
    return ModelStudy()
