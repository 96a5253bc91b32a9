"""A page of plots, chosen from a list. matplotlib is slow, so it draws on another thread, and only what can be seen."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure, FigureBase
from PySide6.QtCore import QEvent, QLineF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QComboBox, QSizePolicy, QWidget

from carpalknee_app.arrays import Array
from carpalknee_app.gui.common.latest import Latest
from carpalknee_app.gui.common.widgets import column, row, tight
from carpalknee_app.views.plot_style import CURSOR, Cursor, Pages, recolour

DPI = 88
Draw = Callable[[FigureBase], Cursor | None]


@dataclass(frozen=True, eq=False)
class Drawing:
    figure: Figure
    image: QImage
    boxes: list[tuple[QRectF, tuple[float, float]]]  # each plot that has a cursor, and the range of its x
    places: Array | None


def _drawn(draw: Draw, size: QSize, density: float, colours: tuple[str, str]) -> Drawing:
    figure = Figure((size.width() / DPI, size.height() / DPI), DPI * density, layout="constrained")
    cursor = draw(figure) or Cursor([])
    recolour(figure, *colours)
    pixels, (width, height) = FigureCanvasAgg(figure).print_to_buffer()
    image = QImage(pixels, width, height, QImage.Format.Format_RGBA8888).convertToFormat(QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(density)
    boxes = [
        (QRectF(*np.array([box.x0, height - box.y1, box.width, box.height]) / density), axes.get_xlim())
        for axes in cursor.axes
        for box in [axes.get_window_extent()]
    ]
    return Drawing(figure, image, boxes, cursor.places)


class Canvas(QWidget):
    """Qt paints the cursor over the picture, so that it keeps up with the player."""

    picked = Signal(float)  # along x

    def __init__(self, placeholder: str) -> None:
        super().__init__()
        self.setMinimumSize(200, 130)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self._placeholder, self.frame, self.flexion = placeholder, 0, 0.0
        self._draw: Draw | None = None
        self._asked: object = None
        self.drawing: Drawing | None = None
        self.painter = Latest(self, self._take)

    def show_page(self, draw: Draw | None) -> None:
        self._draw, self._asked, self.drawing = draw, None, None
        self.painter.drop()
        self.update()

    @property
    def place(self) -> float:
        places = self.drawing.places if self.drawing else None
        return self.flexion if places is None else float(places[min(self.frame, len(places) - 1)])

    def _take(self, drawing: Drawing) -> None:
        self.drawing = drawing
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        colours = self.palette().text().color().name(), self.palette().base().color().name()
        wanted = self.size(), self.devicePixelRatioF(), colours
        if self._draw and wanted != self._asked:
            self._asked = wanted
            self.painter.request(partial(_drawn, self._draw, *wanted))
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), self.palette().base())
            if self.drawing is None:
                painter.setPen(self.palette().placeholderText().color())
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, "" if self._draw else self._placeholder)
                return
            painter.drawImage(0, 0, self.drawing.image)
            painter.setPen(QPen(QColor(CURSOR), 1.5))
            for box, (low, high) in self.drawing.boxes:
                if low <= self.place <= high:
                    across = box.left() + box.width() * (self.place - low) / (high - low)
                    painter.drawLine(QLineF(across, box.top(), across, box.bottom()))

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QMouseEvent) and event.buttons() & Qt.MouseButton.LeftButton and self.drawing:
            for box, (low, high) in self.drawing.boxes:
                if box.contains(event.position()):
                    self.picked.emit(low + (high - low) * (event.position().x() - box.left()) / box.width())
            return True
        return super().event(event)


class Charts(QWidget):
    def __init__(self, placeholder: str, *beside: QWidget) -> None:
        super().__init__()
        self.pages: Pages = {}
        self.choice, self.canvas = QComboBox(), Canvas(placeholder)
        self.choice.setAccessibleName("Page of plots")
        self.choice.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        top = row(self.choice, *beside)
        top.setStretch(0, 1)
        self.setLayout(tight(column(top, self.canvas), 4))
        self.choice.textActivated.connect(self.show_page)

    def set_pages(self, pages: Pages, title: str = "") -> None:
        title, self.pages = title or self.choice.currentText(), pages
        self.choice.clear()
        self.choice.addItems(list(pages))
        self.show_page(title)

    def show_page(self, title: str) -> None:
        self.choice.setCurrentIndex(max(self.choice.findText(title), 0))
        self.canvas.show_page(self.pages.get(self.choice.currentText()))
