"""Small widgets that several panels use."""

from collections.abc import Callable

from PySide6.QtCore import QPointF, QSize, Signal
from PySide6.QtGui import QAction, QKeySequence, QShortcut, Qt
from PySide6.QtWidgets import (
    QApplication,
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

type Item = QWidget | QLayout

ALIGN_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
PANEL_MARGIN = 5  # pixels
PANEL_SPACING = 6  # pixels


class TextLabel(QLabel):
    """Wrapping text. It is plain, since it may hold the user's own file names."""

    def __init__(self, text: str = "") -> None:
        super().__init__(text, wordWrap=True, textFormat=Qt.TextFormat.PlainText)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)


def text_label(text: str = "") -> QLabel:
    return TextLabel(text)


def short_label(text: str = "") -> QLabel:
    """Plain text, on one line."""
    return QLabel(text, textFormat=Qt.TextFormat.PlainText)


def heading(text: str, scale: float = 1.0) -> QLabel:
    label = text_label(text)
    font = label.font()
    font.setBold(True)
    font.setPointSizeF(scale * font.pointSizeF())
    label.setFont(font)
    return label


def plain_tip(text: str) -> str:
    """A tooltip that shows as it was written. Qt takes one that looks like HTML for HTML, and cannot be told not to."""
    return Qt.convertFromPlainText(text) if Qt.mightBeRichText(text) else text


def menu_text(text: str) -> str:
    """In a menu, a lone ampersand would underline the next letter."""
    return text.replace("&", "&&")


def button(text: str, tip: str, action: Callable[[], object]) -> QPushButton:
    control = QPushButton(text)
    control.setToolTip(plain_tip(tip))
    control.clicked.connect(lambda: action())  # Qt would pass on whether it is checked.
    return control


def tool_button(text: str, tip: str, action: Callable[[], object] | None = None) -> QToolButton:
    """With no action, it stays down when pressed."""
    control = QToolButton()
    control.setText(text)
    control.setToolTip(plain_tip(tip))
    control.setAccessibleName(tip)
    control.setCheckable(action is None)
    if action:
        control.clicked.connect(lambda: action())
    return control


def menu_button(text: str, tip: str) -> tuple[QToolButton, QMenu]:
    control = tool_button(f"{text} ", tip)  # The space leaves room for the arrow.
    control.setCheckable(False)
    control.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
    menu = QMenu(control)
    control.setMenu(menu)
    return control, menu


def add_action(menu: QMenu, text: str, do: Callable[[], object], key: QKeySequence.StandardKey | str = "") -> QAction:
    action = menu.addAction(text)
    action.setShortcuts([QKeySequence(key)] if isinstance(key, str) else key)
    action.triggered.connect(lambda: do())
    return action


def add_shortcut(widget: QWidget, key: str, do: Callable[[], object]) -> None:
    """It works only while the widget has the focus."""
    shortcut = QShortcut(key, widget, context=Qt.ShortcutContext.WidgetShortcut)
    shortcut.activated.connect(do)


def is_click(pressed_at: QPointF, released_at: QPointF) -> bool:
    """Whether the mouse moved too little for a drag."""
    return (released_at - pressed_at).manhattanLength() < QApplication.startDragDistance()


def offer(control: QWidget | QAction, why_not: str = "") -> None:
    """Enable a control; or disable it, and have its tooltip say why."""
    if control.property("tip") is None:
        control.setProperty("tip", control.toolTip())
    control.setEnabled(not why_not)
    control.setToolTip(plain_tip(why_not) or control.property("tip"))


def first_need(*needs: tuple[object, str]) -> str:
    """The text of the first thing that is missing."""
    return next((text for present, text in needs if not present), "")


def set_flag(widget: QWidget, name: str, value: bool) -> None:
    """One that the style sheet reads."""
    if widget.property(name) != value:
        widget.setProperty(name, value)
        widget.style().polish(widget)


def tight(layout: QBoxLayout, margin: int = 0, spacing: int = 4) -> QBoxLayout:
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(spacing)
    return layout


def row(*items: Item) -> QBoxLayout:
    return _filled(QHBoxLayout(), items)


def column(*items: Item) -> QBoxLayout:
    return _filled(QVBoxLayout(), items)


def _filled(layout: QBoxLayout, items: tuple[Item, ...]) -> QBoxLayout:
    for item in items:
        if isinstance(item, QWidget):
            layout.addWidget(item)
        else:
            layout.addLayout(item)
    return layout


class Step(QFrame):
    """A card for one step of a job: what it is, where it stands, and its controls. The first button is its main one."""

    def __init__(self, title: str, *items: Item) -> None:
        super().__init__()
        self.setObjectName("step")
        self._title = title
        self._heading = heading(title)
        self.text = text_label()
        self.text.setObjectName("quiet")
        self.setLayout(tight(column(self._heading, self.text, *items), margin=7))

    def tell(self, text: str, *, done: bool = False, is_next: bool = False) -> None:
        self._heading.setText(f"{self._title}  \N{CHECK MARK}" if done else self._title)
        self.text.setText(text)
        self.text.setVisible(bool(text))
        set_flag(self, "next", is_next)
        if main_button := self.findChild(QPushButton):
            set_flag(main_button, "primary", is_next)


class Fold(QWidget):
    """Controls that most users never need, folded away."""

    def __init__(self, title: str, *items: Item) -> None:
        super().__init__()
        self.toggle = tool_button(title, "Show or hide these settings")
        self.toggle.setAutoRaise(True)
        self.toggle.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.toggle.setIconSize(QSize(9, 9))
        self._inside = QWidget()
        self._inside.setLayout(tight(column(*items)))
        self.setLayout(tight(column(self.toggle, self._inside)))

        self.toggle.toggled.connect(self._set_unfolded)
        self._set_unfolded(False)

    def _set_unfolded(self, unfolded: bool) -> None:
        self._inside.setVisible(unfolded)
        self.toggle.setArrowType(Qt.ArrowType.DownArrow if unfolded else Qt.ArrowType.RightArrow)


class ScrollingPanel(QScrollArea):
    """A column of widgets that scrolls, and is never clipped, when its dock is short."""

    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.setFrameShape(QScrollArea.Shape.NoFrame)

    def fill(self, *items: Item, stretch: bool = True) -> None:
        """With `stretch`, spare room is left under the items. Without it, they share it."""
        layout = tight(column(*items), PANEL_MARGIN, PANEL_SPACING)
        if stretch:
            layout.addStretch()
        content = QWidget()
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
        self.choose(None)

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
        self._step = step
        self._unit = unit
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setRange(round(low / step), round(high / step))
        self.slider.setAccessibleName(name)

        # The labels have room for their longest texts, so that the sliders in a column line up.
        title = short_label(name)
        if "Mode" in name:
            title.setMinimumWidth(self.fontMetrics().horizontalAdvance("Mode 00 (00.0%)"))
        self._reading = QLabel(alignment=ALIGN_RIGHT)
        self._reading.setMinimumWidth(self.fontMetrics().horizontalAdvance("-0.0 SD"))
        layout = row(title, self.slider, self._reading)
        layout.setContentsMargins(0, 0, 0, 0)
        self.setLayout(layout)

        self.slider.valueChanged.connect(self._show_value)
        self._show_value()

    @property
    def value(self) -> float:
        return self.slider.value() * self._step

    def set_value(self, value: float) -> None:
        self.slider.setValue(round(value / self._step))

    def _show_value(self) -> None:
        decimals = 0 if self._step >= 1 else 1
        self._reading.setText(f"{self.value:.{decimals}f}{self._unit}")
        self.moved.emit()
