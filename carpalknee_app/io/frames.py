"""Frames from pictures and stacks, which hold no geometry."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, ImageSequence

from carpalknee_app.arrays import Array
from carpalknee_app.errors import InputError

IMAGE_ENDINGS = (".tif", ".tiff", ".png", ".jpg", ".jpeg", ".bmp")
# A whole run is held in memory, so it is refused beyond these limits before it is decoded.
MAX_FRAMES = 2000
MAX_PIXELS = 1_500_000_000


def is_too_large(frames: int, rows: int, columns: int) -> bool:
    return frames > MAX_FRAMES or frames * rows * columns > MAX_PIXELS


def check_size(path: Path, frames: int, rows: int, columns: int) -> None:
    if is_too_large(frames, rows, columns):
        raise InputError(
            f"{path} has {frames} frames of {columns} x {rows} pixels. "
            f"A run may have up to {MAX_FRAMES} frames and {MAX_PIXELS:,} pixels in all.",
            "Export the part that you need.",
        )


def read_images(paths: Sequence[Path]) -> Array:
    """(F, rows, columns): every page of every file."""
    frames: list[Array] = []
    for path in paths:
        pages = _read_pages(path, frames_before=len(frames), file_count=len(paths))
        frames += pages
        if any(page.shape != frames[0].shape for page in pages):
            raise InputError(
                f"{path} is not the size of the run's first frame.", "Keep only one run's frames together."
            )

    stack = np.array(frames)
    if stack.dtype.kind == "f" and not np.isfinite(stack).all():
        raise InputError(f"{paths[0]} has pixels that are not numbers.", "Export it again as whole numbers.")
    native_order = stack.dtype.newbyteorder("=")
    return stack.astype(native_order, copy=False)


def _read_pages(path: Path, *, frames_before: int, file_count: int) -> list[Array]:
    """The counts say how long the whole run will be, at the least."""
    try:
        with Image.open(path) as image:
            page_count = getattr(image, "n_frames", 1)
            check_size(path, max(frames_before + page_count, file_count), image.height, image.width)

            # Converting 16-bit or floating-point greys would clip them to 8 bits.
            is_deep_grey = image.mode.startswith(("I", "F"))
            upright = (ImageOps.exif_transpose(page) for page in ImageSequence.Iterator(image))
            return [np.asarray(page if is_deep_grey else page.convert("L")) for page in upright]
    except (OSError, ValueError, TypeError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"{path} could not be read as an image: it may be cut short.", "Export it again.") from error
