"""The surgeon's conclusion and notes on the study that is shown."""

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from carpalknee_app.gui.common.document import Document
from carpalknee_app.gui.common.jobs import Jobs
from carpalknee_app.gui.common.widgets import column, heading, tight
from carpalknee_app.workflows import patients


class NotesPanel(QWidget):
    def __init__(self, document: Document, jobs: Jobs) -> None:
        super().__init__()
        self.title = heading("")
        self.conclusion = _TextBox(document, jobs, "conclusion", "Your conclusion. It is printed on the first page.")
        self.notes = _TextBox(document, jobs, "notes", "Notes. They are printed in this study's report, and no other.")
        layout = tight(column(self.title, self.conclusion, self.notes), 5)
        layout.setStretch(1, 1)
        layout.setStretch(2, 3)
        self.setLayout(layout)
        document.changed.connect(lambda: self.title.setText(document.study.title if document.study else ""))


class _TextBox(QPlainTextEdit):
    """Edits one text of the study: `field` is both its attribute and the keyword that sets it."""

    def __init__(self, document: Document, jobs: Jobs, field: str, placeholder: str) -> None:
        super().__init__(placeholderText=placeholder, tabChangesFocus=True)
        self.setEnabled(False)
        self.setAccessibleName(field.capitalize())
        self._case = document
        self._field = field
        self._typing = object()
        self.textChanged.connect(self._keep)
        document.changed.connect(self._follow)
        document.study_changed.connect(self._show)
        # A job's result would undo what was typed while it ran.
        jobs.started.connect(lambda _: self.setReadOnly(True))
        jobs.ended.connect(lambda: self.setReadOnly(False))

    @property
    def _stored(self) -> str:
        return getattr(self._case.study, self._field, "")

    def _keep(self) -> None:
        if self.toPlainText() != self._stored:
            self._case.edit(patients.annotate(self._case.project, **{self._field: self.toPlainText()}), self._typing)

    def _follow(self) -> None:
        if self.toPlainText() != self._stored:
            self._show()

    def _show(self) -> None:
        """Setting the text also clears the box's own undo, which could bring back another study's."""
        self.setEnabled(self._case.study is not None)
        with QSignalBlocker(self):
            self.setPlainText(self._stored)
