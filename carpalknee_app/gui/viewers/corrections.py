"""Placing bones by hand: move one or all, pin the frame, and refit from it."""

from functools import partial
from typing import Any

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QComboBox, QWidget

from carpalknee_app.gui.common.document import Document
from carpalknee_app.gui.common.jobs import Jobs
from carpalknee_app.gui.common.widgets import add_shortcut, first_need, offer, row, tight, tool_button
from carpalknee_app.gui.viewers.pane import Pane
from carpalknee_app.workflows import corrections
from carpalknee_app.workflows.preparing import prepared

ARROWS = {"Left": (-1, 0), "Right": (1, 0), "Up": (0, -1), "Down": (0, 1)}  # columns and rows
TURNS = {",": -1, ".": 1, "<": -15, ">": 15}  # clockwise degrees
TILT = 5  # degrees
PAN = 0.1  # of the view
TIP = "Drag it, nudge it with the arrow keys, tilt it with Shift and an arrow, and turn it with , . < and >"


class Corrections(QWidget):
    """The first of the `panes` shows the study's first view."""

    def __init__(self, document: Document, jobs: Jobs, panes: list[Pane]) -> None:
        super().__init__()
        self._document = document
        self._jobs = jobs
        self._panes = panes
        self._listed: tuple[list[str], bool] | None = None
        self._gesture = object()
        self._paused = False

        self.target = QComboBox(maxVisibleItems=15)
        self.target.setToolTip(TIP)
        self.pin_button = tool_button("Pin", "Hold this frame as it is in a refit")
        self.turn_button = tool_button("Turn over", "Show its other side to the camera", self._turn_over)
        self.refit_button = tool_button("Refit", "Track the run again, outwards from the pinned frames", self._refit)
        layout = tight(row(self.target, self.turn_button, self.pin_button, self.refit_button))
        layout.setStretchFactor(self.target, 1)
        self.setLayout(layout)

        for pane in panes:
            self._connect_pane(pane)
        self.target.activated.connect(lambda _: panes[0].setFocus())
        self.target.currentIndexChanged.connect(self._refresh)
        self.pin_button.clicked.connect(self._toggle_pin)
        for changed in (document.changed, document.frame_changed, jobs.started, jobs.ended):
            changed.connect(self._refresh)
        self._refresh()

    @property
    def moving(self) -> bool:
        return self.target.isEnabled() and self.target.currentIndex() > 0 and not self._paused

    def set_paused(self, paused: bool) -> None:
        """While another tool has the mouse."""
        self._paused = paused
        self._refresh()

    def _connect_pane(self, pane: Pane) -> None:
        for key, (across, down) in ARROWS.items():
            add_shortcut(pane, key, partial(self._nudge_or_pan, pane, across, down))
            add_shortcut(pane, f"Shift+{key}", partial(self._move, pane, tilt_deg=(TILT * across, TILT * down)))
        for key, turn in TURNS.items():
            add_shortcut(pane, key, partial(self._move, pane, turn_deg=turn))
        pane.dragged.connect(partial(self._drag, pane))
        pane.released.connect(self._end_gesture)

    def _refresh(self) -> None:
        fit = self._document.fit
        is_start = bool(fit and fit.is_start)
        self._list_targets(is_start=is_start)

        need = first_need((fit, "Fit the run first."), (not self._jobs.busy, "Wait for the job to end."))
        no_pin = first_need((fit and fit.pinned.any(), "Move a bone, or pin a frame, first."))
        offer(self.target, need)
        offer(self.pin_button, need)
        offer(self.refit_button, need or no_pin)

        self.turn_button.setVisible(is_start)
        self.pin_button.setVisible(not is_start)
        self.refit_button.setVisible(not is_start)
        self.pin_button.setChecked(bool(fit and fit.pinned[self._document.frame]))
        for pane in self._panes:
            pane.drags_paint = self.moving or self._paused

    def _list_targets(self, *, is_start: bool) -> None:
        fit = self._document.fit
        moves_as_one = is_start and self._document.knee  # A knee's start is its femur's alone.
        names = list(fit.bones) if fit and not moves_as_one else []
        if (names, is_start) == self._listed:
            return
        self._listed = (names, is_start)

        with QSignalBlocker(self.target):
            self.target.clear()
            self.target.addItems(["Correct the fit: move…", "Move everything"])
            for name in names:
                self.target.addItem(f"Move the {name}", name)
            self.target.setCurrentIndex(1 if is_start else 0)

    def _move(self, pane: Pane, gesture: object = None, **motion: Any) -> None:
        document = self._document
        is_beside = pane is not self._panes[0]
        is_other_wrist = is_beside and document.review and document.review.other
        if not self.moving or is_other_wrist:
            return
        bone = self.target.currentData()
        moved = corrections.nudge(document.project, document.frame, bone, second_view=is_beside, **motion)
        document.edit(moved, gesture)

    def _turn_over(self) -> None:
        self._move(self._panes[0], tilt_deg=(180, 0))

    def _nudge_or_pan(self, pane: Pane, across: int, down: int) -> None:
        if self.moving:
            self._move(pane, pixels=(across, down))
        else:
            pane.pan(PAN * across, PAN * down)

    def _drag(self, pane: Pane, start: tuple[float, float], end: tuple[float, float]) -> None:
        if start != end:
            self._move(pane, self._gesture, pixels=(end[0] - start[0], end[1] - start[1]))

    def _end_gesture(self) -> None:
        self._gesture = object()

    def _toggle_pin(self, pinned: bool) -> None:
        document = self._document
        if pinned:
            document.edit(corrections.nudge(document.project, document.frame, bone=None))
        else:
            document.edit(corrections.unpin(document.project, document.frame))

    def _refit(self) -> None:
        project = self._document.project
        self._jobs.start(
            "Refitting",
            lambda progress: prepared(corrections.refit(project, progress)),
            self._document.edit,
            study=project.study,
        )
