"""Carrying one scan's labels to another pose of the same limb (the wrist paper's section III).

Each bone's piece of the image is registered rigidly to the new scan, and GrowCut then refines its edge.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from carpalknee_app.arrays import Array
from carpalknee_app.errors import InputError
from carpalknee_app.geometry.transforms import apply, invert, shift, turn, unit
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.segmentation.blocks import Blocks
from carpalknee_app.segmentation.growcut import grow_cut
from carpalknee_app.segmentation.registration import greys_at, pyramid, register
from carpalknee_app.threads import fan_out
from carpalknee_app.volume.volume import Volume, box_corner, box_round

FINDING = "Finding the bones"

HALO = 1.0  # mm round a bone that moves with it, and shows its edge
LEAST_CORRELATION = 0.75  # a bone that matches no better has landed on something else

# The largest bone is found first, and may be anywhere.
FIRST_STARTS = 3000
FIRST_MAX_TURN = np.radians(50)
PLACES_PER_START = 100  # random places that are tried for each, since few are as grey as the bone
GREY_SAMPLES = 2000  # of the bone's points, from which its grey is judged

# The others lie near where a neighbour would carry them.
LATER_STARTS = 400
LATER_MAX_TURN = np.radians(60)
SLIP = 3.0  # mm: the standard deviation of a bone's shift from there
NEIGHBOURS = 2  # the nearest bones that have been found, which share the starts
DISTANCE_SAMPLES = 300  # of a bone's points, from which its nearness is judged

# The strokes from which GrowCut refines the edges.
EDGE_UNCERTAINTY = 1.2  # mm either side of a carried edge, within which it is refined
LEAST_EDGE_UNCERTAINTY = 1.1  # voxels, so that even a coarse scan has some left to decide
STROKE_DEPTH = 0.6  # of that uncertainty, below which a voxel is surely the bone's
SHAFT_ROOM = 30  # mm: a shaft that the source cut off goes on in the target, so there is room for it past the cut
BACKGROUND = 254  # a label that no bone has


@dataclass(frozen=True, eq=False)
class _Piece:
    """One bone of the source, with its halo."""

    label: int
    points: Array  # (N, 3) in the world, shuffled
    box: tuple[slice, ...]
    depth: Array  # mm inside the bone over its box, negative outside

    @property
    def centre(self) -> Array:
        return self.points.mean(axis=0)

    def distance_to(self, other: _Piece) -> float:
        """From this one's centre to the nearest part of the other."""
        return np.linalg.norm(other.points[:DISTANCE_SAMPLES] - self.centre, axis=1).min()

    def meets_edge_of(self, image: Volume) -> bool:
        sides = zip(self.box, image.voxels.shape, strict=True)
        return any(side.start == 0 or side.stop >= size for side, size in sides)


def carry_labels(
    source: Volume, labels: Array, target: Volume, names: Sequence[str], progress: Progress = SILENT
) -> Array:
    """`labels` are on the source's grid, and label n is the bone `names[n - 1]`."""
    progress.report(FINDING)
    source_blocks, target_blocks = fan_out(Blocks, (source, target), progress)
    source = source_blocks.image
    target = target_blocks.image

    moves = _find_bones(source, source_blocks.middle(labels), target, names, progress)
    carried = grow_cut(target, _strokes(source, target, moves), BACKGROUND, progress)
    return target_blocks.enlarged(carried, progress)


def _find_bones(
    source: Volume, labels: Array, target: Volume, names: Sequence[str], progress: Progress
) -> dict[_Piece, Array]:
    """Each bone's `target_from_source`, working outwards from the largest."""
    rng = np.random.default_rng(0)
    remaining = [_cut_out(source, labels, label, rng) for label in np.unique(labels[labels > 0])]
    remaining.sort(key=lambda piece: len(piece.points), reverse=True)

    limits = _grey_limits(source.voxels[labels > 0])
    sources = pyramid(source, limits, progress)
    targets = pyramid(target, limits, progress)

    moves: dict[_Piece, Array] = {}
    for _ in progress.over(FINDING, range(len(remaining))):
        if moves:
            piece = min(remaining, key=lambda piece: min(map(piece.distance_to, moves)))
            starts = _starts_near_neighbours(piece, moves, rng)
        else:
            piece = remaining[0]
            starts = _starts_anywhere(piece, sources[0], targets[0], rng)
        remaining.remove(piece)

        moves[piece], correlation = register(piece.points, sources, targets, starts, progress)
        if correlation < LEAST_CORRELATION:
            raise InputError(
                f"The {names[piece.label - 1]} was not found in the new scan.",
                "Both must be of the same wrist, lying within about 50 degrees of the same way. "
                "Otherwise segment it from strokes.",
            )
    return moves


def _cut_out(source: Volume, labels: Array, label: int, rng: np.random.Generator) -> _Piece:
    box = box_round(labels == label, 2 * EDGE_UNCERTAINTY / source.spacing)
    inside = labels[box] == label
    to_outside = ndimage.distance_transform_edt(inside, source.spacing)
    to_inside = ndimage.distance_transform_edt(~inside, source.spacing)
    depth = to_outside - to_inside

    halo = max(HALO, source.spacing.min())
    indices = np.argwhere(depth >= -halo) + box_corner(box)
    return _Piece(int(label), apply(source.world_from_index, rng.permutation(indices)), box, depth)


def _grey_limits(bone_greys: Array) -> tuple[float, float]:
    """A little wider than the bones' own range. Air and metal would outweigh the bone."""
    low, high = np.percentile(bone_greys, [1, 99]).tolist()
    margin = (high - low) / 3
    return low - margin, high + margin


def _starts_anywhere(piece: _Piece, source: Volume, target: Volume, rng: np.random.Generator) -> Array:
    """Starts at places in the target that are as grey as the bone."""
    indices = rng.random((PLACES_PER_START * FIRST_STARTS, 3)) * (np.array(target.voxels.shape) - 1)
    places = apply(target.world_from_index, indices)

    bone_greys = greys_at(source, piece.points[:GREY_SAMPLES])
    likely = np.abs(greys_at(target, places) - np.nanmedian(bone_greys)) < np.nanstd(bone_greys)
    if likely.any():
        places = places[likely]

    shifts = shift(np.resize(places, (FIRST_STARTS, 3)) - piece.centre)
    return shifts @ _random_turns(piece.centre, FIRST_STARTS, FIRST_MAX_TURN, rng)


def _starts_near_neighbours(piece: _Piece, moves: dict[_Piece, Array], rng: np.random.Generator) -> Array:
    neighbours = sorted(moves, key=piece.distance_to)[:NEIGHBOURS]
    carried = np.resize([moves[neighbour] for neighbour in neighbours], (LATER_STARTS, 4, 4))
    slips = shift(rng.normal(0, SLIP, (LATER_STARTS, 3)))
    return carried @ slips @ _random_turns(piece.centre, LATER_STARTS, LATER_MAX_TURN, rng)


def _random_turns(centre: Array, count: int, max_angle: float, rng: np.random.Generator) -> Array:
    axes = unit(rng.normal(size=(count, 3)))
    return turn(axes * max_angle * rng.random((count, 1)), centre)


def _strokes(source: Volume, target: Volume, moves: dict[_Piece, Array]) -> Array:
    """Strokes well inside each carried bone, and background well outside them all."""
    strokes = np.full(target.voxels.shape, BACKGROUND, np.uint8)
    uncertainty = max(EDGE_UNCERTAINTY, LEAST_EDGE_UNCERTAINTY * source.spacing.min())
    for piece, move in moves.items():
        room = SHAFT_ROOM if piece.meets_edge_of(source) else 2 * EDGE_UNCERTAINTY
        box = _box_round_points(target, move, piece.points, room)
        region = strokes[box]

        world_from_region = target.world_from_index @ shift(box_corner(box))
        world_from_piece = move @ source.world_from_index @ shift(box_corner(piece.box))
        depth, was_scanned = _carried_depth(piece, invert(world_from_piece) @ world_from_region, region.shape)

        region[(depth > -uncertainty) & (region == BACKGROUND)] = 0
        region[(depth > STROKE_DEPTH * uncertainty) & was_scanned] = piece.label
    return strokes


def _box_round_points(image: Volume, move: Array, points: Array, room: float) -> tuple[slice, ...]:
    """The slices of an image that hold some points after a move, with `room` mm to spare."""
    indices = apply(invert(image.world_from_index) @ move, points)
    spare = room / image.spacing
    starts = np.maximum(indices.min(axis=0) - spare, 0).astype(int)
    stops = (indices.max(axis=0) + spare).astype(int) + 1
    return tuple(map(slice, starts, stops, strict=True))


def _carried_depth(piece: _Piece, piece_from_region: Array, shape: tuple[int, ...]) -> tuple[Array, Array]:
    """A bone's depth over a region of the target, continued past the source's edge; and where the source saw it."""
    depth = ndimage.affine_transform(piece.depth, piece_from_region, output_shape=shape, order=1, mode="nearest")
    whole_box = np.ones(piece.depth.shape, np.uint8)
    scanned = ndimage.affine_transform(whole_box, piece_from_region, output_shape=shape, order=0)
    return depth, scanned > 0
