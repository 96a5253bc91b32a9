"""The player's ruler: measuring in the image, and calibrating the run by a known length."""

from functools import partial

from PySide6.QtCore import QObject, QPointF
from PySide6.QtWidgets import QWidget

from carpalknee_app.errors import InputError
from carpalknee_app.gui.common import dialogs
from carpalknee_app.gui.common.document import Document
from carpalknee_app.gui.common.importing import fit_at_stake
from carpalknee_app.gui.common.jobs import Jobs
from carpalknee_app.gui.common.panel import WAIT
from carpalknee_app.gui.common.widgets import offer, tool_button
from carpalknee_app.gui.viewers.pane import Pane
from carpalknee_app.workflows import runs

USUAL_LENGTH = 25  # mm: a calibration ball's diameter
SHORTEST_LENGTH = 0.1  # mm
LONGEST_LENGTH = 2000  # mm
CLICK_LENGTH = 1  # pixels. A line that is no longer was a click, and not a drag.


class RulerTool(QObject):
    """It measures in any of the panes. Only the first pane's line can calibrate, since that shows the study's run."""

    def __init__(self, parent: QWidget, document: Document, jobs: Jobs, panes: list[Pane]) -> None:
        super().__init__(parent)
        self._window = parent
        self._document = document
        self._jobs = jobs
        self._panes = panes
        self._start: QPointF | None = None

        self.button = tool_button("Ruler", "Drag to measure, in mm at the bones' depth")
        self.length_button = tool_button(
            "Set length…", "Calibrate the run by the ruler's true length, in mm", self._calibrate
        )
        self.length_button.hide()

        self.button.toggled.connect(self._clear)
        for pane in panes:
            pane.dragged.connect(partial(self._measure, pane))
            pane.released.connect(self._release)
        jobs.started.connect(self._offer_length)
        jobs.ended.connect(self._offer_length)

    def refresh(self) -> None:
        self.length_button.setVisible(self._panes[0].ruler is not None)

    def _offer_length(self) -> None:
        offer(self.length_button, WAIT if self._jobs.busy else "")

    def _clear(self) -> None:
        for pane in self._panes:
            pane.ruler = None
        self.refresh()

    def _measure(self, pane: Pane, start: tuple[float, float], end: tuple[float, float]) -> None:
        if not self.button.isChecked():
            return
        if self._start is None:
            self._start = QPointF(*start)
        pane.measure(self._start, QPointF(*end))
        self.refresh()

    def _release(self) -> None:
        """A click starts a line that the next click ends."""
        lines = [pane.ruler.line for pane in self._panes if pane.ruler]
        current = next((line for line in lines if line.p1() == self._start), None)
        if current is None or current.length() > CLICK_LENGTH:
            self._start = None

    def _calibrate(self) -> None:
        project = self._document.project
        ruler = self._panes[0].ruler
        question = "How long is it, in mm?"
        length = dialogs.ask_number(self._window, question, USUAL_LENGTH, SHORTEST_LENGTH, LONGEST_LENGTH)
        if not (ruler and length and dialogs.agreed(self._window, fit_at_stake(self._document))):
            return

        line = ruler.line
        calibration = runs.Calibration(ruler=[line.x1(), line.y1(), line.x2(), line.y2(), length])
        try:
            self._document.edit(runs.calibrate(project, calibration))
        except InputError as error:
            self._jobs.failed.emit(error)
        else:
            self.button.setChecked(False)
