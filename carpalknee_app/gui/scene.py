"""Bones in 3D."""

import numpy as np
import pyvista
from PySide6.QtCore import QEvent, QObject, QPointF, Qt, Signal
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QApplication, QWidget
from pyvistaqt import QtInteractor
from vtkmodules.vtkRenderingCore import vtkCellPicker

from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.gui.exhibit import Exhibit, Paint, Posture
from carpalknee_app.gui.widgets import column
from carpalknee_app.report.colours import BONE_COLOURS, WARNING_COLOUR

BACKGROUND, BACKGROUND_TOP = "#141a22", "#2b3644"
FADED = 0.35


class Scene(QWidget):
    clicked = Signal(object)  # the point of the exhibit's clickable bone

    def __init__(self) -> None:
        super().__init__()
        # Multisampling cuts the frame rate to a third where OpenGL runs in software.
        self.plotter = QtInteractor(self, auto_update=False, multi_samples=0)
        self.plotter.setAcceptDrops(False)
        self.plotter.set_background(BACKGROUND, top=BACKGROUND_TOP)
        self.plotter.installEventFilter(self)
        self.actors: dict[str, pyvista.Actor] = {}
        self._clickable, self._pressed_at = "", QPointF()
        layout = column(self.plotter)
        layout.setContentsMargins(0, 0, 0, 0)
        self.setLayout(layout)
        self.setMinimumSize(240, 200)

    def set_exhibit(self, exhibit: Exhibit | None) -> None:
        self.plotter.scalar_bars.clear()
        self.plotter.renderer.RemoveAllViewProps()
        self.actors, self._clickable = {}, exhibit.clickable if exhibit else ""
        self.plotter.setCursor(Qt.CursorShape.CrossCursor if self._clickable else Qt.CursorShape.ArrowCursor)
        if exhibit is None:
            return
        for name, mesh in exhibit.meshes.items():
            self._reshape(name, mesh)
            self.actors[name].prop.opacity = FADED if name in exhibit.faded else 1.0
        if exhibit.lines is not None:
            lifted = exhibit.lines.reshape(-1, 3) + 0.5 * np.array(exhibit.viewpoint[0])
            lines = pyvista.Actor(pyvista.DataSetMapper(pyvista.line_segments_from_points(lifted)))
            lines.prop.color, lines.prop.lighting = "white", False
            self.plotter.renderer.AddActor(lines)

    def _reshape(self, name: str, mesh: Mesh) -> None:
        surface = pyvista.PolyData.from_regular_faces(mesh.points, mesh.triangles, deep=True)
        surface.point_data.active_normals = mesh.point_normals
        if name not in self.actors:
            actor = self.actors[name] = pyvista.Actor(pyvista.DataSetMapper())
            actor.prop.interpolation, actor.prop.ambient = "phong", 0.12
            actor.prop.specular, actor.prop.specular_power = 0.15, 20
            self.plotter.renderer.AddActor(actor)
        self.actors[name].mapper.dataset = surface

    def _paint(self, name: str, paint: Paint) -> None:
        mapper = self.actors[name].mapper
        mapper.dataset.point_data.set_scalars(paint.values, "paint")
        mapper.lookup_table = pyvista.LookupTable(
            "viridis", scalar_range=(0, paint.limit), nan_color=BONE_COLOURS[name]
        )
        mapper.scalar_range, mapper.scalar_visibility, mapper.color_mode = (0, paint.limit), True, "map"
        if paint.title not in self.plotter.scalar_bars:
            self.plotter.add_scalar_bar(
                paint.title, mapper=mapper, color="white", n_labels=2, fmt="%g", position_x=0.15, position_y=0.88,
                width=0.7, height=0.07, title_font_size=13, label_font_size=12, render=False,
            )  # fmt: skip

    def pose(self, posture: Posture) -> None:
        for name, mesh in posture.shapes.items():
            self._reshape(name, mesh)
        for name, paint in posture.paints.items():
            self._paint(name, paint)
        for name, actor in self.actors.items():
            actor.user_matrix = posture.poses.get(name, np.eye(4))
            actor.prop.color = WARNING_COLOUR if name in posture.marked else BONE_COLOURS[name]
        self.plotter.renderer.ResetCameraClippingRange()
        self.plotter.interactor.update()

    def look_at(self, exhibit: Exhibit) -> None:
        # A grid lies over its sites only in a parallel view.
        self.plotter.camera.parallel_projection = exhibit.lines is not None
        self.plotter.view_vector(*exhibit.viewpoint, render=False)
        self.plotter.camera.zoom(1.25 if exhibit.lines is not None else 1.05)
        self.plotter.interactor.update()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """A left click picks a point. A drag only turns the camera."""
        if isinstance(event, QMouseEvent) and event.button() == Qt.MouseButton.LeftButton and self._clickable:
            if event.type() != QEvent.Type.MouseButtonRelease:
                self._pressed_at = event.position()
            elif (event.position() - self._pressed_at).manhattanLength() < QApplication.startDragDistance():
                self._pick(event.position())
        return False

    def _pick(self, position: QPointF) -> None:
        picker, density = vtkCellPicker(), self.plotter.devicePixelRatioF()
        picker.SetTolerance(1e-6)
        picker.PickFromListOn()
        picker.AddPickList(self.actors[self._clickable])
        if picker.Pick(
            density * position.x(), density * (self.plotter.height() - 1 - position.y()), 0, self.plotter.renderer
        ):
            self.clicked.emit(np.array(picker.GetPickPosition()))
