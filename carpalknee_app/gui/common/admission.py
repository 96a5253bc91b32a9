"""Which project new files go into. Every way of loading them comes through here, so that no two people are mixed."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from carpalknee_app.gui.common import dialogs
from carpalknee_app.gui.common.document import Document
from carpalknee_app.gui.common.file_actions import FileActions, Then, nothing
from carpalknee_app.gui.common.jobs import Jobs
from carpalknee_app.studies.patient import Relation
from carpalknee_app.studies.project import Project
from carpalknee_app.studies.study import ModelStudy
from carpalknee_app.workflows.preparing import prepared

type Add = Callable[[Project], Project]

NEW_PROJECT = "Start a new project"
SAME_PATIENT = "Add to this patient"
ADDING = "Adding the study"


class Admission:
    def __init__(self, window: QWidget, document: Document, jobs: Jobs, files: FileActions) -> None:
        self._window = window
        self._document = document
        self._jobs = jobs
        self._files = files

    def add_study(self, relation: Relation, add: Add, then: Then = nothing) -> None:
        """Add a patient's study to the open project if it is theirs, and otherwise start a project for them."""
        project = self._document.project
        if not project.studies:
            self._start_project(add, then)
        elif project.is_research:
            self._leave_research(project, add, then)
        elif relation == "same patient":
            self._join(add, then)
        else:
            answer = self._ask_whose(relation)
            if answer == NEW_PROJECT:
                self._start_project(add, then)
            elif answer == SAME_PATIENT:
                self._join(add, then)

    def add_research(self, add: Add, then: Then = nothing, *, afresh: bool = False) -> None:
        """A cohort and its scans are of other people, so they never join a patient's project."""
        project = self._document.project
        question = "Research is kept apart from a patient's project. Start a new project for these files?"
        if project.is_research and not afresh:
            self._join(add, then)
        elif project.is_research or not project.studies or self._agreed(question):
            self._start_project(add, then)

    def _ask_whose(self, relation: Relation) -> str | None:
        patient = self._document.project.patient
        name = str(patient.identity or "") or patient.label or "this project's"
        if relation == "another patient":
            question = f"These images have another patient's ID than {name}. They need a project of their own."
            return dialogs.decide(self._window, question, [NEW_PROJECT])
        question = f"There is no patient ID to check these files by. Are they of the same patient as {name}?"
        return dialogs.decide(self._window, question, [NEW_PROJECT, SAME_PATIENT])

    def _leave_research(self, project: Project, add: Add, then: Then) -> None:
        question = "A patient is kept apart from research. Start a new project for this patient?"
        if any(study.model for study in project.all_of(ModelStudy)):
            question += " A wrist in it is fitted with this model."
        if self._agreed(question):
            # Given a research project, a workflow starts the patient's own, and carries only the model over.
            self._files.new_from(ADDING, lambda _: add(project), then)

    def _agreed(self, question: str) -> bool:
        return dialogs.decide(self._window, question, [NEW_PROJECT]) is not None

    def _start_project(self, add: Add, then: Then) -> None:
        self._files.new_from(ADDING, lambda _: add(Project()), then)

    def _join(self, add: Add, then: Then) -> None:
        project = self._document.project

        def added(result: Project) -> None:
            self._document.edit(result)
            then()

        self._jobs.start(ADDING, lambda _: prepared(add(project)), added)
