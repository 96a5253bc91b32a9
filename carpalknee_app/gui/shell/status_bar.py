"""The running job's step, its progress and Cancel; and what the last job had to say."""

from PySide6.QtCore import QElapsedTimer, QTimer
from PySide6.QtWidgets import QProgressBar, QSizePolicy, QStatusBar

from carpalknee_app.gui.common import dialogs
from carpalknee_app.gui.common.jobs import Jobs
from carpalknee_app.gui.common.widgets import button, text_label
from carpalknee_app.progress import Update

NOTES_SHOWN = 25  # More would not fit on a small screen.
TICK = 1000  # ms
BAR_WIDTH = 240  # pixels
PADDING = 6  # pixels


class StatusBar(QStatusBar):
    def __init__(self, jobs: Jobs) -> None:
        super().__init__(sizeGripEnabled=False)
        self._jobs = jobs
        self.notes: list[str] = []
        # The seconds show that work goes on. A sweeping bar would redraw the window, and slow the job by a sixth.
        self._elapsed = QElapsedTimer()
        self._ticker = QTimer(self, interval=TICK)

        self.step = text_label()
        self.notice = text_label()
        self._bar = QProgressBar()
        self.notes_button = button("", "What was mended or assumed in the files", self._list_notes)
        self.cancel_button = button("Cancel", "Stop this job, and leave the project as it was (Esc)", jobs.cancel)
        self.cancel_button.setShortcut("Esc")
        self._lay_out()

        self._ticker.timeout.connect(self._show_seconds)
        jobs.started.connect(self._begin)
        jobs.progressed.connect(self._follow)
        jobs.ended.connect(self._end)
        jobs.noted.connect(self._show_notes)
        self.clear_notes()
        self._end()

    def set_notice(self, text: str) -> None:
        self.notice.setText(text)

    def clear_notes(self) -> None:
        """They name the files of the project that they came with."""
        self.notes = []
        self.notes_button.hide()
        self.step.clear()

    def _lay_out(self) -> None:
        """The window keeps its size, whatever is said here and whichever buttons show."""
        self.step.setWordWrap(False)
        self.step.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.notice.setWordWrap(False)
        self._bar.setMaximumWidth(BAR_WIDTH)
        self.addWidget(self.step, stretch=1)
        for widget in (self.notice, self.notes_button, self._bar, self.cancel_button):
            self.addPermanentWidget(widget)
        self.setMinimumHeight(self.cancel_button.sizeHint().height() + PADDING)

    def _begin(self, title: str) -> None:
        self._follow(Update(title, 0))
        self._elapsed.start()
        self._ticker.start()
        self._show_seconds()
        self._bar.show()
        self.cancel_button.setVisible(self._jobs.cancellable)

    def _follow(self, update: Update) -> None:
        self.step.setText(f"{update.step}…")
        self._bar.setValue(round(100 * update.fraction))

    def _show_seconds(self) -> None:
        self._bar.setFormat(f"{round(self._elapsed.elapsed() / 1000)} s")

    def _end(self) -> None:
        self._ticker.stop()
        self.step.clear()
        self._bar.hide()
        self.cancel_button.hide()

    def _show_notes(self, notes: list[str]) -> None:
        if notes:
            self.notes = notes
            self.step.setText(notes[0])
            self.notes_button.setText(f"Notes on the files ({len(notes)})")
            self.notes_button.show()

    def _list_notes(self) -> None:
        lines = self.notes[:NOTES_SHOWN]
        if len(self.notes) > NOTES_SHOWN:
            lines.append(f"And {len(self.notes) - NOTES_SHOWN} more.")
        dialogs.tell(self, "\n".join(lines))
        self.notes_button.hide()
