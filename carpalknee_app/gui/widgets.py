"""Small widgets that several panels use."""

from collections.abc import Callable

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QGroupBox,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QScrollArea,
    QSlider,
    QVBoxLayout,
    QWidget,
)

from carpalknee_app.geometry.transforms import Side


def text_label(text: str = "") -> QLabel:
    """Wrapping text. It is plain, since it may hold the user's own file names."""
    return QLabel(
        text,
        wordWrap=True,
        textFormat=Qt.TextFormat.PlainText,
        textInteractionFlags=Qt.TextInteractionFlag.TextSelectableByMouse,
    )


def button(text: str, tip: str, action: Callable[[], object]) -> QPushButton:
    pushed = QPushButton(text)
    pushed.setToolTip(tip)
    pushed.clicked.connect(lambda: action())
    return pushed


def row(*items: QWidget | QLayout) -> QBoxLayout:
    return _filled(QHBoxLayout(), items)


def column(*items: QWidget | QLayout) -> QBoxLayout:
    return _filled(QVBoxLayout(), items)


def _filled(layout: QBoxLayout, items: tuple[QWidget | QLayout, ...]) -> QBoxLayout:
    for item in items:
        layout.addWidget(item) if isinstance(item, QWidget) else layout.addLayout(item)
    return layout


def group(title: str, *items: QWidget | QLayout) -> QGroupBox:
    box = QGroupBox(title)
    box.setLayout(column(*items))
    return box


class ScrollingPanel(QScrollArea):
    """A column of widgets that scrolls, and is never clipped, when its dock is short."""

    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.setFrameShape(QScrollArea.Shape.NoFrame)

    def fill(self, *items: QWidget | QLayout, stretch: bool = True) -> None:
        layout, content = column(*items), QWidget()
        if stretch:
            layout.addStretch()
        layout.setContentsMargins(6, 4, 6, 4)
        content.setLayout(layout)
        self.setWidget(content)


class SideBox(QComboBox):
    """Starts with no side chosen, so that none is ever assumed."""

    def __init__(self) -> None:
        super().__init__(placeholderText="Side…")
        self.addItem("Left", "left")
        self.addItem("Right", "right")
        self.setCurrentIndex(-1)

    @property
    def side(self) -> Side | None:
        return self.currentData()

    def choose(self, side: Side | None) -> None:
        self.setCurrentIndex(self.findData(side) if side else -1)


class LabelledSlider(QWidget):
    """A slider over real numbers, with its name and its value."""

    moved = Signal()

    def __init__(self, name: str, low: float, high: float, step: float, unit: str) -> None:
        super().__init__()
        self._step, self._unit = step, unit
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setRange(round(low / step), round(high / step))
        self.slider.setAccessibleName(name)
        title, self._reading = (
            QLabel(name),
            QLabel(alignment=Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter),
        )
        title.setMinimumWidth(self.fontMetrics().horizontalAdvance("Mode 00 (00.0%)"))
        self._reading.setMinimumWidth(self.fontMetrics().horizontalAdvance("-0.0 SD"))
        layout = row(title, self.slider, self._reading)
        layout.setContentsMargins(0, 0, 0, 0)
        self.setLayout(layout)
        self.slider.valueChanged.connect(self._show)
        self._show()

    @property
    def value(self) -> float:
        return self.slider.value() * self._step

    def set_value(self, value: float) -> None:
        self.slider.setValue(round(value / self._step))

    def _show(self) -> None:
        self._reading.setText(f"{self.value:.{0 if self._step >= 1 else 1}f}{self._unit}")
        self.moved.emit()
