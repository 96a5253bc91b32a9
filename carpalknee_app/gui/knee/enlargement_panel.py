"""The enlargement's progress: poses tested, kept, and rejected by each pair of bones."""

from collections.abc import Mapping

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QLabel, QProgressBar, QToolButton

from carpalknee_app.gui.common.document import Document
from carpalknee_app.gui.common.jobs import Jobs
from carpalknee_app.gui.common.widgets import ScrollingPanel, offer
from carpalknee_app.knee.paper.enlargement import ENLARGING, Verdict
from carpalknee_app.progress import Update
from carpalknee_app.views.knee.scenes import rejected_title

ROWS = {"tested": "Poses tested", "kept": "Kept"} | {
    verdict.label: f"{verdict.label.replace('-', ' hits ').capitalize()}" for verdict in Verdict if verdict
}


class EnlargementPanel(ScrollingPanel):
    def __init__(self, document: Document, jobs: Jobs) -> None:
        super().__init__()
        self._document = document
        self.bar = QProgressBar()
        self.counts = {
            key: QLabel(alignment=Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter) for key in ROWS
        }
        self.show_buttons = {verdict.label: QToolButton() for verdict in Verdict if verdict}
        table = QGridLayout()
        table.setVerticalSpacing(1)
        for line, (key, title) in enumerate(ROWS.items()):
            table.addWidget(QLabel(title), line, 0)
            table.addWidget(self.counts[key], line, 1)
        for verdict in list(Verdict)[1:]:
            show = self.show_buttons[verdict.label]
            show.setText("Show")
            show.setToolTip("Show such poses in the 3D view")
            title = rejected_title(verdict)
            show.clicked.connect(lambda *_, title=title: document.scene_requested.emit(title))
            table.addWidget(show, 1 + verdict, 2)
        table.setContentsMargins(0, 0, 0, 0)
        self.fill(self.bar, table)
        jobs.progressed.connect(self._follow)
        jobs.ended.connect(self._show_result)
        document.changed.connect(self._show_result)
        self._show_result()

    def _follow(self, update: Update) -> None:
        if update.step == ENLARGING:
            self._show(update.fraction, update.counts)

    def _show_result(self) -> None:
        model = self._document.knee.model if self._document.knee else None
        self._show(1.0 if model else 0.0, model.enlargement.counts if model else {})

    def _show(self, fraction: float, counts: Mapping[str, int]) -> None:
        self.bar.setValue(round(100 * fraction))
        for key, label in self.counts.items():
            label.setText(f"{counts.get(key, 0):,}")
        for key, show in self.show_buttons.items():
            offer(show, "" if fraction == 1 and counts.get(key, 0) else "No such pose has been rejected.")
