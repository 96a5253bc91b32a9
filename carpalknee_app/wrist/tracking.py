"""The order of work in fitting a run: find the wrist, follow it, learn its shape, and refine everything."""

from dataclasses import replace

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.threads import fan_out
from carpalknee_app.wrist.engine import Engine, Estimate, Person
from carpalknee_app.wrist.search import find_wrist

# The bands' pixels in mm. Each passes detail from about one pixel to three.
COARSE, MEDIUM, FINE, FINEST = 1.7, 1.1, 0.7, 0.45
CANDIDATES = 12
KEY_FRAMES = 10  # spread over the motion, these give the shape


def track(engine: Engine, click: Array) -> Estimate:
    """Fit every frame. The click is on the radius in the first."""
    progress = engine.progress
    progress.report("Finding the wrist")
    person = Person(engine.prior, np.zeros(len(engine.prior.shared)))
    candidates = find_wrist(engine, person, 0, click, CANDIDATES)
    candidates = _best(fan_out(lambda each: engine.refine(each, [COARSE, MEDIUM], 3), candidates, progress), 4)
    first = _best(fan_out(lambda each: _settled(engine, each), candidates, progress), 1)[0]
    if len(engine.frames) == 1:
        return engine.refine(first, [MEDIUM, FINE, FINEST], 6, offset=True, shapes=True)

    estimate = _followed(engine, first, "Following the bones")
    keys = _key_frames(estimate)
    progress.report("Fitting the shape")
    keys = engine.refine(keys, [MEDIUM, FINE], 5, offset=True, shapes=True)
    best = int(keys.correlations.argmax())
    estimate = _followed(engine, _only(keys, np.array([best])), "Following the bones again")
    keys = engine.refine(_key_frames(estimate), [FINE, FINEST], 4, offset=True, shapes=True)
    progress.report("Refining every frame")
    return engine.refine(replace(estimate, person=keys.person), [FINE, FINEST], 3, offset=True)


def _best(estimates: list[Estimate], count: int) -> list[Estimate]:
    return sorted(estimates, key=lambda estimate: -estimate.correlations.mean())[:count]


def _only(estimate: Estimate, indices: Array) -> Estimate:
    return replace(
        estimate,
        frames=estimate.frames[indices],
        states=estimate.states[indices],
        correlations=estimate.correlations[indices],
    )


def _settled(engine: Engine, estimate: Estimate) -> Estimate:
    return engine.refine(estimate, [MEDIUM, FINE], 4, offset=True, shapes=True)


def _key_frames(estimate: Estimate) -> Estimate:
    count = len(estimate.frames)
    return _only(estimate, np.linspace(0, count - 1, min(count, KEY_FRAMES)).round().astype(int))


def _followed(engine: Engine, start: Estimate, step: str) -> Estimate:
    """Track from one fitted frame to both ends of the run."""
    origin, count = int(start.frames[0]), len(engine.frames)
    found = {origin: start}

    def follow(frames: range) -> None:
        last = start
        for frame in frames:
            engine.progress.report(step, len(found) / count)
            after = int(last.frames[0]), last.states[0]
            last = found[frame] = engine.refine(replace(last, frames=np.array([frame])), [MEDIUM, FINE], 2, after=after)

    fan_out(follow, [range(origin + 1, count), range(origin - 1, -1, -1)], engine.progress)
    ordered = [found[frame] for frame in range(count)]
    return replace(
        start,
        frames=np.arange(count),
        states=np.vstack([each.states for each in ordered]),
        correlations=np.concatenate([each.correlations for each in ordered]),
    )
