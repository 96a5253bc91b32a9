"""The wrist paper's search along one parameter at a time (section IV-C)."""

from collections.abc import Callable, Iterable

import numpy as np

from carpalknee_app.arrays import Array


def sweep(cost: Callable[[Array], float], values: Array, indices: Iterable[int], ranges: Array) -> tuple[Array, bool]:
    """Improve each parameter in turn by a parabola through three costs. Also whether each had its minimum near."""
    here, all_minima = cost(values), True
    for index in indices:
        step = ranges[index] * np.eye(1, len(values), index)[0]
        below, above = cost(values - step), cost(values + step)
        curvature = below + above - 2 * here
        if curvature > 0 and abs(below - above) <= 4 * curvature:
            values = values + step * (below - above) / (2 * curvature)
            here = cost(values)
        else:
            here, way = min((here, 0), (below, -1), (above, 1))
            values, all_minima = values + way * step, False
    return values, all_minima
