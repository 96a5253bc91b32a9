"""The player's slider, over a strip that shows which frames fitted and which are pinned."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QSlider

from carpalknee_app.report.colours import WARNING_COLOUR
from carpalknee_app.wrist.fit import WristFit

FITTED, PINNED = "#009E73", "#0072B2"
STRIP = 4  # pixels


class Timeline(QSlider):
    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.setAccessibleName("Frame")
        self.setToolTip("Green frames fitted, red ones did not, and blue ones are pinned")
        self.setMinimumHeight(self.sizeHint().height() + 2 * STRIP)
        self._colours: list[str] = []

    def mark(self, fit: WristFit | None) -> None:
        frames = zip(fit.pinned, fit.fitted, strict=True) if fit else ()
        self._colours = [PINNED if pinned else FITTED if fitted else WARNING_COLOUR for pinned, fitted in frames]
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        with QPainter(self) as painter:
            for frame, colour in enumerate(self._colours):
                width = self.width() / len(self._colours)
                painter.fillRect(QRectF(frame * width, self.height() - STRIP, width, STRIP), QColor(colour))
