"""Starting, opening and saving projects."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from carpalknee_app.errors import Action, InputError
from carpalknee_app.gui.common import dialogs
from carpalknee_app.gui.common.dialogs import Button
from carpalknee_app.gui.common.document import Document
from carpalknee_app.gui.common.jobs import Jobs
from carpalknee_app.gui.common.settings import Settings
from carpalknee_app.io.project import Project, open_project, save_project
from carpalknee_app.io.project.file import FileStamp
from carpalknee_app.notes import note
from carpalknee_app.progress import Progress
from carpalknee_app.workflows.demo import knee_demo, wrist_demo
from carpalknee_app.workflows.patients import anonymous_copy
from carpalknee_app.workflows.preparing import prepared

type Then = Callable[[], object]

DEMOS = {"wrist": wrist_demo, "knee": knee_demo}
STOP_JOB = "Stop the job"
SAVE_AS = "Save under another name…"
REPLACE = "Replace the file"


def nothing() -> None:
    pass


class FileActions:
    def __init__(self, window: QWidget, document: Document, jobs: Jobs, settings: Settings) -> None:
        self._window = window
        self._document = document
        self._jobs = jobs
        self._settings = settings

    def new(self) -> None:
        self.once_saved(lambda: self._document.start_over(Project()))

    def new_from(self, title: str, make: Callable[[Progress], Project], then: Then = nothing) -> None:
        """Put a project that has no file yet in place of the open one, once that is saved."""

        def made(project: Project) -> None:
            self._document.start_over(project, saved=False)
            then()

        self._make_project(title, make, made)

    def recover(self, path: Path, then: Then) -> None:
        self.new_from("Recovering", lambda _: open_project(path), then)

    def open_demo(self, joint: str) -> None:
        self._make_project("Making the demo", DEMOS[joint], self._document.start_over)

    def choose_and_open(self) -> None:
        if path := dialogs.choose_file(self._window, "Open a project", dialogs.PROJECTS):
            self.open(path)

    def open(self, path: Path, then: Then = nothing) -> None:
        def read(_: Progress) -> tuple[Project, FileStamp | None]:
            stamp = FileStamp.of(path)  # Taken first, so that a write during the reading is noticed too.
            return prepared(open_project(path)), stamp

        def opened(result: tuple[Project, FileStamp | None]) -> None:
            project, stamp = result
            self._settings.remember(path)
            self._document.start_over(project, path.absolute(), stamp)
            then()

        self.once_saved(lambda: self._jobs.start("Opening", read, opened))

    def save(self, then: Then = nothing) -> None:
        if self._document.path:
            self._save_to(self._document.path, then, unchanged_since=self._document.stamp)
        else:
            self.save_as(then)

    def save_as(self, then: Then = nothing) -> None:
        if path := self._choose_path("Save the project"):
            self._save_to(path, then)

    def save_anonymous_copy(self) -> None:
        project = self._document.project
        own_path = self._document.path
        path = self._choose_path("Save a copy with no identity, label, dates, notes or names")
        if path is None:
            return

        def write(_: Progress) -> None:
            if own_path and path.exists() and own_path.exists() and path.samefile(own_path):
                raise InputError("The copy would replace this project's own file.", "Give it another name.")
            copy = anonymous_copy(project)
            save_project(copy, path)
            note(f"Saved {path.name}, as {copy.patient.label or 'research'}.")

        self._jobs.start("Saving", write, cancellable=False)

    def once_saved(self, then: Then) -> None:
        """Go on when nothing would be lost: at once, after a save, or on the user's word.

        A running job is stopped only once every question is answered, so that Cancel leaves it running.
        """
        jobs = self._jobs
        if jobs.busy and not jobs.cancellable:
            jobs.once_idle(lambda: self.once_saved(then))
            return
        if jobs.busy and dialogs.decide(self._window, "A job is still running. Stop it?", [STOP_JOB]) is None:
            return
        answer = Button.Discard
        if self._document.modified:
            answer = dialogs.ask(self._window, "Save the changes to this project?", Button.Save | Button.Discard)
        if answer not in (Button.Save, Button.Discard):
            return
        asked_about = self._document.project
        save = self._ask_how_to_save(then) if answer == Button.Save else nothing
        if save is None:
            return

        def go_on() -> None:
            project = self._document.project
            if answer == Button.Save and project.patient == asked_about.patient:
                save()
            elif project is asked_about:
                then()
            else:  # A job that was waiting its turn has changed it since, or put another patient in its place.
                self.once_saved(then)

        jobs.cancel()
        jobs.once_idle(go_on)

    def _make_project(self, title: str, make: Callable[[Progress], Project], made: Callable[[Project], object]) -> None:
        self.once_saved(lambda: self._jobs.start(title, lambda progress: prepared(make(progress)), made))

    def _ask_how_to_save(self, then: Then) -> Then | None:
        """The save, with no name left to ask for. It is None if the user cancels."""
        if self._document.path:
            return partial(self.save, then)
        path = self._choose_path("Save the project")
        return partial(self._save_to, path, then) if path else None

    def _choose_path(self, title: str) -> Path | None:
        return dialogs.choose_new_file(self._window, title, dialogs.PROJECTS, "h5", self._settings.projects_folder)

    def _save_to(self, path: Path, then: Then, *, unchanged_since: FileStamp | None = None) -> None:
        project = self._document.project

        def write(_: Progress) -> FileStamp | None:
            save_project(project, path, unchanged_since=unchanged_since)
            return FileStamp.of(path)

        def saved(stamp: FileStamp | None) -> None:
            self._settings.remember(path)
            self._document.mark_saved(project, path.absolute(), stamp)
            then()

        def changed_by_another(error: InputError) -> None:
            answer = dialogs.decide(self._window, str(error), [SAVE_AS, REPLACE])
            if answer == SAVE_AS:
                self.save_as(then)
            elif answer == REPLACE:
                self._save_to(path, then)

        self._jobs.start("Saving", write, saved, questions={Action.OVERWRITE: changed_by_another}, cancellable=False)
