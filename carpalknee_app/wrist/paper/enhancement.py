"""The wrist paper's own preparation of a frame (section IV-A)."""

import numpy as np

from carpalknee_app.arrays import Array

DIFFUSION_STEPS, DIFFUSION_RATE = 10, 0.2
PYRAMID_LEVELS = 3


def enhanced(image: Array) -> Array:
    """Zero mean and unit deviation, then anisotropic diffusion that treats edges as outliers (its reference 21)."""
    image = (image - image.mean()) / (image.std() + 1e-9)
    # The scale of the noise is taken once. Taken again from a smoother image, it would mistake noise for edges.
    scale = np.sqrt(5) * 1.4826 * np.median(np.abs(np.diff(image, axis=0))) + 1e-9
    for _ in range(DIFFUSION_STEPS):
        steps = [np.diff(image, axis=axis) for axis in (0, 1)]
        for axis, step in enumerate(steps):
            flow = step * np.maximum(1 - (step / scale) ** 2, 0) ** 2
            image = image + DIFFUSION_RATE * np.diff(flow, axis=axis, prepend=0, append=0)
    return image


def pyramid(image: Array) -> list[Array]:
    """From the finest level, each half the size of the last."""
    levels = [image]
    while len(levels) < PYRAMID_LEVELS:
        rows, columns = levels[-1].shape
        levels.append(levels[-1].reshape(rows // 2, 2, columns // 2, 2).mean((1, 3)))
    return levels


def gradients(image: Array) -> Array:
    """(3, rows, columns): the gradient's magnitude, and its two components."""
    found = np.zeros((3, *image.shape))
    found[1, 1:-1], found[2, :, 1:-1] = image[2:] - image[:-2], image[:, 2:] - image[:, :-2]
    found[0] = np.sqrt(found[1] ** 2 + found[2] ** 2)
    return found


def standardised(rows: Array) -> Array:
    """Each row with zero mean and unit norm, so that a dot product is a normalised correlation."""
    rows = rows - rows.mean(-1, keepdims=True)
    return rows / (np.sqrt((rows**2).sum(-1, keepdims=True)) + 1e-12)
