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
METACARPAL_CARRIERS = [TRAPEZIUM, CAPITATE, CAPITATE, CAPITATE, CAPITATE]
CARRIERS = [*range(len(BONES)), *METACARPAL_CARRIERS]  # whose frame each body rides in

# Each mode costs time in every step, so a body has only its smoothest few.
SHAPE_MODES = 30
CORTEX_MODES = 4
METACARPAL_MODES = 8

# Standard deviations.
DEFORMATION = 0.5  # mm
CORTEX_SCATTER = 0.3  # mm
METACARPAL_SHIFT = 2.0  # mm
METACARPAL_DEFORMATION = 1.0  # mm
METACARPAL_TURN = np.radians(10)
METACARPAL_GROWTH = 0.01  # as a share, apart from the whole wrist's

GROWTH_WEIGHT = 10  # on growth in choosing a bone's basis, so that the basis holds all of it
LEAST_VARIANCE = 1e-6  # mm^2, so that the covariance has an inverse


@dataclass(frozen=True, eq=False)
class Part:
    body: Body
    global_modes: Array  # (G, modes): its share in growth and then in the trained modes, which span all bones
    covariance: Array  # of its coefficients, apart from those


def deformable_bone(shape: Array, global_modes: Array) -> Part:
    """`global_modes` is (G, 1002, 3), with growth first."""
    mesh = bone_mesh(shape)
    fields = smooth_fields(mesh, SHAPE_MODES)
    local = _along_normals(mesh, DEFORMATION * fields).reshape(-1, shape.size)

    # Only motion along the normals shows. Growth is kept whole, so that size and distance trade exactly.
    growth = global_modes[0].reshape(1, shape.size)
    heights = np.einsum("knd,nd->kn", global_modes[1:], mesh.point_normals)
    trained = _along_normals(mesh, heights).reshape(-1, shape.size)

    factors = np.vstack([GROWTH_WEIGHT * growth, trained, local])
    basis = GaussianModel.from_factors(np.zeros(shape.size), factors).modes[:SHAPE_MODES]

    # Scaled so that a coefficient is the mm that the surface moves.
    scale = np.sqrt(len(shape))
    local_coefficients = local @ basis.T / scale
    return _part(
        mesh,
        modes=scale * basis.reshape(-1, *shape.shape),
        cortex_fields=fields[:CORTEX_MODES],
        global_modes=np.vstack([growth, trained]) @ basis.T / scale,
        covariance=local_coefficients.T @ local_coefficients + LEAST_VARIANCE * np.eye(len(basis)),
    )


def known_bone(shape: Array) -> Part:
    """Only its cortex is fitted."""
    mesh = bone_mesh(shape)
    return _part(
        mesh,
        modes=np.zeros((0, *shape.shape)),
        cortex_fields=smooth_fields(mesh, CORTEX_MODES),
        global_modes=np.zeros((0, 0)),
        covariance=np.zeros((0, 0)),
    )


def metacarpal_bases(template: Template, neutral: Wrist, size_uncertainty: float) -> list[Part]:
    """The template's, each seated on this wrist's distal row."""
    scale = size_of(neutral.shapes) / size_of(template.shapes)
    linear = scale * neutral.poses[CAPITATE, :3, :3]

    parts = []
    for mesh, seat, carrier in zip(template.metacarpals, METACARPAL_SEATS, METACARPAL_CARRIERS, strict=True):
        old_seat = template.poses[seat, :3, 3]
        new_seat = neutral.poses[seat, :3, 3]
        carrier_from_template = invert(neutral.poses[carrier]) @ shift(new_seat - old_seat) @ about(linear, old_seat)
        parts.append(_metacarpal(mesh.moved(carrier_from_template), size_uncertainty))
    return parts


def _metacarpal(mesh: Mesh, size_uncertainty: float) -> Part:
    """It has no pose of its own, so its modes grow, shift and turn it as well as deform it."""
    fields = smooth_fields(mesh, METACARPAL_MODES)
    axes = np.eye(3)[:, None]
    growth = METACARPAL_GROWTH * mesh.points[None]
    shifts = METACARPAL_SHIFT * axes * np.ones_like(mesh.points)
    turns = METACARPAL_TURN * np.cross(axes, mesh.points - mesh.centroid)
    deformations = _along_normals(mesh, METACARPAL_DEFORMATION * fields)

    modes = np.concatenate([growth, shifts, turns, deformations])
    return _part(
        mesh,
        modes=modes,
        cortex_fields=fields[:1],
        global_modes=size_uncertainty / METACARPAL_GROWTH * np.eye(1, len(modes)),
        covariance=np.eye(len(modes)),
    )


def _part(mesh: Mesh, *, modes: Array, cortex_fields: Array, global_modes: Array, covariance: Array) -> Part:
    """The cortex's coefficients follow the shape's. They have unit variance, and no share in the global modes."""
    cortex = np.full(len(mesh.points), CORTEX)
    count = len(cortex_fields)
    return Part(
        body=Body(mesh, modes=modes, cortex=cortex, cortex_modes=CORTEX_SCATTER * cortex_fields),
        global_modes=np.pad(global_modes, ((0, 0), (0, count))),
        covariance=block_diag(covariance, np.eye(count)),
    )


def _along_normals(mesh: Mesh, heights: Array) -> Array:
    """(K, N, 3) modes of (K, N) heights."""
    return heights[:, :, None] * mesh.point_normals
