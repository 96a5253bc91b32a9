"""From the search's starts to the wrist fitted in one frame, in one view and then in a second."""

from itertools import batched, product

import numpy as np
from scipy import ndimage

from carpalknee_app.arrays import Array
from carpalknee_app.threads import fan_out
from carpalknee_app.wrist.fitting.estimate import DEPTH, Estimate, Person
from carpalknee_app.wrist.fitting.quality import margins
from carpalknee_app.wrist.fitting.search import FRONTAL, LATERAL, find_wrist, polarity_of
from carpalknee_app.wrist.fitting.settings import Stage
from carpalknee_app.wrist.fitting.solver import Solver


def fit_one_frame(solver: Solver, click: Array | None) -> Estimate:
    """The best fit to one frame: the first, or with no click a later one if the first shows no wrist."""
    solver.progress.report("Finding the wrist")
    person = Person.average(solver.prior)
    count = solver.frame_count
    frames = [0] if click is not None else [0, count // 2, count // 4, 3 * count // 4]

    found = []
    for frame, trials in product(dict.fromkeys(frames), (FRONTAL, LATERAL)):
        starts = find_wrist(solver, person, frame, trials, click=click)
        found.append(_best_start(solver, starts))
        best, margin = _most_convincing(solver, found)
        # A noisy run never convinces. Once every facing has been tried on a frame, a pass is enough.
        enough = 0 if trials is LATERAL else solver.settings.convincing
        if margin > enough:
            break
    return best


def fit_second_view(solver: Solver, first: Estimate) -> tuple[Estimate, float]:
    """The first view leaves the wrist's distance open. The second settles it, and has its correlation returned."""
    solver.progress.report("Finding the wrist in the second view")
    stage = solver.settings.join_views
    starts = _starts_along_ray(solver, first, pixel=stage.pixels[0])
    found = fan_out(lambda start: solver.refine(start, stage), starts, solver.progress)

    correlations = [solver.correlations(estimate, stage.pixels[-1])[1] for estimate in found]
    best = int(np.argmax(correlations))
    return found[best], correlations[best]


def refined_and_ranked(solver: Solver, starts: list[Estimate], stage: Stage) -> list[Estimate]:
    """Estimates of one frame each, from the best correlation down."""
    refined = fan_out(lambda start: solver.refine(start, stage), starts, solver.progress)
    return sorted(refined, key=lambda estimate: -estimate.correlations[0])


def _best_start(solver: Solver, starts: list[Estimate]) -> Estimate:
    settings = solver.settings
    screened = refined_and_ranked(solver, starts, settings.screen_starts)
    kept = screened[: len(starts) // settings.thinning]
    ranked = refined_and_ranked(solver, kept, settings.rank_starts)

    judged = []
    for some in batched(ranked, settings.judged_at_once, strict=False):
        judged += refined_and_ranked(solver, list(some), settings.judge_starts)
        best, margin = _most_convincing(solver, judged)
        if margin > settings.convincing:
            break
    return best


def _most_convincing(solver: Solver, estimates: list[Estimate]) -> tuple[Estimate, float]:
    """Of estimates of one frame each, the one with the widest margin, and that margin."""
    by_estimate = [margins(estimate, solver.settings)[0] for estimate in estimates]
    best = int(np.argmax(by_estimate))
    return estimates[best], by_estimate[best]


def _starts_along_ray(solver: Solver, first: Estimate, pixel: float) -> list[Estimate]:
    """The distances at which the second view matches best, with bone either dark or bright."""
    settings = solver.settings
    reach = settings.ray_deviations * solver.run.depth_uncertainty + settings.ray_margin
    depths = solver.run.depth + np.arange(-reach, reach, settings.ray_step)
    factors = depths / first.states[0, DEPTH]
    if_bright = first.with_second_view(polarity=1)

    def second_correlation(factor: float) -> float:
        return solver.correlations(if_bright.along_rays(factor), pixel)[1]

    correlations = np.array(fan_out(second_correlation, factors, solver.progress))
    strengths = np.abs(correlations)
    peaks = np.flatnonzero(strengths == ndimage.maximum_filter1d(strengths, settings.ray_peak_width))
    strongest = sorted(peaks, key=lambda peak: -strengths[peak])[: settings.ray_starts]
    return [first.along_rays(factors[peak]).with_second_view(polarity_of(correlations[peak])) for peak in strongest]
