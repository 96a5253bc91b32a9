"""The player's slider, over a strip that shows each frame's reliability."""

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QSlider

from carpalknee_app.views.colours import WARNING_COLOUR
from carpalknee_app.xray.result import Fit

USUAL, DOUBTFUL, PINNED = (0, 158, 115), (240, 200, 50), "#2E86C8"
WORST = 1.6  # times the run's median reliability, at which a frame is wholly yellow
STRIP = 5  # pixels


class Timeline(QSlider):
    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.setAccessibleName("Frame")
        self.setToolTip(
            "Green frames are as reliable as most, and yellow ones less. Red ones did not fit. Blue are pinned"
        )
        self.setMinimumHeight(self.sizeHint().height() + 2 * STRIP)
        self.colours: list[QColor] = []

    def mark(self, frames: int, fit: Fit | None) -> None:
        self.blockSignals(True)
        self.setMaximum(max(frames - 1, 0))
        self.blockSignals(False)
        self.colours = []
        if fit and fit.fitted.any():
            ratios = np.nan_to_num(fit.reliability / (np.median(fit.reliability[fit.fitted]) + 1e-9))
            blends = USUAL + np.outer(((ratios - 1) / (WORST - 1)).clip(0, 1), np.subtract(DOUBTFUL, USUAL))
            self.colours = [
                QColor(PINNED) if pinned else QColor(*blend) if fitted else QColor(WARNING_COLOUR)
                for pinned, fitted, blend in zip(fit.pinned, fit.fitted, blends.astype(int).tolist(), strict=True)
            ]
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        with QPainter(self) as painter:
            for frame, colour in enumerate(self.colours):
                width = self.width() / len(self.colours)
                painter.fillRect(QRectF(frame * width, self.height() - STRIP, width + 0.5, STRIP), colour)
