"""Reading the user's files, with a question wherever they are ambiguous."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from PySide6.QtWidgets import QWidget

from carpalknee_app.errors import Action, InputError
from carpalknee_app.gui.common import dialogs, import_dialogs
from carpalknee_app.gui.common.admission import Admission
from carpalknee_app.gui.common.document import Document
from carpalknee_app.gui.common.file_actions import Then, nothing
from carpalknee_app.gui.common.jobs import Jobs
from carpalknee_app.gui.common.settings import Settings
from carpalknee_app.io.meshes.brown import is_brown_subject
from carpalknee_app.io.meshes.listing import Entry, list_files
from carpalknee_app.io.runs.reader import read_run_and_origin
from carpalknee_app.knee.anatomy.scans import STRUCTURES, KneeScan
from carpalknee_app.progress import Progress
from carpalknee_app.studies.patient import Origin, Relation
from carpalknee_app.studies.project import Project
from carpalknee_app.studies.study import ModelStudy, TrackStudy
from carpalknee_app.workflows import knee, runs, segmenting, tracking, wrist
from carpalknee_app.workflows.patients import research_study
from carpalknee_app.wrist.anatomy.bones import BONES
from carpalknee_app.xray.acquisition.run import Run


@dataclass(frozen=True)
class _Answers:
    """What the user has said about the files so far."""

    series: int | None = None
    labels: dict[str, int] | None = None
    listed: Sequence[Entry] = ()


type _Read[Result] = Callable[[Progress, _Answers], Result]


class Importer:
    """Each method reads its files first, so that bad ones change nothing. It calls `then` once they are in."""

    def __init__(
        self, window: QWidget, document: Document, jobs: Jobs, admission: Admission, settings: Settings
    ) -> None:
        self._window = window
        self._document = document
        self._jobs = jobs
        self._admission = admission
        self._settings = settings

    def run(self, path: Path, then: Then = nothing, camera: Path | None = None, *, to_track: bool = False) -> None:
        patient = self._document.project.patient
        identify = self._settings.keeps_identity

        def read(_: Progress, answers: _Answers) -> tuple[Run, Origin, Relation]:
            run, origin = read_run_and_origin(path, camera, answers.series)
            return run, origin, patient.relation_to(origin.identity)

        def admit(result: tuple[Run, Origin, Relation]) -> None:
            run, origin, relation = result

            def add(project: Project) -> Project:
                project = runs.add_run(project, run, origin, identify=identify)
                return project.with_study(runs.study_for(project, TrackStudy)) if to_track else project

            self._admission.add_study(relation, add, then)

        self._read("Reading the run", read, admit)

    def trial(self, path: Path) -> None:
        identify = self._settings.keeps_identity

        def admit(read: Project) -> None:
            relation = self._document.project.patient.relation_to_patient(read.patient)
            self._admission.add_study(relation, lambda project: _with_studies_of(read, project))

        self._read("Reading the trial", lambda _, __: tracking.load_trial(Project(), path, identify=identify), admit)

    def knee_scans(self, path: Path, then: Then = nothing) -> None:
        def read(progress: Progress, answers: _Answers) -> tuple[KneeScan, ...]:
            return knee.read_scans(path, answers.labels, progress, answers.listed)

        def admit(scans: tuple[KneeScan, ...]) -> None:
            self._admission.add_study("unknown", lambda project: knee.add_knee(project, scans), then)

        self._read_bones(path, STRUCTURES, read, admit)

    def own_bones(self, path: Path) -> None:
        project = self._document.project

        def read(progress: Progress, answers: _Answers) -> Project:
            return wrist.load_own_bones(project, path, answers.labels, progress, answers.listed)

        if dialogs.agreed(self._window, fit_at_stake(self._document)):
            self._read_bones(path, BONES, read, self._document.edit)

    def cohort(self, path: Path, then: Then = nothing, *, afresh: bool = False) -> None:
        def read(progress: Progress, answers: _Answers) -> ModelStudy:
            return research_study(wrist.load_cohort(Project(), path, answers.labels, progress, answers.listed))

        def admit(loaded: ModelStudy) -> None:
            def add(project: Project) -> Project:
                return project.with_study(replace(research_study(project), cohort=loaded.cohort, model=None))

            self._admission.add_research(add, then, afresh=afresh)

        research = self._document.project.find(ModelStudy)
        drops = "cohort" if research and research.cohort and not afresh else ""
        if dialogs.agreed(self._window, drops):
            self._read_bones(path, BONES, read, admit, is_cohort=True)

    def scan(self, path: Path) -> None:
        research = self._document.project.find(ModelStudy) or ModelStudy()

        def read(_: Progress, answers: _Answers) -> ModelStudy:
            return research_study(segmenting.load_image(Project.of(research), path, answers.series))

        def admit(loaded: ModelStudy) -> None:
            self._admission.add_research(lambda project: project.with_study(loaded), self._show_segmenting)

        if dialogs.agreed(self._window, segmentation_at_stake(research)):
            self._read("Reading the scan", read, admit)

    def _show_segmenting(self) -> None:
        self._document.layout_requested.emit("Segment")

    def _read_bones[Result](
        self,
        path: Path,
        names: Sequence[str],
        read: _Read[Result],
        done: Callable[[Result], object],
        *,
        is_cohort: bool = False,
    ) -> None:
        """First let the user check what the files' names were taken to mean."""

        def look(_: Progress) -> list[Entry]:
            is_plain_folder = path.is_dir() and not any(map(is_brown_subject, [path, *path.iterdir()]))
            return list_files(path, names) if is_plain_folder else []

        def review(entries: list[Entry]) -> None:
            reviewed: list[Entry] | None = []
            if entries:
                reviewed = import_dialogs.review_files(self._window, path, entries, names, cohort=is_cohort)
            if reviewed is not None:
                answers = _Answers(listed=reviewed if reviewed != entries else ())
                self._read("Reading the bones", read, done, names, answers)

        self._jobs.start("Looking at the files", look, review)

    def _read[Result](
        self,
        title: str,
        read: _Read[Result],
        done: Callable[[Result], object],
        names: Sequence[str] = (),
        answers: _Answers | None = None,
    ) -> None:
        """Read in a job, and again after each question that the files raise."""
        given = answers or _Answers()

        def ask_series(error: InputError) -> None:
            if series := dialogs.choose_number(self._window, "Which series?", error.choices):
                self._read(title, read, done, names, replace(given, series=series))

        def ask_labels(error: InputError) -> None:
            if labels := dialogs.name_labels(self._window, error.choices, names):
                self._read(title, read, done, names, replace(given, labels=labels))

        questions = {Action.CHOOSE_SERIES: ask_series}
        if names:
            questions[Action.NAME_LABELS] = ask_labels
        self._jobs.start(title, lambda progress: read(progress, given), done, questions=questions)


def fit_at_stake(document: Document) -> str:
    """What a change to the shown run's inputs would discard, if anything."""
    if document.fit is None or document.fit.is_start:
        return ""
    return "wrist fit and its finding" if document.wrist else "tracking"


def segmentation_at_stake(study: ModelStudy) -> str:
    """The work on a scan that has not yet been added to the cohort."""
    scan = study.segmentation
    if scan is None or (scan.labels is None and not scan.strokes.any()):
        return ""
    is_in_cohort = any(each.meshes is scan.surfaces for subject in study.cohort for each in subject.scans)
    return "" if is_in_cohort else f"segmentation of {scan.name}"


def _with_studies_of(read: Project, project: Project) -> Project:
    if project.is_research or not project.studies:
        return read
    for study in read.studies:
        project = project.with_study(study)
    own = project.patient
    patient = replace(own, check=own.check or read.patient.check, identity=own.identity or read.patient.identity)
    return replace(project, patient=patient)
