"""Bringing files into the project, with a question wherever they are ambiguous."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QWidget

from carpalknee_app.errors import Action, InputError
from carpalknee_app.gui.common import dialogs, import_dialogs
from carpalknee_app.gui.common.document import Document
from carpalknee_app.gui.common.jobs import Jobs
from carpalknee_app.io.meshes.brown import is_brown_subject
from carpalknee_app.io.meshes.listing import Entry, list_files
from carpalknee_app.io.project import Project
from carpalknee_app.knee.anatomy.scans import STRUCTURES
from carpalknee_app.progress import Progress
from carpalknee_app.workflows import knee, runs, segmenting, wrist
from carpalknee_app.wrist.anatomy.bones import BONES

Then = Callable[[], object]


def nothing() -> None:
    pass


class Importer:
    """Each method calls `then` once the files are in."""

    def __init__(self, window: QWidget, document: Document, jobs: Jobs) -> None:
        self._window, self._document, self._jobs = window, document, jobs

    def run(self, path: Path | None, then: Then = nothing, camera: Path | None = None) -> None:
        if path and dialogs.agreed(self._window, self.fit_at_stake):
            self._load(
                "Reading the run", lambda project, _, **answers: runs.load_run(project, path, camera, **answers), then
            )

    def scan(self, path: Path | None, then: Then = nothing) -> None:
        if path and dialogs.agreed(self._window, self.segmentation_at_stake):
            self._load(
                "Reading the scan", lambda project, _, **answers: segmenting.load_image(project, path, **answers), then
            )

    def knee_scans(self, path: Path | None, then: Then = nothing) -> None:
        project = self._document.project
        if path and dialogs.agreed(
            self._window, "knee and its graft plans" if project.plans else "knee" * bool(project.knee)
        ):
            self._bones(
                path,
                STRUCTURES,
                False,
                then,
                lambda project, progress, **more: knee.load_knee_scans(project, path, progress=progress, **more),
            )

    def cohort(self, path: Path | None, then: Then = nothing) -> None:
        if path and dialogs.agreed(self._window, self.model_at_stake):
            self._bones(
                path,
                BONES,
                True,
                then,
                lambda project, progress, **more: wrist.load_cohort(project, [path], progress=progress, **more),
            )

    def own_bones(self, path: Path | None, then: Then = nothing) -> None:
        if path and dialogs.agreed(self._window, "wrist fit" * bool(self._document.project.wrist_fit)):
            self._bones(
                path,
                BONES,
                False,
                then,
                lambda project, progress, **more: wrist.load_own_bones(project, path, progress=progress, **more),
            )

    @property
    def fit_at_stake(self) -> str:
        project = self._document.project
        return "wrist fit" if project.wrist_fit else "tracking" * bool(project.track and project.track.tracked)

    @property
    def model_at_stake(self) -> str:
        project = self._document.project
        parts = ["cohort"] * bool(project.cohort) + ["wrist fit"] * bool(project.wrist_fit)
        return ", and its ".join(parts)

    @property
    def segmentation_at_stake(self) -> str:
        project = self._document.project
        scan = project.segmentation
        kept = scan and any(each.meshes is scan.surfaces for subject in project.cohort for each in subject.scans)
        return (
            f"segmentation of {scan.name}"
            if scan and not kept and (scan.labels is not None or scan.strokes.any())
            else ""
        )

    def _bones(self, path: Path, names: Sequence[str], cohort: bool, then: Then, step: Callable[..., Project]) -> None:
        def review(entries: list[Entry]) -> None:
            reviewed = import_dialogs.review_files(self._window, path, entries, names, cohort=cohort) if entries else []
            if reviewed is not None:
                self._load("Reading the bones", step, then, names, listed=reviewed if reviewed != entries else ())

        def listing(_: Progress) -> list[Entry]:
            plain = path.is_dir() and not any(map(is_brown_subject, [path, *path.iterdir()]))
            return list_files(path, names) if plain else []

        self._jobs.start("Looking at the files", listing, review)

    def _load(
        self, title: str, step: Callable[..., Project], then: Then, names: Sequence[str] = (), **answers: Any
    ) -> None:
        project = self._document.project

        def work(progress: Progress) -> Project | InputError:
            try:
                return step(project, progress, **answers)
            except InputError as question:
                if question.action not in (Action.CHOOSE_SERIES, Action.NAME_LABELS):
                    raise
                return question

        def done(result: Project | InputError) -> None:
            if isinstance(result, Project):
                self._document.edit(result)
                then()
            elif result.action is Action.CHOOSE_SERIES:
                if (index := dialogs.choose_one(self._window, "Which series?", [*result.choices.values()])) is not None:
                    self._load(title, step, then, names, **answers, series=index + 1)
            elif labels := dialogs.name_labels(self._window, result.choices, names):
                self._load(title, step, then, names, **(answers | {"labels": labels}))

        self._jobs.start(title, work, done)
