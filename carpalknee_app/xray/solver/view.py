"""One camera's frames, made ready for fitting."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import apply, unit
from carpalknee_app.progress import Progress
from carpalknee_app.threads import fan_out
from carpalknee_app.xray.acquisition.run import Run
from carpalknee_app.xray.rendering.frame import Frame
from carpalknee_app.xray.rendering.pyramid import HalfSpace, PyramidLevel

CUT_MARGIN = 2.0  # mm of shaft to leave out, short of where a mesh ends
MOST_HIDDEN = 0.3  # of the points, by one cut end. Seen along its shaft, the end lies over everything


class CutEnd(NamedTuple):
    """Where a mesh ends and its bone goes on."""

    points: Array  # (N, 3)
    onwards: Array  # the way that the bone goes

    def moved(self, pose: Array) -> CutEnd:
        return CutEnd(apply(pose, self.points), pose[:3, :3] @ self.onwards)


@dataclass(frozen=True, eq=False)
class View:
    frames: list[Frame]
    camera_from_first: Array  # from the first view's camera to this one's

    def level(self, frame: int, points: Array, ends: Sequence[CutEnd], *, pixel: float, polarity: int) -> PyramidLevel:
        """The part of a frame round some points. It is hidden from the nearest edge of each cut end onwards.

        The points and the ends are in the first camera's coordinates.
        """
        points = apply(self.camera_from_first, points)
        hidden = []
        for end in ends:
            edge, across = _near_edge(end.moved(self.camera_from_first))
            if np.mean((points - edge) @ across >= 0) < MOST_HIDDEN:
                hidden.append(HalfSpace(edge, unit(across)))
        return PyramidLevel(self.frames[frame], points, pixel=pixel, polarity=polarity, hidden=hidden)


def views_of(runs: Sequence[Run], progress: Progress) -> list[View]:
    """A second run is a second view of the same motion."""
    views = []
    for run in runs:
        frames = fan_out(partial(Frame, camera=run.camera), run.frames, progress)
        views.append(View(frames, camera_from_first=run.camera_from(runs[0])))
    return views


def _near_edge(end: CutEnd) -> HalfSpace:
    """From just short of where a cut end's shadow begins, along the shaft as the camera sees it."""
    ray = unit(end.points.mean(0))
    across = end.onwards - ray * (ray @ end.onwards)
    nearest = end.points[(end.points @ across).argmin()]
    return HalfSpace(nearest - CUT_MARGIN * unit(across), across)
