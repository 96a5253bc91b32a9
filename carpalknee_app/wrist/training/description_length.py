"""Refining correspondence across the group by minimum description length (section III).

Each subject's points slide over its own surface, so that the group's shapes take fewer numbers to describe.
The length is the usual smooth form of it: the sum over modes of log(1 + variance / noise).
"""

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.relaxation import point_normals, unfolded
from carpalknee_app.geometry.surface import Surface
from carpalknee_app.wrist.anatomy.bones import POINTS_PER_BONE, bone_mesh, bone_sphere
from carpalknee_app.wrist.training.correspondence import smoothed

NOISE = 0.3**2 * POINTS_PER_BONE  # mm^2: a mode that moves the points less than 0.3 mm is hardly worth describing
WIDTHS = (0.5, 0.5, 0.3, 0.3, 0.2, 0.2)  # of the smoothing that keeps the slides from folding the mesh


def description_length(shapes: Array) -> float:
    """Of one bone's (S, 1002, 3) shapes."""
    return float(np.linalg.slogdet(_coding(shapes)[1])[1])


def shortened(shapes: Array) -> Array:
    """One bone's (S, 1002, 3) shapes, at a common size, with their points slid. The mean shape's stay put."""
    triangles = bone_sphere().triangles
    surfaces = [Surface(bone_mesh(shape)) for shape in shapes]
    for width in WIDTHS if len(shapes) > 1 else ():
        departures, coding = _coding(shapes)
        downhill = -np.linalg.solve(coding, departures).reshape(shapes.shape)
        # Scaled so that the step would undo a typical departure, and overshoots none.
        downhill *= min(np.linalg.norm(departures) / (np.linalg.norm(downhill) + 1e-12), 1.5)
        slid = []
        for shape, pull, surface in zip(shapes, downhill, surfaces, strict=True):
            normals = point_normals(shape, triangles)
            slide = smoothed(pull - normals * np.einsum("nd,nd->n", pull, normals)[:, None], width)
            slid.append(unfolded(surface.nearest(shape + slide)[0], triangles))
        if description_length(np.array(slid)) < description_length(shapes):
            shapes = np.array(slid)
    return shapes


def _coding(shapes: Array) -> tuple[Array, Array]:
    departures = (shapes - shapes.mean(0)).reshape(len(shapes), -1)
    return departures, np.eye(len(shapes)) + departures @ departures.T / (len(shapes) * NOISE)
