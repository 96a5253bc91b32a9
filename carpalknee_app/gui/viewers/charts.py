"""A page of plots, chosen from a list. matplotlib is slow, so it draws on another thread, and only what can be seen."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure, FigureBase
from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QComboBox, QSizePolicy, QWidget

from carpalknee_app.arrays import Array
from carpalknee_app.gui.common.latest import Latest
from carpalknee_app.gui.common.widgets import column, row, tight
from carpalknee_app.views.plot_style import CURSOR, Cursor, Pages, recolour

type Draw = Callable[[FigureBase], Cursor | None]

DPI = 88  # It makes the plots' text about the size of the window's.
CURSOR_WIDTH = 1.5  # pixels


class PlotBox(NamedTuple):
    """Where a plot lies in the widget, and the values of x at its left and its right."""

    rect: QRectF
    low: float
    high: float

    def pixel_at(self, x: float) -> float:
        return self.rect.left() + self.rect.width() * (x - self.low) / (self.high - self.low)

    def x_at(self, pixel: float) -> float:
        return self.low + (self.high - self.low) * (pixel - self.rect.left()) / self.rect.width()


@dataclass(frozen=True)
class Appearance:
    """A page is drawn again when any of these changes."""

    size: QSize
    density: float  # the screen's pixels to each of Qt's
    text_colour: str
    background: str


@dataclass(frozen=True, eq=False)
class Drawing:
    figure: Figure
    image: QImage
    boxes: list[PlotBox]  # of the plots that have a cursor
    places: Array | None  # x at each frame, unless x is the flexion


class Canvas(QWidget):
    """Qt paints the cursor over the picture, so that it keeps up with the player."""

    picked = Signal(float)  # along x

    def __init__(self, placeholder: str) -> None:
        super().__init__()
        self.setMinimumSize(200, 130)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.frame = 0
        self.flexion = 0.0
        self.drawing: Drawing | None = None
        self.painter = Latest(self, self._take)
        self._placeholder = placeholder
        self._draw: Draw | None = None
        self._requested: Appearance | None = None

    def show_page(self, draw: Draw | None) -> None:
        self._draw = draw
        self._requested = None
        self.drawing = None
        self.painter.drop()
        self.update()

    @property
    def place(self) -> float:
        """The cursor's x."""
        places = self.drawing.places if self.drawing else None
        if places is None:
            return self.flexion
        return float(places[min(self.frame, len(places) - 1)])

    def paintEvent(self, event: QPaintEvent) -> None:
        self._request_drawing()
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), self.palette().base())
            if self.drawing:
                painter.drawImage(0, 0, self.drawing.image)
                self._paint_cursor(painter, self.drawing.boxes)
            elif self._draw is None:
                painter.setPen(self.palette().placeholderText().color())
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, self._placeholder)

    def event(self, event: QEvent) -> bool:
        """A press and a drag both move the cursor."""
        if isinstance(event, QMouseEvent) and event.buttons() & Qt.MouseButton.LeftButton and self.drawing:
            self._pick(event.position(), self.drawing.boxes)
            return True
        return super().event(event)

    def _request_drawing(self) -> None:
        appearance = Appearance(
            size=self.size(),
            density=self.devicePixelRatioF(),
            text_colour=self.palette().text().color().name(),
            background=self.palette().base().color().name(),
        )
        if self._draw and appearance != self._requested:
            self._requested = appearance
            self.painter.request(partial(_render, self._draw, appearance))

    def _take(self, drawing: Drawing) -> None:
        self.drawing = drawing
        self.update()

    def _paint_cursor(self, painter: QPainter, boxes: list[PlotBox]) -> None:
        painter.setPen(QPen(QColor(CURSOR), CURSOR_WIDTH))
        for box in boxes:
            if box.low <= self.place <= box.high:
                pixel = box.pixel_at(self.place)
                painter.drawLine(QLineF(pixel, box.rect.top(), pixel, box.rect.bottom()))

    def _pick(self, position: QPointF, boxes: list[PlotBox]) -> None:
        for box in boxes:
            if box.rect.contains(position):
                self.picked.emit(box.x_at(position.x()))


class Charts(QWidget):
    """`beside` are controls to put next to the list of pages."""

    def __init__(self, placeholder: str, *beside: QWidget) -> None:
        super().__init__()
        self.pages: Pages = {}
        self.canvas = Canvas(placeholder)
        self.choice = QComboBox()
        self.choice.setAccessibleName("Page of plots")
        self.choice.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

        top = row(self.choice, *beside)
        top.setStretchFactor(self.choice, 1)
        self.setLayout(tight(column(top, self.canvas), margin=4))
        self.choice.textActivated.connect(self.show_page)

    def set_pages(self, pages: Pages, title: str = "") -> None:
        """It stays at the same title, unless another is given."""
        title = title or self.choice.currentText()
        self.pages = pages
        self.choice.clear()
        self.choice.addItems(list(pages))
        self.show_page(title)

    def show_page(self, title: str) -> None:
        """The first page stands in for one that is not there."""
        self.choice.setCurrentIndex(max(self.choice.findText(title), 0))
        self.canvas.show_page(self.pages.get(self.choice.currentText()))


def _render(draw: Draw, appearance: Appearance) -> Drawing:
    inches = (appearance.size.width() / DPI, appearance.size.height() / DPI)
    figure = Figure(figsize=inches, dpi=DPI * appearance.density, layout="constrained")
    cursor = draw(figure) or Cursor([])
    recolour(figure, appearance.text_colour, appearance.background)

    pixels, (width, height) = FigureCanvasAgg(figure).print_to_buffer()
    image = QImage(pixels, width, height, QImage.Format.Format_RGBA8888).convertToFormat(QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(appearance.density)
    boxes = [_box_of(axes, image) for axes in cursor.axes]
    return Drawing(figure, image, boxes, cursor.places)


def _box_of(axes: Axes, image: QImage) -> PlotBox:
    """matplotlib counts the screen's pixels up from the bottom, and Qt counts its own down from the top."""
    extent = axes.get_window_extent()
    sides = (extent.x0, image.height() - extent.y1, extent.width, extent.height)
    rect = QRectF(*(side / image.devicePixelRatio() for side in sides))
    return PlotBox(rect, *axes.get_xlim())
