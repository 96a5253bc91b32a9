"""Which frames of a run are worked on, and in what order."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from carpalknee_app.arrays import Array


def stretches(origins: Sequence[int], count: int) -> list[range]:
    """The frames both ways from each of some rising origins, to the run's ends or halfway to the next origin."""
    halfways = [(one + other + 1) // 2 for one, other in pairwise(origins)]
    found = []
    for origin, (first, end) in zip(origins, pairwise([0, *halfways, count]), strict=True):
        found.append(range(origin + 1, end))
        found.append(range(origin - 1, first - 1, -1))
    return found


def origin_of(stretch: range) -> int:
    """The frame that one of `stretches` leads away from."""
    return stretch.start - stretch.step


def spread(frames: Array, count: int) -> Array:
    """At most `count` of some frames, evenly from the first to the last."""
    places = np.linspace(0, len(frames) - 1, min(len(frames), count))
    return frames[places.round().astype(int)]
