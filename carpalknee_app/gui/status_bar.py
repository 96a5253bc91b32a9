"""The running job's step, its progress, and Cancel."""

from PySide6.QtWidgets import QProgressBar, QStatusBar

from carpalknee_app.gui.jobs import Jobs
from carpalknee_app.gui.widgets import button, text_label
from carpalknee_app.progress import Update


class StatusBar(QStatusBar):
    def __init__(self, jobs: Jobs) -> None:
        super().__init__()
        self._step = text_label()
        self._bar = QProgressBar(textVisible=False)
        self._bar.setMaximumWidth(240)
        self.cancel_button = button("Cancel", "Stop this job, and leave the project as it was", jobs.cancel)
        self.cancel_button.setShortcut("Esc")
        self.addWidget(self._step, 1)
        for widget in (self._bar, self.cancel_button):
            self.addPermanentWidget(widget)
        self.setMinimumHeight(self.cancel_button.sizeHint().height() + 6)
        jobs.started.connect(self._begin)
        jobs.progressed.connect(self._follow)
        jobs.ended.connect(self._end)
        self._end()

    def _begin(self, title: str) -> None:
        self._follow(Update(title, 0))
        self._bar.show()
        self.cancel_button.show()

    def _follow(self, update: Update) -> None:
        self._step.setText(f"{update.step}…")
        self._bar.setMaximum(100 if update.fraction else 0)  # With no maximum, the bar shows only that work goes on.
        self._bar.setValue(round(100 * update.fraction))

    def _end(self) -> None:
        self._step.clear()
        self._bar.hide()
        self.cancel_button.hide()
