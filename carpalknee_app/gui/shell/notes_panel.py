"""The user's notes on a case."""

from dataclasses import replace

from PySide6.QtWidgets import QPlainTextEdit

from carpalknee_app.gui.common.document import Document
from carpalknee_app.gui.common.jobs import Jobs


class NotesPanel(QPlainTextEdit):
    def __init__(self, document: Document, jobs: Jobs) -> None:
        super().__init__(placeholderText="Notes are saved with the project, and printed in its report.")
        self._case, self._typing = document, object()
        self.setTabChangesFocus(True)
        self.setAccessibleName("Notes")
        self.textChanged.connect(self._keep)
        document.changed.connect(self._show)
        for changed in (jobs.started, jobs.ended):
            changed.connect(lambda *_: self.setReadOnly(jobs.busy))

    def _keep(self) -> None:
        if self.toPlainText() != self._case.project.notes:
            self._case.edit(replace(self._case.project, notes=self.toPlainText()), self._typing)

    def _show(self) -> None:
        if self.toPlainText() != self._case.project.notes:
            self.blockSignals(True)
            self.setPlainText(self._case.project.notes)
            self.blockSignals(False)
