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
WIDTHS = (0.5, 0.5, 0.3, 0.3, 0.2, 0.2)  # radians, of the smoothing that keeps the slides from folding the mesh
LONGEST_STEP = 1.5  # times the gradient, so that no departure is overshot by more than half


def description_length(shapes: Array) -> float:
    """Of one bone's (S, 1002, 3) shapes."""
    return float(np.linalg.slogdet(_coding_matrix(_departures(shapes))).logabsdet)


def shortened(shapes: Array) -> Array:
    """One bone's (S, 1002, 3) shapes, at a common size, with their points slid. The mean shape's stay put."""
    if len(shapes) < 2:
        return shapes

    surfaces = [Surface(bone_mesh(shape)) for shape in shapes]
    for width in WIDTHS:
        by_subject = zip(shapes, _downhill(shapes), surfaces, strict=True)
        slid = np.array([_slid(shape, step, surface, width) for shape, step, surface in by_subject])
        if description_length(slid) < description_length(shapes):
            shapes = slid
    return shapes


def _downhill(shapes: Array) -> Array:
    """A step against the length's gradient, scaled so that it would undo a typical departure."""
    departures = _departures(shapes)
    step = -np.linalg.solve(_coding_matrix(departures), departures).reshape(shapes.shape)
    scale = np.linalg.norm(departures) / (np.linalg.norm(step) + 1e-12)
    return step * min(scale, LONGEST_STEP)


def _slid(shape: Array, step: Array, surface: Surface, width: float) -> Array:
    """A shape's points, moved by the smooth part of a step that lies along its surface."""
    triangles = bone_sphere().triangles
    normals = point_normals(shape, triangles)
    outwards = np.einsum("nd,nd->n", step, normals)
    slide = smoothed(step - normals * outwards[:, None], width)
    on_surface, _ = surface.nearest(shape + slide)
    return unfolded(on_surface, triangles)


def _departures(shapes: Array) -> Array:
    return (shapes - shapes.mean(0)).reshape(len(shapes), -1)


def _coding_matrix(departures: Array) -> Array:
    """(S, S). Its eigenvalues are each mode's 1 + variance / noise."""
    count = len(departures)
    return np.eye(count) + departures @ departures.T / (count * NOISE)
