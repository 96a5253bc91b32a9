"""Rigid registration of a piece of one image to another image, by their greys, from many starts at once."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import apply, invert, shift, turn
from carpalknee_app.progress import Progress
from carpalknee_app.threads import fan_out
from carpalknee_app.volume.volume import Volume

BATCHES = 2  # of starts, each on a thread of its own
TINY = 1e-6  # keeps a start that sees nothing from dividing by zero


class PyramidLevel(NamedTuple):
    blur: float  # mm
    points: int
    iterations: int
    starts_kept: int


# Many cheap looks at a blurred image come first, and then a few careful ones.
PYRAMID_LEVELS = (
    PyramidLevel(blur=2.0, points=150, iterations=6, starts_kept=40),
    PyramidLevel(blur=1.0, points=500, iterations=8, starts_kept=4),
    PyramidLevel(blur=0.5, points=3000, iterations=8, starts_kept=1),
)


def pyramid(image: Volume, limits: tuple[float, float], progress: Progress) -> list[Volume]:
    """The image at each of `PYRAMID_LEVELS`, with its greys clipped to the limits."""

    def blurred(level: PyramidLevel) -> Volume:
        voxels = ndimage.gaussian_filter(image.voxels.clip(*limits), level.blur / image.spacing, truncate=2.5)
        return Volume(voxels, image.world_from_index)

    return fan_out(blurred, PYRAMID_LEVELS, progress)


def greys_at(image: Volume, points: Array) -> Array:
    """At (..., 3) points in the world. They are NaN outside the image."""
    indices = apply(invert(image.world_from_index), points)
    return ndimage.map_coordinates(image.voxels, np.moveaxis(indices, -1, 0), order=1, cval=np.nan)


def register(
    points: Array, sources: Sequence[Volume], targets: Sequence[Volume], starts: Array, progress: Progress
) -> tuple[Array, float]:
    """The best `target_from_source` that (S, 4, 4) starts lead to, and its correlation.

    `points` are the piece's, shuffled, so that the first few cover it. The images are pyramids.
    """
    transforms = starts
    for source, target, level in zip(sources, targets, PYRAMID_LEVELS, strict=True):
        descend = partial(_descend, points[: level.points], source, target, level)
        results = fan_out(descend, np.array_split(transforms, BATCHES), progress)
        transforms = np.concatenate([batch for batch, _ in results])
        correlations = np.concatenate([batch for _, batch in results])

        best = np.argsort(-correlations)[: level.starts_kept]
        transforms = transforms[best]
        correlations = correlations[best]
    return transforms[0], float(correlations[0])


def _descend(
    points: Array, source: Volume, target: Volume, level: PyramidLevel, transforms: Array
) -> tuple[Array, Array]:
    """Inverse compositional Gauss-Newton: the gradients are the source's, so every start shares them."""
    gradients = _gradients(source, points, step=level.blur)
    within_source = np.isfinite(gradients).all(axis=1)
    points = points[within_source]
    gradients = gradients[within_source]

    wanted = greys_at(source, points)
    centre = points.mean(axis=0)
    jacobian = np.hstack([gradients, np.cross(points - centre, gradients)])
    steps_per_residual = np.linalg.pinv(jacobian - jacobian.mean(axis=0)).T

    for _ in range(level.iterations):
        found = greys_at(target, apply(transforms, points))
        residuals, correlations = _compare(wanted, found)
        steps = residuals @ steps_per_residual
        transforms = transforms @ shift(steps[:, :3]) @ turn(steps[:, 3:], centre)
    return transforms, correlations


def _gradients(image: Volume, points: Array, step: float) -> Array:
    """(N, 3) central differences over `step` mm."""
    nudges = step / 2 * np.eye(3)[:, None]
    return (greys_at(image, points + nudges) - greys_at(image, points - nudges)).T / step


def _compare(wanted: Array, found: Array) -> tuple[Array, Array]:
    """The (S, N) differences once each start's greys are scaled to the wanted ones, and the (S,) correlations."""
    seen = np.isfinite(found)
    counts = seen.sum(axis=1, keepdims=True) + TINY
    wanted, wanted_norms = _centred(wanted, seen, counts)
    found, found_norms = _centred(found, seen, counts)

    residuals = wanted - found * wanted_norms / found_norms
    correlations = (wanted * found).sum(axis=1, keepdims=True) / (wanted_norms * found_norms)
    # A shaft may leave the scan, but a start that sees under half of its bone proves little.
    coverage = np.minimum(2 * counts / seen.shape[1], 1)
    return residuals, (correlations * coverage)[:, 0]


def _centred(greys: Array, seen: Array, counts: Array) -> tuple[Array, Array]:
    """(S, N) greys less the mean of those that each start sees, and zero elsewhere; and their (S, 1) norms."""
    greys = np.where(seen, greys, 0)
    centred = np.where(seen, greys - greys.sum(axis=1, keepdims=True) / counts, 0)
    return centred, np.linalg.norm(centred, axis=1, keepdims=True) + TINY
