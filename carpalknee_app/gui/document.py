"""What the window shows. Panels read it and subscribe to it, and never talk to each other."""

from pathlib import Path

from PySide6.QtCore import QObject, Signal

from carpalknee_app.io.project import Project
from carpalknee_app.knee.graft import GraftPlan


class Document(QObject):
    changed = Signal()
    frame_changed = Signal(int)
    radius_picked = Signal()
    flexion_changed = Signal(float)  # degrees
    bone_clicked = Signal(str, object)  # its name, and the point as the 3D view shows it
    exhibit_requested = Signal(str)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.project = self._saved = Project()
        self.path: Path | None = None
        self.frame, self.plan_name = 0, ""
        self.radius_at: tuple[float, float] | None = None

    @property
    def modified(self) -> bool:
        return self.project is not self._saved

    @property
    def plan(self) -> GraftPlan | None:
        """The chosen plan, or else the first."""
        plans = self.project.plans
        return next((plan for plan in plans if plan.name == self.plan_name), plans[0] if plans else None)

    def choose_plan(self, name: str) -> None:
        self.plan_name = name
        self.changed.emit()

    def edit(self, project: Project) -> None:
        if project.run is not self.project.run:
            self.frame, self.radius_at = 0, None
        if project.wrist_fit and project.wrist_fit.radius_at is not None:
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

    def pick_radius(self, pixel: tuple[float, float] | None) -> None:
        self.radius_at = pixel
        self.radius_picked.emit()
