"""Starting, opening and saving projects."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QWidget

from carpalknee_app.gui.common import dialogs
from carpalknee_app.gui.common.dialogs import Button
from carpalknee_app.gui.common.document import Document
from carpalknee_app.gui.common.jobs import Jobs
from carpalknee_app.gui.common.settings import Settings
from carpalknee_app.io.project import Project, open_project, save_project
from carpalknee_app.progress import Progress
from carpalknee_app.workflows.demo import knee_demo, wrist_demo
from carpalknee_app.workflows.views import prepared

DEMOS = {"wrist": wrist_demo, "knee": knee_demo}


class FileActions:
    def __init__(self, window: QWidget, document: Document, jobs: Jobs, settings: Settings) -> None:
        self._window, self._document, self._jobs, self._settings = window, document, jobs, settings

    def new(self, then: Callable[[], object] = lambda: None) -> None:
        def start() -> None:
            self._document.start_over(Project())
            then()

        self.once_saved(start)

    def choose_and_open(self) -> None:
        if path := dialogs.choose_file(self._window, "Open a project", dialogs.PROJECTS):
            self.open(path)

    def open(self, path: Path) -> None:
        def opened(project: Project) -> None:
            self._settings.remember(path)
            self._document.start_over(project, path.absolute())

        self._start("Opening", lambda _: open_project(path), opened)

    def recover(self, path: Path, then: Callable[[], object]) -> None:
        def recovered(project: Project) -> None:
            self._document.start_over(project, saved=False)
            then()

        self._start("Recovering", lambda _: open_project(path), recovered)

    def open_demo(self, joint: str) -> None:
        self._start("Making the demo", lambda progress: DEMOS[joint](Project(), progress), self._document.start_over)

    def _start(self, title: str, work: Callable[[Progress], Project], done: Callable[[Project], object]) -> None:
        self.once_saved(lambda: self._jobs.start(title, lambda progress: prepared(work(progress)), done))

    def save(self, then: Callable[[], object] = lambda: None) -> None:
        self._save_to(self._document.path or self._choose_path(), then)

    def save_as(self) -> None:
        self._save_to(self._choose_path(), lambda: None)

    def _choose_path(self) -> Path | None:
        return dialogs.choose_new_file(self._window, "Save the project", dialogs.PROJECTS, "h5")

    def _save_to(self, path: Path | None, then: Callable[[], object]) -> None:
        if path is None:
            return
        project = self._document.project

        def saved(_: None) -> None:
            self._settings.remember(path)
            self._document.mark_saved(project, path)
            then()

        self._jobs.start("Saving", lambda _: save_project(project, path), saved)

    def once_saved(self, then: Callable[[], object]) -> None:
        """Stop any job, and go on when nothing unsaved would be lost: at once, after a save, or on the user's word."""

        def ask() -> None:
            answer = Button.Discard
            if self._document.modified:
                answer = dialogs.ask(self._window, "Save the changes to this project?", Button.Save | Button.Discard)
            if answer == Button.Save:
                self.save(then)
            elif answer == Button.Discard:
                then()

        self._jobs.cancel()
        self._jobs.once_idle(ask)
