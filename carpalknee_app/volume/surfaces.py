"""The smooth surface of a labelled structure (the knee paper's section II-A).

The paper smooths marching cubes by a Laplacian filter, which shrinks a bone and leaves the terraces of
thick slices. Here the surface is the one that bends least while passing between the voxels inside and out.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.linalg import cg
from scipy.spatial import KDTree

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.isosurface import isosurface
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.relaxation import evened
from carpalknee_app.geometry.transforms import apply, shift
from carpalknee_app.volume.volume import Volume, box_corner, box_round

FEWEST_VOXELS = 20  # a label with fewer is a slip of the brush
MARGIN = 2  # empty voxels round a mask, into which its blur spreads

# The grid on which the first surface is found.
POINTS_ACROSS = 35  # over the structure's middle dimension
FINEST_CELL = 0.5  # mm, for a carpal bone
COARSEST_CELL = 1.3  # mm, for a femur
LEAST_BLUR = 0.3  # voxels, even across thick slices
ROUGH_BLUR = 0.4  # voxels: takes the corners off, and leaves a thin plate whole

# Fairing.
FAIRING_ROUNDS = 3  # the points move only along their normals, which are found afresh for each
STIFFNESS = 1e4  # of bending against the crossings, on a 1 mm grid
INERTIA = 0.05  # the weight that holds a point where it is, so that one with no crossing near has a place
CROSSING_REACH = 1.5  # cells past a crossing's ends, beyond which it belongs to another piece of the mask
BACKWARD_COSINE = -0.2  # a crossing that leads further inwards than this belongs to the far face of a plate
LEAST_CROSSING_ERROR = 0.1  # mm: not even a glancing crossing is surer than this


class _Crossings(NamedTuple):
    """Each step from a voxel inside to its neighbour outside. The true surface cuts every one somewhere."""

    middles: Array  # (N, 3)
    steps: Array  # (N, 3)


def surface_of(mask: Array, world_from_index: Array) -> Mesh:
    """The largest piece of a 3D mask. The grid may be oblique, and its voxels of any shape."""
    box = box_round(mask, np.zeros(3))
    cropped = Volume(np.pad(mask[box], MARGIN), world_from_index @ shift(box_corner(box) - MARGIN))
    middle_dimension = np.median(cropped.spacing * cropped.voxels.shape)
    cell = np.clip(middle_dimension / POINTS_ACROSS, FINEST_CELL, COARSEST_CELL)

    mesh = _first_surface(cropped, cell)
    crossings = _crossings(cropped)
    for _ in range(FAIRING_ROUNDS):
        mesh = Mesh(evened(mesh.points, mesh.triangles), mesh.triangles)
        mesh = _faired(mesh, crossings, cell)
    return mesh


def rough_surface_of(mask: Array, world_from_index: Array) -> Mesh:
    """All its large pieces, on the voxels' own grid. Fairing would take minutes on a whole chest."""
    box = box_round(mask, np.full(3, MARGIN))
    field = _blurred_field(mask[box], ROUGH_BLUR)
    return isosurface(field, world_from_index @ shift(box_corner(box)), several=True)


def _blurred_field(mask: Array, blur: Array | float) -> Array:
    """Negative inside the mask, and zero at its edge."""
    return ndimage.gaussian_filter(0.5 - mask.astype(np.float32), blur)


def _first_surface(mask: Volume, cell: float) -> Mesh:
    """Marching cubes on cubic cells, so that the triangles are even however thick the slices are."""
    voxels_per_cell = cell / mask.spacing
    field = _blurred_field(mask.voxels, np.maximum(0.5 * voxels_per_cell, LEAST_BLUR))

    extent = (np.array(mask.voxels.shape) - 1) * mask.spacing
    shape = tuple(np.ceil(extent / cell).astype(int))
    field = ndimage.affine_transform(field, voxels_per_cell, output_shape=shape, order=1)
    return isosurface(field, mask.world_from_index @ np.diag([*voxels_per_cell, 1]))


def _crossings(mask: Volume) -> _Crossings:
    middles = []
    steps = []
    for axis in range(3):
        changes = np.diff(mask.voxels.view(np.int8), axis=axis)
        places = np.nonzero(changes)
        middles.append(np.transpose(places) + np.eye(3)[axis] / 2)
        steps.append(-np.outer(changes[places], mask.world_from_index[:3, axis]))
    return _Crossings(apply(mask.world_from_index, np.vstack(middles)), np.vstack(steps))


def _faired(mesh: Mesh, crossings: _Crossings, cell: float) -> Mesh:
    """Move the points along their normals to balance bending against missing the crossings."""
    weights, pulls = _crossing_terms(mesh, crossings, cell)

    # The change of curvature is what costs, so that a ball stays the size that it is.
    laplacian = _laplacian(mesh)
    curvatures = np.einsum("nd,nd->n", laplacian @ mesh.points, mesh.point_normals)
    bends = laplacian @ curvatures
    bends_per_move = laplacian @ laplacian

    stiffness = STIFFNESS / cell**2
    system = stiffness * bends_per_move.T @ bends_per_move + sparse.diags_array(weights + INERTIA)
    forces = pulls - stiffness * (bends_per_move.T @ bends)
    preconditioner = sparse.diags_array(1 / system.diagonal())
    moves, _ = cg(system, forces, rtol=1e-3, maxiter=300, M=preconditioner)
    return Mesh(mesh.points + moves[:, None] * mesh.point_normals, mesh.triangles)


def _crossing_terms(mesh: Mesh, crossings: _Crossings, cell: float) -> tuple[Array, Array]:
    """For each point: the sum of its nearest crossings' weights, and of their weighted heights above it."""
    distances, owners = KDTree(mesh.points).query(crossings.middles)
    normals = mesh.point_normals[owners]
    heights = np.einsum("nd,nd->n", crossings.middles - mesh.points[owners], normals)

    lengths = np.linalg.norm(crossings.steps, axis=1)
    rises = np.einsum("nd,nd->n", crossings.steps, normals)
    is_near = distances < lengths / 2 + CROSSING_REACH * cell
    leads_out = rises > BACKWARD_COSINE * lengths

    # The cut is uniform along a step. So a step that is cut at a glancing angle pins the surface most closely.
    variances = rises**2 / 12 + LEAST_CROSSING_ERROR**2
    weights = np.where(is_near & leads_out, 1 / variances, 0)
    # Across thick slices many neighbouring steps tell the same thing, so together they count as one.
    weights *= (lengths.min() / lengths) ** 2

    count = len(mesh.points)
    return np.bincount(owners, weights, minlength=count), np.bincount(owners, weights * heights, minlength=count)


def _laplacian(mesh: Mesh) -> sparse.csr_array:
    """The matrix that gives the mean of each point's neighbours, less the point."""
    count = len(mesh.points)
    starts, ends = mesh.edges.T
    shares = 1 / np.bincount(starts)[starts]
    neighbour_means = sparse.csr_array((shares, (starts, ends)), shape=(count, count))
    return neighbour_means - sparse.eye_array(count)
