"""Placing bones by hand: move one or all, pin the frame, and refit from it."""

from functools import partial
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QShortcut
from PySide6.QtWidgets import QComboBox, QWidget

from carpalknee_app.gui.common.document import Document
from carpalknee_app.gui.common.jobs import Jobs
from carpalknee_app.gui.common.widgets import first_need, offer, row, tight, tool_button
from carpalknee_app.gui.viewers.pane import Pane
from carpalknee_app.workflows import corrections
from carpalknee_app.workflows.preparing import prepared

ARROWS = {"Left": (-1, 0), "Right": (1, 0), "Up": (0, -1), "Down": (0, 1)}
TURNS = {",": -1, ".": 1, "<": -15, ">": 15}  # clockwise degrees
TILT, PAN = 5, 0.1  # degrees, and a share of the view
TIP = "Drag it, nudge it with the arrow keys, tilt it with Shift and an arrow, and turn it with , . < and >"


class Corrections(QWidget):
    def __init__(self, document: Document, jobs: Jobs, panes: list[Pane]) -> None:
        super().__init__()
        self._document, self._jobs, self._panes = document, jobs, panes
        self._listed: object = None
        self._gesture, self._paused = object(), False
        self.target = QComboBox(maxVisibleItems=15)
        self.target.setToolTip(TIP)
        self.pin_button = tool_button("Pin", "Hold this frame as it is in a refit")
        self.turn_button = tool_button(
            "Turn over", "Show its other side to the camera", partial(self._move, 0, tilt_deg=(180, 0))
        )
        self.refit_button = tool_button("Refit", "Track the run again, outwards from the pinned frames", self._refit)
        layout = tight(row(self.target, self.turn_button, self.pin_button, self.refit_button))
        layout.setStretch(0, 1)
        self.setLayout(layout)

        for index, pane in enumerate(panes):
            keys = {key: partial(self._arrow, index, way) for key, way in ARROWS.items()}
            keys |= {
                f"Shift+{key}": partial(self._move, index, tilt_deg=(TILT * x, TILT * y))
                for key, (x, y) in ARROWS.items()
            }
            keys |= {key: partial(self._move, index, turn_deg=turn) for key, turn in TURNS.items()}
            for key, do in keys.items():
                QShortcut(key, pane, context=Qt.ShortcutContext.WidgetShortcut).activated.connect(do)
            pane.dragged.connect(partial(self._drag, index))
            pane.released.connect(self._drop)
        self.target.activated.connect(lambda _: panes[0].setFocus())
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

    @property
    def moving(self) -> bool:
        return self.target.isEnabled() and self.target.currentIndex() > 0 and not self._paused

    def set_paused(self, paused: bool) -> None:
        """While another tool has the mouse."""
        self._paused = paused
        self._refresh()

    def _refresh(self) -> None:
        fit = self._document.fit
        is_start = bool(fit and fit.is_start)
        # A knee's start is its femur's alone.
        names = list(fit.bones) if fit and not (is_start and self._document.knee) else []
        if (names, is_start) != self._listed:
            self._listed = names, is_start
            self.target.blockSignals(True)
            self.target.clear()
            self.target.addItems(["Correct the fit: move…", "Move everything"])
            for name in names:
                self.target.addItem(f"Move the {name}", name)
            self.target.setCurrentIndex(int(is_start))
            self.target.blockSignals(False)
        need = first_need((fit, "Fit the run first."), (not self._jobs.busy, "Wait for the job to end."))
        offer(self.target, need)
        offer(self.pin_button, need)
        offer(self.refit_button, need or first_need((fit and fit.pinned.any(), "Move a bone, or pin a frame, first.")))
        self.turn_button.setVisible(is_start)
        for control in (self.pin_button, self.refit_button):
            control.setVisible(not is_start)
        self.pin_button.setChecked(bool(fit and fit.pinned[self._document.frame]))
        for pane in self._panes:
            pane.drags_paint = self.moving or self._paused

    def _move(self, pane: int, gesture: object = None, **motion: Any) -> None:
        document = self._document
        if self.moving and not (pane and document.review and document.review.other):
            document.edit(
                corrections.nudge(
                    document.project, document.frame, self.target.currentData(), second_view=bool(pane), **motion
                ),
                gesture,
            )

    def _arrow(self, pane: int, way: tuple[int, int]) -> None:
        if self.moving:
            self._move(pane, pixels=way)
        else:
            self._panes[pane].pan(PAN * way[0], PAN * way[1])

    def _drag(self, pane: int, start: tuple[float, float], end: tuple[float, float]) -> None:
        if start != end:
            self._move(pane, self._gesture, pixels=(end[0] - start[0], end[1] - start[1]))

    def _drop(self) -> None:
        self._gesture = object()

    def _toggle_pin(self, pinned: bool) -> None:
        project, frame = self._document.project, self._document.frame
        self._document.edit(corrections.nudge(project, frame, None) if pinned else corrections.unpin(project, frame))

    def _refit(self) -> None:
        project = self._document.project
        self._jobs.start(
            "Refitting", lambda progress: prepared(corrections.refit(project, progress)), self._document.edit
        )
