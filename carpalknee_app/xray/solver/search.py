"""Settling a rough start: where rigid meshes lie nearby, whether bone is dark or bright, and which meshes are metal."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import shift, turn, unit
from carpalknee_app.threads import fan_out
from carpalknee_app.xray.rendering.filters import contrast, normalised
from carpalknee_app.xray.solver.rigid import FrameFit, RigidSolver

# A direction that the views see less than this well, such as one view's depth, is left alone.
LEAST_SINGULAR_SHARE = 0.1


class Pixels(NamedTuple):
    """The pixel of each pyramid level, in mm."""

    coarse: float
    medium: float
    fine: float
    finest: float


def settled(solver: RigidSolver, frame: int, poses: Array, pixels: Pixels, trials: Sequence[Array] = ()) -> FrameFit:
    """From a rough start. Linked bodies are searched for together, in each trial pose; free ones each alone."""
    if trials:
        starts = _linked_starts(solver, frame, poses, trials, pixels.coarse)
    else:
        shifts = [_best_shift(solver, frame, poses, [body], pixels.medium)[1] for body in range(len(poses))]
        starts = [poses, np.array(shifts) @ poses]

    steps = solver.settings.settling_steps

    def refine(start: Array) -> FrameFit:
        return solver.refine(frame, start, pixels=[pixels.coarse, pixels.medium], steps=steps)

    best = max(fan_out(refine, starts, solver.progress), key=lambda fit: fit.correlation)
    return solver.refine(frame, best.poses, pixels=[pixels.medium], steps=steps)


def with_likely_materials(
    solver: RigidSolver, frame: int, poses: Array, options: Sequence[Sequence[bool]], pixel: float
) -> RigidSolver:
    """Bone may be dark or bright in each view, and each mesh bone or metal: whichever matches best nearby.

    `options` are, for each mesh, the values of `metal` that it may have.
    """
    peaks_by_part = []
    for index, materials in enumerate(options):
        peaks_by_part.append([_peaks_alone(solver, frame, poses, index, metal, pixel) for metal in materials])

    best_by_part = [np.max(peaks, axis=0) for peaks in peaks_by_part]
    is_dark = np.sum(best_by_part, axis=0).argmax(1)

    metal = []
    for materials, peaks in zip(options, peaks_by_part, strict=True):
        totals = [own[np.arange(len(is_dark)), is_dark].sum() for own in peaks]
        metal.append(materials[int(np.argmax(totals))])
    return replace(solver, polarities=np.where(is_dark, -1, 1).tolist(), metal=metal)


def with_best_polarities(
    solver: RigidSolver, settle: Callable[[RigidSolver], FrameFit]
) -> tuple[RigidSolver, FrameFit]:
    """A rough start can make dark look bright. So other polarities are settled too, until one convinces."""
    unchanged, *flips = product([1, -1], repeat=len(solver.views))
    tried = []
    for signs in [unchanged, *reversed(flips)]:
        flipped = replace(solver, polarities=np.multiply(solver.polarities, signs).tolist())
        fit = settle(flipped)
        tried.append((flipped, fit))
        if fit.correlation >= solver.settings.convincing:
            break
    return max(tried, key=lambda pair: pair[1].correlation)


def better_materials(solver: RigidSolver, frame: int, poses: Array, pixel: float) -> list[bool]:
    """Which meshes are metal. A rough start can make metal look like bone, but near the answer it cannot."""
    swapped = replace(solver, metal=[not metal for metal in solver.metal])
    steps = solver.settings.material_steps
    as_they_are = solver.refine(frame, poses, pixels=[pixel], steps=steps).by_body()
    if_swapped = swapped.refine(frame, poses, pixels=[pixel], steps=steps).by_body()
    return np.where(if_swapped > as_they_are, swapped.metal, solver.metal).tolist()


def _linked_starts(solver: RigidSolver, frame: int, poses: Array, trials: Sequence[Array], pixel: float) -> list[Array]:
    """The best few of the trial poses, each tried at a few turns in the image and moved to where it matches."""
    centre = poses[0, :3, 3]
    spins = turn(np.outer(np.radians(solver.settings.search_spins), unit(centre)), centre)
    tried = [spin @ poses @ trial for spin, trial in product(spins, trials)]
    everything = list(range(len(poses)))

    found = fan_out(lambda start: _best_shift(solver, frame, start, everything, pixel), tried, solver.progress)
    scores, shifts = zip(*found, strict=True)
    best = np.argsort(-np.array(scores))[: solver.settings.search_starts]
    return [shifts[index] @ tried[index] for index in best]


def _peaks_alone(solver: RigidSolver, frame: int, poses: Array, index: int, metal: bool, pixel: float) -> Array:
    """(V, 2): one part's best correlation nearby in each view, were it bright and were it dark."""
    alone = replace(solver, parts=[solver.parts[index]], metal=[metal])
    by_view = _correlations(alone, frame, poses[[index]], [0], pixel)
    return np.array([[scores.max(), -scores.min()] for scores in by_view])


def _best_shift(solver: RigidSolver, frame: int, poses: Array, chosen: list[int], pixel: float) -> tuple[float, Array]:
    """The best correlation of some bodies nearby, summed over the views, and the (4, 4) shift to it."""
    reach = solver.settings.search_reach
    pixels_per_mm = []
    pixel_shifts = []
    total = 0.0
    for view, scores in zip(solver.views, _correlations(solver, frame, poses, chosen, pixel), strict=True):
        row, column = np.unravel_index(scores.argmax(), scores.shape)
        pixel_shifts += [column - reach, row - reach]
        pixels_per_mm.append(view.camera_from_first[:2, :3] / pixel)
        total += scores.max()

    offset, *_ = np.linalg.lstsq(np.vstack(pixels_per_mm), np.array(pixel_shifts, float), rcond=LEAST_SINGULAR_SHARE)
    return total, shift(offset)


def _correlations(solver: RigidSolver, frame: int, poses: Array, chosen: list[int], pixel: float) -> list[Array]:
    """For each view, the correlation of some bodies with the frame at each shift within reach."""
    from scipy import signal  # Slow to import, and the window should open at once.

    reach = solver.settings.search_reach
    bodies = [solver.bodies[index] for index in chosen]
    by_view = []
    for view, level in zip(solver.views, solver.levels(frame, poses, pixel, reach=reach * pixel), strict=True):
        shown = level.grid.shown
        projection = level.grid.projected(bodies, view.camera_from_first @ poses[chosen], range(len(bodies)))
        template = normalised(projection.detail, projection.weights)
        image = level.detail / contrast(level.detail, shown)

        scores = signal.correlate(np.pad(shown * image, reach), template, mode="valid", method="fft")
        scores /= np.sqrt((template**2).sum() * projection.weights.sum()) + 1e-9
        by_view.append(scores)
    return by_view
