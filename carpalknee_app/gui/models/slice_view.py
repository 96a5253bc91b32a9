"""One plane of a scan, to scroll through and paint on."""

import numpy as np
from matplotlib.colors import to_rgb
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QSlider, QWidget

from carpalknee_app.arrays import Array
from carpalknee_app.gui.common.widgets import column
from carpalknee_app.gui.viewers.image_view import ImageView
from carpalknee_app.views.colours import BONE_COLOURS
from carpalknee_app.wrist.training.segmentation import STROKES

COLOURS = 255 * np.array([to_rgb("black"), *(to_rgb(BONE_COLOURS[name]) for name in STROKES)], np.float32)
LABEL_OPACITY, STROKE_OPACITY = 0.3, 0.8
PLANES = ("Sagittal", "Coronal", "Axial")


class SliceView(QWidget):
    """It is given upright arrays, and shows the plane across one of their axes as a radiologist would."""

    brushed = Signal(object, object)  # from and to, as upright indices
    lifted = Signal()

    def __init__(self, axis: int) -> None:
        super().__init__()
        self.axis = axis
        self._layers: tuple[Array, Array, Array | None] | None = None
        self._window = (0.0, 1.0)
        self.view, self.slider = ImageView(), QSlider(Qt.Orientation.Horizontal)
        self.view.setMinimumSize(120, 120)
        self.view.drags_paint = True
        self.view.setToolTip(f"{PLANES[axis]}. Left button paints, right pans, and the wheel zooms.")
        self.slider.setAccessibleName(f"{PLANES[axis]} slice")
        layout = column(self.view, self.slider)
        layout.setContentsMargins(0, 0, 0, 0)
        self.setLayout(layout)
        self.slider.valueChanged.connect(self.draw)
        self.view.dragged.connect(lambda start, end: self.brushed.emit(self._index(*start), self._index(*end)))
        self.view.released.connect(self.lifted)

    def set_scan(self, image: Array, spacing: Array, window: tuple[float, float]) -> None:
        self._layers, self._window = None, window
        across, down = np.delete(spacing, self.axis)
        self.view.row_height = down / across
        self.view.look_at(np.zeros(2), np.delete(image.shape, self.axis) - 1.0)
        self.slider.setMaximum(image.shape[self.axis] - 1)
        self.slider.setValue(image.shape[self.axis] // 2)

    def set_layers(self, layers: tuple[Array, Array, Array | None] | None) -> None:
        """The image, its strokes and its labels."""
        self._layers = layers
        self.draw()

    def draw(self) -> None:
        if self._layers is None:
            self.view.show_frame(None)
            return
        image, strokes, labels = self._layers
        low, high = self._window
        picture = ((self._plane(image).astype(np.float32) - low) * (255 / (high - low))).clip(0, 255)[..., None]
        for layer, opacity in ((labels, LABEL_OPACITY), (strokes, STROKE_OPACITY)):
            if layer is not None:
                plane = self._plane(layer)
                picture = picture + opacity * (plane > 0)[..., None] * (COLOURS[plane] - picture)
        self.view.show_frame(picture.astype(np.uint8))

    def _plane(self, voxels: Array) -> Array:
        plane = np.moveaxis(voxels, self.axis, 0)[self.slider.value()].T
        return plane if self.axis == 2 else plane[::-1]

    def _index(self, across: float, down: float) -> Array:
        if self._layers and self.axis != 2:
            down = self._layers[0].shape[2] - 1 - down
        return np.insert([across, down], self.axis, self.slider.value())
