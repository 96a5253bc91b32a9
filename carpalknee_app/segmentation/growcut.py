"""GrowCut: labels spread from strokes, and weaken wherever the image changes (the wrist paper's section III).

The automaton's end state gives each voxel the stroke with the least change along the way to it. That is a
shortest-path problem, so it is solved in one sweep, and not by iterating.
"""

from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
from scipy import ndimage

from carpalknee_app.arrays import Array
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.segmentation.blocks import Blocks
from carpalknee_app.threads import kernel
from carpalknee_app.volume.volume import Volume, box_round

GROWING = "Growing the strokes"

REACH = 25.0  # mm past the bones' strokes; all further out is background
BESIDE_BONE = 6  # mm from the bones' strokes, within which the tissue's grey is measured
DENOISING = 0.25  # mm of blur, so that noise does not add up along a path
BORDER = 255  # the label of the voxels that are put round the image

# Costs are in whole steps.
LEVELS = 250  # between the bones' grey and their surroundings'
HIGHEST_LEVEL = 8 * LEVELS  # leaves room for cortex, which is far brighter than marrow
MAX_VOXEL_COST = 1000  # the most that one voxel can cost, which bounds the number of buckets
TRAVEL = 12.0  # per mm, so that the nearer stroke wins where the image does not decide

# One word holds a voxel's cost, its grey and its label, from the top bits down.
COST_SHIFT = 24
GREY_SHIFT = 8
GREY_BITS = 0xFFFF00
LABEL_BITS = 0xFF
UNREACHED = 2**38  # a cost that no path comes near

# The places in a sweep's status, which two threads share.
DONE = 0  # the voxels that it has settled
STOP = 1  # whether it is to stop

EDGE_SWEEPS = 2  # each moves an edge by at most a voxel
EDGE_WINDOW = 2  # voxels either way, over which the cortex's height and the neighbours' vote are taken
EDGE_HEIGHT = 0.55  # of the cortex's, above which a voxel is bone
VOTE_WEIGHT = 0.6  # of the share of the window that is bone, against the voxel's own height
NEUTRAL_VOTE = 0.45  # that share at the edge of a gently rounded bone


def grow_cut(image: Volume, strokes: Array, background: int, progress: Progress = SILENT) -> Array:
    """Labels for every voxel, with the background as 0. Strokes are 0 where there are none."""
    progress.report(GROWING)
    blocks = Blocks(image)
    coarse = _grow_cut_blocks(blocks.image, blocks.highest(strokes), background, progress)
    labels = blocks.enlarged(coarse, progress)
    _restore_strokes(labels, strokes, background)
    return labels


def _grow_cut_blocks(image: Volume, strokes: Array, background: int, progress: Progress) -> Array:
    on_bone = (strokes > 0) & (strokes != background)
    box = box_round(on_bone, REACH / image.spacing)
    seeds = np.ascontiguousarray(strokes[box], np.uint8)

    progress.report(GROWING)
    greys = ndimage.gaussian_filter(image.voxels[box], DENOISING / image.spacing, truncate=2)

    progress.report(GROWING, 0.1)
    tissue_grey = _tissue_grey(greys, seeds, on_bone[box], background, image.spacing)
    levels = _levels(greys, on_bone[box], tissue_grey)

    travel = np.ceil(TRAVEL * image.spacing).astype(np.int64)
    grown = _grown(levels, seeds, travel, progress)
    grown[grown == background] = 0
    grown = _with_edges_settled(levels, grown, progress)
    _restore_strokes(grown, seeds, background)

    labels = np.zeros(strokes.shape, np.uint8)
    labels[box] = grown
    return labels


def _restore_strokes(labels: Array, strokes: Array, background: int) -> None:
    """What the user drew stands, whatever the image says."""
    is_drawn = strokes > 0
    drawn = strokes[is_drawn]
    labels[is_drawn] = np.where(drawn == background, 0, drawn)


def _tissue_grey(greys: Array, seeds: Array, on_bone: Array, background: int, spacing: Array) -> float:
    """What bone must be told from is the tissue beside it, and not air."""
    window = 2 * np.ceil(BESIDE_BONE / spacing).astype(int) + 1
    beside = ndimage.maximum_filter(on_bone, window)

    # The background's strokes show it best. Failing those, what has no stroke is the next best.
    for label in (background, 0):
        tissue = greys[beside & (seeds == label)]
        if tissue.size:
            return np.median(tissue)
    return np.median(greys)


def _levels(greys: Array, on_bone: Array, tissue_grey: float) -> Array:
    """The image in steps of cost, rising from 0 in tissue to `LEVELS` in bone, whether that is bright or dark."""
    bone_greys = greys[on_bone]
    difference = np.median(bone_greys) - tissue_grey
    contrast = np.copysign(max(abs(difference), bone_greys.std(), 1e-6), difference)
    levels = (greys - tissue_grey) * (LEVELS / contrast)
    return levels.clip(-LEVELS, HIGHEST_LEVEL).astype(np.int16)


def _grown(levels: Array, seeds: Array, travel: Array, progress: Progress) -> Array:
    """The sweep has a thread of its own, so that this one can report on it and stop it."""
    status = np.zeros(2, np.int64)
    with ThreadPoolExecutor(1) as pool:
        sweep = pool.submit(_sweep, np.pad(levels, 1), np.pad(seeds, 1, constant_values=BORDER), travel, status)
        try:
            while not sweep.done():
                progress.report(GROWING, 0.2 + 0.7 * status[DONE] / seeds.size)
                wait([sweep], timeout=0.1)
        finally:
            status[STOP] = 1
    return sweep.result()[1:-1, 1:-1, 1:-1]


@kernel
def _sweep(levels: Array, seeds: Array, travel: Array, status: Array) -> Array:
    """Dijkstra's algorithm on a ring of buckets, one for each cost. The border neither grows nor is entered.

    Memory is what takes the time, so all that is known of a voxel is packed into one word.
    """
    labels = seeds.copy().reshape(-1)
    words = _packed(levels.reshape(-1), labels)
    strides = (seeds.shape[1] * seeds.shape[2], seeds.shape[2], 1)

    buckets = [_empty_bucket() for _ in range(MAX_VOXEL_COST + 1)]
    for voxel in range(len(labels)):
        if 0 < labels[voxel] < BORDER:
            buckets[0].append(voxel)

    cost = 0
    highest_offer = 0
    while cost <= highest_offer and not status[STOP]:
        bucket = buckets[cost % len(buckets)]
        buckets[cost % len(buckets)] = _empty_bucket()
        for voxel in bucket:
            word = words[voxel]
            if word >> COST_SHIFT < cost:  # It has since had a better offer.
                continue
            status[DONE] += 1

            for face in range(6):
                axis = face // 2
                direction = 2 * (face % 2) - 1
                neighbour = voxel + direction * strides[axis]
                neighbour_word = words[neighbour]
                change = abs(_grey_of(word) - _grey_of(neighbour_word))
                offer = cost + min(change + travel[axis], MAX_VOXEL_COST)
                if offer < neighbour_word >> COST_SHIFT:
                    words[neighbour] = (offer << COST_SHIFT) | (neighbour_word & GREY_BITS) | (word & LABEL_BITS)
                    buckets[offer % len(buckets)].append(neighbour)
                    highest_offer = max(highest_offer, offer)
        cost += 1

    for voxel in range(len(labels)):
        labels[voxel] = words[voxel] & LABEL_BITS
    return labels.reshape(seeds.shape)


@kernel
def _packed(levels: Array, labels: Array) -> Array:
    words = np.empty(len(labels), np.int64)
    for voxel in range(len(labels)):
        cost = 0 if labels[voxel] else UNREACHED
        grey = levels[voxel] + LEVELS
        words[voxel] = (cost << COST_SHIFT) | (grey << GREY_SHIFT) | labels[voxel]
    return words


@kernel
def _grey_of(word: int) -> int:
    return (word & GREY_BITS) >> GREY_SHIFT


@kernel
def _empty_bucket() -> list[int]:
    """Numba cannot tell the type of a bare `[]`."""
    return [0][:0]


def _with_edges_settled(levels: Array, labels: Array, progress: Progress) -> Array:
    padded_levels = np.pad(levels, EDGE_WINDOW, "edge")
    inner = slice(EDGE_WINDOW, -EDGE_WINDOW)
    for _ in range(EDGE_SWEEPS):
        progress.report(GROWING, 0.9)
        labels = _settle_edges(padded_levels, np.pad(labels, EDGE_WINDOW, "edge"))[inner, inner, inner]
    return labels


@kernel
def _settle_edges(levels: Array, labels: Array) -> Array:
    """Move each bone's edge by a voxel, towards about half the height of the cortex beside it.

    GrowCut alone stops short of that, since the way out from the marrow must first climb the cortex.
    """
    settled = labels.copy()
    for x in range(EDGE_WINDOW, labels.shape[0] - EDGE_WINDOW):
        for y in range(EDGE_WINDOW, labels.shape[1] - EDGE_WINDOW):
            for z in range(EDGE_WINDOW, labels.shape[2] - EDGE_WINDOW):
                around = (
                    labels[x - 1, y, z],
                    labels[x + 1, y, z],
                    labels[x, y - 1, z],
                    labels[x, y + 1, z],
                    labels[x, y, z - 1],
                    labels[x, y, z + 1],
                )
                own = labels[x, y, z]
                bone = own or max(around)
                beside_background = own == 0 or min(around) == 0
                if bone and beside_background:
                    settled[x, y, z] = bone if _is_bone(levels, labels, x, y, z, bone) else 0
    return settled


@kernel
def _is_bone(levels: Array, labels: Array, x: int, y: int, z: int, bone: int) -> bool:
    """Whether a voxel at a bone's edge is high enough to belong to it."""
    cortex = 0
    votes = 0
    for i in range(x - EDGE_WINDOW, x + EDGE_WINDOW + 1):
        for j in range(y - EDGE_WINDOW, y + EDGE_WINDOW + 1):
            for k in range(z - EDGE_WINDOW, z + EDGE_WINDOW + 1):
                if labels[i, j, k] == bone:
                    cortex = max(cortex, levels[i, j, k])
                    votes += 1

    height = levels[x, y, z] / max(cortex, LEVELS / 2)
    # The neighbours' vote smooths the edge where the image is noisy.
    vote = votes / (2 * EDGE_WINDOW + 1) ** 3
    return height + VOTE_WEIGHT * (vote - NEUTRAL_VOTE) > EDGE_HEIGHT
