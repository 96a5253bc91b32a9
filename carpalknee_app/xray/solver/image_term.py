"""How well posed bodies match one pyramid level of a frame, and which way to move them. It stands for Eq. 10.

The measure is the local correlation of the band-passed image with the band-passed projection.
Both solvers use it, with the same constants.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.xray.rendering.body import Body
from carpalknee_app.xray.rendering.filters import blur, contrast, local_mean
from carpalknee_app.xray.rendering.projection import Splat
from carpalknee_app.xray.rendering.pyramid import COARSE_BLUR, FAINT_SHADOW, Patch, PyramidLevel

OUTLIER = 1.5  # a residual this many times the usual one counts half
# Neighbouring pixels share their noise, and a model's errors span more pixels still.
PIXELS_PER_MEASUREMENT = 6.0
OVERSTEP = 1.3  # the curvature is overstated, so each step falls short by about this
REPETITION = 0.35  # the share of a frame's error that every other frame makes too
LEAST_VARIANCE = 0.02  # of detail with unit contrast, so that no flat or perfect patch is trusted without limit
# Limits on how strongly the projection is taken to show in the image.
WEAKEST_MATCH = 0.4
STRONGEST_MATCH = 1.2
SPLAT_MARGIN = int(2 * COARSE_BLUR)  # pixels, over which the filter spreads a body's change

# A sliver at the edge of the view can match by chance, so a shadow with less than this in view counts for less.
LEAST_IN_VIEW = 0.8
LEAST_OF_ONE_BODY_IN_VIEW = 0.4  # A long bone may lie half out of view.


def repeats(count: int) -> float:
    """Frames repeat each other's errors of model, so many must not outvote the prior as if independent."""
    return 1 + REPETITION * (count - 1)


@dataclass(frozen=True, eq=False)
class Evidence:
    """Gauss-Newton normal equations: the step that solves `precision @ step = pull` fits best."""

    precision: Array
    pull: Array


def of_all_views(by_view: Sequence[Evidence]) -> Evidence:
    """Their sum, in new arrays to which priors may be added."""
    precision = np.sum([evidence.precision for evidence in by_view], axis=0) / OVERSTEP
    pull = np.sum([evidence.pull for evidence in by_view], axis=0)
    return Evidence(precision, pull)


class Comparison:
    """Bodies at (B, 4, 4) poses in the camera's frame, against one pyramid level.

    `correlation` is taken within the shadow of the `wanted` bodies. An outline alone can be laid on almost anything.
    """

    def __init__(self, level: PyramidLevel, bodies: Sequence[Body], poses: Array, *, wanted: range) -> None:
        self._grid = level.grid
        self._bodies = bodies
        self._poses = poses

        projection = level.grid.projected(bodies, poses, wanted)
        details = np.stack([level.detail, projection.detail])
        contrasts = contrast(details, projection.weights)
        self._projection_contrast = contrasts[1]

        self.weights = projection.weights
        self.seen, self.expected = details / contrasts
        self.correlation = self._correlation_within(projection.shadow, LEAST_IN_VIEW)

    def by_body(self) -> Array:
        """Each body's own correlation, within its shadow and just round it."""
        correlations = []
        for body, pose in zip(self._bodies, self._poses, strict=True):
            image = np.zeros(self._grid.shape)
            body.draw(image, pose, self._grid.camera)
            shadow = (image > FAINT_SHADOW).astype(np.float32)
            with_rim = blur(shadow, 1.0) > 0.1
            correlations.append(self._correlation_within(with_rim, LEAST_OF_ONE_BODY_IN_VIEW))
        return np.array(correlations)

    def evidence(self, *, shapes: bool) -> Evidence:
        """Normal equations in each body's six rigid parameters, followed by its modes if asked."""
        residual, gain = self._residual_and_gain()
        jacobians = []
        for body, pose in zip(self._bodies, self._poses, strict=True):
            change = body.changes(pose, self._grid.camera, self._grid.shape, SPLAT_MARGIN, shapes=shapes)
            if change.images.size:
                detail = self._grid.filtered(change.images, change.patch)
                change = change._replace(images=detail * gain[change.patch])
            jacobians.append(change)
        return _normal_equations(jacobians, residual)

    def _residual_and_gain(self) -> tuple[Array, Array]:
        """Each pixel's residual in standard deviations, and how much a change in the projection changes that."""
        weights = self.weights
        agreement, energy = local_mean(np.stack([self.seen * self.expected, self.expected**2]), weights)
        match = np.maximum(agreement, 0) / (energy + LEAST_VARIANCE)
        residual = self.seen - match * self.expected

        # These are the weights of Cauchy's robust loss.
        variance = float((weights * residual**2).sum() / (weights.sum() + 1e-6)) + LEAST_VARIANCE
        robust_weights = weights / (1 + residual**2 / (OUTLIER**2 * variance))
        trust = np.sqrt(robust_weights / (variance * PIXELS_PER_MEASUREMENT))

        # The image changes by the match times the projection. Understating that would make the steps overshoot.
        weakest = max(self._correlation(weights), WEAKEST_MATCH)
        gain = trust * match.clip(weakest, STRONGEST_MATCH) / self._projection_contrast
        return trust * residual, gain

    def _correlation_within(self, shadow: Array, least_in_view: float) -> float:
        in_view = shadow * self._grid.shown
        enough = float(in_view.sum() / (least_in_view * shadow.sum() + 1))
        return self._correlation(in_view) * min(enough, 1)

    def _correlation(self, weights: Array) -> float:
        seen = weights * self.seen
        expected = weights * self.expected
        energy = np.vdot(seen, self.seen) * np.vdot(expected, self.expected)
        return float(np.vdot(seen, self.expected) / np.sqrt(energy + 1e-12))


def _normal_equations(jacobians: Sequence[Splat], residual: Array) -> Evidence:
    """Each body's Jacobian covers only its own patch, so two bodies are coupled only where their patches overlap."""
    ends = np.cumsum([0, *(len(jacobian.images) for jacobian in jacobians)])
    parameters = [slice(start, stop) for start, stop in pairwise(ends)]
    patches = [jacobian.patch for jacobian in jacobians]
    precision = np.zeros((ends[-1], ends[-1]))
    pull = np.zeros(ends[-1])

    for one, own in enumerate(parameters):
        pull[own] = _flattened(jacobians[one].images) @ residual[patches[one]].ravel()
        for other, theirs in enumerate(parameters[: one + 1]):
            overlap = _overlap(patches[one], patches[other])
            if overlap:
                first = _flattened(_cropped(jacobians[one], overlap))
                second = _flattened(_cropped(jacobians[other], overlap))
                precision[own, theirs] = first @ second.T
                precision[theirs, own] = precision[own, theirs].T
    return Evidence(precision, pull)


def _overlap(first: Patch, second: Patch) -> Patch | None:
    top = max(first[0].start, second[0].start)
    bottom = min(first[0].stop, second[0].stop)
    left = max(first[1].start, second[1].start)
    right = min(first[1].stop, second[1].stop)
    if top >= bottom or left >= right:
        return None
    return slice(top, bottom), slice(left, right)


def _cropped(splat: Splat, patch: Patch) -> Array:
    rows, columns = patch
    images, top, left = splat
    return images[:, rows.start - top : rows.stop - top, columns.start - left : columns.stop - left]


def _flattened(images: Array) -> Array:
    return images.reshape(len(images), -1)
