"""Any mesh, made into a body that the rigid solver can draw."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from carpalknee_app.geometry.cut_end import cut_end
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.resampling import clustered, evenly_meshed, smooth_fields
from carpalknee_app.geometry.transforms import shift, unit
from carpalknee_app.xray.rendering.body import CORTEX, Body
from carpalknee_app.xray.rendering.silhouette import Silhouette
from carpalknee_app.xray.solver.view import CutEnd

TRIANGLES = 5000  # enough for a bone's projection
METAL_CELLS = 35  # along an implant's radius: fine enough to keep its sharp edges
CORTEX_MODES = 5  # smooth changes in its thickness, as from a shaft to a joint
CORTEX_SCATTER = 0.6  # mm: the standard deviation of each
SWELLING = 0.1  # mm by which a mesh may be too large or too small all round

# A cut face is flat, with a sharp rim, and at the far end of its bone.
FLAT_COSINE = 0.985  # within 10 degrees of the end's mean normal
LEAST_FLAT_AREA = 50.0  # mm^2
LEAST_FLAT_SHARE = 0.3  # of the last 2 mm
LEAST_LENGTH = 1.25  # of the mesh, in its own radii
END_STRIDE = 4  # faces: only the end's nearest edge is wanted


@dataclass(frozen=True, eq=False)
class Part:
    """A mesh, and the bodies that may stand for it. Those are about its centroid."""

    mesh: Mesh

    @cached_property
    def radius(self) -> float:
        """The surface's root mean square distance from the centroid."""
        squares = ((self.mesh.face_centres - self.mesh.centroid) ** 2).sum(1)
        return float(np.sqrt(np.average(squares, weights=self.mesh.areas)))

    @cached_property
    def centred(self) -> Mesh:
        return self.mesh.moved(shift(-self.mesh.centroid))

    @cached_property
    def bone(self) -> Body:
        spacing = np.sqrt(4 * self.mesh.areas.sum() / TRIANGLES)
        mesh = evenly_meshed(self.centred, spacing)
        return Body(
            mesh,
            modes=SWELLING * mesh.point_normals[None],
            cortex=np.full(len(mesh.points), CORTEX),
            cortex_modes=CORTEX_SCATTER * smooth_fields(mesh, CORTEX_MODES),
            zooms=True,
        )

    @cached_property
    def metal(self) -> Body:
        return Silhouette.rigid(clustered(self.centred, self.radius / METAL_CELLS))

    @cached_property
    def end(self) -> CutEnd | None:
        """Where the scan cut the bone off, if it did."""
        mesh = self.bone.mesh
        faces = cut_end(mesh)
        areas = mesh.areas[faces]
        normals = mesh.face_normals[faces]
        onwards = unit(areas @ normals)

        flat_area = areas @ (normals @ onwards > FLAT_COSINE)
        is_flat = flat_area > max(LEAST_FLAT_SHARE * areas.sum(), LEAST_FLAT_AREA)
        is_long = np.ptp(mesh.points @ onwards) > LEAST_LENGTH * self.radius
        if is_flat and is_long:
            return CutEnd(mesh.face_centres[faces][::END_STRIDE], onwards)
        return None
