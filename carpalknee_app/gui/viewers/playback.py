"""The player's controls of time: play, step, the timeline, loop and speed."""

from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QComboBox, QWidget

from carpalknee_app.gui.common.document import Document
from carpalknee_app.gui.common.widgets import first_need, offer, row, tight, tool_button
from carpalknee_app.gui.viewers.timeline import Timeline

USUAL_FRAME_TIME = 1 / 15  # seconds, where the file gives none
SPEEDS = (0.25, 0.5, 1.0, 2.0)  # as multiples of real time
BUTTON_PADDING = 18  # pixels
BACK = "\N{SINGLE LEFT-POINTING ANGLE QUOTATION MARK}"
FORWARD = "\N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK}"


class Playback(QWidget):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self._timer = QTimer(self, timerType=Qt.TimerType.PreciseTimer)

        self.play_button = tool_button("Play", "Play or pause (Space)")
        self.play_button.setFixedWidth(self.fontMetrics().horizontalAdvance("Pause") + BUTTON_PADDING)
        self.step_buttons = [
            tool_button(BACK, "The frame before (Page Up)", partial(self.step, -1)),
            tool_button(FORWARD, "The next frame (Page Down)", partial(self.step, 1)),
        ]
        self.timeline = Timeline()
        self.loop_button = tool_button("Loop", "Start again at the end")
        self.loop_button.setChecked(True)
        self.speed = _speed_box()
        self._controls = [self.play_button, *self.step_buttons, self.timeline, self.loop_button, self.speed]
        self.setLayout(tight(row(*self._controls)))

        self._timer.timeout.connect(self._advance)
        self.play_button.toggled.connect(self._play_or_pause)
        self.speed.activated.connect(self._play_or_pause)
        self.timeline.valueChanged.connect(document.show_frame)

    def refresh(self) -> None:
        run = self._document.run
        frames = len(run.frames) if run else 0
        need = first_need((run, "Load a run first."), (frames > 1, "This run has one frame."))
        for control in self._controls:
            offer(control, need)
        self.timeline.mark(frames, self._document.fit)

    def step(self, frames: int) -> None:
        """Past either end, it goes round to the other."""
        count = self.timeline.maximum() + 1
        self._document.show_frame((self._document.frame + frames) % count)

    def _play_or_pause(self) -> None:
        run = self._document.run
        is_playing = self.play_button.isChecked()
        self.play_button.setText("Pause" if is_playing else "Play")
        self._timer.stop()
        if is_playing and run:
            seconds = (run.frame_time or USUAL_FRAME_TIME) / SPEEDS[self.speed.currentIndex()]
            self._timer.start(round(1000 * seconds))

    def _advance(self) -> None:
        self.step(1)
        is_at_end = self._document.frame == self.timeline.maximum()
        if is_at_end and not self.loop_button.isChecked():
            self.play_button.setChecked(False)


def _speed_box() -> QComboBox:
    box = QComboBox()
    box.addItems([f"{speed:g}\N{MULTIPLICATION SIGN}" for speed in SPEEDS])
    box.setCurrentIndex(SPEEDS.index(1.0))
    box.setToolTip("Speed, as a multiple of real time")
    return box
