"""The order of work in fitting a run: find the wrist, follow it, learn its shape, and refine everything."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import product

import numpy as np
from scipy import ndimage

from carpalknee_app.arrays import Array
from carpalknee_app.threads import fan_out
from carpalknee_app.wrist.fitting.estimate import Estimate, Person
from carpalknee_app.wrist.fitting.search import FRONTAL, LATERAL, find_wrist, near_view
from carpalknee_app.wrist.fitting.solver import Engine
from carpalknee_app.xray.solver.view import LOST, spread, stretches

# The bands' pixels in mm. Each passes detail from about one pixel to three.
COARSE, MEDIUM, FINE, FINEST = 1.7, 1.1, 0.7, 0.45
# Flesh and marrow draw a bone's edge outwards less in this band. It is too noisy to judge a match by.
EDGES = 0.36
KEY_FRAMES = 10  # spread over the motion, these give the shape
CONVINCING = 0.05  # a margin at which the search can stop
RAY_STEP = 2.0  # mm
SEARCH_EVERY = 3  # lost frames

Preview = Callable[[Estimate], object]


def find(engine: Engine, click: Array | None) -> Estimate:
    """The best fit to one frame: the first, or with no click a later one if the first shows no wrist."""
    engine.progress.report("Finding the wrist")
    person, count = Person(engine.prior, np.zeros(len(engine.prior.shared))), len(engine.frames)
    found = []
    frames = dict.fromkeys([0] if click is not None else [0, count // 2, count // 4, 3 * count // 4])
    for frame, trials in product(frames, (FRONTAL, LATERAL)):
        found.append(_best_of(engine, find_wrist(engine, person, frame, click, trials)))
        # A noisy run never convinces. Once every view has been tried on a frame, a pass is enough.
        if max(each.margins[0] for each in found) > (0 if trials is LATERAL else CONVINCING):
            break
    return max(found, key=lambda each: each.margins[0])


def _best_of(engine: Engine, starts: list[Estimate]) -> Estimate:
    """In coarse bands a finger's joints can pass for a carpus, so the finest decides."""
    starts = _best(engine, starts, len(starts) // 3, lambda start: engine.refine(start, [COARSE, MEDIUM], 3))
    starts = _best(
        engine, starts, len(starts), lambda start: engine.refine(start, [COARSE, MEDIUM], 2, offset=True, shapes=True)
    )
    found: list[Estimate] = []
    while starts and not any(each.margins[0] > CONVINCING for each in found):
        found += _best(
            engine,
            starts[:2],
            2,
            lambda start: engine.refine(start, [MEDIUM, FINE, FINEST], 2, offset=True, shapes=True),
        )
        starts = starts[2:]
    return max(found, key=lambda each: each.margins[0])


def find_in_second_view(engine: Engine, first: Estimate) -> tuple[Estimate, float]:
    """The first view leaves the wrist's distance open. The second settles it, and has the correlation returned."""
    engine.progress.report("Finding the wrist in the second view")
    reach = 3 * engine.run.depth_uncertainty + 10
    factors = (engine.run.depth + np.arange(-reach, reach, RAY_STEP)) / first.states[0, 2]
    both = replace(first, view=replace(first.view, second_polarity=1))

    def correlation(estimate: Estimate, pixel: float = COARSE) -> float:
        return engine.comparisons(estimate, engine.bands(estimate, pixel, 0), 0)[1].correlation

    scores = np.array(fan_out(lambda factor: correlation(both.along_rays(factor)), factors, engine.progress))
    peaks = np.flatnonzero(np.abs(scores) == ndimage.maximum_filter1d(np.abs(scores), 5))
    starts = [
        replace(
            first.along_rays(factors[peak]), view=replace(first.view, second_polarity=int(np.sign(scores[peak])) or 1)
        )
        for peak in sorted(peaks, key=lambda peak: -abs(scores[peak]))[:4]
    ]
    found = fan_out(
        lambda start: engine.refine(start, [COARSE, MEDIUM, FINE], 3, offset=True, shapes=True), starts, engine.progress
    )
    return max(((each, correlation(each, FINE)) for each in found), key=lambda pair: pair[1])


def track(engine: Engine, first: Estimate, preview: Preview) -> Estimate:
    """Fit every frame, from one that is fitted already."""
    if len(engine.frames) == 1:
        only = engine.refine(engine.at_likeliest_depth(first), [FINE, FINEST], 5, offset=True, shapes=True)
        return replace(engine.refine(only, [EDGES], 3, offset=True, shapes=True), correlations=only.correlations)
    estimate = _followed(engine, [first], "Following the bones", preview)
    engine.progress.report("Fitting the shape")
    keys = engine.refine(key_frames(estimate), [COARSE, MEDIUM, FINE], 3, offset=True, shapes=True)
    return retrack(engine, [keys.only(np.array([keys.correlations.argmax()]))], preview)


def retrack(engine: Engine, starts: Sequence[Estimate], preview: Preview) -> Estimate:
    """Follow the bones outwards from single frames, in rising order, and refine the shape and every frame."""
    estimate = _followed(engine, starts, "Following the bones again", preview)
    estimate = engine.at_likeliest_depth(estimate)
    engine.progress.report("Refining the shape")
    person = engine.refine(key_frames(estimate), [FINEST, EDGES], 4, offset=True, shapes=True).person
    engine.progress.report("Refining every frame")
    held = _held(estimate) | np.isin(estimate.frames, list(engine.pins))
    refined = engine.refine(replace(estimate, person=person).only(held), [FINEST], 2, offset=True)
    states, correlations = estimate.states.copy(), np.zeros(len(held))
    correlations[held] = refined.correlations
    refined = engine.refine(refined, [EDGES], 2, offset=True)
    states[held] = refined.states
    return replace(refined, frames=estimate.frames, states=states, correlations=correlations)


def key_frames(estimate: Estimate) -> Estimate:
    return estimate.only(spread(np.flatnonzero(_held(estimate)), KEY_FRAMES))


def _held(estimate: Estimate) -> Array:
    """The frames in which the wrist was not lost."""
    best = np.sort(estimate.correlations)[-max(len(estimate.frames) // 4, 1) :].mean()
    return estimate.correlations >= min(LOST * best, best)


def _best(engine: Engine, starts: list[Estimate], count: int, refine: Callable[[Estimate], Estimate]) -> list[Estimate]:
    return sorted(fan_out(refine, starts, engine.progress), key=lambda each: -each.correlations[0])[:count]


def _followed(engine: Engine, starts: Sequence[Estimate], step: str, preview: Preview) -> Estimate:
    """Track both ways from each start, as far as the ends of the run or halfway to the next start."""
    found, count = {int(start.frames[0]): start for start in starts}, len(engine.frames)
    usual = max(start.correlations[0] for start in starts)

    def follow(frames: range) -> None:
        last, lost = found[frames.start - frames.step], 0
        for frame in frames:
            after, start = (int(last.frames[0]), last.states[0]), replace(last, frames=np.array([frame]))
            result = engine.refine(start, [MEDIUM, FINE], 2, after=after)
            if result.correlations[0] < LOST * usual:
                result = _recovered(engine, start, search=lost % SEARCH_EVERY == 1)
            if result.correlations[0] < LOST * usual:
                found[frame], lost = replace(start, correlations=result.correlations), lost + 1
            else:
                found[frame], last, lost = result, result, 0
            engine.progress.report(step, len(found) / count, preview=None if lost else preview(result))

    fan_out(follow, stretches(list(found), count), engine.progress)
    ordered = [found[frame] for frame in range(count)]
    states, correlations = (
        np.concatenate(parts) for parts in zip(*((each.states, each.correlations) for each in ordered), strict=True)
    )
    return replace(starts[0], frames=np.arange(count), states=states, correlations=correlations)


def _recovered(engine: Engine, last: Estimate, *, search: bool) -> Estimate:
    """After a jump or a gap: start again coarsely from where the wrist was, and perhaps search the whole frame."""
    starts = [last]
    if search:
        for start in find_wrist(engine, last.person, int(last.frames[0]), None, near_view(last.view)):
            starts.append(replace(last, states=last.view.states(start.view.poses(start.states))))
    return _best(engine, starts, 1, lambda start: engine.refine(start, [COARSE, MEDIUM, FINE], 3))[0]
