"""What VTK draws in the 3D view: each mesh, and the cube that names the sides."""

import numpy as np
import pyvista
from vtkmodules.vtkCommonCore import vtkDataArray
from vtkmodules.vtkRenderingAnnotation import vtkAnnotatedCubeActor

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.views.colours import UNPAINTED
from carpalknee_app.views.scene import Compass, Paint

CUBE_COLOUR = (0.35, 0.42, 0.52)
CUBE_FACES = ("XPlus", "XMinus", "YPlus", "YMinus", "ZPlus", "ZMinus")  # in the order of a compass's names


class MeshActor:
    """One mesh. A slider changes it many times a second, so VTK's arrays are written over wherever they can be."""

    def __init__(self, mesh: Mesh, colour: str) -> None:
        self.actor = pyvista.Actor(pyvista.DataSetMapper())
        self._mesh = mesh
        self._colour = colour
        self._load(mesh)

        surface = self.actor.prop
        surface.interpolation = "phong"
        surface.ambient = 0.12
        surface.specular = 0.15
        surface.specular_power = 20
        surface.color = colour

    def reshape(self, mesh: Mesh) -> None:
        before = self._mesh
        self._mesh = mesh
        if mesh is before:
            return
        if mesh.triangles is before.triangles:
            surface = self.actor.mapper.GetInput()
            _overwrite(surface.GetPoints().GetData(), mesh.points)
            _overwrite(surface.GetPointData().GetNormals(), mesh.point_normals)
        else:
            self._load(mesh)

    def paint(self, paint: Paint) -> None:
        mapper = self.actor.mapper
        scalars = mapper.GetInput().GetPointData().GetScalars()
        if scalars and mapper.scalar_range[1] == paint.limit:
            _overwrite(scalars, paint.values)
            return
        mapper.dataset.point_data.set_scalars(paint.values.copy(), "paint")
        mapper.lookup_table = pyvista.LookupTable("viridis", scalar_range=(0, paint.limit), nan_color=UNPAINTED)
        mapper.scalar_range = (0, paint.limit)
        mapper.color_mode = "map"

    def show(self, pose: Array, *, colour: str, opacity: float, is_painted: bool) -> None:
        self.actor.SetVisibility(opacity > 0)
        self.actor.GetProperty().SetOpacity(opacity)
        self.actor.GetMapper().SetScalarVisibility(is_painted)
        self.actor.SetUserMatrix(pyvista.vtkmatrix_from_array(pose))
        if colour != self._colour:
            self._colour = colour
            self.actor.prop.color = colour

    def _load(self, mesh: Mesh) -> None:
        # They are copies, since the next shape is written over them.
        surface = pyvista.PolyData.from_regular_faces(mesh.points.copy(), mesh.triangles, deep=True)
        surface.point_data.active_normals = mesh.point_normals.copy()
        self.actor.mapper.dataset = surface


def lines_actor() -> pyvista.Actor:
    actor = pyvista.Actor(pyvista.DataSetMapper())
    actor.prop.color = "white"
    actor.prop.lighting = False
    return actor


def compass_cube() -> vtkAnnotatedCubeActor:
    cube = vtkAnnotatedCubeActor()
    cube.GetCubeProperty().SetColor(*CUBE_COLOUR)
    cube.SetTextEdgesVisibility(0)
    return cube


def letter_cube(cube: vtkAnnotatedCubeActor, compass: Compass) -> None:
    """Each face gets its side's initial, upright as it is seen from that side."""
    for face, name in zip(CUBE_FACES, compass.names, strict=True):
        getattr(cube, f"Set{face}FaceText")(name[0])

    up_from_the_side, up_from_the_end = compass.ups
    side_turn = 180 if up_from_the_side[2] < 0 else 360  # At 0, VTK keeps the turn that it had.
    cube.SetXFaceTextRotation(side_turn)
    cube.SetYFaceTextRotation(side_turn)
    cube.SetZFaceTextRotation(90 if up_from_the_end[1] < 0 else -90)


def _overwrite(array: vtkDataArray, values: Array) -> None:
    np.asarray(array)[:] = values
    array.Modified()
