"""Bones in 3D."""

import numpy as np
import pyvista
from PySide6.QtWidgets import QWidget
from pyvistaqt import QtInteractor

from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.gui.exhibits import Posture, Viewpoint
from carpalknee_app.gui.widgets import column
from carpalknee_app.report.colours import BONE_COLOURS

BACKGROUND, BACKGROUND_TOP = "#141a22", "#2b3644"
WARNING_COLOUR = "#E0243C"


class Scene(QWidget):
    def __init__(self) -> None:
        super().__init__()
        # Multisampling cuts the frame rate to a third where OpenGL runs in software.
        self.plotter = QtInteractor(self, auto_update=False, multi_samples=0)
        self.plotter.setAcceptDrops(False)
        self.plotter.set_background(BACKGROUND, top=BACKGROUND_TOP)
        self.actors: dict[str, pyvista.Actor] = {}
        layout = column(self.plotter)
        layout.setContentsMargins(0, 0, 0, 0)
        self.setLayout(layout)
        self.setMinimumSize(240, 200)

    def set_meshes(self, meshes: dict[str, Mesh]) -> None:
        for actor in self.actors.values():
            self.plotter.renderer.RemoveActor(actor)
        self.actors = {}
        for name, mesh in meshes.items():
            self._reshape(name, mesh)

    def _reshape(self, name: str, mesh: Mesh) -> None:
        surface = pyvista.PolyData.from_regular_faces(mesh.points, mesh.triangles, deep=True)
        surface.point_data.active_normals = mesh.point_normals
        if name not in self.actors:
            actor = self.actors[name] = pyvista.Actor(pyvista.DataSetMapper())
            actor.prop.interpolation, actor.prop.ambient = "phong", 0.12
            actor.prop.specular, actor.prop.specular_power = 0.15, 20
            self.plotter.renderer.AddActor(actor)
        self.actors[name].mapper.dataset = surface

    def pose(self, posture: Posture) -> None:
        for name, mesh in posture.shapes.items():
            self._reshape(name, mesh)
        for name, actor in self.actors.items():
            actor.user_matrix = posture.poses.get(name, np.eye(4))
            actor.prop.color = WARNING_COLOUR if name in posture.marked else BONE_COLOURS[name]
        self.plotter.renderer.ResetCameraClippingRange()
        self.plotter.interactor.update()

    def look_from(self, viewpoint: Viewpoint) -> None:
        self.plotter.view_vector(*viewpoint, render=False)
        self.plotter.interactor.update()
