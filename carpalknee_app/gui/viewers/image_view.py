"""An X-ray frame with outlines over it, to zoom, pan and click."""

from collections.abc import Callable
from functools import cache
from itertools import starmap

import numpy as np
from PySide6.QtCore import QLineF, QPoint, QPointF, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QPen, QPolygonF, QTransform, QWheelEvent
from PySide6.QtWidgets import QApplication, QWidget

from carpalknee_app.arrays import Array
from carpalknee_app.views.colours import WARNING_COLOUR, colour_of
from carpalknee_app.xray.overlays import Rendering

RULER_COLOUR = "#FFE45C"
Outlines = dict[str, list[QPolygonF]]


class ImageView(QWidget):
    """Its coordinates are the camera's columns and rows, with pixel centres at whole numbers."""

    clicked = Signal(float, float)
    dragged = Signal(object, object)  # from and to, while `drags_paint`
    released = Signal()
    cleared = Signal()  # a right click
    windowed = Signal(float, float)  # a drag with the right button, as shares of the view, if `drags_window`

    def __init__(self) -> None:
        super().__init__()
        self.setMinimumSize(160, 160)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.drags_paint = False  # If set, the left button drags, and only the others pan.
        self.drags_window = False
        self.caption = ""
        self.ruler: tuple[QLineF, str] | None = None
        self._overlay: tuple[QImage, QRectF] | None = None
        self.row_height = 1.0  # in column widths
        self._image = QImage()
        self._outlines: Callable[[], Outlines] = dict
        self._marker: QPointF | None = None
        self._region = QRectF(0, 0, 1, 1)
        self._pressed_at = self._dragged_to = QPointF()

    def show_frame(
        self,
        grey: Array | None,
        outlines: Callable[[], Outlines] = dict,
        marker: tuple[float, float] | None = None,
        overlay: Rendering | None = None,
    ) -> None:
        """`grey` is (rows, columns) bytes, or (rows, columns, 3) in colour. `outlines` is called only to paint."""
        self._image = QImage() if grey is None else _image_of(grey)
        self._overlay = (_image_of(overlay.grey), QRectF(*starmap(QPointF, overlay.corners))) if overlay else None
        self._outlines, self._marker = cache(outlines), QPointF(*marker) if marker else None
        self.update()

    @property
    def outlines(self) -> Outlines:
        return self._outlines()

    @property
    def corners(self) -> Array:
        """Of what is in view."""
        return np.array([self._to_image(QPointF(corner)).toTuple() for corner in (QPoint(), self.rect().bottomRight())])

    def look_at(self, low: Array, high: Array) -> None:
        """Fill the view with the box between two corners."""
        self._region = QRectF(QPointF(*low), QPointF(*high))
        self.update()

    def to_widget(self, column: float, row: float) -> QPoint:
        return self._transform().map(QPointF(column, row)).toPoint()

    def _transform(self) -> QTransform:
        across = min(self.width() / self._region.width(), self.height() / (self.row_height * self._region.height()))
        down, centre = across * self.row_height, self._region.center()
        return QTransform(
            across, 0, 0, down, self.width() / 2 - across * centre.x(), self.height() / 2 - down * centre.y()
        )

    def _to_image(self, position: QPointF) -> QPointF:
        return self._transform().inverted()[0].map(position)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), Qt.GlobalColor.black)
            painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
            painter.setTransform(self._transform())
            painter.drawImage(QPointF(-0.5, -0.5), self._image)
            if self._overlay:
                painter.drawImage(self._overlay[1], self._overlay[0])
            for name, lines in self.outlines.items():
                painter.setPen(_pen(colour_of(name)))
                for line in lines:
                    painter.drawPolygon(line)
            painter.resetTransform()
            if self._marker is not None:
                painter.setPen(_pen(WARNING_COLOUR))
                painter.drawEllipse(self._transform().map(self._marker), 6, 6)
            if self.ruler:
                painter.setPen(_pen(RULER_COLOUR))
                painter.drawLine(line_shown := self._transform().map(self.ruler[0]))
                for end in (line_shown.p1(), line_shown.p2()):
                    painter.drawEllipse(end, 2, 2)
                _label(painter, line_shown.p2() + QPointF(8, 4), self.ruler[1])
            _label(painter, QPointF(6, 6), self.caption)

    def zoom(self, shrink: float, anchor: QPointF | None = None) -> None:
        anchor = self._region.center() if anchor is None else anchor
        if 10 < shrink * self._region.width() < 20_000:
            self._region = QRectF(anchor + (self._region.topLeft() - anchor) * shrink, self._region.size() * shrink)
            self.update()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom(0.998 ** event.angleDelta().y(), self._to_image(event.position()))

    def pan(self, across: float, down: float) -> None:
        self._region.translate(across * self._region.width(), down * self._region.height())
        self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed_at = self._dragged_to = event.position()
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        start, end = self._to_image(self._dragged_to), self._to_image(event.position())
        moved, self._dragged_to = event.position() - self._dragged_to, event.position()
        if self.drags_window and event.buttons() & Qt.MouseButton.RightButton:
            self.windowed.emit(moved.x() / self.width(), moved.y() / self.height())
        elif self.drags_paint and event.buttons() & Qt.MouseButton.LeftButton:
            self.dragged.emit(start.toTuple(), end.toTuple())
        else:
            self._region.translate(start - end)
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.released.emit()
        still = (event.position() - self._pressed_at).manhattanLength() < QApplication.startDragDistance()
        point = self._to_image(event.position())
        if still and event.button() == Qt.MouseButton.LeftButton and QRectF(self._image.rect()).contains(point):
            self.clicked.emit(point.x(), point.y())
        elif still and event.button() == Qt.MouseButton.RightButton:
            self.cleared.emit()


def _pen(colour: str) -> QPen:
    pen = QPen(QColor(colour), 1.6)
    pen.setCosmetic(True)
    return pen


def _image_of(grey: Array) -> QImage:
    grey = np.ascontiguousarray(grey)
    kind = QImage.Format.Format_Grayscale8 if grey.ndim == 2 else QImage.Format.Format_RGB888
    image = QImage(grey.data, grey.shape[1], grey.shape[0], grey.strides[0], kind)
    return image.convertToFormat(QImage.Format.Format_RGB32)  # Qt scales this one fastest.


def _label(painter: QPainter, place: QPointF, text: str) -> None:
    if text:
        box = QRectF(place, QSizeF(painter.fontMetrics().size(0, text))).adjusted(0, 0, 10, 4)
        painter.fillRect(box, QColor(0, 0, 0, 170))
        painter.setPen(Qt.GlobalColor.white)
        painter.drawText(box.adjusted(5, 2, 0, 0), text)
