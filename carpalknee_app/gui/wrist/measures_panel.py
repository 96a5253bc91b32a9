"""The wrist's measures in the frame that is shown."""

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QHeaderView, QTableWidget, QTableWidgetItem, QWidget

from carpalknee_app.gui.common.document import Document
from carpalknee_app.gui.common.jobs import Latest
from carpalknee_app.gui.common.widgets import column, text_label, tight
from carpalknee_app.views.wrist.text import POORLY_SEEN, measure_table
from carpalknee_app.workflows.findings import review_wrist


class MeasuresPanel(QWidget):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document, self.table, note = document, QTableWidget(), text_label(POORLY_SEEN)
        note.setObjectName("quiet")
        self.table.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.table.setTabKeyNavigation(False)
        self.table.setShowGrid(False)
        self.table.setWordWrap(False)
        self.table.verticalHeader().hide()
        self.table.verticalHeader().setMinimumSectionSize(1)
        self.table.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 4)
        self.table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.table.horizontalHeader().setStretchLastSection(True)
        self.setLayout(tight(column(self.table, note), 4))
        self.rows = Latest(self, self._show)
        document.changed.connect(lambda: self._show([[]]))
        for changed in (document.changed, document.frame_changed):
            changed.connect(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _refresh(self) -> None:
        project, frame = self._document.project, self._document.frame
        self.rows.drop()
        if self.isVisible() and project.wrist_fit and project.wrist_fit.fitted.any():
            self.rows.request(lambda: measure_table(review_wrist(project), frame))

    def _show(self, rows: list[list[str]]) -> None:
        self.table.setRowCount(len(rows) - 1)
        self.table.setColumnCount(len(rows[0]))
        self.table.setHorizontalHeaderLabels(rows[0])
        for line, cells in enumerate(rows[1:]):
            for place, text in enumerate(cells):
                self.table.setItem(line, place, QTableWidgetItem(text))
