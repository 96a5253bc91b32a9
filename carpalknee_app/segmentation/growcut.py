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

REACH = 25.0  # mm past the bones' strokes; all further out is background
LEVELS = 250  # steps of cost between the bones' grey and their surroundings'
DEAREST = 1000  # steps: the most that one voxel can cost
TRAVEL = 12.0  # steps per mm, so that the nearer stroke wins where the image does not decide
DENOISING = 0.25  # mm
EDGE_SWEEPS = 2
BORDER = 255
DONE, STOP = range(2)  # a sweep's status: the voxels that it has settled, and whether it is to stop
GROWING = "Growing the strokes"


def grow_cut(image: Volume, strokes: Array, background: int, progress: Progress = SILENT) -> Array:
    """Labels for every voxel, with the background as 0. Strokes are 0 where there are none."""
    progress.report(GROWING)
    blocks = Blocks(image)
    labels = blocks.enlarged(_on_own_grid(blocks.image, blocks.highest(strokes), background, progress), progress)
    drawn = strokes > 0
    labels[drawn] = np.where(strokes[drawn] == background, 0, strokes[drawn])
    return labels


def _on_own_grid(image: Volume, strokes: Array, background: int, progress: Progress) -> Array:
    on_bone = (strokes > 0) & (strokes != background)
    box = box_round(on_bone, REACH / image.spacing)
    progress.report(GROWING)
    greys = ndimage.gaussian_filter(image.voxels[box], DENOISING / image.spacing, truncate=2)
    seeds = np.ascontiguousarray(strokes[box], np.uint8)

    progress.report(GROWING, 0.1)
    # Bone may be bright or dark. What it must be told from is the tissue beside it, and not air.
    beside = ndimage.maximum_filter(on_bone[box], 2 * np.ceil(6 / image.spacing).astype(int) + 1)
    outside = greys[beside & (seeds == background)]
    tissue = np.median(
        outside if outside.size else greys[beside & (seeds == 0)] if (beside & (seeds == 0)).any() else greys
    )
    bone = np.median(greys[on_bone[box]])
    contrast = np.copysign(max(abs(bone - tissue), greys[on_bone[box]].std(), 1e-6), bone - tissue)
    levels = ((greys - tissue) * (LEVELS / contrast)).clip(-LEVELS, 8 * LEVELS).astype(np.int16)

    grown = _grown(levels, seeds, np.ceil(TRAVEL * image.spacing).astype(np.int64), progress)
    grown[grown == background] = 0
    for _ in range(EDGE_SWEEPS):
        progress.report(GROWING, 0.9)
        grown = _settle_edges(np.pad(levels, 2, "edge"), np.pad(grown, 2, "edge"))[2:-2, 2:-2, 2:-2]
    labels = np.zeros(strokes.shape, np.uint8)
    labels[box] = np.where(seeds == 0, grown, np.where(seeds == background, 0, seeds))
    return labels


def _grown(levels: Array, seeds: Array, travel: Array, progress: Progress) -> Array:
    """The sweep has a thread of its own, so that this one can report on it and stop it."""
    status = np.zeros(2, np.int64)
    with ThreadPoolExecutor(1) as pool:
        growing = pool.submit(_grow, np.pad(levels, 1), np.pad(seeds, 1, constant_values=BORDER), travel, status)
        try:
            while not growing.done():
                progress.report(GROWING, 0.2 + 0.7 * status[DONE] / seeds.size)
                wait([growing], 0.1)
        finally:
            status[STOP] = 1
    return growing.result()[1:-1, 1:-1, 1:-1]


@kernel
def _grow(levels: Array, seeds: Array, travel: Array, status: Array) -> Array:
    """Dijkstra's algorithm on a ring of buckets. The border neither grows nor is entered.

    Memory is what takes the time, so one word holds a voxel's cost, its grey and its label, from the top bits down.
    """
    labels, greys = seeds.copy().reshape(-1), levels.reshape(-1)
    strides = (seeds.shape[1] * seeds.shape[2], seeds.shape[2], 1)
    cells, buckets = np.empty(len(labels), np.int64), [[0][:0] for _ in range(DEAREST + 1)]
    for voxel in range(len(labels)):
        cells[voxel] = (0 if labels[voxel] else 2**38) << 24 | (greys[voxel] + LEVELS) << 8 | labels[voxel]
        if 0 < labels[voxel] < BORDER:
            buckets[0].append(voxel)
    cost, last = 0, 0
    while cost <= last and not status[STOP]:
        bucket, buckets[cost % len(buckets)] = buckets[cost % len(buckets)], [0][:0]
        for voxel in bucket:
            cell = cells[voxel]
            if cell >> 24 < cost:  # It has since had a better offer.
                continue
            status[DONE] += 1
            for way in range(6):
                other = voxel + strides[way // 2] * (2 * (way % 2) - 1)
                theirs = cells[other]
                offer = cost + min(abs((cell >> 8 & 0xFFFF) - (theirs >> 8 & 0xFFFF)) + travel[way // 2], DEAREST)
                if offer < theirs >> 24:
                    cells[other], last = offer << 24 | theirs & 0xFFFF00 | cell & 0xFF, max(last, offer)
                    buckets[offer % len(buckets)].append(other)
        cost += 1
    for voxel in range(len(labels)):
        labels[voxel] = cells[voxel] & 0xFF
    return labels.reshape(seeds.shape)


@kernel
def _settle_edges(levels: Array, labels: Array) -> Array:
    """Move each bone's edge by a voxel, towards about half the height of the cortex beside it.

    GrowCut alone stops short of that, since the way out from the marrow must first climb the cortex.
    """
    settled = labels.copy()
    for x in range(2, labels.shape[0] - 2):
        for y in range(2, labels.shape[1] - 2):
            for z in range(2, labels.shape[2] - 2):
                around = (
                    labels[x - 1, y, z],
                    labels[x + 1, y, z],
                    labels[x, y - 1, z],
                    labels[x, y + 1, z],
                    labels[x, y, z - 1],
                    labels[x, y, z + 1],
                )
                own = labels[x, y, z]
                bone = own if own else max(around)
                if bone == 0 or (own and min(around)):
                    continue
                peak, votes = 0, 0
                for i in range(x - 2, x + 3):
                    for j in range(y - 2, y + 3):
                        for k in range(z - 2, z + 3):
                            if labels[i, j, k] == bone:
                                peak, votes = max(peak, levels[i, j, k]), votes + 1
                # The neighbours' vote smooths the edge where the image is noisy.
                inside = levels[x, y, z] / max(peak, LEVELS / 2) + 0.6 * (votes / 125 - 0.45) > 0.55
                settled[x, y, z] = bone if inside else 0
    return settled
