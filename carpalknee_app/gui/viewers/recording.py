"""Saving what a view shows, as a picture or as an animation."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image
from PySide6.QtCore import QTimer
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QWidget

from carpalknee_app.arrays import Array
from carpalknee_app.errors import InputError
from carpalknee_app.gui.common import dialogs
from carpalknee_app.gui.common.jobs import Jobs
from carpalknee_app.io.files import replacing, with_ending
from carpalknee_app.io.pictures import write_animation


def pixels_of(widget: QWidget) -> Array:
    """(rows, columns, 4) bytes of red, green, blue and alpha."""
    image = widget.grab().toImage().convertToFormat(QImage.Format.Format_RGBA8888)
    return np.array(image.constBits()).reshape(image.height(), image.width(), 4)


def save_picture(parent: QWidget, jobs: Jobs, pixels: Array) -> None:
    if path := dialogs.choose_new_file(parent, "Save a picture", "Pictures (*.png *.jpg)", "png"):
        jobs.start("Saving", lambda _: _write_picture(path, pixels))


def save_animation(
    parent: QWidget,
    jobs: Jobs,
    *,
    values: Sequence[float],
    go_to: Callable[[float], object],
    grab: Callable[[], Array],
    is_unchanged: Callable[[], bool],
) -> None:
    """One picture at each value, with the window alive in between.

    So the user may turn to another study or patient meanwhile. Once `is_unchanged` is false, nothing is saved.
    """
    pictures: list[Array] = []

    def record(path: Path) -> None:
        if not parent.window().isVisible():
            return
        if not is_unchanged():
            cause = "The view changed while its animation was being recorded, so nothing was saved."
            jobs.failed.emit(InputError(cause, "Save it again, and let it play to its end."))
            return
        go_to(values[len(pictures)])
        pictures.append(grab())
        if len(pictures) < len(values):
            QTimer.singleShot(0, parent, lambda: record(path))
        else:
            jobs.start("Saving", lambda _: write_animation(path, pictures))

    if chosen := dialogs.choose_new_file(parent, "Save an animation", "Animations (*.gif *.webp)", "gif"):
        record(chosen)


def _write_picture(path: Path, pixels: Array) -> None:
    with replacing(with_ending(path, ".png", ".jpg")) as draft:
        Image.fromarray(pixels[..., :3]).save(draft)
