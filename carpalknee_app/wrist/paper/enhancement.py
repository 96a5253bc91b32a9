"""The wrist paper's own preparation of a frame (section IV-A)."""

import numpy as np

from carpalknee_app.arrays import Array

DIFFUSION_STEPS = 10
DIFFUSION_RATE = 0.2  # Under a quarter, it is stable on a square grid.
PYRAMID_LEVELS = 3  # as in the paper

DEVIATION_PER_MEDIAN = 1.4826  # a Gaussian's standard deviation, over its median absolute deviation
TUKEY_SCALE = np.sqrt(5)  # In standard deviations: with this, the flow is greatest at one of them.


def enhanced(image: Array) -> Array:
    """Zero mean and unit deviation, then anisotropic diffusion that treats edges as outliers (its reference 21)."""
    image = (image - image.mean()) / (image.std() + 1e-9)

    # The scale of the noise is taken once. Taken again from a smoother image, it would mistake noise for edges.
    median_step = np.median(np.abs(np.diff(image, axis=0)))
    scale = TUKEY_SCALE * DEVIATION_PER_MEDIAN * median_step + 1e-9

    for _ in range(DIFFUSION_STEPS):
        flows = [_tukey_flow(np.diff(image, axis=axis), scale) for axis in (0, 1)]
        for axis, flow in enumerate(flows):
            image = image + DIFFUSION_RATE * np.diff(flow, axis=axis, prepend=0, append=0)
    return image


def _tukey_flow(steps: Array, scale: float) -> Array:
    """Tukey's biweight. Nothing flows across a step higher than `scale`."""
    return steps * np.maximum(1 - (steps / scale) ** 2, 0) ** 2


def pyramid(image: Array) -> list[Array]:
    """From the finest level, each half the size of the last."""
    levels = [image]
    while len(levels) < PYRAMID_LEVELS:
        rows, columns = levels[-1].shape
        blocks = levels[-1].reshape(rows // 2, 2, columns // 2, 2)
        levels.append(blocks.mean((1, 3)))
    return levels


def gradients(image: Array) -> Array:
    """(3, rows, columns): the gradient's magnitude, and its two components."""
    features = np.zeros((3, *image.shape))
    magnitude, down, across = features
    down[1:-1] = image[2:] - image[:-2]
    across[:, 1:-1] = image[:, 2:] - image[:, :-2]
    magnitude[:] = np.sqrt(down**2 + across**2)
    return features


def standardised(rows: Array) -> Array:
    """Each row with zero mean and unit norm, so that a dot product is a normalised correlation."""
    centred = rows - rows.mean(-1, keepdims=True)
    norms = np.sqrt((centred**2).sum(-1, keepdims=True))
    return centred / (norms + 1e-12)
