"""One plane of a scan, to scroll through and paint on."""

from typing import NamedTuple

import numpy as np
from matplotlib.colors import to_rgb
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QSlider, QWidget

from carpalknee_app.arrays import Array
from carpalknee_app.gui.common.widgets import column
from carpalknee_app.gui.viewers.image_view import ImageView
from carpalknee_app.views.colours import BONE_COLOURS
from carpalknee_app.wrist.training.segmentation import STROKES

PLANES = ("Sagittal", "Coronal", "Axial")  # by the axis that each lies across
SAGITTAL, CORONAL, AXIAL = range(len(PLANES))
LABEL_OPACITY = 0.3  # The image shows through, so that a label's edge can be judged.
STROKE_OPACITY = 0.8
LABEL_COLOURS = ["black", *(BONE_COLOURS[name] for name in STROKES)]
LABEL_RGB = 255 * np.array([to_rgb(colour) for colour in LABEL_COLOURS], np.float32)


class Layers(NamedTuple):
    """Upright arrays of one shape."""

    image: Array
    strokes: Array
    labels: Array | None


class SliceView(QWidget):
    """It is given upright arrays, and shows the plane across one of their axes as a radiologist would."""

    brushed = Signal(object, object)  # from and to, as upright indices
    lifted = Signal()

    def __init__(self, axis: int) -> None:
        super().__init__()
        self.axis = axis
        self._layers: Layers | None = None
        self._greys = (0.0, 1.0)

        self.view = ImageView(drags_paint=True)
        self.view.setMinimumSize(120, 120)
        self.view.setToolTip(f"{PLANES[axis]}. Left button paints, right pans, and the wheel zooms.")
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setAccessibleName(f"{PLANES[axis]} slice")
        layout = column(self.view, self.slider)
        layout.setContentsMargins(0, 0, 0, 0)
        self.setLayout(layout)

        self.slider.valueChanged.connect(self.draw)
        self.view.dragged.connect(self._brush)
        self.view.released.connect(self.lifted)

    def set_scan(self, image: Array, spacing: Array, greys: tuple[float, float]) -> None:
        """Turn to the middle of a new scan. `greys` are the values that show as black and as white."""
        self._layers = None
        self._greys = greys
        column_width, row_height = np.delete(spacing, self.axis)
        last_pixel = np.delete(image.shape, self.axis) - 1.0
        self.view.look_at(np.zeros(2), last_pixel, row_height=row_height / column_width)

        slices = image.shape[self.axis]
        self.slider.setMaximum(slices - 1)
        self.slider.setValue(slices // 2)

    def set_layers(self, layers: Layers | None) -> None:
        self._layers = layers
        self.draw()

    def draw(self) -> None:
        layers = self._layers
        if layers is None:
            self.view.show_frame(None)
            return
        low, high = self._greys
        grey = (self._plane(layers.image).astype(np.float32) - low) * (255 / (high - low))
        picture = grey.clip(0, 255)[..., None]
        if layers.labels is not None:
            picture = _tinted(picture, self._plane(layers.labels), LABEL_OPACITY)
        picture = _tinted(picture, self._plane(layers.strokes), STROKE_OPACITY)
        self.view.show_frame(picture.astype(np.uint8))

    def _plane(self, voxels: Array) -> Array:
        """(rows, columns). The head is at the top, so in two of the planes the rows run against the last axis."""
        plane = np.moveaxis(voxels, self.axis, 0)[self.slider.value()].T
        return plane if self.axis == AXIAL else plane[::-1]

    def _brush(self, start: tuple[float, float], end: tuple[float, float]) -> None:
        self.brushed.emit(self._index(*start), self._index(*end))

    def _index(self, across: float, down: float) -> Array:
        if self._layers and self.axis != AXIAL:
            down = self._layers.image.shape[AXIAL] - 1 - down
        return np.insert([across, down], self.axis, self.slider.value())


def _tinted(picture: Array, labels: Array, opacity: float) -> Array:
    is_labelled = (labels > 0)[..., None]
    return picture + opacity * is_labelled * (LABEL_RGB[labels] - picture)
