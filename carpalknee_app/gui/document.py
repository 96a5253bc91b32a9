"""What the window shows. Panels read it and subscribe to it, and never talk to each other."""

from pathlib import Path

from PySide6.QtCore import QObject, Signal

from carpalknee_app.io.project import Project


class Document(QObject):
    changed = Signal()
    frame_changed = Signal(int)
    radius_picked = Signal()

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.project = self._saved = Project()
        self.path: Path | None = None
        self.frame = 0
        self.radius_at: tuple[float, float] | None = None

    @property
    def modified(self) -> bool:
        return self.project is not self._saved

    def edit(self, project: Project) -> None:
        if project.run is not self.project.run:
            self.frame, self.radius_at = 0, None
        if project.wrist_fit:
            self.radius_at = tuple(project.wrist_fit.radius_at)
        self.project = project
        self.changed.emit()

    def start_over(self, project: Project, path: Path | None = None) -> None:
        """Show a project that has nothing unsaved."""
        self._saved, self.path = project, path
        self.edit(project)

    def mark_saved(self, project: Project, path: Path) -> None:
        self._saved, self.path = project, path
        self.changed.emit()

    def show_frame(self, frame: int) -> None:
        if frame != self.frame:
            self.frame = frame
            self.frame_changed.emit(frame)

    def pick_radius(self, column: float, row: float) -> None:
        self.radius_at = column, row
        self.radius_picked.emit()
