"""Bones in 3D."""

import numpy as np
import pyvista
from PySide6.QtCore import QEvent, QObject, QPointF, Qt, QTimer, Signal
from PySide6.QtGui import QHelpEvent, QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QApplication, QToolTip, QWidget
from pyvistaqt import QtInteractor
from vtkmodules.vtkRenderingAnnotation import vtkAnnotatedCubeActor
from vtkmodules.vtkRenderingCore import vtkCellPicker

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.gui.common.widgets import column, tight
from carpalknee_app.views.colours import UNPAINTED, WARNING_COLOUR, colour_of
from carpalknee_app.views.scene import FADED, Paint, Posture, Scene, Viewpoint

BACKGROUND, BACKGROUND_TOP = "#141a22", "#2b3644"
FIRST_DRAWING = 90  # ms after a new scene or layout
FACES = ("XPlus", "XMinus", "YPlus", "YMinus", "ZPlus", "ZMinus")
# Degrees of azimuth and elevation, and a factor of zoom.
CAMERA_KEYS = {
    Qt.Key.Key_Left: (10, 0, 1.0), Qt.Key.Key_Right: (-10, 0, 1.0), Qt.Key.Key_Up: (0, -10, 1.0),
    Qt.Key.Key_Down: (0, 10, 1.0), Qt.Key.Key_Plus: (0, 0, 1.15), Qt.Key.Key_Minus: (0, 0, 0.87),
}  # fmt: skip


class Viewport(QWidget):
    clicked = Signal(str, object)  # the scene's clickable bone, and a point of it
    menu_asked = Signal(str, object)  # a bone's name or nothing, and the place on the screen

    def __init__(self) -> None:
        super().__init__()
        # Multisampling cuts the frame rate to a third where OpenGL runs in software.
        self.plotter = QtInteractor(self, auto_update=False, multi_samples=0)
        self.plotter.setAcceptDrops(False)
        self.plotter.setAccessibleName("3D view. The arrow keys turn it, and plus and minus zoom.")
        self.plotter.set_background(BACKGROUND, top=BACKGROUND_TOP)
        self.plotter.installEventFilter(self)
        self.actors: dict[str, pyvista.Actor] = {}
        self.opacities: dict[str, float] = {}  # the user's, which outrank the scene's
        self._meshes: dict[str, Mesh] = {}
        self._colours: dict[str, str] = {}
        self._scene: Scene | None = None
        self._lines, self._pressed_at = pyvista.Actor(pyvista.DataSetMapper()), QPointF()
        self._lines.prop.color, self._lines.prop.lighting = "white", False
        self._cube = vtkAnnotatedCubeActor()
        self._cube.GetCubeProperty().SetColor(0.35, 0.42, 0.52)
        self._cube.SetTextEdgesVisibility(0)
        self.plotter.add_orientation_widget(self._cube, viewport=(0, 0, 0.14, 0.18))
        self.setLayout(tight(column(self.plotter)))
        self._resume = QTimer(self, singleShot=True, interval=FIRST_DRAWING)
        self._resume.timeout.connect(self._draw_again)

    def shut_down(self) -> None:
        self._resume.stop()
        self.plotter.close()

    def draw_later(self) -> None:
        """When the panels change at the same moment, the drawing waits for a turn of its own."""
        if not self._resume.isActive():
            self.plotter.renderer.DrawOff()
            self._resume.start()

    def set_scene(self, scene: Scene | None) -> None:
        self._scene, meshes, renderer = scene, scene.meshes if scene else {}, self.plotter.renderer
        self.draw_later()
        for title in list(self.plotter.scalar_bars.keys()):
            self.plotter.remove_scalar_bar(title, render=False)
        for name in [name for name in self.actors if name not in meshes]:
            renderer.RemoveActor(self.actors.pop(name))
            del self._meshes[name]
        renderer.RemoveActor(self._lines)
        self.plotter.setCursor(Qt.CursorShape.CrossCursor if scene and scene.clickable else Qt.CursorShape.ArrowCursor)
        self._cube.SetVisibility(scene is not None)
        if scene is None:
            return
        for name, mesh in meshes.items():
            self._reshape(name, mesh)
        for face, name in zip(FACES, scene.compass.names, strict=True):
            getattr(self._cube, f"Set{face}FaceText")(name[0])
        upturned = 180 if scene.compass.ups[0][2] < 0 else 360  # At 0, VTK keeps the turn that it had.
        self._cube.SetXFaceTextRotation(upturned)
        self._cube.SetYFaceTextRotation(upturned)
        self._cube.SetZFaceTextRotation(90 if scene.compass.ups[1][1] < 0 else -90)
        if scene.lines is not None:
            lifted = scene.lines.reshape(-1, 3) + 0.5 * np.array(scene.viewpoint[0])
            self._lines.mapper.dataset = pyvista.line_segments_from_points(lifted)
            renderer.AddActor(self._lines)

    def _reshape(self, name: str, mesh: Mesh) -> None:
        before, self._meshes[name] = self._meshes.get(name), mesh
        if before is mesh:
            return
        if before is None:
            actor = self.actors[name] = pyvista.Actor(pyvista.DataSetMapper())
            actor.prop.interpolation, actor.prop.ambient = "phong", 0.12
            actor.prop.specular, actor.prop.specular_power = 0.15, 20
            actor.prop.color = self._colours[name] = colour_of(name)
            self.plotter.renderer.AddActor(actor)
        mapper = self.actors[name].mapper
        if before is not None and before.triangles is mesh.triangles:
            surface = mapper.GetInput()
            for array, values in (
                (surface.GetPoints().GetData(), mesh.points),
                (surface.GetPointData().GetNormals(), mesh.point_normals),
            ):
                np.asarray(array)[:] = values
                array.Modified()
        else:
            # They are copies, since the next shape is written over them.
            surface = pyvista.PolyData.from_regular_faces(mesh.points.copy(), mesh.triangles, deep=True)
            surface.point_data.active_normals = mesh.point_normals.copy()
            mapper.dataset = surface

    def _paint(self, name: str, paint: Paint) -> None:
        mapper = self.actors[name].mapper
        if (shown := mapper.GetInput().GetPointData().GetScalars()) and mapper.scalar_range[1] == paint.limit:
            np.asarray(shown)[:] = paint.values
            shown.Modified()
        else:
            mapper.dataset.point_data.set_scalars(paint.values.copy(), "paint")
            mapper.lookup_table = pyvista.LookupTable("viridis", scalar_range=(0, paint.limit), nan_color=UNPAINTED)
            mapper.scalar_range, mapper.color_mode = (0, paint.limit), "map"
        if paint.title not in self.plotter.scalar_bars:
            self.plotter.add_scalar_bar(
                paint.title, mapper=mapper, color="white", n_labels=2, fmt="%g", position_x=0.68, position_y=0.04,
                width=0.28, height=0.08, title_font_size=12, label_font_size=11, render=False,
            )  # fmt: skip

    def pose(self, posture: Posture) -> None:
        for name, mesh in posture.shapes.items():
            self._reshape(name, mesh)
        for name, paint in posture.paints.items():
            self._paint(name, paint)
        for name, actor in self.actors.items() if self._scene else ():
            assert self._scene
            opacity = self.opacities.get(name, FADED if name in self._scene.faded else 1.0)
            actor.SetVisibility(opacity > 0 and (name in self._scene.meshes or name in posture.shapes))
            actor.GetProperty().SetOpacity(opacity)
            actor.GetMapper().SetScalarVisibility(name in posture.paints)
            actor.SetUserMatrix(pyvista.vtkmatrix_from_array(posture.poses.get(name, np.eye(4))))
            if (colour := WARNING_COLOUR if name in posture.marked else colour_of(name)) != self._colours[name]:
                actor.prop.color = self._colours[name] = colour
        self._redraw()

    def look_from(self, viewpoint: Viewpoint) -> None:
        # A grid lies over its sites only in a parallel view.
        gridded = self._scene is not None and self._scene.lines is not None
        camera = self.plotter.renderer.GetActiveCamera()  # pyvista's own ways draw the viewport, even when told not to.
        camera.SetParallelProjection(gridded)
        camera.SetFocalPoint(0, 0, 0)
        camera.SetPosition(*viewpoint[0])
        camera.SetViewUp(*viewpoint[1])
        camera.SetViewAngle(30)
        self.plotter.renderer.ResetCamera()
        self.plotter.camera_set = True
        camera.Zoom(1.25 if gridded else 1.15)
        self._redraw()

    def _redraw(self) -> None:
        self.plotter.renderer.ResetCameraClippingRange()
        self.plotter.interactor.update()

    def _draw_again(self) -> None:
        self.plotter.renderer.DrawOn()
        self._redraw()

    def picture(self) -> Array:
        self._draw_again()
        self.plotter.ren_win.Render()
        return np.array(self.plotter.screenshot(return_img=True))

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """A click picks a point or opens the menu, where a drag turns the camera. VTK's own keys are kept from it."""
        if isinstance(event, QHelpEvent):
            QToolTip.showText(event.globalPos(), self.bone_at(QPointF(event.pos()))[0].capitalize(), self)
            return True
        if isinstance(event, QKeyEvent) and event.type() != QEvent.Type.ShortcutOverride:
            if event.type() == QEvent.Type.KeyPress and (move := CAMERA_KEYS.get(Qt.Key(event.key()))):
                camera = self.plotter.renderer.GetActiveCamera()
                camera.Azimuth(move[0])
                camera.Elevation(move[1])
                camera.OrthogonalizeViewUp()
                camera.Zoom(move[2])
                self._redraw()
            return event.key() not in (Qt.Key.Key_Tab, Qt.Key.Key_Backtab)
        if isinstance(event, QMouseEvent) and event.button() != Qt.MouseButton.NoButton:
            if event.type() != QEvent.Type.MouseButtonRelease:
                self._pressed_at = event.position()
            elif (event.position() - self._pressed_at).manhattanLength() < QApplication.startDragDistance():
                self._click(event)
        return False

    def _click(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.RightButton:
            self.menu_asked.emit(self.bone_at(event.position())[0], event.globalPosition().toPoint())
        elif self._scene and self._scene.clickable:
            name, point = self.bone_at(event.position(), self._scene.clickable)
            if name:
                self.clicked.emit(name, point)

    def bone_at(self, position: QPointF, only: str = "") -> tuple[str, Array]:
        picker, density = vtkCellPicker(), self.plotter.devicePixelRatioF()
        picker.SetTolerance(1e-6)
        picker.PickFromListOn()
        for actor in [self.actors[only]] if only else self.actors.values():
            picker.AddPickList(actor)
        picker.Pick(
            density * position.x(), density * (self.plotter.height() - 1 - position.y()), 0, self.plotter.renderer
        )
        return next((name for name, actor in self.actors.items() if actor is picker.GetActor()), ""), np.array(
            picker.GetPickPosition()
        )
