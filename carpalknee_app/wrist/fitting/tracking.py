"""The order of work once the wrist is found: follow it, learn its shape, and refine everything."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.threads import fan_out
from carpalknee_app.wrist.fitting.equations import Anchor
from carpalknee_app.wrist.fitting.estimate import Estimate
from carpalknee_app.wrist.fitting.scale import at_likeliest_depth
from carpalknee_app.wrist.fitting.search import find_wrist, trials_near
from carpalknee_app.wrist.fitting.settings import FitSettings
from carpalknee_app.wrist.fitting.solver import Solver
from carpalknee_app.wrist.fitting.starts import refined_and_ranked
from carpalknee_app.xray.solver.schedule import origin_of, spread, stretches

# From an estimate of one frame, what to show of it while the fit goes on.
type Preview = Callable[[Estimate], object]


def track(solver: Solver, first: Estimate, preview: Preview = lambda _: None) -> Estimate:
    """Fit every frame, from one that is fitted already."""
    settings = solver.settings
    if solver.frame_count == 1:
        judged = solver.refine(at_likeliest_depth(solver, first), settings.single_frame)
        sharpened = solver.refine(judged, settings.single_edges)
        return replace(sharpened, correlations=judged.correlations)

    estimate = _follow(solver, [first], "Following the bones", preview)
    solver.progress.report("Fitting the shape")
    keys = solver.refine(key_frames(estimate, settings), settings.rough_shape)
    best = keys.only([int(keys.correlations.argmax())])
    return retrack(solver, [best], preview)


def retrack(solver: Solver, starts: Sequence[Estimate], preview: Preview) -> Estimate:
    """Follow the bones outwards from single frames, in rising order, and refine the shape and every frame."""
    estimate = _follow(solver, starts, "Following the bones again", preview)
    estimate = at_likeliest_depth(solver, estimate)

    solver.progress.report("Refining the shape")
    keys = solver.refine(key_frames(estimate, solver.settings), solver.settings.final_shape)

    solver.progress.report("Refining every frame")
    return _refine_frames(solver, replace(estimate, person=keys.person))


def key_frames(estimate: Estimate, settings: FitSettings) -> Estimate:
    """A few frames that show the wrist, spread over the run."""
    return estimate.only(spread(np.flatnonzero(_not_lost(estimate, settings)), settings.key_frames))


def _not_lost(estimate: Estimate, settings: FitSettings) -> Array:
    """The frames that correlate nearly as well as the best quarter does."""
    quarter = max(len(estimate.frames) // 4, 1)
    best = np.sort(estimate.correlations)[-quarter:].mean()
    return estimate.correlations >= min(settings.lost * best, best)


def _refine_frames(solver: Solver, estimate: Estimate) -> Estimate:
    """All together. A lost frame keeps its state, and has no correlation."""
    chosen = _not_lost(estimate, solver.settings) | np.isin(estimate.frames, list(solver.pins))
    judged = solver.refine(estimate.only(chosen), solver.settings.all_frames)
    sharpened = solver.refine(judged, solver.settings.all_edges)

    states = estimate.states.copy()
    states[chosen] = sharpened.states
    correlations = np.zeros(len(chosen))
    correlations[chosen] = judged.correlations
    return replace(estimate, person=sharpened.person, states=states, correlations=correlations)


def _follow(solver: Solver, starts: Sequence[Estimate], step: str, preview: Preview) -> Estimate:
    """Track both ways from each start, as far as the ends of the run or halfway to the next start."""
    count = solver.frame_count
    by_frame = {int(start.frames[0]): start for start in starts}
    least_correlation = solver.settings.lost * max(start.correlations[0] for start in starts)

    def follow(stretch: range) -> None:
        last = by_frame[origin_of(stretch)]
        frames_lost = 0
        for frame in stretch:
            # The first search waits a frame, since a wrist that was lost in one often comes back by itself.
            may_search = frames_lost % solver.settings.search_every == 1
            found = _next_frame(solver, last, frame, least_correlation, may_search=may_search)
            if found.correlations[0] < least_correlation:
                by_frame[frame] = replace(found, states=last.states)
                frames_lost += 1
            else:
                by_frame[frame] = last = found
                frames_lost = 0
            solver.progress.report(step, len(by_frame) / count, preview=None if frames_lost else preview(found))

    fan_out(follow, stretches(list(by_frame), count), solver.progress)
    in_order = [by_frame[frame] for frame in range(count)]
    return replace(
        starts[0],
        frames=np.arange(count),
        states=np.concatenate([estimate.states for estimate in in_order]),
        correlations=np.concatenate([estimate.correlations for estimate in in_order]),
    )


def _next_frame(solver: Solver, last: Estimate, frame: int, least_correlation: float, *, may_search: bool) -> Estimate:
    """From the last frame that showed the wrist."""
    start = replace(last, frames=np.array([frame]))
    anchor = Anchor(int(last.frames[0]), last.states[0])
    found = solver.refine(start, solver.settings.follow, anchor=anchor)
    if found.correlations[0] >= least_correlation:
        return found

    # After a jump or a gap, start again coarsely from where the wrist was, and perhaps from all over the frame.
    starts = [start]
    if may_search:
        for place in find_wrist(solver, last.person, frame, trials_near(last.orientation), click=None):
            starts.append(replace(start, states=last.orientation.states(place.poses())))
    return refined_and_ranked(solver, starts, solver.settings.recover)[0]
