"""The bodies that a fit draws, and the ways in which each may differ from what is expected.

A few training wrists cannot span a new one, so smooth Gaussian-process deformations join the trained modes.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.resampling import smooth_fields
from carpalknee_app.geometry.transforms import about, invert, shift
from carpalknee_app.stats.gaussian import GaussianModel
from carpalknee_app.wrist.anatomy.bones import (
    BONES,
    CAPITATE,
    HAMATE,
    TRAPEZIUM,
    TRAPEZOID,
    Template,
    Wrist,
    bone_mesh,
    size_of,
)
from carpalknee_app.xray.rendering.body import CORTEX, Body

# The metacarpals are not measured, but left out they would draw the distal row towards their own edges.
METACARPAL_SEATS = [TRAPEZIUM, TRAPEZOID, CAPITATE, HAMATE, HAMATE]
CARRIERS = [*range(len(BONES)), TRAPEZIUM, CAPITATE, CAPITATE, CAPITATE, CAPITATE]  # whose frame each body rides in

SHAPE_MODES, CORTEX_MODES, METACARPAL_MODES = 30, 4, 8
# Standard deviations in mm.
DEFORMATION, CORTEX_SCATTER = 0.5, 0.3
METACARPAL_SHIFT, METACARPAL_DEFORMATION = 2.0, 1.0
METACARPAL_TURN = np.radians(10)


@dataclass(frozen=True, eq=False)
class Part:
    body: Body
    global_modes: Array  # (G, modes): its share in growth and then in the trained modes, which span all bones
    covariance: Array  # of its coefficients, apart from those


def deformable_bone(shape: Array, global_modes: Array) -> Part:
    """`global_modes` is (G, 1002, 3), with growth first."""
    mesh = bone_mesh(shape)
    fields = smooth_fields(mesh, SHAPE_MODES)
    local = _along_normals(mesh, DEFORMATION * fields)
    # Only motion along the normals shows. Growth is kept whole, so that size and distance trade exactly.
    shown = _along_normals(mesh, np.einsum("knd,nd->kn", global_modes[1:], mesh.point_normals))
    shared = np.concatenate([global_modes[:1], shown]).reshape(-1, shape.size)
    local = local.reshape(-1, shape.size)
    weighted = np.vstack([10 * shared[:1], shared[1:], local])
    basis = GaussianModel.from_factors(np.zeros(shape.size), weighted).modes[:SHAPE_MODES]
    unit = np.sqrt(len(shape))  # so that a coefficient is the mm that the surface moves
    own = local @ basis.T / unit
    modes = unit * basis.reshape(-1, *shape.shape)
    return _part(mesh, modes, fields[:CORTEX_MODES], shared @ basis.T / unit, own.T @ own + 1e-6 * np.eye(len(basis)))


def known_bone(shape: Array) -> Part:
    mesh, nothing = bone_mesh(shape), np.zeros((0, 0))
    return _part(mesh, np.zeros((0, *shape.shape)), smooth_fields(mesh, CORTEX_MODES), nothing, nothing)


def metacarpal_bases(template: Template, neutral: Wrist, growth: float) -> list[Part]:
    """The template's, each seated on this wrist's distal row. `growth` is the doubt in the wrist's size."""
    linear = size_of(neutral.shapes) / size_of(template.shapes) * neutral.poses[CAPITATE, :3, :3]
    parts = []
    for mesh, seat, carrier in zip(template.metacarpals, METACARPAL_SEATS, CARRIERS[len(BONES) :], strict=True):
        here, there = template.poses[seat, :3, 3], neutral.poses[seat, :3, 3]
        mesh = mesh.moved(invert(neutral.poses[carrier]) @ shift(there - here) @ about(linear, here))
        fields = smooth_fields(mesh, METACARPAL_MODES)
        modes = [
            mesh.points[None] * 0.01,
            METACARPAL_SHIFT * np.eye(3)[:, None] * np.ones_like(mesh.points),
            METACARPAL_TURN * np.cross(np.eye(3)[:, None], mesh.points - mesh.centroid),
            _along_normals(mesh, METACARPAL_DEFORMATION * fields),
        ]
        count = sum(map(len, modes))
        parts.append(_part(mesh, np.concatenate(modes), fields[:1], 100 * growth * np.eye(1, count), np.eye(count)))
    return parts


def _part(mesh: Mesh, modes: Array, cortex_fields: Array, global_modes: Array, covariance: Array) -> Part:
    body = Body(mesh, modes, np.full(len(mesh.points), CORTEX), CORTEX_SCATTER * cortex_fields)
    extra = len(cortex_fields)
    return Part(body, np.pad(global_modes, ((0, 0), (0, extra))), block_diag(covariance, np.eye(extra)))


def _along_normals(mesh: Mesh, heights: Array) -> Array:
    return heights[:, :, None] * mesh.point_normals
