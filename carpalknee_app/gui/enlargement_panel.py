"""The enlargement's progress: poses tested, kept, and rejected by each pair of bones."""

from collections.abc import Mapping

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFormLayout, QLabel, QProgressBar

from carpalknee_app.gui.document import Document
from carpalknee_app.gui.jobs import Jobs
from carpalknee_app.gui.widgets import ScrollingPanel
from carpalknee_app.knee.enlargement import ENLARGING, Verdict
from carpalknee_app.progress import Update

ROWS = {"tested": "Poses tested", "kept": "Kept"} | {
    verdict.label: f"{verdict.label.replace('-', ' hits ').capitalize()}" for verdict in Verdict if verdict
}


class EnlargementPanel(ScrollingPanel):
    def __init__(self, document: Document, jobs: Jobs) -> None:
        super().__init__()
        self._document = document
        self.bar = QProgressBar()
        self.counts = {key: QLabel(alignment=Qt.AlignmentFlag.AlignRight) for key in ROWS}
        table = QFormLayout(verticalSpacing=2)
        for key, title in ROWS.items():
            table.addRow(title, self.counts[key])
        self.fill(self.bar, table)
        jobs.progressed.connect(self._follow)
        jobs.ended.connect(self._show_result)
        document.changed.connect(self._show_result)
        self._show_result()

    def _follow(self, update: Update) -> None:
        if update.step == ENLARGING:
            self._show(update.fraction, update.counts)

    def _show_result(self) -> None:
        model = self._document.project.knee_model
        self._show(1.0 if model else 0.0, model.enlargement.counts if model else {})

    def _show(self, fraction: float, counts: Mapping[str, int]) -> None:
        self.bar.setValue(round(100 * fraction))
        for key, label in self.counts.items():
            label.setText(f"{counts.get(key, 0):,}")
