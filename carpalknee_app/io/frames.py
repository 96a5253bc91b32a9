"""Frames from pictures and stacks, which hold no geometry."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, ImageSequence

from carpalknee_app.arrays import Array
from carpalknee_app.errors import InputError

IMAGE_ENDINGS = (".tif", ".tiff", ".png", ".jpg", ".jpeg", ".bmp")
MOST_FRAMES, MOST_PIXELS = 2000, 1_500_000_000


def too_large(frames: int, rows: int, columns: int) -> bool:
    return frames > MOST_FRAMES or frames * rows * columns > MOST_PIXELS


def check_size(path: Path, frames: int, rows: int, columns: int) -> None:
    if too_large(frames, rows, columns):
        raise InputError(
            f"{path} has {frames} frames of {columns} x {rows} pixels. A run may have up to {MOST_FRAMES} frames and "
            f"{MOST_PIXELS:,} pixels in all. Export the part that you need."
        )


def read_images(paths: Sequence[Path]) -> Array:
    """(F, rows, columns): every page of every file."""
    frames: list[Array] = []
    for path in paths:
        try:
            with Image.open(path) as image:
                check_size(
                    path, max(getattr(image, "n_frames", 1) + len(frames), len(paths)), image.height, image.width
                )
                grey = image.mode.startswith(("I", "F"))
                pages = (ImageOps.exif_transpose(page) for page in ImageSequence.Iterator(image))
                own = [np.asarray(page if grey else page.convert("L")) for page in pages]
        except (OSError, ValueError, TypeError, SyntaxError, Image.DecompressionBombError) as error:
            raise InputError(f"{path} could not be read as an image: it may be cut short. Export it again.") from error
        frames += own
        if any(frame.shape != frames[0].shape for frame in own):
            raise InputError(f"{path} is not the size of the run's first frame. Keep only one run's frames together.")
    stack = np.array(frames)
    if stack.dtype.kind == "f" and not np.isfinite(stack).all():
        raise InputError(f"{paths[0]} has pixels that are not numbers. Export it again as whole numbers.")
    return stack.astype(stack.dtype.newbyteorder("="), copy=False)
