"""Carrying one scan's labels to another pose of the same limb (the wrist paper's section III).

Each bone's piece of the image is registered rigidly to the new scan, and GrowCut then refines its edge.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import ndimage

from carpalknee_app.arrays import Array
from carpalknee_app.errors import InputError
from carpalknee_app.geometry.transforms import apply, invert, shift, turn, unit
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.segmentation.blocks import Blocks
from carpalknee_app.segmentation.growcut import grow_cut
from carpalknee_app.threads import fan_out
from carpalknee_app.volume.volume import Volume, box_round

# Each round is (blur in mm, points, iterations, starts kept).
ROUNDS = ((2.0, 150, 6, 40), (1.0, 500, 8, 4), (0.5, 3000, 8, 1))
HALO = 1.0  # mm round a bone that moves with it, and shows its edge
FIRST_STARTS, FIRST_TURN = 3000, np.radians(50)  # the largest bone may be anywhere
STARTS, TURN, SLIP = 400, np.radians(60), 3.0  # the others lie near where a neighbour would carry them
LEAST_CORRELATION = 0.75
DOUBT = 1.2  # mm either side of a carried edge, within which it is refined
BACKGROUND = 254


@dataclass(frozen=True, eq=False)
class _Piece:
    label: int
    points: Array  # (N, 3) in the world, shuffled
    box: tuple[slice, ...]
    depth: Array  # mm inside the bone over its box, negative outside

    @property
    def centre(self) -> Array:
        return self.points.mean(0)


def carry_labels(
    source: Volume, labels: Array, target: Volume, names: Sequence[str], progress: Progress = SILENT
) -> Array:
    """`labels` are on the source's grid, and label n is the bone `names[n - 1]`."""
    progress.report("Finding the bones")
    before, after = fan_out(Blocks, (source, target), progress)
    return after.enlarged(_carried(before.image, before.middle(labels), after.image, names, progress), progress)


def _carried(source: Volume, labels: Array, target: Volume, names: Sequence[str], progress: Progress) -> Array:
    rng = np.random.default_rng(0)
    pieces = sorted(
        (_piece(source, labels, label, rng) for label in np.unique(labels[labels > 0])),
        key=lambda piece: -len(piece.points),
    )
    greys = source.voxels[labels > 0]
    low, high = np.percentile(greys, [1, 99]).tolist()
    limits = low - (high - low) / 3, high + (high - low) / 3  # Air and metal would outweigh the bone.
    blurs = [each[0] for each in ROUNDS]
    sources, targets = (fan_out(partial(_blurred, volume, limits), blurs, progress) for volume in (source, target))

    moves: dict[_Piece, Array] = {}
    for _ in progress.over("Finding the bones", range(len(pieces))):
        if moves:
            left = [piece for piece in pieces if piece not in moves]
            piece = min(left, key=lambda piece: _apart(piece, list(moves)).min())
            neighbours = np.array(list(moves.values()))[np.argsort(_apart(piece, list(moves)))[:2]]
            starts = (
                np.resize(neighbours, (STARTS, 4, 4))
                @ shift(rng.normal(0, SLIP, (STARTS, 3)))
                @ _turns(piece, STARTS, TURN, rng)
            )
        else:
            piece = pieces[0]
            starts = _anywhere(piece, sources[0], targets[0], rng)
        moves[piece], correlation = _register(piece, sources, targets, starts, progress)
        if correlation < LEAST_CORRELATION:
            raise InputError(
                f"The {names[piece.label - 1]} was not found in the new scan. Both must be of the same wrist, "
                "lying within about 50 degrees of the same way. Otherwise segment it from strokes."
            )
    return grow_cut(target, _seeds(source, target, moves), BACKGROUND, progress)


def _piece(source: Volume, labels: Array, label: int, rng: np.random.Generator) -> _Piece:
    box = box_round(labels == label, 2 * DOUBT / source.spacing)
    inside = labels[box] == label
    depth = ndimage.distance_transform_edt(inside, source.spacing) - ndimage.distance_transform_edt(
        ~inside, source.spacing
    )
    indices = np.argwhere(depth >= -max(HALO, source.spacing.min())) + np.array([side.start for side in box])
    return _Piece(int(label), apply(source.world_from_index, rng.permutation(indices)), box, depth)


def _apart(piece: _Piece, others: list[_Piece]) -> Array:
    return np.array([np.linalg.norm(other.points[:300] - piece.centre, axis=1).min() for other in others])


def _turns(piece: _Piece, count: int, most: float, rng: np.random.Generator) -> Array:
    return turn(unit(rng.normal(size=(count, 3))) * most * rng.random((count, 1)), piece.centre)


def _blurred(volume: Volume, limits: tuple[float, float], blur: float) -> Volume:
    blurred = ndimage.gaussian_filter(volume.voxels.clip(*limits), blur / volume.spacing, truncate=2.5)
    return Volume(blurred, volume.world_from_index)


def _greys(volume: Volume, points: Array) -> Array:
    """NaN outside the volume."""
    indices = np.moveaxis(apply(invert(volume.world_from_index), points), -1, 0)
    return ndimage.map_coordinates(volume.voxels, indices, order=1, cval=np.nan)


def _anywhere(piece: _Piece, source: Volume, target: Volume, rng: np.random.Generator) -> Array:
    """Starts at places in the target that are as grey as the bone."""
    greys = _greys(source, piece.points[:2000])
    places = apply(target.world_from_index, rng.random((100 * FIRST_STARTS, 3)) * (np.array(target.voxels.shape) - 1))
    likely = np.abs(_greys(target, places) - np.nanmedian(greys)) < np.nanstd(greys)
    places = np.resize(places[likely] if likely.any() else places, (FIRST_STARTS, 3))
    return shift(places - piece.centre) @ _turns(piece, FIRST_STARTS, FIRST_TURN, rng)


def _register(
    piece: _Piece, sources: list[Volume], targets: list[Volume], starts: Array, progress: Progress
) -> tuple[Array, float]:
    for source, target, (blur, count, iterations, kept) in zip(sources, targets, ROUNDS, strict=True):
        search = partial(_descend, piece.points[:count], source, target, blur, iterations)
        found = fan_out(search, np.array_split(starts, 2), progress)
        starts, correlations = (np.concatenate(parts) for parts in zip(*found, strict=True))
        best = np.argsort(-correlations)[:kept]
        starts, correlations = starts[best], correlations[best]
    return starts[0], float(correlations[0])


def _descend(
    points: Array, source: Volume, target: Volume, blur: float, iterations: int, moves: Array
) -> tuple[Array, Array]:
    """Inverse compositional Gauss-Newton: the slopes are the source's, so every start shares them."""
    nudges = blur / 2 * np.eye(3)[:, None]
    slopes = (_greys(source, points + nudges) - _greys(source, points - nudges)).T / blur
    known = np.isfinite(slopes).all(1)
    points, slopes = points[known], slopes[known]
    wanted, centre = _greys(source, points), points.mean(0)
    jacobian = np.hstack([slopes, np.cross(points - centre, slopes)])
    solver = np.linalg.pinv(jacobian - jacobian.mean(0)).T
    for _ in range(iterations):
        misses, correlations = _compared(wanted, _greys(target, apply(moves, points)))
        steps = misses @ solver
        moves = moves @ shift(steps[:, :3]) @ turn(steps[:, 3:], centre)
    return moves, correlations


def _compared(wanted: Array, found: Array) -> tuple[Array, Array]:
    """The (S, N) differences once each start's greys are scaled to the wanted ones, and the (S,) correlations."""
    seen = np.isfinite(found)
    counts = seen.sum(1, keepdims=True) + 1e-6
    wanted, found = (
        seen * (each - each.sum(1, keepdims=True) / counts) for each in (seen * wanted, np.nan_to_num(found))
    )
    wanted_size, found_size = (np.linalg.norm(each, axis=1, keepdims=True) + 1e-6 for each in (wanted, found))
    # A shaft may leave the scan, but a start that sees under half of its bone proves little.
    correlations = (
        (wanted * found).sum(1, keepdims=True) / (wanted_size * found_size) * np.minimum(2 * counts / seen.shape[1], 1)
    )
    return wanted - found * wanted_size / found_size, correlations[:, 0]


def _seeds(source: Volume, target: Volume, moves: dict[_Piece, Array]) -> Array:
    """Strokes well inside each carried bone, and background well outside them all."""
    seeds = np.full(target.voxels.shape, BACKGROUND, np.uint8)
    for piece, move in moves.items():
        index_from_world = invert(target.world_from_index)
        indices = apply(index_from_world @ move, piece.points)
        # A shaft that the source cut off goes on in the target, so there is room for it past the cut.
        cut = any(
            side.start == 0 or side.stop >= size for side, size in zip(piece.box, source.voxels.shape, strict=True)
        )
        spare = (30 if cut else 2 * DOUBT) / target.spacing
        low = np.maximum(indices.min(0) - spare, 0).astype(int)
        region = seeds[*(slice(start, int(end) + 1) for start, end in zip(low, indices.max(0) + spare, strict=True))]
        source_from_region = invert(source.world_from_index) @ invert(move) @ target.world_from_index @ shift(low)
        box_from_region = shift(-np.array([side.start for side in piece.box])) @ source_from_region
        depth = ndimage.affine_transform(
            piece.depth, box_from_region, output_shape=region.shape, order=1, mode="nearest"
        )
        doubt = max(DOUBT, 1.1 * source.spacing.min())
        region[(depth > -doubt) & (region == BACKGROUND)] = 0
        scanned = ndimage.affine_transform(
            np.ones(piece.depth.shape, np.uint8), box_from_region, output_shape=region.shape, order=0
        )
        region[(depth > 0.6 * doubt) & (scanned > 0)] = piece.label
    return seeds
