"""How well posed bodies match a band of a frame, and which way to move them. It stands for Eq. 10.

The measure is the local correlation of the band-passed image with the band-passed projection.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.xray.rendering.body import Body
from carpalknee_app.xray.rendering.pyramid import COARSE, Band, blur, contrast, local_mean

OUTLIER = 1.5  # a residual this many times the usual one counts half
# Neighbouring pixels share their noise, and a model's errors span more pixels still.
PIXELS_PER_MEASUREMENT = 6.0
OVERSTEP = 1.3  # the curvature is overstated, so each step falls short by about this
REPETITION = 0.35  # the share of a frame's error that every other frame makes too


def repeats(count: int) -> float:
    """Frames repeat each other's errors of model, so many must not outvote the prior as if independent."""
    return 1 + REPETITION * (count - 1)


@dataclass(frozen=True, eq=False)
class Evidence:
    """Gauss-Newton normal equations: the step that solves `precision @ step = pull` fits best."""

    precision: Array
    pull: Array


def of_all_views(seen: Sequence[Evidence]) -> tuple[Array, Array]:
    """Their precision and their pull."""
    return np.sum([each.precision for each in seen], 0) / OVERSTEP, np.sum([each.pull for each in seen], 0)


class Comparison:
    """Bodies at (B, 4, 4) poses in the camera's frame, against one band.

    `correlation` is taken within the shadow of the `wanted` bodies. An outline alone can be laid on almost anything.
    """

    def __init__(self, band: Band, bodies: Sequence[Body], poses: Array, wanted: range) -> None:
        self._grid, self._bodies, self._poses = band.grid, bodies, poses
        projection, self.weights, shadow = band.grid.projected(bodies, poses, wanted)
        details = np.stack([band.detail, projection])
        self._contrasts = contrast(details, self.weights)
        self.seen, self.expected = details / self._contrasts

        self.correlation = self._correlation_within(shadow, 0.8)

    def by_body(self) -> Array:
        """Each body's own correlation, within its shadow and just round it. A long bone may lie half out of view."""
        found = []
        for body, pose in zip(self._bodies, self._poses, strict=True):
            body.draw(shadow := np.zeros(self._grid.shape), pose, self._grid.camera)
            found.append(self._correlation_within(blur((shadow > 0.3).astype(np.float32), 1.0) > 0.1, 0.4))
        return np.array(found)

    def _correlation_within(self, shadow: Array, wanted_share: float) -> float:
        """A sliver at the edge of the view can match by chance, so what is out of view counts against it."""
        in_view = shadow * self._grid.shown
        return self._correlation(in_view) * min(float(in_view.sum() / (wanted_share * shadow.sum() + 1)), 1)

    def _correlation(self, weights: Array) -> float:
        seen, expected = weights * self.seen, weights * self.expected
        energy = np.vdot(seen, self.seen) * np.vdot(expected, self.expected)
        return float(np.vdot(seen, self.expected) / np.sqrt(energy + 1e-12))

    def evidence(self, *, shapes: bool) -> Evidence:
        """Normal equations in each body's six rigid parameters, followed by its modes if asked."""
        grid, weights = self._grid, self.weights
        agreement, energy = local_mean(np.stack([self.seen * self.expected, self.expected**2]), weights)
        match = np.maximum(agreement, 0) / (energy + 0.02)
        residual = self.seen - match * self.expected
        variance = float((weights * residual**2).sum() / (weights.sum() + 1e-6)) + 0.02
        trust = np.sqrt(weights / (1 + residual**2 / (OUTLIER**2 * variance)) / (variance * PIXELS_PER_MEASUREMENT))
        residual = trust * residual
        # The image changes by the match times the projection. Understating that would make the steps overshoot.
        gain = trust * match.clip(max(self._correlation(weights), 0.4), 1.2) / self._contrasts[1]

        jacobians, patches = [], []
        for body, pose in zip(self._bodies, self._poses, strict=True):
            change, row, column = body.changes(pose, grid.camera, grid.shape, int(2 * COARSE), shapes=shapes)
            patches.append((slice(row, row + change.shape[1]), slice(column, column + change.shape[2])))
            jacobians.append(grid.filtered(change, patches[-1]) * gain[patches[-1]] if change.size else change)

        ends = np.cumsum([0, *map(len, jacobians)])
        precision, pull = np.zeros((ends[-1], ends[-1])), np.zeros(ends[-1])
        for one, (jacobian, patch) in enumerate(zip(jacobians, patches, strict=True)):
            mine = slice(ends[one], ends[one + 1])
            pull[mine] = jacobian.reshape(len(jacobian), -1) @ residual[patch].ravel()
            for other in range(one + 1):
                if shared := _overlap(patch, patches[other]):
                    theirs = slice(ends[other], ends[other + 1])
                    first, second = jacobian[:, *shared[0]], jacobians[other][:, *shared[1]]
                    precision[mine, theirs] = first.reshape(len(first), -1) @ second.reshape(len(second), -1).T
                    precision[theirs, mine] = precision[mine, theirs].T
        return Evidence(precision, pull)


def _overlap(first: tuple[slice, slice], second: tuple[slice, slice]) -> list[tuple[slice, slice]]:
    """The part that two patches share, in the coordinates of each; or nothing."""
    top, bottom = max(first[0].start, second[0].start), min(first[0].stop, second[0].stop)
    left, right = max(first[1].start, second[1].start), min(first[1].stop, second[1].stop)
    if top >= bottom or left >= right:
        return []
    return [
        (slice(top - rows.start, bottom - rows.start), slice(left - columns.start, right - columns.start))
        for rows, columns in (first, second)
    ]
