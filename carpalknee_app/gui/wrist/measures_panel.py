"""The wrist's measures in the frame that is shown."""

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QHeaderView, QTableWidget, QTableWidgetItem, QWidget

from carpalknee_app.gui.common.document import Document
from carpalknee_app.gui.common.widgets import column, text_label, tight
from carpalknee_app.views.wrist.text import POORLY_SEEN, measure_table


class MeasuresPanel(QWidget):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.table = QTableWidget()
        self.table.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.table.setTabKeyNavigation(False)
        self.table.setShowGrid(False)
        self.table.setWordWrap(False)
        self.table.verticalHeader().hide()
        self.table.verticalHeader().setMinimumSectionSize(1)
        self.table.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 4)
        self.table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.table.horizontalHeader().setStretchLastSection(True)
        footnote = text_label(POORLY_SEEN)
        footnote.setObjectName("quiet")
        self.setLayout(tight(column(self.table, footnote), 4))
        document.changed.connect(self._refresh)
        document.frame_changed.connect(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _refresh(self) -> None:
        review = self._document.review if self.isVisible() else None
        headings, *rows = measure_table(review, self._document.frame) if review else [[]]
        self.table.setRowCount(len(rows))
        self.table.setColumnCount(len(headings))
        self.table.setHorizontalHeaderLabels(headings)
        for line, cells in enumerate(rows):
            for place, text in enumerate(cells):
                self.table.setItem(line, place, QTableWidgetItem(text))
