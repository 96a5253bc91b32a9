"""One camera's frames, made ready for fitting, and the order in which a run's frames are followed."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import apply, unit
from carpalknee_app.progress import Progress
from carpalknee_app.threads import fan_out
from carpalknee_app.xray.acquisition.run import Run
from carpalknee_app.xray.rendering.pyramid import Band, Frame

CUT_MARGIN = 2.0  # mm of shaft to leave out, short of where a mesh ends
MOST_HIDDEN = 0.3  # of the points, by one cut end
LOST = 0.7  # of the run's usual correlation

CutEnd = tuple[Array, Array]  # (N, 3) points where a mesh ends and its bone goes on, and the way that it goes


@dataclass(frozen=True, eq=False)
class Sight:
    """Its methods take points in the first camera's coordinates."""

    frames: list[Frame]
    camera_from_first: Array

    def band(self, frame: int, points: Array, ends: Sequence[CutEnd], pixel: float, polarity: int) -> Band:
        """The part of a frame round some points. It is hidden from the nearest edge of each cut end onwards."""
        points, hidden = apply(self.camera_from_first, points), []
        for end, onwards in ends:
            end, onwards = apply(self.camera_from_first, end), self.camera_from_first[:3, :3] @ onwards
            ray = unit(end.mean(0))
            across = onwards - ray * (ray @ onwards)
            edge = end[(end @ across).argmin()] - CUT_MARGIN * unit(across)
            # Seen along its shaft, the end lies over everything.
            if np.mean((points - edge) @ across >= 0) < MOST_HIDDEN:
                hidden.append((edge, unit(across)))
        return Band(self.frames[frame], points, pixel, polarity, hidden)


def sights_of(runs: Sequence[Run], progress: Progress) -> list[Sight]:
    def sight(run: Run) -> Sight:
        return Sight(fan_out(lambda image: Frame(image, run.camera), run.frames, progress), run.camera_from(runs[0]))

    return [sight(run) for run in runs]


def stretches(origins: Sequence[int], count: int) -> list[range]:
    """The frames both ways from each of some rising origins, to the run's ends or halfway to the next origin."""
    borders = [0, *((one + other + 1) // 2 for one, other in pairwise(origins)), count]
    return [
        stretch
        for origin, (low, high) in zip(origins, pairwise(borders), strict=True)
        for stretch in (range(origin + 1, high), range(origin - 1, low - 1, -1))
    ]


def spread(frames: Array, count: int) -> Array:
    return frames[np.linspace(0, len(frames) - 1, min(len(frames), count)).round().astype(int)]
