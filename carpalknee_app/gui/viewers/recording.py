"""Saving what a view shows, as a picture or as an animation."""

from collections.abc import Callable, Sequence

import numpy as np
from PIL import Image
from PySide6.QtCore import QTimer
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QWidget

from carpalknee_app.arrays import Array
from carpalknee_app.gui.common import dialogs
from carpalknee_app.gui.common.jobs import Jobs
from carpalknee_app.io.files import replacing, with_ending
from carpalknee_app.io.pictures import write_animation


def pixels_of(widget: QWidget) -> Array:
    image = widget.grab().toImage().convertToFormat(QImage.Format.Format_RGBA8888)
    return np.array(image.constBits()).reshape(image.height(), image.width(), 4)


def save_picture(parent: QWidget, jobs: Jobs, grab: Callable[[], Array]) -> None:
    def write(_: object) -> None:
        assert path
        with replacing(with_ending(path, ".png", ".jpg")) as draft:
            Image.fromarray(pixels[..., :3]).save(draft)

    pixels = grab()
    if path := dialogs.choose_new_file(parent, "Save a picture", "Pictures (*.png *.jpg)", "png"):
        jobs.start("Saving", write)


def save_animation(
    parent: QWidget, jobs: Jobs, grab: Callable[[], Array], go_to: Callable[[float], object], values: Sequence[float]
) -> None:
    """One picture at each value, with the window alive in between."""
    path = dialogs.choose_new_file(parent, "Save an animation", "Animations (*.gif *.webp)", "gif")
    frames: list[Array] = []

    def record() -> None:
        assert path
        go_to(values[len(frames)])
        frames.append(grab())
        if len(frames) < len(values):
            QTimer.singleShot(0, parent, record)
        else:
            jobs.start("Saving", lambda _: write_animation(path, frames))

    if path:
        record()
