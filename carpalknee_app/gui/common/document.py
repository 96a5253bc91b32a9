"""What the window shows. Panels read it and subscribe to it, and never talk to each other."""

from pathlib import Path

from PySide6.QtCore import QObject, Signal

from carpalknee_app.arrays import Array
from carpalknee_app.io.project.file import FileStamp
from carpalknee_app.knee.planning.graft import GraftPlan
from carpalknee_app.studies.project import Project
from carpalknee_app.studies.study import KneeStudy, ModelStudy, Study, TrackStudy, WristStudy, XrayStudy
from carpalknee_app.views.wrist.review import WristReview, review_of
from carpalknee_app.workflows.views import knee_shown
from carpalknee_app.xray.acquisition.run import Run
from carpalknee_app.xray.result import Fit

UNDO_STEPS = 100
UNDO_BYTES = 2_000_000_000  # of images that only the history holds on to


class Document(QObject):
    """The project, its file and its history. The window shows one of its studies at a time."""

    changed = Signal()
    started_over = Signal()  # Another project has taken this one's place.
    study_changed = Signal()  # Another study is shown, of this project or of the next.
    saved = Signal()
    frame_changed = Signal(int)
    radius_picked = Signal()
    flexion_changed = Signal(float)  # degrees
    bone_clicked = Signal(str, object)  # its name, and the point as the 3D view shows it
    scene_requested = Signal(str)
    layout_requested = Signal(str)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.project = Project()
        self.path: Path | None = None
        self.stamp: FileStamp | None = None  # of the file, as it was opened or last saved
        self.past: list[Project] = []
        self.future: list[Project] = []
        self.frame = 0
        self.plan_name = ""
        self.radius_at: tuple[float, float] | None = None
        self._saved: Project | None = self.project
        self._gesture: object = None

    @property
    def modified(self) -> bool:
        """Turning to another study changes nothing that is saved."""
        saved = self._saved
        return saved is None or (saved.patient, saved.studies) != (self.project.patient, self.project.studies)

    # The study that is shown. Each of these is None unless it is of that kind, or has that part.

    @property
    def study(self) -> Study | None:
        return self.project.study

    @property
    def xray(self) -> XrayStudy | None:
        return self._study_if(XrayStudy)

    @property
    def wrist(self) -> WristStudy | None:
        return self._study_if(WristStudy)

    @property
    def tracking(self) -> TrackStudy | None:
        return self._study_if(TrackStudy)

    @property
    def research(self) -> ModelStudy | None:
        return self._study_if(ModelStudy)

    @property
    def knee(self) -> KneeStudy | None:
        """The knee that is shown, or whose tracking is."""
        return knee_shown(self.project, self.study)

    @property
    def run(self) -> Run | None:
        return self.xray.run if self.xray else None

    @property
    def fit(self) -> Fit | None:
        return self.xray.result if self.xray else None

    @property
    def review(self) -> WristReview | None:
        return review_of(self.project, self.wrist) if self.wrist and self.wrist.finding else None

    @property
    def plan(self) -> GraftPlan | None:
        """The chosen plan, or else the first."""
        plans = self.knee.plans if self.knee else ()
        return next((plan for plan in plans if plan.name == self.plan_name), plans[0] if plans else None)

    def choose_study(self, study: Study) -> None:
        if study is not self.study:
            self._show(self.project.choose_study(study))

    def choose_plan(self, name: str) -> None:
        self.plan_name = name
        self.changed.emit()

    def show_frame(self, frame: int) -> None:
        if frame != self.frame:
            self.frame = frame
            self.frame_changed.emit(frame)

    def pick_radius(self, pixel: tuple[float, float] | None) -> None:
        self.radius_at = pixel
        self.radius_picked.emit()

    def edit(self, project: Project, gesture: object = None) -> None:
        """Edits in a row that share a `gesture`, such as one drag, are undone together."""
        if gesture is None or gesture is not self._gesture:
            self.past = [*self.past[-UNDO_STEPS:], self.project]
            while len(self.past) > 1 and _bytes_held(self.past, besides=project) > UNDO_BYTES:
                del self.past[0]
        self.future = []
        self._show(project, gesture)

    def undo(self) -> None:
        self.future.append(self.project)
        self._show(self.past.pop())

    def redo(self) -> None:
        self.past.append(self.project)
        self._show(self.future.pop())

    def start_over(
        self, project: Project, path: Path | None = None, stamp: FileStamp | None = None, *, saved: bool = True
    ) -> None:
        """Show another project. Nothing of the last one stays: not its file, and not its history."""
        self._saved = project if saved else None
        self.path = path
        self.stamp = stamp
        self.past = []
        self.future = []
        self._show(project, is_new=True)
        self.started_over.emit()

    def mark_saved(self, project: Project, path: Path, stamp: FileStamp | None) -> None:
        self._saved = project
        self.path = path
        self.stamp = stamp
        self._gesture = None
        self.changed.emit()
        self.saved.emit()

    def _study_if[Kind: Study](self, kind: type[Kind]) -> Kind | None:
        return self.study if isinstance(self.study, kind) else None

    def _show(self, project: Project, gesture: object = None, *, is_new: bool = False) -> None:
        if project.study is None and project.studies:
            project = project.choose_study(project.studies[-1])
        is_other_study = is_new or _key(project.study) != _key(self.study)
        self.project = project
        self._gesture = gesture
        if is_other_study:
            self.frame = 0
            self.radius_at = None
        if is_new:
            self.plan_name = ""
        if self.wrist and self.wrist.fit and self.wrist.fit.radius_at is not None:
            self.radius_at = tuple(self.wrist.fit.radius_at)
        self.changed.emit()
        if is_other_study:
            self.study_changed.emit()


def _key(study: Study | None) -> str | None:
    return study.key if study else None


def _bytes_held(history: list[Project], *, besides: Project) -> int:
    sizes = {id(image): image.nbytes for project in history for image in _images(project)}
    for image in _images(besides):
        sizes.pop(id(image), None)
    return sum(sizes.values())


def _images(project: Project) -> list[Array]:
    images = [run.frames for study in project.all_of(XrayStudy) for run in study.views]
    for study in project.all_of(ModelStudy):
        if scan := study.segmentation:
            images += [array for array in (scan.strokes, scan.labels, scan.image.voxels) if array is not None]
    return images
