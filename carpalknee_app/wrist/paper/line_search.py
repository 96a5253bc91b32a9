"""The wrist paper's search along one parameter at a time (section IV-C)."""

from collections.abc import Callable, Iterable

import numpy as np

from carpalknee_app.arrays import Array

FARTHEST_MINIMUM = 2  # search ranges: a parabola is not believed any further off


def sweep(cost: Callable[[Array], float], values: Array, indices: Iterable[int], ranges: Array) -> tuple[Array, bool]:
    """Improve each parameter in turn by a parabola through three costs. Also whether each had its minimum near."""
    here = cost(values)
    all_minima = True
    for index in indices:
        step = np.zeros(len(values))
        step[index] = ranges[index]
        below = cost(values - step)
        above = cost(values + step)

        # Each candidate is a cost, and the steps that lead to it.
        vertex = _parabola_minimum(below, here, above)
        if vertex is None:
            candidates = [(below, -1.0), (above, 1.0)]
            all_minima = False
        else:
            candidates = [(cost(values + vertex * step), vertex)]

        # The cost is no true parabola, so a candidate is kept only where it is better.
        here, steps = min([(here, 0.0), *candidates])
        values = values + steps * step
    return values, all_minima


def _parabola_minimum(below: float, here: float, above: float) -> float | None:
    """Where the parabola through costs at -1, 0 and 1 is lowest, if it has a minimum near."""
    curvature = below + above - 2 * here
    if curvature > 0 and abs(below - above) <= 2 * FARTHEST_MINIMUM * curvature:
        return (below - above) / (2 * curvature)
    return None
