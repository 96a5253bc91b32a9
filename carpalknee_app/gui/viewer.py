"""The 3D viewer, with a slider for each mode of variation."""

import numpy as np
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QComboBox, QPushButton, QSplitter, QWidget

from carpalknee_app.arrays import Array
from carpalknee_app.gui.document import Document
from carpalknee_app.gui.exhibit import Exhibit, Exhibits, Posture
from carpalknee_app.gui.knee_exhibits import knee_exhibits
from carpalknee_app.gui.scene import Scene
from carpalknee_app.gui.widgets import LabelledSlider, ScrollingPanel, button, column, row, text_label
from carpalknee_app.gui.wrist_exhibits import fit_exhibits, model_exhibits, segmentation_exhibits
from carpalknee_app.io.project import Project
from carpalknee_app.report.colours import WARNING_COLOUR

ANIMATION_TICK = 40  # ms


class Viewer(QWidget):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document, self._shown = document, Project()
        self._exhibits: Exhibits = {}
        self.exhibit: Exhibit | None = None
        self.sliders: list[LabelledSlider] = []
        self._animated, self._direction = 0, 1
        self.choice = QComboBox(placeholderText="Build or open a model to see it here")
        self.choice.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.animate_button = QPushButton("Animate")
        self.animate_button.setCheckable(True)
        self.animate_button.setToolTip("Sweep the slider that was last moved to and fro")
        self.reset_button = button("Reset", "Return the sliders and the camera to where they began", self._open_exhibit)
        self.scene, self.note, self._slider_panel = Scene(), text_label(), ScrollingPanel()
        self.note.setMinimumHeight(2 * self.fontMetrics().lineSpacing())

        below = QWidget()
        below.setLayout(column(self.note, self._slider_panel))
        splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        splitter.addWidget(self.scene)
        splitter.addWidget(below)
        splitter.setSizes([720, 280])
        top = row(self.choice, self.animate_button, self.reset_button)
        top.setStretch(0, 1)
        self.setLayout(column(top, splitter))

        self._timer = QTimer(self, interval=ANIMATION_TICK)
        self._timer.timeout.connect(self._animate)
        self.animate_button.toggled.connect(lambda on: self._timer.start() if on else self._timer.stop())
        self.choice.currentIndexChanged.connect(self._open_exhibit)
        self.scene.clicked.connect(self._pass_on_click)
        document.changed.connect(self._list_exhibits)
        document.frame_changed.connect(self._follow)
        document.exhibit_requested.connect(self.choice.setCurrentText)
        self._open_exhibit()

    def _list_exhibits(self) -> None:
        """List the project's results. Turn to a new one; or, if one was only edited, stay where the user is."""
        project, before = self._document.project, self._shown
        self._shown = project
        lists = [
            fit_exhibits(project.wrist_fit) if project.wrist_fit else {},
            model_exhibits(project.wrist_model) if project.wrist_model else {},
            knee_exhibits(project, self._document.plan) if project.knee else {},
            segmentation_exhibits(scan) if (scan := project.segmentation) and scan.surfaces else {},
        ]
        fresh = [
            next(iter(some))
            for some, result, old in zip(lists, _results(project), _results(before), strict=True)
            if some and result is not old
        ]
        title = fresh[0] if fresh else self.choice.currentText()
        self._exhibits = {title: make for some in lists for title, make in some.items()}
        self.choice.blockSignals(True)
        self.choice.clear()
        self.choice.addItems(list(self._exhibits))
        self.choice.setCurrentIndex(max(self.choice.findText(title), 0))
        self.choice.blockSignals(False)
        if fresh or title not in self._exhibits:
            self._open_exhibit()
        else:
            self._make_exhibit()
            self._pose()

    def _make_exhibit(self) -> None:
        self.exhibit = self._exhibits[self.choice.currentText()]() if self._exhibits else None
        self.scene.set_exhibit(self.exhibit)

    def _open_exhibit(self) -> None:
        self._make_exhibit()
        dials = self.exhibit.dials if self.exhibit else []
        self.sliders, self._animated = (
            [LabelledSlider(dial.name, dial.low, dial.high, dial.step, dial.unit) for dial in dials],
            0,
        )
        self._slider_panel.fill(*self.sliders)
        self.reset_button.setEnabled(self.exhibit is not None)
        self.animate_button.setChecked(False)
        self.animate_button.setEnabled(bool(dials))
        self._follow()
        for slider in self.sliders:
            slider.moved.connect(self._slider_moved)
        self._pose()
        if self.exhibit:
            self.scene.look_at(self.exhibit)

    def _follow(self) -> None:
        if self.exhibit and self.exhibit.follows == "frame":
            self.sliders[0].set_value(self._document.frame)

    def _slider_moved(self) -> None:
        self._animated = next((index for index, slider in enumerate(self.sliders) if slider is self.sender()), 0)
        self._pose()

    def _animate(self) -> None:
        slider = self.sliders[self._animated].slider
        if not slider.minimum() <= slider.value() + self._direction <= slider.maximum():
            self._direction = -self._direction
        slider.setValue(slider.value() + self._direction)

    def _pose(self) -> None:
        exhibit, values = self.exhibit, np.array([slider.value for slider in self.sliders])
        posture = exhibit.posture(values) if exhibit else Posture({})
        self.scene.pose(posture)
        self.note.setText(posture.note)
        self.note.setStyleSheet(f"color: {WARNING_COLOUR}; font-weight: bold" if posture.doubtful else "")
        if exhibit and exhibit.follows == "frame":
            self._document.show_frame(int(values[0]))
        elif exhibit and exhibit.follows == "flexion":
            self._document.flexion_changed.emit(values[0])

    def _pass_on_click(self, point: Array) -> None:
        assert self.exhibit
        self._document.bone_clicked.emit(self.exhibit.clickable, point)


def _results(project: Project) -> tuple[object, ...]:
    """Each changes when its result is made anew, but not when it is edited."""
    knee = project.knee_model.enlargement if project.knee_model else project.knee and project.knee.poses
    return (
        project.wrist_fit and project.wrist_fit.shared,
        project.wrist_model,
        knee,
        project.segmentation and project.segmentation.surfaces,
    )
