"""Small widgets that several panels use."""

from collections.abc import Callable

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QMenu,
    QPushButton,
    QScrollArea,
    QSlider,
    QToolButton,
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


def tool_button(text: str, tip: str, action: Callable[[], object] | None = None) -> QToolButton:
    """With no action, it stays down when pressed."""
    pushed = QToolButton()
    pushed.setText(text)
    pushed.setToolTip(tip)
    pushed.setAccessibleName(tip)
    pushed.setCheckable(action is None)
    if action:
        pushed.clicked.connect(lambda: action())
    return pushed


def menu_button(text: str, tip: str) -> tuple[QToolButton, QMenu]:
    pushed = tool_button(f"{text} ", tip, lambda: None)
    pushed.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
    pushed.setMenu(menu := QMenu(pushed))
    return pushed, menu


def add_action(menu: QMenu, text: str, do: Callable[[], object], key: QKeySequence.StandardKey | str = "") -> QAction:
    action = menu.addAction(text)
    action.setShortcuts([QKeySequence(key)] if isinstance(key, str) else key)
    action.triggered.connect(lambda: do())
    return action


def offer(control: QWidget | QAction, why_not: str = "") -> None:
    """Enable a control; or disable it, and have its tooltip say why."""
    if control.property("tip") is None:
        control.setProperty("tip", control.toolTip())
    control.setEnabled(not why_not)
    control.setToolTip(why_not or control.property("tip"))


def first_need(*needs: tuple[object, str]) -> str:
    """The text of the first thing that is missing."""
    return next((text for present, text in needs if not present), "")


def set_flag(widget: QWidget, name: str, value: bool) -> None:
    """One that the style sheet reads."""
    if widget.property(name) != value:
        widget.setProperty(name, value)
        widget.style().polish(widget)


def heading(text: str, scale: float = 1.0) -> QLabel:
    label = text_label(text)
    font = label.font()
    font.setBold(True)
    font.setPointSizeF(scale * font.pointSizeF())
    label.setFont(font)
    return label


def tight(layout: QBoxLayout, margin: int = 0, spacing: int = 4) -> QBoxLayout:
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(spacing)
    return layout


def row(*items: QWidget | QLayout) -> QBoxLayout:
    return _filled(QHBoxLayout(), items)


def column(*items: QWidget | QLayout) -> QBoxLayout:
    return _filled(QVBoxLayout(), items)


def _filled(layout: QBoxLayout, items: tuple[QWidget | QLayout, ...]) -> QBoxLayout:
    for item in items:
        layout.addWidget(item) if isinstance(item, QWidget) else layout.addLayout(item)
    return layout


class Step(QFrame):
    """A card for one step of a job: what it is, where it stands, and its controls. The first button is its main one."""

    def __init__(self, title: str, *items: QWidget | QLayout) -> None:
        super().__init__()
        self.setObjectName("step")
        self._title, self._heading, self.text = title, heading(title), text_label()
        self.text.setObjectName("quiet")
        self.setLayout(tight(column(self._heading, self.text, *items), 7))

    def tell(self, text: str, *, done: bool = False, is_next: bool = False) -> None:
        self._heading.setText(self._title + "  \N{CHECK MARK}" * done)
        self.text.setText(text)
        self.text.setVisible(bool(text))
        set_flag(self, "next", is_next)
        if main := self.findChild(QPushButton):
            set_flag(main, "primary", is_next)


class Fold(QWidget):
    """Controls that most users never need, folded away."""

    def __init__(self, title: str, *items: QWidget | QLayout) -> None:
        super().__init__()
        self.toggle, inside = tool_button(title, "Show or hide these settings"), QWidget()
        self.toggle.setAutoRaise(True)
        self.toggle.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.toggle.setIconSize(QSize(9, 9))
        inside.setLayout(tight(column(*items)))
        self.setLayout(tight(column(self.toggle, inside)))

        def show(unfolded: bool) -> None:
            inside.setVisible(unfolded)
            self.toggle.setArrowType(Qt.ArrowType.DownArrow if unfolded else Qt.ArrowType.RightArrow)

        self.toggle.toggled.connect(show)
        show(False)


class ScrollingPanel(QScrollArea):
    """A column of widgets that scrolls, and is never clipped, when its dock is short."""

    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.setFrameShape(QScrollArea.Shape.NoFrame)

    def fill(self, *items: QWidget | QLayout, stretch: bool = True) -> None:
        layout, content = column(*items), QWidget()
        if stretch:
            layout.addStretch()
        tight(layout, 5, 6)
        content.setLayout(layout)
        self.setWidget(content)


class SideBox(QComboBox):
    """Starts with no side chosen, so that none is ever assumed."""

    def __init__(self, placeholder: str = "Choose the side") -> None:
        super().__init__(placeholderText=placeholder)
        self.setAccessibleName("Side")
        self.setToolTip("The patient's side")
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
        title.setMinimumWidth(self.fontMetrics().horizontalAdvance("Mode 00 (00.0%)") if "Mode" in name else 0)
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
