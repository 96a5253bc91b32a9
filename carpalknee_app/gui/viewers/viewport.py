"""Bones in 3D."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pyvista
from PySide6.QtCore import QEvent, QObject, QPointF, Qt, QTimer, Signal
from PySide6.QtGui import QHelpEvent, QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QToolTip, QWidget
from pyvistaqt import QtInteractor
from vtkmodules.vtkRenderingCore import vtkCellPicker

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.gui.common.widgets import column, is_click, plain_tip, tight
from carpalknee_app.gui.viewers.actors import MeshActor, compass_cube, letter_cube, lines_actor
from carpalknee_app.views.colours import WARNING_COLOUR, colour_of
from carpalknee_app.views.scene import FADED, Paint, Posture, Scene, Viewpoint

BACKGROUND = "#141a22"
BACKGROUND_TOP = "#2b3644"
CUBE_CORNER = (0, 0, 0.14, 0.18)  # left, bottom, right and top, as shares of the view
FIRST_DRAWING = 90  # ms after a new scene or layout
LINE_LIFT = 0.5  # mm towards the eye, so that the bone does not hide a line that lies on it
VIEW_ANGLE = 30  # degrees
ZOOM = 1.15  # VTK frames the bones' bounding sphere, which leaves them small.
PARALLEL_ZOOM = 1.25
PICK_TOLERANCE = 1e-6  # of the view's diagonal


class CameraMove(NamedTuple):
    azimuth: float = 0  # degrees
    elevation: float = 0  # degrees
    zoom: float = 1.0


CAMERA_KEYS = {
    Qt.Key.Key_Left: CameraMove(azimuth=10),
    Qt.Key.Key_Right: CameraMove(azimuth=-10),
    Qt.Key.Key_Up: CameraMove(elevation=-10),
    Qt.Key.Key_Down: CameraMove(elevation=10),
    Qt.Key.Key_Plus: CameraMove(zoom=1.15),
    Qt.Key.Key_Minus: CameraMove(zoom=0.87),
}


class Viewport(QWidget):
    clicked = Signal(str, object)  # the scene's clickable bone, and a point of it
    menu_asked = Signal(str, object)  # a bone's name or nothing, and the place on the screen

    def __init__(self) -> None:
        super().__init__()
        self.opacities: dict[str, float] = {}  # the user's, which outrank the scene's
        self._scene: Scene | None = None
        self._meshes: dict[str, MeshActor] = {}
        self._pressed_at = QPointF()

        # Multisampling cuts the frame rate to a third where OpenGL runs in software.
        self.plotter = QtInteractor(self, auto_update=False, multi_samples=0)
        self.plotter.setAcceptDrops(False)
        self.plotter.setAccessibleName("3D view. The arrow keys turn it, and plus and minus zoom.")
        self.plotter.set_background(BACKGROUND, top=BACKGROUND_TOP)
        self.plotter.installEventFilter(self)
        self._lines = lines_actor()
        self._cube = compass_cube()
        self.plotter.add_orientation_widget(self._cube, viewport=CUBE_CORNER)
        self.setLayout(tight(column(self.plotter)))

        self._resume = QTimer(self, singleShot=True, interval=FIRST_DRAWING)
        self._resume.timeout.connect(self._draw_again)

    @property
    def actors(self) -> dict[str, pyvista.Actor]:
        return {name: mesh.actor for name, mesh in self._meshes.items()}

    def shut_down(self) -> None:
        self._resume.stop()
        self.plotter.close()

    def draw_later(self) -> None:
        """When the panels change at the same moment, the drawing waits for a turn of its own."""
        if not self._resume.isActive():
            self.plotter.renderer.DrawOff()
            self._resume.start()

    def set_scene(self, scene: Scene | None) -> None:
        self._scene = scene
        self.draw_later()
        self._clear(keep=scene.meshes if scene else {})
        self.plotter.setCursor(Qt.CursorShape.CrossCursor if scene and scene.clickable else Qt.CursorShape.ArrowCursor)
        self._cube.SetVisibility(scene is not None)
        if scene is None:
            return
        for name, mesh in scene.meshes.items():
            self._set_mesh(name, mesh)
        letter_cube(self._cube, scene.compass)
        if scene.lines is not None:
            self._add_lines(scene.lines, scene.viewpoint)

    def pose(self, posture: Posture) -> None:
        for name, mesh in posture.shapes.items():
            self._set_mesh(name, mesh)
        for name, paint in posture.paints.items():
            self._paint(name, paint)
        for name, shown in self._meshes.items():
            shown.show(
                posture.poses.get(name, np.eye(4)),
                colour=WARNING_COLOUR if name in posture.marked else colour_of(name),
                opacity=self._opacity(name, posture),
                is_painted=name in posture.paints,
            )
        self._redraw()

    def look_from(self, viewpoint: Viewpoint) -> None:
        towards_eye, up = viewpoint
        # A grid lies over its sites only in a parallel view.
        is_parallel = self._scene is not None and self._scene.lines is not None
        camera = self.plotter.renderer.GetActiveCamera()  # pyvista's own ways draw the viewport, even when told not to.
        camera.SetParallelProjection(is_parallel)
        camera.SetFocalPoint(0, 0, 0)
        camera.SetPosition(*towards_eye)
        camera.SetViewUp(*up)
        camera.SetViewAngle(VIEW_ANGLE)
        self.plotter.renderer.ResetCamera()
        self.plotter.camera_set = True
        camera.Zoom(PARALLEL_ZOOM if is_parallel else ZOOM)
        self._redraw()

    def picture(self) -> Array:
        self._draw_again()
        self.plotter.ren_win.Render()
        return np.array(self.plotter.screenshot(return_img=True))

    def bone_at(self, position: QPointF, only: str = "") -> tuple[str, Array]:
        """The name of the bone that shows there, or nothing, and the point of it. `only` sees through the others."""
        actors = {only: self.actors[only]} if only else self.actors
        picker = vtkCellPicker()
        picker.SetTolerance(PICK_TOLERANCE)
        picker.PickFromListOn()
        for actor in actors.values():
            picker.AddPickList(actor)

        density = self.plotter.devicePixelRatioF()
        from_bottom = self.plotter.height() - 1 - position.y()
        picker.Pick(density * position.x(), density * from_bottom, 0, self.plotter.renderer)
        picked = next((name for name, actor in actors.items() if actor is picker.GetActor()), "")
        return picked, np.array(picker.GetPickPosition())

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """A click picks a point or opens the menu, where a drag turns the camera. VTK's own keys are kept from it."""
        if isinstance(event, QHelpEvent):
            name, _ = self.bone_at(QPointF(event.pos()))
            QToolTip.showText(event.globalPos(), plain_tip(name.capitalize()), self)
            return True
        if isinstance(event, QKeyEvent) and event.type() != QEvent.Type.ShortcutOverride:
            self._move_camera(event)
            return event.key() not in (Qt.Key.Key_Tab, Qt.Key.Key_Backtab)
        if isinstance(event, QMouseEvent) and event.button() != Qt.MouseButton.NoButton:
            if event.type() != QEvent.Type.MouseButtonRelease:
                self._pressed_at = event.position()
            elif is_click(self._pressed_at, event.position()):
                self._click(event)
        return False

    def _clear(self, *, keep: Collection[str]) -> None:
        renderer = self.plotter.renderer
        for title in list(self.plotter.scalar_bars.keys()):
            self.plotter.remove_scalar_bar(title, render=False)
        for name in self._meshes.keys() - keep:
            renderer.RemoveActor(self._meshes.pop(name).actor)
        renderer.RemoveActor(self._lines)

    def _set_mesh(self, name: str, mesh: Mesh) -> None:
        if name in self._meshes:
            self._meshes[name].reshape(mesh)
        else:
            self._meshes[name] = MeshActor(mesh, colour_of(name))
            self.plotter.renderer.AddActor(self._meshes[name].actor)

    def _add_lines(self, lines: Array, viewpoint: Viewpoint) -> None:
        towards_eye, _ = viewpoint
        lifted = lines.reshape(-1, 3) + LINE_LIFT * np.array(towards_eye)
        self._lines.mapper.dataset = pyvista.line_segments_from_points(lifted)
        self.plotter.renderer.AddActor(self._lines)

    def _paint(self, name: str, paint: Paint) -> None:
        self._meshes[name].paint(paint)
        if paint.title in self.plotter.scalar_bars:
            return
        self.plotter.add_scalar_bar(
            paint.title,
            mapper=self._meshes[name].actor.mapper,
            color="white",
            n_labels=2,
            fmt="%g",
            position_x=0.68,
            position_y=0.04,
            width=0.28,
            height=0.08,
            title_font_size=12,
            label_font_size=11,
            render=False,
        )

    def _opacity(self, name: str, posture: Posture) -> float:
        """A mesh that only an earlier posture had is hidden."""
        scene = self._scene
        if scene is None or not (name in scene.meshes or name in posture.shapes):
            return 0.0
        return self.opacities.get(name, FADED if name in scene.faded else 1.0)

    def _redraw(self) -> None:
        self.plotter.renderer.ResetCameraClippingRange()
        self.plotter.interactor.update()

    def _draw_again(self) -> None:
        self.plotter.renderer.DrawOn()
        self._redraw()

    def _move_camera(self, event: QKeyEvent) -> None:
        move = CAMERA_KEYS.get(Qt.Key(event.key()))
        if move is None or event.type() != QEvent.Type.KeyPress:
            return
        camera = self.plotter.renderer.GetActiveCamera()
        camera.Azimuth(move.azimuth)
        camera.Elevation(move.elevation)
        camera.OrthogonalizeViewUp()
        camera.Zoom(move.zoom)
        self._redraw()

    def _click(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.RightButton:
            name, _ = self.bone_at(event.position())
            self.menu_asked.emit(name, event.globalPosition().toPoint())
        elif self._scene and self._scene.clickable:
            name, point = self.bone_at(event.position(), only=self._scene.clickable)
            if name:
                self.clicked.emit(name, point)
