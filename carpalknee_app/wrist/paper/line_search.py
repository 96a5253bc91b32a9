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
        ways = [(here, 0.0), (below, -1.0), (above, 1.0)]
        if curvature > 0 and abs(below - above) <= 4 * curvature:
            # The cost is no true parabola, so its minimum is kept only where it is better.
            way = (below - above) / (2 * curvature)
            ways[1:] = [(cost(values + way * step), way)]
        else:
            all_minima = False
        here, way = min(ways)
        values = values + way * step
    return values, all_minima
