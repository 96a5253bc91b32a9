"""The light and the dark theme."""

from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication

Role = QPalette.ColorRole


class Shades(NamedTuple):
    light: str
    dark: str

    def colour(self, *, is_dark: bool) -> QColor:
        return QColor(self.dark if is_dark else self.light)


THEMES = ("System", "Light", "Dark")
ACCENT = "#1F74B8"
WINDOW = Shades("#F1F3F6", "#1E232A")
DISABLED_TEXT = Shades("#9AA2AD", "#707A87")
TEXT_ROLES = (Role.WindowText, Role.Text, Role.ButtonText)
COLOURS = {
    (Role.Window,): WINDOW,
    (Role.Base, Role.ToolTipBase, Role.Light): Shades("#FFFFFF", "#282F38"),
    (Role.Button, Role.AlternateBase): Shades("#F8F9FB", "#333B46"),
    (Role.Mid, Role.Dark): Shades("#CDD3DB", "#444E5B"),
    (*TEXT_ROLES, Role.ToolTipText): Shades("#1B2028", "#E6EAF0"),
    (Role.PlaceholderText,): Shades("#5F6977", "#9BA6B4"),
    (Role.Highlight, Role.Accent): Shades(ACCENT, ACCENT),
    (Role.HighlightedText,): Shades("#FFFFFF", "#FFFFFF"),
    (Role.Link,): Shades("#1565A8", "#6DB8F2"),
}

ICONS = Path(str(files("carpalknee_app.resources"))).as_posix()  # Fusion's own are black in either theme.
STYLE_SHEET = f"""
QDockWidget {{ titlebar-close-icon: url("{ICONS}/close.svg"); titlebar-normal-icon: url("{ICONS}/float.svg"); }}

QFrame#step {{ background: palette(base); border: 1px solid palette(mid); border-radius: 6px; }}
QFrame#step[next="true"] {{ border-color: {ACCENT}; }}
QLabel#quiet {{ color: palette(placeholder-text); }}

*[primary="true"]:enabled {{
    background: {ACCENT}; color: white; border: 1px solid {ACCENT}; border-radius: 3px; padding: 3px 8px;
}}
QPushButton[primary="true"]:enabled:hover, QPushButton[primary="true"]:focus {{ border-color: palette(text); }}

QToolBar {{ border: none; border-bottom: 1px solid palette(mid); spacing: 2px; padding: 0 6px; }}
QToolBar QToolButton {{ padding: 4px 12px; border: none; border-bottom: 2px solid transparent; }}
QToolBar QToolButton:hover, QToolBar QToolButton:focus {{ background: palette(base); }}
QToolBar QToolButton:checked {{ border-bottom-color: {ACCENT}; color: palette(link); }}
"""


def apply_theme(name: str) -> None:
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    system_is_dark = application.styleHints().colorScheme() == Qt.ColorScheme.Dark
    is_dark = system_is_dark if name == "System" else name == "Dark"

    application.setStyleSheet("")  # A sheet reads the palette only when it is set.
    application.setStyle("Fusion")
    application.setPalette(_palette(is_dark=is_dark))
    application.setStyleSheet(STYLE_SHEET)


def _palette(*, is_dark: bool) -> QPalette:
    palette = QPalette(WINDOW.colour(is_dark=is_dark))
    for roles, shades in COLOURS.items():
        for role in roles:
            palette.setColor(role, shades.colour(is_dark=is_dark))
    for role in TEXT_ROLES:
        palette.setColor(QPalette.ColorGroup.Disabled, role, DISABLED_TEXT.colour(is_dark=is_dark))
    return palette
