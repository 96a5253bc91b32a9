"""The 3D view's dock: a choice of scenes, their sliders, and what to show of them."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtWidgets import QComboBox, QMenu, QSizePolicy, QStackedWidget, QWidget

from carpalknee_app.arrays import Array
from carpalknee_app.gui.common import dialogs
from carpalknee_app.gui.common.document import Document
from carpalknee_app.gui.common.jobs import Jobs
from carpalknee_app.gui.common.latest import Latest
from carpalknee_app.gui.common.widgets import (
    LabelledSlider,
    ScrollingPanel,
    add_action,
    column,
    menu_button,
    offer,
    row,
    text_label,
    tight,
    tool_button,
)
from carpalknee_app.gui.viewers import recording
from carpalknee_app.io.meshes.folders import write_bones
from carpalknee_app.views.catalogue import scenes_of
from carpalknee_app.views.colours import WARNING_COLOUR
from carpalknee_app.views.scene import FADED, Posture, Scene, Scenes

if TYPE_CHECKING:
    from carpalknee_app.gui.viewers.viewport import Viewport

ANIMATION_TICK = 40  # ms
SLIDERS_SHOWN = 5
NO_OPENGL = (
    "The 3D view needs OpenGL 3.2, which this computer does not offer just now. That is usual over Remote Desktop, "
    "or without a graphics driver. Everything else works, the reports' 3D pictures included."
)


class Viewer(QWidget):
    def __init__(self, document: Document, jobs: Jobs) -> None:
        super().__init__()
        self._document = document
        self._jobs = jobs
        self._results: dict[tuple[str, ...], object] = {}
        self._scenes: Scenes = {}
        self._sources: tuple[object, ...] = ()
        self.scene: Scene | None = None
        self.viewport: Viewport | None = None
        self.sliders: list[LabelledSlider] = []
        self._animated, self._direction = 0, 1
        self.choice = QComboBox(placeholderText="Nothing to show yet")
        self.choice.setAccessibleName("What to show in 3D")
        self.choice.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.animate_button = tool_button("Animate", "Sweep the slider that was last moved to and fro")
        self.reset_button = tool_button(
            "Reset", "Return the sliders and the camera to where they began", self._open_scene
        )
        self.bones_button, self.bones_menu = menu_button(
            "Bones", "Hide, fade or isolate a bone. A right click on one does too"
        )
        self.save_button, saves = menu_button("Save", "Save this view")
        self.picture_action = add_action(saves, "Picture…", lambda: recording.save_picture(self, jobs, self._picture))
        self.animation_action = add_action(saves, "Animation…", self._save_animation)
        self.meshes_action = add_action(saves, "Meshes…", self._save_meshes)
        self.view_buttons = [
            tool_button("", "Look from this side", partial(self._look_from, index)) for index in range(6)
        ]
        for each in self.view_buttons:
            each.setAutoRaise(True)
        self.message, self._stage = text_label("Starting the 3D view…"), QStackedWidget()
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._stage.addWidget(self.message)
        self._stage.setMinimumSize(200, 120)
        self.note, self._slider_panel = text_label(), ScrollingPanel()
        top = row(self.choice, self.animate_button, self.bones_button, self.save_button)
        top.setStretch(0, 1)
        sides = tight(row(*self.view_buttons), 0, 0)
        sides.addStretch()
        sides.addWidget(self.reset_button)
        layout = tight(column(top, self._stage, sides, self.note, self._slider_panel), 4, 3)
        layout.setStretch(1, 1)
        self.setLayout(layout)

        self._poser = Latest(self, self._catch_up)
        self._timer = QTimer(self, interval=ANIMATION_TICK)
        self._timer.timeout.connect(self._animate)
        self.animate_button.toggled.connect(lambda on: self._timer.start() if on else self._timer.stop())
        self.choice.currentIndexChanged.connect(self._open_scene)
        self.bones_menu.aboutToShow.connect(self._list_bones)
        document.changed.connect(self._list_scenes)
        document.frame_changed.connect(partial(self._follow, "frame"))
        document.flexion_changed.connect(partial(self._follow, "flexion"))
        document.scene_requested.connect(self.choice.setCurrentText)
        self._open_scene()

    def start_viewport(self, has_opengl: bool) -> None:
        if not has_opengl:
            self.message.setText(NO_OPENGL)
            return
        from carpalknee_app.gui.viewers.viewport import Viewport  # VTK is half of the start-up.

        self.viewport = Viewport()
        self.viewport.clicked.connect(self._document.bone_clicked)
        self.viewport.menu_asked.connect(self._pop_up, Qt.ConnectionType.QueuedConnection)
        self._stage.setCurrentIndex(self._stage.addWidget(self.viewport))
        self._open_scene()

    def shut_down(self) -> None:
        self.animate_button.setChecked(False)
        if self.viewport:
            self.viewport.shut_down()
        self.viewport = None

    def draw_later(self) -> None:
        if self.viewport:
            self.viewport.draw_later()

    def prefer(self, starts: tuple[str, ...]) -> None:
        """Turn to the first scene whose title starts with one of these."""
        self.choice.setCurrentText(
            next((title for start in starts for title in self._scenes if title.startswith(start)), "")
        )

    def _list_scenes(self) -> None:
        """Turn to a new result; or, if one was only edited, stay where the user is."""
        document = self._document
        results = _results(document)
        knee = document.knee
        edited = (document.fit, knee and knee.knee, knee and knee.footprints, document.plan)
        sources = (*map(id, results.values()), *edited)
        if sources == self._sources:
            return
        fresh = [starts for starts, result in results.items() if result is not self._results.get(starts)]
        self._results = results
        self._sources = sources
        self._scenes = scenes_of(document.project, document.study, document.plan) if document.study else {}
        title = self.choice.currentText()
        self.choice.blockSignals(True)
        self.choice.clear()
        self.choice.addItems(list(self._scenes))
        self.choice.setCurrentIndex(max(self.choice.findText(title), 0))
        self.prefer(tuple(start for starts in fresh for start in starts))
        self.choice.blockSignals(False)
        if fresh or title not in self._scenes:
            self._open_scene()
        else:
            self._make_scene()
            self._pose()

    def _make_scene(self) -> None:
        self.scene = self._scenes[self.choice.currentText()]() if self._scenes else None
        if self.viewport:
            self.viewport.set_scene(self.scene)

    def _open_scene(self) -> None:
        self._make_scene()
        scene, dials = self.scene, self.scene.sliders if self.scene else []
        self.sliders, self._animated = (
            [LabelledSlider(each.name, each.low, each.high, each.step, each.unit) for each in dials],
            0,
        )
        self._slider_panel.fill(*self.sliders)
        self._slider_panel.setFixedHeight(
            sum(each.sizeHint().height() + 6 for each in self.sliders[:SLIDERS_SHOWN]) + 10 * bool(dials)
        )
        nothing = "There is nothing to show yet." * (scene is None)
        unseen, still = (
            nothing or NO_OPENGL * (self.viewport is None),
            nothing or "Nothing moves in this view." * (not dials),
        )
        self.animate_button.setChecked(False)
        for control, why_not in (
            (self.reset_button, nothing),
            (self.save_button, nothing),
            (self.animate_button, still),
            (self.bones_button, unseen),
            (self.picture_action, unseen),
            (self.animation_action, unseen or still),
        ):
            offer(control, why_not)
        for index, each in enumerate(self.view_buttons):
            each.setText(scene.compass.names[index] if scene else "")
            offer(each, unseen)
        self._follow("frame", self._document.frame)
        for slider in self.sliders:
            slider.moved.connect(self._slider_moved)
        if self.viewport:
            self.viewport.opacities = {}
        self._pose()
        if self.viewport and scene:
            self.viewport.look_from(scene.viewpoint)

    def _look_from(self, index: int) -> None:
        if self.viewport and self.scene:
            self.viewport.look_from(self.scene.compass.viewpoint(index))

    def _follow(self, kind: str, value: float) -> None:
        if self.scene and self.scene.follows == kind:
            self.sliders[0].set_value(value)

    def _slider_moved(self) -> None:
        self._animated = next((index for index, slider in enumerate(self.sliders) if slider is self.sender()), 0)
        self._pose(soon=True)

    def _animate(self) -> None:
        slider = self.sliders[self._animated].slider
        if not slider.minimum() <= slider.value() + self._direction <= slider.maximum():
            self._direction = -self._direction
        slider.setValue(slider.value() + self._direction)

    @property
    def _values(self) -> Array:
        return np.array([slider.value for slider in self.sliders])

    def _pose(self, *, soon: bool = False) -> None:
        """`soon` lets a slow scene follow when it can."""
        scene, values = self.scene, self._values
        if scene and scene.slow and soon:
            if not self._poser.busy:  # Starting again at each step of a fast slider, it would never finish.
                self._poser.request(lambda: (values, scene.posture(values)))
        else:
            self._poser.drop()
            self._show(scene.posture(values) if scene else Posture({}))
        if scene and scene.follows == "frame":
            self._document.show_frame(int(values[0]))
        elif scene and scene.follows == "flexion":
            self._document.flexion_changed.emit(values[0])

    def _catch_up(self, posed: tuple[Array, Posture]) -> None:
        self._show(posed[1])
        if not np.array_equal(posed[0], self._values):
            self._pose(soon=True)

    def _show(self, posture: Posture) -> None:
        if self.viewport:
            self.viewport.pose(posture)
        self.note.setText(posture.note)
        self.note.setVisible(bool(posture.note))
        if (style := f"color: {WARNING_COLOUR}; font-weight: bold" * posture.doubtful) != self.note.styleSheet():
            self.note.setStyleSheet(style)

    def _list_bones(self) -> None:
        self.bones_menu.clear()
        for name in self.viewport.actors if self.viewport else ():
            self._add_looks(self.bones_menu.addMenu(name.capitalize().replace("&", "&&")), name)
        add_action(self.bones_menu, "Show all", partial(self.set_opacities, None))

    def _pop_up(self, name: str, place: QPoint) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        if name:
            self._add_looks(menu, name)
        add_action(menu, "Show all", partial(self.set_opacities, None))
        menu.popup(place)

    def _add_looks(self, menu: QMenu, name: str) -> None:
        assert self.viewport
        alone = {other: float(other == name) for other in self.viewport.actors}
        for text, opacities in (
            ("Show", {name: 1.0}),
            ("Fade", {name: FADED}),
            ("Hide", {name: 0.0}),
            ("Isolate", alone),
        ):
            add_action(menu, text, partial(self.set_opacities, opacities))

    def set_opacities(self, opacities: dict[str, float] | None) -> None:
        if self.viewport:
            self.viewport.opacities = self.viewport.opacities | opacities if opacities else {}
            self._pose()

    def _picture(self) -> Array:
        assert self.viewport
        self._pose()
        return self.viewport.picture()

    def _save_animation(self) -> None:
        assert self.scene
        slider, dial = self.sliders[self._animated], self.scene.sliders[self._animated]
        recording.save_animation(self, self._jobs, self._picture, slider.set_value, dial.sweep())

    def _save_meshes(self) -> None:
        assert self.scene
        meshes = self.scene.posed(self.scene.posture(self._values))
        if folder := dialogs.choose_output_folder(self, "Choose a folder for the meshes"):
            self._jobs.start("Saving", lambda _: write_bones(folder, meshes))


def _results(document: Document) -> dict[tuple[str, ...], object]:
    """By how their scenes' titles start. Each changes when its result is made anew, but not when it is edited."""
    results: dict[tuple[str, ...], object] = {}
    if document.wrist and document.wrist.fit:
        results["Wrist:",] = document.wrist.fit.bones
    if document.tracking and document.tracking.track:
        results["Knee: the tracked", "Meshes:"] = document.tracking.track.covariances
    if (study := document.knee) and study.knee:
        results["Knee:",] = study.model.enlargement if study.model else study.knee.poses
    if (holder := document.wrist or document.research) and holder.model:
        results["Wrist model", "Synthetic"] = holder.model.shape
    if research := document.research:
        if research.segmentation and research.segmentation.surfaces:
            results["The segmented",] = research.segmentation.surfaces
        if research.loose_meshes:
            results["The opened",] = research.loose_meshes
    return results
