"""From the triangles that a file holds to one closed surface, wound outwards."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.box_tree import box_tree
from carpalknee_app.geometry.collision import contains
from carpalknee_app.geometry.mesh import Mesh, group_means, group_sums, proper_triangles
from carpalknee_app.geometry.transforms import unit

SPECK = 0.05  # of the largest piece's area; a smaller piece is noise
ENCLOSURE_SAMPLES = 20  # points of a piece that must all lie inside another, for it to be a cavity
CAP_RING = 0.9  # of the way from a hole's centre to its rim


def mend(mesh: Mesh, repairs: list[str] | None = None, *, several: bool = False) -> Mesh:
    """Merge repeated points, drop fins, keep the largest piece, wind it one way, and cap its open ends.

    What had to be done is added to `repairs`. With `several`, only specks and cavities are dropped.
    """
    if repairs is None:
        repairs = []

    merged = _with_points_merged(mesh)
    trimmed = _without_fins(merged)
    if len(trimmed.triangles) < len(merged.triangles):
        repairs.append("dropped repeated and stray triangles")

    # A step that finds nothing to mend gives back the very mesh that it was given.
    pieces, piece_count = _large_pieces(trimmed, several=several)
    wound = [_wound_alike(piece) for piece in pieces]
    capped = [_capped(piece) for piece in wound]
    outward = [piece if piece.volume > 0 else piece.inside_out() for piece in capped]
    solids = _without_cavities(outward)

    if len(solids) < piece_count:
        repairs.append(f"dropped {piece_count - len(solids)} of its {piece_count} pieces")
    if wound != pieces:
        repairs.append("wound its flipped triangles like the rest")
    if capped != wound:
        repairs.append("capped its open ends")
    if wound == pieces and capped[0].volume < 0:
        repairs.append("turned it the right way out")
    return _joined(solids)


def _with_points_merged(mesh: Mesh) -> Mesh:
    order = np.lexsort(mesh.points.T)
    differs_from_last = np.diff(mesh.points[order], axis=0).any(axis=1)
    is_new = np.r_[True, differs_from_last]

    new_numbers = np.empty(len(order), np.int64)
    new_numbers[order] = np.cumsum(is_new) - 1
    return Mesh(mesh.points[order[is_new]], proper_triangles(new_numbers[mesh.triangles]))


def _without_fins(mesh: Mesh) -> Mesh:
    """Where more than two triangles share an edge: drop those that repeat another, and those that hang loose."""
    while True:
        uses = _edge_uses(mesh)
        if uses.max() <= 2:
            return mesh

        dropped = _repeated_triangles(mesh)
        if not dropped.any():
            dropped = (uses.max(axis=1) > 2) & (uses.min(axis=1) == 1)
        if not dropped.any():
            return mesh
        mesh = Mesh(mesh.points, mesh.triangles[~dropped])


def _repeated_triangles(mesh: Mesh) -> Array:
    """Marks each triangle that has the same corners as an earlier one."""
    _, originals = np.unique(np.sort(mesh.triangles, axis=1), axis=0, return_index=True)
    repeated = np.ones(len(mesh.triangles), bool)
    repeated[originals] = False
    return repeated


def _large_pieces(mesh: Mesh, *, several: bool) -> tuple[list[Mesh], int]:
    """The pieces to keep, from the largest; and how many there were in all."""
    point_labels = _connected_labels(mesh.edges, len(mesh.points))
    triangle_labels = point_labels[mesh.triangles[:, 0]]
    areas = np.bincount(triangle_labels, weights=mesh.areas)
    kept_count = (areas > SPECK * areas.max()).sum() if several else 1

    pieces = []
    for label in np.argsort(-areas)[:kept_count]:
        in_piece = point_labels == label
        new_numbers = np.cumsum(in_piece) - 1
        pieces.append(Mesh(mesh.points[in_piece], new_numbers[mesh.triangles[triangle_labels == label]]))
    return pieces, len(np.unique(triangle_labels))


def _wound_alike(mesh: Mesh) -> Mesh:
    """Each triangle has two windings. Link those that agree across an edge, and keep one linked set."""
    edge, twin = _twin_edges(mesh)
    starts = mesh.edges[:, 0]
    # Neighbours that are wound alike run along their edge in opposite directions.
    clashes = starts[edge] == starts[twin]
    if not clashes.any():
        return mesh

    # Winding t is triangle t as it is, and winding t + count is its reverse.
    count = len(mesh.triangles)
    triangle = edge // 3
    neighbour = twin // 3
    links = np.column_stack([triangle, np.where(clashes, neighbour + count, neighbour)])
    reversed_links = (links + count) % (2 * count)
    labels = _connected_labels(np.vstack([links, reversed_links]), 2 * count)

    flipped = labels[:count] > labels[count:]
    return Mesh(mesh.points, np.where(flipped[:, None], mesh.triangles[:, ::-1], mesh.triangles))


def _capped(mesh: Mesh) -> Mesh:
    """Close each hole with a band from its rim to an inner ring, and a fan from that ring to its centre."""
    _, first, uses = np.unique(_edge_keys(mesh), return_index=True, return_counts=True)
    open_edges = mesh.edges[first[uses == 1]]
    if not len(open_edges):
        return mesh

    rim_points, rim_edges = np.unique(open_edges, return_inverse=True)
    holes = _connected_labels(rim_edges, len(rim_points))
    ring, centres = _cap_points(mesh.points[rim_points], rim_edges, holes)

    start, end = open_edges.T
    inner_start, inner_end = len(mesh.points) + rim_edges.T
    centre = len(mesh.points) + len(ring) + holes[rim_edges[:, 0]]
    band = np.hstack([[end, start, inner_start], [end, inner_start, inner_end]])
    fan = np.array([inner_end, inner_start, centre])
    return Mesh(np.vstack([mesh.points, ring, centres]), np.vstack([mesh.triangles, band.T, fan.T]))


def _cap_points(rim: Array, edges: Array, holes: Array) -> tuple[Array, Array]:
    """A point just inside each of the rims' points, and the centre of each hole.

    The ring inside a ragged rim lies in one plane, so that the cap is flat like a scan's own.
    """
    centres = group_means(rim, holes)
    spokes = rim - centres[holes]

    start, end = edges.T
    hole_normals = unit(group_sums(np.cross(spokes[start], spokes[end]), holes[start]))
    normals = hole_normals[holes]
    flat_spokes = spokes - normals * (spokes * normals).sum(axis=1, keepdims=True)
    return centres[holes] + CAP_RING * flat_spokes, centres


def _without_cavities(pieces: list[Mesh]) -> list[Mesh]:
    """Those of some pieces, from the largest, that lie inside no larger one."""
    solids = []
    for index, piece in enumerate(pieces):
        if not any(_encloses(larger, piece) for larger in pieces[:index]):
            solids.append(piece)
    return solids


def _encloses(outer: Mesh, inner: Mesh) -> bool:
    stride = len(inner.points) // ENCLOSURE_SAMPLES + 1
    return bool(contains(box_tree(outer), inner.points[::stride]).all())


def _joined(pieces: list[Mesh]) -> Mesh:
    triangles = []
    first_point = np.int64(0)
    for piece in pieces:
        triangles.append(piece.triangles + first_point)
        first_point += len(piece.points)
    return Mesh(np.vstack([piece.points for piece in pieces]), np.vstack(triangles))


def _edge_keys(mesh: Mesh) -> Array:
    """For each of its edges, a key that it shares with its reverse."""
    start, end = mesh.edges.T
    return np.minimum(start, end) * len(mesh.points) + np.maximum(start, end)


def _edge_uses(mesh: Mesh) -> Array:
    """(T, 3): how many triangles share each edge."""
    _, numbers, uses = np.unique(_edge_keys(mesh), return_inverse=True, return_counts=True)
    return uses[numbers].reshape(-1, 3)


def _twin_edges(mesh: Mesh) -> tuple[Array, Array]:
    """The two rows of `mesh.edges` for each edge that exactly two triangles share."""
    keys = _edge_keys(mesh)
    order = np.argsort(keys)
    _, first, uses = np.unique(keys[order], return_index=True, return_counts=True)
    shared = first[uses == 2]
    return order[shared], order[shared + 1]


def _connected_labels(pairs: Array, count: int) -> Array:
    """A label for each of `count` things, the same for those that (P, 2) pairs join."""
    graph = coo_array((np.ones(len(pairs), bool), (pairs[:, 0], pairs[:, 1])), shape=(count, count))
    _, labels = connected_components(graph, directed=False)
    return labels
