"""Asking where each export goes, and writing it."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QWidget

from carpalknee_app.gui.common import dialogs
from carpalknee_app.gui.common.document import Document
from carpalknee_app.gui.common.jobs import Jobs
from carpalknee_app.io.interchange.poses import POSE_ENDINGS
from carpalknee_app.notes import note
from carpalknee_app.workflows import export
from carpalknee_app.workflows.export import Joint


class Exporter:
    def __init__(self, window: QWidget, document: Document, jobs: Jobs) -> None:
        self._window, self._document, self._jobs = window, document, jobs

    def report(self, joint: Joint | None = None) -> None:
        project, plan = self._document.project, self._plan
        if (joint := joint or self._joint()) and (path := self._file("Save the report", "Reports (*.pdf)", "pdf")):
            self._jobs.start(
                "Writing the report",
                lambda _: export.export_report(project, path, joint, plan),
                lambda _: show_file(path),
            )

    def table(self) -> None:
        project, plan = self._document.project, self._plan
        if (joint := "knee" if project.track else self._joint()) and (
            path := self._file("Export the measures", "Tables (*.csv)", "csv")
        ):
            self._write(path, lambda: export.export_table(project, path, joint, plan))

    def motion(self) -> None:
        project = self._document.project
        if (joint := self._joint()) and (path := self._file("Export the motion", "OpenSim motions (*.mot)", "mot")):
            self._write(path, lambda: export.export_motion(project, path, joint))

    def shape_model(self) -> None:
        project = self._document.project
        if path := self._file("Export the shape model", "statismo models (*.h5)", "h5"):
            self._write(path, lambda: export.export_shape_model(project, path))

    def meshes(self) -> None:
        project = self._document.project
        if folder := dialogs.choose_output_folder(self._window, "Choose a folder for the meshes"):
            self._jobs.start("Exporting", lambda progress: export.export_meshes(project, folder, progress))

    def poses(self) -> None:
        project, kinds = self._document.project, ["Autoscoper (.tra)", "JointTrack (.jts)", "JointTrack Auto (.jtak)"]
        kind = dialogs.choose_one(self._window, "For which program?", kinds)
        if kind is not None and (folder := dialogs.choose_output_folder(self._window, "Choose a folder for the poses")):
            self._write(folder, lambda: export.export_poses(project, folder, POSE_ENDINGS[kind]))

    @property
    def _plan(self) -> str | None:
        return self._document.plan.name if self._document.plan else None

    def _joint(self) -> Joint | None:
        project, joints = self._document.project, ("knee", "wrist")
        if not (project.knee_model and project.wrist_fit):
            return export.joint_of(project)
        chosen = dialogs.choose_one(self._window, "Of which joint?", joints)
        return None if chosen is None else "wrist" if chosen else "knee"

    def _file(self, title: str, kinds: str, ending: str) -> Path | None:
        return dialogs.choose_new_file(self._window, title, kinds, ending)

    def _write(self, path: Path, write: Callable[[], None]) -> None:
        def work(_: object) -> None:
            write()
            note(f"Saved {path.name}.")

        self._jobs.start("Exporting", work)


def show_file(path: Path) -> None:
    """In the system's own viewer."""
    QDesktopServices.openUrl(QUrl.fromLocalFile(str(path)))
