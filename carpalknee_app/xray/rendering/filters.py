"""Blurs, resampling and local contrast. At these sizes two matrix products beat a convolution."""

from functools import lru_cache

import numpy as np

from carpalknee_app.arrays import Array

KERNEL_REACH = 4  # standard deviations, past which a Gaussian is taken as zero
RESAMPLING_BLUR = 0.45  # new pixels: enough to keep finer detail from aliasing
LEAST_RESAMPLING_BLUR = 0.5  # old pixels: any less, and an enlargement would show their steps
NEIGHBOURHOOD = 7.0  # pixels: the standard deviation of a local mean
CONTRAST_FLOOR = 0.1  # of the mean variance: without it, flat noise would be raised to look like edges


def blur(images: Array, width: float) -> Array:
    """A Gaussian blur of (..., rows, columns), whose standard deviation is `width` pixels."""
    rows, columns = images.shape[-2:]
    along_rows = images.reshape(-1, columns) @ _blur_matrix(columns, width)
    return _blur_matrix(rows, width) @ along_rows.reshape(images.shape)


def resampling_matrix(places: Array, size: int, spacing: float) -> Array:
    """The matrix that averages `size` samples round each of `places`, which are `spacing` apart."""
    width = max(RESAMPLING_BLUR * spacing, LEAST_RESAMPLING_BLUR)
    weights = _bell(np.subtract.outer(places, np.arange(size)) / width)
    totals = np.maximum(weights.sum(1, keepdims=True), 1e-6)
    return (weights / totals).astype(np.float32)


def reduced(image: Array, factor: int) -> Array:
    """An image with `factor` times fewer rows and columns."""
    if factor == 1:
        return image
    rows, columns = image.shape
    return _reduction_matrix(rows // factor, factor) @ image @ _reduction_matrix(columns // factor, factor).T


def local_mean(images: Array, weights: Array) -> Array:
    """Of (..., rows, columns) images, among the pixels that count."""
    return blur(weights * images, NEIGHBOURHOOD) / (blur(weights, NEIGHBOURHOOD) + 1e-3)


def contrast(detail: Array, weights: Array) -> Array:
    """The local root mean square of (..., rows, columns) detail, among the pixels that count."""
    energy = (weights * detail**2).sum((-2, -1), keepdims=True)
    floor = CONTRAST_FLOOR * energy / (weights.sum() + 1e-6) + 1e-12
    return np.sqrt(local_mean(detail**2, weights) + floor)


def normalised(detail: Array, weights: Array) -> Array:
    """Detail over its local contrast, faded out where the pixels do not count."""
    return weights * detail / contrast(detail, weights)


def _bell(deviations: Array) -> Array:
    return np.where(np.abs(deviations) < KERNEL_REACH, np.exp(-(deviations**2) / 2), 0)


@lru_cache(maxsize=2048)
def _blur_matrix(size: int, width: float) -> Array:
    places = np.arange(size)
    weights = _bell(np.subtract.outer(places, places) / width)
    return (weights / (width * np.sqrt(2 * np.pi))).astype(np.float32)


@lru_cache(maxsize=256)
def _reduction_matrix(size: int, factor: int) -> Array:
    centres = np.arange(size) * factor + (factor - 1) / 2
    return resampling_matrix(centres, size * factor, factor)
