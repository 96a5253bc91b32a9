"""Correcting a fit by hand: move a bone or the whole wrist, pin the frame, and refit from it."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QShortcut
from PySide6.QtWidgets import QComboBox, QPushButton, QWidget

from carpalknee_app.gui.document import Document
from carpalknee_app.gui.image_view import ImageView
from carpalknee_app.gui.jobs import Jobs
from carpalknee_app.gui.widgets import button, row
from carpalknee_app.io.project import Project
from carpalknee_app.workflows import wrist
from carpalknee_app.wrist.bones import BONES

# Columns, rows and clockwise degrees.
NUDGES = {"Left": (-1, 0, 0), "Right": (1, 0, 0), "Up": (0, -1, 0), "Down": (0, 1, 0), ",": (0, 0, -1), ".": (0, 0, 1)}


class Corrections(QWidget):
    def __init__(self, document: Document, jobs: Jobs, view: ImageView) -> None:
        super().__init__()
        self._document, self._jobs, self._view = document, jobs, view
        self._history: list[Project] = []
        self._latest: Project | None = None
        self._dragging = False
        self.target = QComboBox()
        self.target.addItems(["Move nothing", "Move the whole wrist", *(f"Move the {name}" for name in BONES)])
        self.target.setMaxVisibleItems(self.target.count())
        self.target.setToolTip(
            "Drag it in the image, nudge it with the arrow keys, and turn it with comma and full stop"
        )
        self.pin_button = QPushButton("Pin")
        self.pin_button.setCheckable(True)
        self.pin_button.setToolTip("Hold this frame as it is in a refit")
        self.refit_button = button("Refit", "Track the run again, outwards from the pinned frames", self._refit)
        self.undo_button = button("Undo", "Take back the last correction or refit", self._undo)
        layout = row(self.target, self.pin_button, self.refit_button, self.undo_button)
        layout.setContentsMargins(0, 0, 0, 0)
        self.setLayout(layout)

        for key, (across, down, turn) in NUDGES.items():
            shortcut = QShortcut(key, view, context=Qt.ShortcutContext.WidgetShortcut)
            shortcut.activated.connect(lambda pixels=(across, down), turn=turn: self._move(pixels, turn))
        view.dragged.connect(self._drag)
        view.released.connect(self._drop)
        self.target.activated.connect(lambda _: view.setFocus())
        self.pin_button.clicked.connect(self._toggle_pin)
        for changed in (
            document.changed,
            document.frame_changed,
            jobs.started,
            jobs.ended,
            self.target.currentIndexChanged,
        ):
            changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        project = self._document.project
        if project is not self._latest:  # Undo must never take back another panel's work.
            self._history, self._latest = [], None
        fit = project.wrist_fit
        self.setEnabled(fit is not None and not self._jobs.busy)
        self._view.drags_paint = self.isEnabled() and self.target.currentIndex() > 0
        self.pin_button.setChecked(bool(fit and fit.pinned[self._document.frame]))
        self.refit_button.setEnabled(bool(fit and fit.pinned.any()))
        self.undo_button.setEnabled(bool(self._history))

    def _commit(self, project: Project, *, remember: bool = True) -> None:
        if remember:
            self._history.append(self._document.project)
        self._latest = project
        self._document.edit(project)

    def _move(self, pixels: tuple[float, float], turn: float) -> None:
        if self._view.drags_paint:
            bone = BONES[self.target.currentIndex() - 2] if self.target.currentIndex() > 1 else None
            self._commit(
                wrist.nudge(self._document.project, self._document.frame, bone, pixels, turn),
                remember=not self._dragging,
            )

    def _drag(self, start: tuple[float, float], end: tuple[float, float]) -> None:
        if start != end:
            self._move((end[0] - start[0], end[1] - start[1]), 0)
            self._dragging = True

    def _drop(self) -> None:
        self._dragging = False

    def _toggle_pin(self, pinned: bool) -> None:
        project, frame = self._document.project, self._document.frame
        self._commit(wrist.nudge(project, frame, None) if pinned else wrist.unpin(project, frame))

    def _refit(self) -> None:
        project = self._document.project
        self._jobs.start("Refitting", lambda progress: wrist.refit_wrist(project, progress), self._commit)

    def _undo(self) -> None:
        self._commit(self._history.pop(), remember=False)
