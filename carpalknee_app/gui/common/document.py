"""What the window shows. Panels read it and subscribe to it, and never talk to each other."""

from pathlib import Path

from PySide6.QtCore import QObject, Signal

from carpalknee_app.io.project import Project
from carpalknee_app.knee.planning.graft import GraftPlan

UNDO_STEPS, UNDO_BYTES = 100, 2_000_000_000


class Document(QObject):
    changed = Signal()
    started_over = Signal()
    frame_changed = Signal(int)
    radius_picked = Signal()
    flexion_changed = Signal(float)  # degrees
    bone_clicked = Signal(str, object)  # its name, and the point as the 3D view shows it
    scene_requested = Signal(str)
    layout_requested = Signal(str)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.project = Project()
        self._saved: Project | None = self.project
        self.past: list[Project] = []
        self.future: list[Project] = []
        self._gesture: object = None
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

    def edit(self, project: Project, gesture: object = None) -> None:
        """Edits in a row that share a `gesture`, such as one drag, are undone together."""
        if gesture is None or gesture is not self._gesture:
            self.past = [*self.past[-UNDO_STEPS:], self.project]
            while len(self.past) > 1 and _image_bytes(self.past) > UNDO_BYTES:
                del self.past[0]
        self.future = []
        self._show(project, gesture)

    def undo(self) -> None:
        self.future.append(self.project)
        self._show(self.past.pop())

    def redo(self) -> None:
        self.past.append(self.project)
        self._show(self.future.pop())

    def _show(self, project: Project, gesture: object = None) -> None:
        if _frames(project) is not _frames(self.project):
            self.frame, self.radius_at = 0, None
        if project.wrist_fit and project.wrist_fit.radius_at is not None:
            self.radius_at = tuple(project.wrist_fit.radius_at)
        self.project, self._gesture = project, gesture
        self.changed.emit()

    def start_over(self, project: Project, path: Path | None = None, *, saved: bool = True) -> None:
        self._saved, self.path, self.past, self.future = project if saved else None, path, [], []
        self._show(project)
        self.started_over.emit()

    def mark_saved(self, project: Project, path: Path) -> None:
        self._saved, self.path, self._gesture = project, path, None
        self.changed.emit()

    def show_frame(self, frame: int) -> None:
        if frame != self.frame:
            self.frame = frame
            self.frame_changed.emit(frame)

    def pick_radius(self, pixel: tuple[float, float] | None) -> None:
        self.radius_at = pixel
        self.radius_picked.emit()


def _frames(project: Project) -> object:
    return project.run and project.run.frames


def _image_bytes(projects: list[Project]) -> int:
    arrays = [project.run.frames for project in projects if project.run]
    for scan in filter(None, (project.segmentation for project in projects)):
        arrays += [array for array in (scan.strokes, scan.labels, scan.image.voxels) if array is not None]
    return sum({id(array): array.nbytes for array in arrays}.values())
