"""The player's slider, over a strip that shows each frame's reliability."""

import numpy as np
from PySide6.QtCore import QRectF, QSignalBlocker, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QSlider

from carpalknee_app.views.colours import WARNING_COLOUR
from carpalknee_app.xray.result import Fit

USUAL_COLOUR = np.array([0, 158, 115])
UNCERTAIN_COLOUR = np.array([240, 200, 50])
PINNED_COLOUR = "#2E86C8"
WORST_RATIO = 1.6  # times the run's median reliability, at which a frame is wholly yellow
STRIP_HEIGHT = 5  # pixels
OVERLAP = 0.5  # pixels, so that no seam shows between two frames
TIP = "Green frames are as reliable as most, and yellow ones less. Red ones did not fit. Blue are pinned"


class Timeline(QSlider):
    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.setAccessibleName("Frame")
        self.setToolTip(TIP)
        self.setMinimumHeight(self.sizeHint().height() + 2 * STRIP_HEIGHT)
        self.colours: list[QColor] = []

    def mark(self, frames: int, fit: Fit | None) -> None:
        with QSignalBlocker(self):
            self.setMaximum(max(frames - 1, 0))
        self.colours = _frame_colours(fit) if fit and fit.fitted.any() else []
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.colours:
            return
        width = self.width() / len(self.colours)
        top = self.height() - STRIP_HEIGHT
        with QPainter(self) as painter:
            for frame, colour in enumerate(self.colours):
                painter.fillRect(QRectF(frame * width, top, width + OVERLAP, STRIP_HEIGHT), colour)


def _frame_colours(fit: Fit) -> list[QColor]:
    median = np.median(fit.reliability[fit.fitted])
    ratios = np.nan_to_num(fit.reliability / (median + 1e-9))
    yellowness = np.clip((ratios - 1) / (WORST_RATIO - 1), 0, 1)
    blends = USUAL_COLOUR + np.outer(yellowness, UNCERTAIN_COLOUR - USUAL_COLOUR)

    colours = []
    for pinned, fitted, blend in zip(fit.pinned, fit.fitted, blends.astype(int).tolist(), strict=True):
        if pinned:
            colours.append(QColor(PINNED_COLOUR))
        elif fitted:
            colours.append(QColor(*blend))
        else:
            colours.append(QColor(WARNING_COLOUR))
    return colours
