"""The 3D viewer, with a slider for each mode of variation."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QSplitter, QWidget

from carpalknee_app.gui.document import Document
from carpalknee_app.gui.exhibits import Exhibit, Posture, fit_exhibits, knee_exhibits, wrist_model_exhibits
from carpalknee_app.gui.scene import Scene
from carpalknee_app.gui.widgets import LabelledSlider, ScrollingPanel, button, column, row, text_label
from carpalknee_app.io.project import Project


class Viewer(QWidget):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document, self._shown = document, Project()
        self._exhibits: list[Exhibit] = []
        self.sliders: list[LabelledSlider] = []
        self.choice = QComboBox(placeholderText="Build or open a model to see it here")
        self.choice.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.reset_button = button("Reset", "Return the sliders and the camera to where they began", self._open_exhibit)
        self.scene, self.note, self._slider_panel = Scene(), text_label(), ScrollingPanel()
        self.note.setMinimumHeight(2 * self.fontMetrics().lineSpacing())

        below = QWidget()
        below.setLayout(column(self.note, self._slider_panel))
        splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        splitter.addWidget(self.scene)
        splitter.addWidget(below)
        splitter.setSizes([700, 300])
        top = row(self.choice, self.reset_button)
        top.setStretch(0, 1)
        self.setLayout(column(top, splitter))

        self.choice.currentIndexChanged.connect(self._open_exhibit)
        document.changed.connect(self._list_exhibits)
        document.frame_changed.connect(self._follow_player)
        self._open_exhibit()

    @property
    def exhibit(self) -> Exhibit | None:
        return self._exhibits[self.choice.currentIndex()] if self._exhibits else None

    def _list_exhibits(self) -> None:
        """List the project's results, and turn to the newest."""
        project, before = self._document.project, self._shown
        self._shown = project
        results = (project.wrist_fit, project.wrist_model, project.knee_model)
        earlier = (before.wrist_fit, before.wrist_model, before.knee_model)
        if all(result is old for result, old in zip(results, earlier, strict=True)):
            return
        lists = [
            fit_exhibits(project.wrist_fit) if project.wrist_fit else [],
            wrist_model_exhibits(project.wrist_model) if project.wrist_model else [],
            knee_exhibits(project.knee_model) if project.knee_model else [],
        ]
        self._exhibits = [exhibit for some in lists for exhibit in some]
        fresh = [
            some[0] for some, result, old in zip(lists, results, earlier, strict=True) if some and result is not old
        ]
        self.choice.blockSignals(True)
        self.choice.clear()
        self.choice.addItems([exhibit.title for exhibit in self._exhibits])
        self.choice.setCurrentIndex(self._exhibits.index(fresh[0]) if fresh else 0)
        self.choice.blockSignals(False)
        self._open_exhibit()

    def _open_exhibit(self) -> None:
        exhibit = self.exhibit
        self.reset_button.setEnabled(exhibit is not None)
        self.sliders = [
            LabelledSlider(dial.name, dial.low, dial.high, dial.step, dial.unit)
            for dial in (exhibit.dials if exhibit else [])
        ]
        self._slider_panel.fill(*self.sliders)
        self.scene.set_meshes(exhibit.meshes if exhibit else {})
        self._follow_player(self._document.frame)
        for slider in self.sliders:
            slider.moved.connect(self._pose)
        self._pose()
        if exhibit:
            self.scene.look_from(exhibit.viewpoint)

    def _follow_player(self, frame: int) -> None:
        if self.exhibit and self.exhibit.follows_player:
            self.sliders[0].set_value(frame)

    def _pose(self) -> None:
        exhibit, values = self.exhibit, np.array([slider.value for slider in self.sliders])
        posture = exhibit.posture(values) if exhibit else Posture({})
        self.scene.pose(posture)
        self.note.setText(posture.note)
        if exhibit and exhibit.follows_player:
            self._document.show_frame(int(values[0]))
