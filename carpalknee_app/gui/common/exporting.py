"""Asking where each export of the shown study goes, and writing it."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QWidget

from carpalknee_app.gui.common import dialogs
from carpalknee_app.gui.common.document import Document
from carpalknee_app.gui.common.jobs import Jobs
from carpalknee_app.notes import note
from carpalknee_app.progress import Progress
from carpalknee_app.workflows import export

POSE_FORMATS = {"Autoscoper (.tra)": ".tra", "JointTrack (.jts)": ".jts", "JointTrack Auto (.jtak)": ".jtak"}


class Exporter:
    def __init__(self, window: QWidget, document: Document, jobs: Jobs) -> None:
        self._window = window
        self._document = document
        self._jobs = jobs

    def report(self) -> None:
        project = self._document.project
        plan = self._plan_name
        if path := dialogs.choose_new_file(self._window, "Save the report", "Reports (*.pdf)", "pdf"):
            self._jobs.start(
                "Writing the report",
                lambda _: export.export_report(project, path, plan=plan),
                lambda _: show_file(path),
            )

    def table(self) -> None:
        project = self._document.project
        plan = self._plan_name
        if path := dialogs.choose_new_file(self._window, "Export the measures", "Tables (*.csv)", "csv"):
            self._write(path, lambda _: export.export_table(project, path, plan=plan))

    def motion(self) -> None:
        project = self._document.project
        if path := dialogs.choose_new_file(self._window, "Export the motion", "OpenSim motions (*.mot)", "mot"):
            self._write(path, lambda _: export.export_motion(project, path))

    def shape_model(self) -> None:
        project = self._document.project
        if path := dialogs.choose_new_file(self._window, "Export the shape model", "statismo models (*.h5)", "h5"):
            self._write(path, lambda _: export.export_shape_model(project, path))

    def meshes(self) -> None:
        project = self._document.project
        if folder := dialogs.choose_output_folder(self._window, "Choose a folder for the meshes"):
            self._write(folder, lambda progress: export.export_meshes(project, folder, progress))

    def poses(self) -> None:
        project = self._document.project
        chosen = dialogs.choose_one(self._window, "For which program?", list(POSE_FORMATS))
        if chosen is None:
            return
        ending = list(POSE_FORMATS.values())[chosen]
        if folder := dialogs.choose_output_folder(self._window, "Choose a folder for the poses"):
            self._write(folder, lambda _: export.export_poses(project, folder, ending))

    @property
    def _plan_name(self) -> str | None:
        return self._document.plan.name if self._document.plan else None

    def _write(self, path: Path, write: Callable[[Progress], None]) -> None:
        def work(progress: Progress) -> None:
            write(progress)
            note(f"Saved {path.name}.")

        self._jobs.start("Exporting", work)


def show_file(path: Path) -> None:
    """In the system's own viewer."""
    QDesktopServices.openUrl(QUrl.fromLocalFile(str(path)))
