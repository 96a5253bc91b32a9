"""The enlargement's progress: poses tested, kept, and rejected by each pair of bones."""

from collections.abc import Mapping
from functools import partial

from PySide6.QtWidgets import QGridLayout, QLabel, QProgressBar, QToolButton

from carpalknee_app.gui.common.document import Document
from carpalknee_app.gui.common.jobs import Jobs
from carpalknee_app.gui.common.widgets import ALIGN_RIGHT, ScrollingPanel, first_need, offer, tool_button
from carpalknee_app.knee.paper.enlargement import ENLARGING, Verdict
from carpalknee_app.progress import Update
from carpalknee_app.views.knee.scenes import rejected_title

COLLISIONS = [verdict for verdict in Verdict if verdict]  # The verdict of zero is a pose that is kept.
TITLES = {
    "tested": "Poses tested",
    "kept": "Kept",
    **{verdict.label: verdict.label.replace("-", " hits ").capitalize() for verdict in COLLISIONS},
}


class EnlargementPanel(ScrollingPanel):
    def __init__(self, document: Document, jobs: Jobs) -> None:
        super().__init__()
        self._document = document
        self.bar = QProgressBar()
        self.counts = {key: QLabel(alignment=ALIGN_RIGHT) for key in TITLES}
        self.show_buttons = {verdict.label: self._show_button(verdict) for verdict in COLLISIONS}
        self.fill(self.bar, self._make_table())

        jobs.progressed.connect(self._follow)
        jobs.ended.connect(self._show_result)
        document.changed.connect(self._show_result)
        self._show_result()

    def _show_button(self, verdict: Verdict) -> QToolButton:
        request = partial(self._document.scene_requested.emit, rejected_title(verdict))
        return tool_button("Show", "Show such poses in the 3D view", request)

    def _make_table(self) -> QGridLayout:
        table = QGridLayout()
        table.setVerticalSpacing(1)
        table.setContentsMargins(0, 0, 0, 0)
        for line, (key, title) in enumerate(TITLES.items()):
            table.addWidget(QLabel(title), line, 0)
            table.addWidget(self.counts[key], line, 1)
            if key in self.show_buttons:
                table.addWidget(self.show_buttons[key], line, 2)
        return table

    def _follow(self, update: Update) -> None:
        if update.step == ENLARGING:
            self._show(update.fraction, update.counts)

    def _show_result(self) -> None:
        study = self._document.knee
        if study and study.model:
            self._show(1.0, study.model.enlargement.counts)
        else:
            self._show(0.0, {})

    def _show(self, fraction: float, counts: Mapping[str, int]) -> None:
        self.bar.setValue(round(100 * fraction))
        for key, label in self.counts.items():
            label.setText(f"{counts.get(key, 0):,}")
        for key, button in self.show_buttons.items():
            has_poses = fraction == 1 and counts.get(key, 0) > 0
            offer(button, first_need((has_poses, "No such pose has been rejected.")))
