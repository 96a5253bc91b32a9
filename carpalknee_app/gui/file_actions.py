"""What the File menu does."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QWidget

from carpalknee_app.gui import dialogs
from carpalknee_app.gui.dialogs import Button
from carpalknee_app.gui.document import Document
from carpalknee_app.gui.jobs import Jobs
from carpalknee_app.io.project import Project, open_project, save_project
from carpalknee_app.progress import Progress
from carpalknee_app.workflows.demo import knee_demo, wrist_demo
from carpalknee_app.workflows.export import export_meshes, export_table


class FileActions:
    def __init__(self, window: QWidget, document: Document, jobs: Jobs) -> None:
        self._window, self._document, self._jobs = window, document, jobs

    def new(self) -> None:
        self.once_saved(lambda: self._document.start_over(Project()))

    def choose_and_open(self) -> None:
        if path := dialogs.choose_file(self._window, "Open a project", dialogs.PROJECTS):
            self.open(path)

    def open(self, path: Path) -> None:
        self._start_over("Opening", lambda _: open_project(path), path)

    def open_demo(self) -> None:
        self._start_over("Making the demo", lambda progress: wrist_demo(knee_demo(Project(), progress), progress), None)

    def _start_over(self, title: str, work: Callable[[Progress], Project], path: Path | None) -> None:
        self.once_saved(lambda: self._jobs.start(title, work, lambda project: self._document.start_over(project, path)))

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
            self._document.mark_saved(project, path)
            then()

        self._jobs.start("Saving", lambda _: save_project(project, path), saved)

    def once_saved(self, then: Callable[[], object]) -> None:
        """Go on when nothing unsaved would be lost: at once, after a save, or on the user's word."""
        answer = Button.Discard
        if self._document.modified:
            answer = dialogs.ask(self._window, "Save the changes to this project?", Button.Save | Button.Discard)
        if answer == Button.Save:
            self.save(then)
        elif answer == Button.Discard:
            then()

    def export_meshes(self) -> None:
        folder = dialogs.choose_folder(self._window, "Choose a folder for the meshes")
        if folder is None:
            return
        question = f"{folder.name} is not empty. Replace any meshes of the same names?"
        if not any(folder.iterdir()) or dialogs.ask(self._window, question, Button.Ok) == Button.Ok:
            project = self._document.project
            self._jobs.start("Exporting", lambda progress: export_meshes(project, folder, progress), lambda _: None)

    def export_table(self, joint: str) -> None:
        if path := dialogs.choose_new_file(self._window, "Export the measures", "Tables (*.csv)", "csv"):
            project = self._document.project
            self._jobs.start("Exporting", lambda _: export_table(project, path, joint), lambda _: None)
