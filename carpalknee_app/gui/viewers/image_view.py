"""An X-ray frame with outlines over it, to zoom, pan and click."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QLineF, QMarginsF, QPoint, QPointF, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QPen, QPolygonF, QTransform, QWheelEvent
from PySide6.QtWidgets import QWidget

from carpalknee_app.arrays import Array
from carpalknee_app.gui.common.widgets import is_click
from carpalknee_app.views.colours import WARNING_COLOUR, colour_of
from carpalknee_app.xray.overlays import Rendering

type Outlines = dict[str, list[QPolygonF]]

RULER_COLOUR = "#FFE45C"
LABEL_BACKGROUND = QColor(0, 0, 0, 170)
WHEEL_ZOOM = 0.998  # for each eighth of a degree that the wheel turns
FEWEST_COLUMNS = 10  # of the image, in view
MOST_COLUMNS = 20_000

# These are in the screen's pixels.
LINE_WIDTH = 1.6
MARKER_RADIUS = 6
RULER_END_RADIUS = 2
RULER_LABEL_OFFSET = QPointF(8, 4)
CAPTION_INSET = 6
LABEL_PADDING = QMarginsF(5, 2, 5, 2)


class Ruler(NamedTuple):
    line: QLineF
    text: str


class ImageView(QWidget):
    """Its coordinates are the camera's columns and rows, with pixel centres at whole numbers."""

    clicked = Signal(float, float)
    dragged = Signal(object, object)  # from and to, while `drags_paint`
    released = Signal()
    cleared = Signal()  # a right click
    windowed = Signal(float, float)  # a drag with the right button, as shares of the view, if `drags_window`

    def __init__(self, *, drags_paint: bool = False, drags_window: bool = False) -> None:
        super().__init__()
        self.setMinimumSize(160, 160)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.drags_paint = drags_paint  # While it is set, the left button drags, and only the others pan.
        self.caption = ""
        self.ruler: Ruler | None = None

        self._drags_window = drags_window
        self._image = QImage()
        self._overlay: tuple[QRectF, QImage] | None = None
        self._outlines: Callable[[], Outlines] = dict
        self._marker: QPointF | None = None
        self._region = QRectF(0, 0, 1, 1)
        self._row_height = 1.0
        self._pressed_at = QPointF()
        self._dragged_to = QPointF()

    def show_frame(
        self,
        pixels: Array | None,
        outlines: Callable[[], Outlines] = dict,
        marker: tuple[float, float] | None = None,
        overlay: Rendering | None = None,
    ) -> None:
        """`pixels` is (rows, columns) bytes, or (rows, columns, 3) in colour. `outlines` is called only to paint."""
        self._image = QImage() if pixels is None else _image_of(pixels)
        self._overlay = (_box(*overlay.corners), _image_of(overlay.grey)) if overlay else None
        self._outlines = cache(outlines)
        self._marker = QPointF(*marker) if marker else None
        self.update()

    @property
    def outlines(self) -> Outlines:
        return self._outlines()

    @property
    def corners(self) -> Array:
        """(2, 2): the top left and the bottom right of what is in view."""
        top_left = self._to_image(QPointF(0, 0))
        bottom_right = self._to_image(QPointF(self.rect().bottomRight()))
        return np.array([top_left.toTuple(), bottom_right.toTuple()])

    def look_at(self, low: Array, high: Array, *, row_height: float = 1.0) -> None:
        """Fill the view with the box between two corners. `row_height` is in column widths."""
        self._region = _box(low, high)
        self._row_height = row_height
        self.update()

    def zoom(self, shrink: float, anchor: QPointF | None = None) -> None:
        """The point at `anchor`, by default the middle, stays where it is."""
        region = self._region
        if anchor is None:
            anchor = region.center()
        if FEWEST_COLUMNS < shrink * region.width() < MOST_COLUMNS:
            top_left = anchor + (region.topLeft() - anchor) * shrink
            self._region = QRectF(top_left, region.size() * shrink)
            self.update()

    def pan(self, across: float, down: float) -> None:
        """Both are shares of the view."""
        self._region.translate(across * self._region.width(), down * self._region.height())
        self.update()

    def to_widget(self, column: float, row: float) -> QPoint:
        return self._widget_from_image().map(QPointF(column, row)).toPoint()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), Qt.GlobalColor.black)
            painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
            painter.setTransform(self._widget_from_image())
            self._paint_images(painter)
            self._paint_outlines(painter)

            painter.resetTransform()
            self._paint_marker(painter)
            self._paint_ruler(painter)
            caption_width = self.width() - 2 * CAPTION_INSET
            _paint_label(painter, QPointF(CAPTION_INSET, CAPTION_INSET), self.caption, width=caption_width)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom(WHEEL_ZOOM ** event.angleDelta().y(), self._to_image(event.position()))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed_at = event.position()
        self._dragged_to = event.position()
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        start = self._to_image(self._dragged_to)
        end = self._to_image(event.position())
        moved = event.position() - self._dragged_to
        self._dragged_to = event.position()

        if self._drags_window and event.buttons() & Qt.MouseButton.RightButton:
            self.windowed.emit(moved.x() / self.width(), moved.y() / self.height())
        elif self.drags_paint and event.buttons() & Qt.MouseButton.LeftButton:
            self.dragged.emit(start.toTuple(), end.toTuple())
        else:
            self._region.translate(start - end)
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.released.emit()
        if not is_click(self._pressed_at, event.position()):
            return
        point = self._to_image(event.position())
        if event.button() == Qt.MouseButton.LeftButton and QRectF(self._image.rect()).contains(point):
            self.clicked.emit(point.x(), point.y())
        elif event.button() == Qt.MouseButton.RightButton:
            self.cleared.emit()

    def _widget_from_image(self) -> QTransform:
        """The region is centred, and as large as fits."""
        region = self._region
        scale_x = min(self.width() / region.width(), self.height() / (self._row_height * region.height()))
        scale_y = scale_x * self._row_height
        shift_x = self.width() / 2 - scale_x * region.center().x()
        shift_y = self.height() / 2 - scale_y * region.center().y()
        return QTransform(scale_x, 0, 0, scale_y, shift_x, shift_y)

    def _to_image(self, position: QPointF) -> QPointF:
        image_from_widget, _ = self._widget_from_image().inverted()
        return image_from_widget.map(position)

    def _paint_images(self, painter: QPainter) -> None:
        painter.drawImage(QPointF(-0.5, -0.5), self._image)  # The first pixel's centre is at 0, 0.
        if self._overlay:
            painter.drawImage(*self._overlay)

    def _paint_outlines(self, painter: QPainter) -> None:
        for name, polygons in self.outlines.items():
            painter.setPen(_pen(colour_of(name)))
            for polygon in polygons:
                painter.drawPolygon(polygon)

    def _paint_marker(self, painter: QPainter) -> None:
        if self._marker is not None:
            painter.setPen(_pen(WARNING_COLOUR))
            painter.drawEllipse(self._widget_from_image().map(self._marker), MARKER_RADIUS, MARKER_RADIUS)

    def _paint_ruler(self, painter: QPainter) -> None:
        if self.ruler is None:
            return
        line = self._widget_from_image().map(self.ruler.line)
        painter.setPen(_pen(RULER_COLOUR))
        painter.drawLine(line)
        for end in (line.p1(), line.p2()):
            painter.drawEllipse(end, RULER_END_RADIUS, RULER_END_RADIUS)
        _paint_label(painter, line.p2() + RULER_LABEL_OFFSET, self.ruler.text, width=self.width())


def _box(low: Array, high: Array) -> QRectF:
    return QRectF(QPointF(*low), QPointF(*high))


def _pen(colour: str) -> QPen:
    """Its width does not grow with the zoom."""
    pen = QPen(QColor(colour), LINE_WIDTH)
    pen.setCosmetic(True)
    return pen


def _image_of(pixels: Array) -> QImage:
    pixels = np.ascontiguousarray(pixels)
    rows, columns = pixels.shape[:2]
    kind = QImage.Format.Format_Grayscale8 if pixels.ndim == 2 else QImage.Format.Format_RGB888
    image = QImage(pixels.data, columns, rows, pixels.strides[0], kind)
    return image.convertToFormat(QImage.Format.Format_RGB32)  # Qt scales this one fastest.


def _paint_label(painter: QPainter, top_left: QPointF, text: str, *, width: float) -> None:
    """It wraps to `width`, so that a narrow view cuts off no warning."""
    if not text:
        return
    flags = Qt.TextFlag.TextWordWrap
    room = QRectF(top_left, QSizeF(width, painter.device().height())).marginsRemoved(LABEL_PADDING)
    painter.fillRect(painter.boundingRect(room, flags, text).marginsAdded(LABEL_PADDING), LABEL_BACKGROUND)
    painter.setPen(Qt.GlobalColor.white)
    painter.drawText(room, flags, text)
