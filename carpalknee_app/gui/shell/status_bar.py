"""The running job's step, its progress and Cancel; and what the last job had to say."""

from PySide6.QtCore import QElapsedTimer, QTimer
from PySide6.QtWidgets import QProgressBar, QSizePolicy, QStatusBar

from carpalknee_app.gui.common import dialogs
from carpalknee_app.gui.common.jobs import Jobs
from carpalknee_app.gui.common.widgets import button, text_label
from carpalknee_app.progress import Update

NOTES_SHOWN = 25


class StatusBar(QStatusBar):
    def __init__(self, jobs: Jobs) -> None:
        super().__init__(sizeGripEnabled=False)
        self.notes: list[str] = []
        self.step, self.notice = text_label(), text_label()
        for label in (self.step, self.notice):
            label.setWordWrap(False)
        self.step.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        # The seconds show that work goes on. A sweeping bar would redraw the window, and slow the job by a sixth.
        self._bar, self._elapsed, self._ticker = QProgressBar(), QElapsedTimer(), QTimer(self, interval=1000)
        self._ticker.timeout.connect(self._tick)
        self._bar.setMaximumWidth(240)
        self.notes_button = button("", "What was mended or assumed in the files", self._list_notes)
        self.cancel_button = button("Cancel", "Stop this job, and leave the project as it was (Esc)", jobs.cancel)
        self.cancel_button.setShortcut("Esc")
        self.addWidget(self.step, 1)
        for widget in (self.notice, self.notes_button, self._bar, self.cancel_button):
            self.addPermanentWidget(widget)
        self.setMinimumHeight(self.cancel_button.sizeHint().height() + 6)
        self.notes_button.hide()
        self._jobs = jobs
        jobs.started.connect(self._begin)
        jobs.progressed.connect(self._follow)
        jobs.ended.connect(self._end)
        jobs.noted.connect(self._show_notes)
        self._end()

    def set_notice(self, text: str) -> None:
        self.notice.setText(text)

    def clear_notes(self) -> None:
        """They name the files of the project that they came with."""
        self.notes = []
        self.notes_button.hide()
        self.step.clear()

    def _begin(self, title: str) -> None:
        self._follow(Update(title, 0))
        self._elapsed.start()
        self._ticker.start()
        self._tick()
        self._bar.show()
        self.cancel_button.setVisible(self._jobs.cancellable)

    def _follow(self, update: Update) -> None:
        self.step.setText(f"{update.step}…")
        self._bar.setValue(round(100 * update.fraction))

    def _tick(self) -> None:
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
        more = [f"And {len(self.notes) - NOTES_SHOWN} more."] * (len(self.notes) > NOTES_SHOWN)
        dialogs.tell(self, "\n".join(self.notes[:NOTES_SHOWN] + more))
        self.notes_button.hide()
