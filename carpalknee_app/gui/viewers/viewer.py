"""The 3D view's dock: a choice of scenes, their sliders, and what to show of them."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QMenu, QStackedWidget, QWidget

from carpalknee_app.arrays import Array
from carpalknee_app.gui.common import dialogs
from carpalknee_app.gui.common.document import Document
from carpalknee_app.gui.common.jobs import Jobs
from carpalknee_app.gui.common.latest import Latest
from carpalknee_app.gui.common.widgets import (
    LabelledSlider,
    add_action,
    column,
    first_need,
    menu_button,
    menu_text,
    offer,
    row,
    text_label,
    tight,
    tool_button,
)
from carpalknee_app.gui.viewers import recording
from carpalknee_app.gui.viewers.scene_choice import SceneChoice
from carpalknee_app.gui.viewers.scene_sliders import SceneSliders
from carpalknee_app.views.colours import WARNING_COLOUR
from carpalknee_app.views.scene import FADED, Posture, Scene
from carpalknee_app.workflows.views import write_view_meshes

if TYPE_CHECKING:
    from carpalknee_app.gui.viewers.viewport import Viewport

SIDES = 6  # to look from: both ways along each axis
WARNING_STYLE = f"color: {WARNING_COLOUR}; font-weight: bold"
NO_OPENGL = (
    "The 3D view needs OpenGL 3.2, which this computer does not offer just now. That is usual over Remote Desktop, "
    "or without a graphics driver. Everything else works, the reports' 3D pictures included."
)


class Viewer(QWidget):
    """It has a `viewport` only once that is started, and only where there is OpenGL."""

    def __init__(self, document: Document, jobs: Jobs) -> None:
        super().__init__()
        self._document = document
        self._jobs = jobs
        self._poser = Latest(self, self._catch_up)
        self.scene: Scene | None = None
        self.viewport: Viewport | None = None

        self.choice = SceneChoice(document)
        self.note = text_label()
        self._slider_panel = SceneSliders()
        self._make_buttons()
        self._make_stage()
        self._lay_out()

        self.choice.chosen.connect(self._open_scene)
        self.choice.edited.connect(self._update_scene)
        self._slider_panel.moved.connect(self._pose_soon)
        self.animate_button.toggled.connect(self._slider_panel.set_sweeping)
        self.bones_menu.aboutToShow.connect(self._list_bones)
        document.frame_changed.connect(partial(self._follow, "frame"))
        document.flexion_changed.connect(partial(self._follow, "flexion"))
        self._open_scene()

    @property
    def sliders(self) -> list[LabelledSlider]:
        return self._slider_panel.sliders

    def start_viewport(self, has_opengl: bool) -> None:
        if not has_opengl:
            self.message.setText(NO_OPENGL)
            return
        from carpalknee_app.gui.viewers.viewport import Viewport  # VTK is half of the start-up.

        self.viewport = Viewport()
        self.viewport.clicked.connect(self._document.bone_clicked)
        self.viewport.menu_asked.connect(self._pop_up, Qt.ConnectionType.QueuedConnection)
        self._stage.addWidget(self.viewport)
        self._stage.setCurrentWidget(self.viewport)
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
        self.choice.prefer(starts)

    def set_opacities(self, opacities: dict[str, float] | None) -> None:
        """Change those of some bones, or with None go back to the scene's own."""
        if self.viewport:
            self.viewport.opacities = (self.viewport.opacities | opacities) if opacities else {}
            self._pose()

    def _make_buttons(self) -> None:
        self.animate_button = tool_button("Animate", "Sweep the slider that was last moved to and fro")
        self.reset_button = tool_button(
            "Reset", "Return the sliders and the camera to where they began", self._open_scene
        )
        self.bones_button, self.bones_menu = menu_button(
            "Bones", "Hide, fade or isolate a bone. A right click on one does too"
        )
        self.view_buttons = [
            tool_button("", "Look from this side", partial(self._look_from, side)) for side in range(SIDES)
        ]
        for button in self.view_buttons:
            button.setAutoRaise(True)

        self.save_button, menu = menu_button("Save", "Save this view")
        self.picture_action = add_action(menu, "Picture…", self._save_picture)
        self.animation_action = add_action(menu, "Animation…", self._save_animation)
        self.meshes_action = add_action(menu, "Meshes…", self._save_meshes)

    def _make_stage(self) -> None:
        self.message = text_label("Starting the 3D view…")
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._stage = QStackedWidget()
        self._stage.addWidget(self.message)
        self._stage.setMinimumSize(200, 120)

    def _lay_out(self) -> None:
        top = row(self.choice, self.animate_button, self.bones_button, self.save_button)
        top.setStretchFactor(self.choice, 1)
        sides = tight(row(*self.view_buttons), margin=0, spacing=0)
        sides.addStretch()
        sides.addWidget(self.reset_button)
        layout = tight(column(top, self._stage, sides, self.note, self._slider_panel), margin=4, spacing=3)
        layout.setStretchFactor(self._stage, 1)
        self.setLayout(layout)

    def _make_scene(self) -> None:
        self.scene = self.choice.make_scene()
        if self.viewport:
            self.viewport.set_scene(self.scene)

    def _update_scene(self) -> None:
        """The sliders and the camera stay as they are."""
        self._make_scene()
        self._pose()

    def _open_scene(self) -> None:
        self._make_scene()
        scene = self.scene
        frame = self._document.frame if scene and scene.follows == "frame" else None
        self._slider_panel.set_sliders(scene.sliders if scene else [], first_value=frame)
        self.animate_button.setChecked(False)
        self._offer_controls()

        if self.viewport:
            self.viewport.opacities = {}
        self._pose()
        if self.viewport and scene:
            self.viewport.look_from(scene.viewpoint)

    def _offer_controls(self) -> None:
        nothing = first_need((self.scene, "There is nothing to show yet."))
        unseen = nothing or first_need((self.viewport, NO_OPENGL))
        still = nothing or first_need((self.sliders, "Nothing moves in this view."))
        offer(self.reset_button, nothing)
        offer(self.save_button, nothing)
        offer(self.animate_button, still)
        offer(self.bones_button, unseen)
        offer(self.picture_action, unseen)
        offer(self.animation_action, unseen or still)
        for side, button in enumerate(self.view_buttons):
            button.setText(self.scene.compass.names[side] if self.scene else "")
            offer(button, unseen)

    def _look_from(self, side: int) -> None:
        if self.viewport and self.scene:
            self.viewport.look_from(self.scene.compass.viewpoint(side))

    def _follow(self, kind: str, value: float) -> None:
        if self.scene and self.scene.follows == kind:
            self.sliders[0].set_value(value)

    def _pose(self) -> None:
        self._poser.drop()
        self._show(self.scene.posture(self._slider_panel.values) if self.scene else Posture({}))
        self._share_slider()

    def _pose_soon(self) -> None:
        """A slow scene is posed on another thread, and follows its slider when it can."""
        scene = self.scene
        if not (scene and scene.slow):
            self._pose()
            return
        if not self._poser.busy:  # Starting again at each step of a fast slider, it would never finish.
            values = self._slider_panel.values
            self._poser.request(lambda: (values, scene.posture(values)))
        self._share_slider()

    def _catch_up(self, posed: tuple[Array, Posture]) -> None:
        values, posture = posed
        self._show(posture)
        if not np.array_equal(values, self._slider_panel.values):
            self._pose_soon()

    def _share_slider(self) -> None:
        """The player and the plots move with it."""
        match self.scene:
            case Scene(follows="frame"):
                self._document.show_frame(int(self.sliders[0].value))
            case Scene(follows="flexion"):
                self._document.flexion_changed.emit(self.sliders[0].value)

    def _show(self, posture: Posture) -> None:
        if self.viewport:
            self.viewport.pose(posture)
        self.note.setText(posture.note)
        self.note.setVisible(bool(posture.note))
        style = WARNING_STYLE if posture.doubtful else ""
        if style != self.note.styleSheet():  # Setting one is slow, even if it is the same.
            self.note.setStyleSheet(style)

    @property
    def _bone_names(self) -> list[str]:
        return list(self.viewport.actors) if self.viewport else []

    def _list_bones(self) -> None:
        self.bones_menu.clear()
        for name in self._bone_names:
            self._add_opacities(self.bones_menu.addMenu(menu_text(name.capitalize())), name)
        add_action(self.bones_menu, "Show all", partial(self.set_opacities, None))

    def _pop_up(self, name: str, place: QPoint) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        if name:
            self._add_opacities(menu, name)
        add_action(menu, "Show all", partial(self.set_opacities, None))
        menu.popup(place)

    def _add_opacities(self, menu: QMenu, name: str) -> None:
        alone = dict.fromkeys(self._bone_names, 0.0) | {name: 1.0}
        add_action(menu, "Show", partial(self.set_opacities, {name: 1.0}))
        add_action(menu, "Fade", partial(self.set_opacities, {name: FADED}))
        add_action(menu, "Hide", partial(self.set_opacities, {name: 0.0}))
        add_action(menu, "Isolate", partial(self.set_opacities, alone))

    def _picture(self) -> Array:
        assert self.viewport
        self._pose()
        return self.viewport.picture()

    def _save_picture(self) -> None:
        recording.save_picture(self, self._jobs, self._picture())

    def _save_animation(self) -> None:
        project = self._document.project
        scene = self.scene
        assert scene
        animated = self._slider_panel.last_moved
        recording.save_animation(
            self,
            self._jobs,
            values=scene.sliders[animated].sweep(),
            go_to=self.sliders[animated].set_value,
            grab=self._picture,
            is_unchanged=lambda: self._document.project is project and self.scene is scene,
        )

    def _save_meshes(self) -> None:
        assert self.scene
        meshes = self.scene.posed(self.scene.posture(self._slider_panel.values))
        if folder := dialogs.choose_output_folder(self, "Choose a folder for the meshes"):
            self._jobs.start("Saving", lambda _: write_view_meshes(folder, meshes))
