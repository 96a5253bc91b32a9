"""Pictures and animations."""

from collections.abc import Sequence
from pathlib import Path

from PIL import Image

from carpalknee_app.arrays import Array
from carpalknee_app.io.files import replacing, with_ending

PICTURE_ENDINGS = (".png", ".jpg", ".pdf", ".svg")
# About the 15 frames a second of fluoroscopy, in the whole hundredths that a GIF counts in.
FRAME_TIME_MS = 70


def write_animation(path: Path, frames: Sequence[Array]) -> None:
    """Each frame is (rows, columns, 3 or 4) bytes, and is resized to match the first."""
    first, *rest = (Image.fromarray(frame[..., :3]) for frame in frames)
    rest = [image.resize(first.size) for image in rest]
    with replacing(with_ending(path, ".gif", ".webp")) as draft:
        first.save(draft, save_all=True, append_images=rest, duration=FRAME_TIME_MS, loop=0)
