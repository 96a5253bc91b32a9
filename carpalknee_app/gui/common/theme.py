"""The light and the dark theme."""

from importlib.resources import files
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication

THEMES = ("System", "Light", "Dark")
ACCENT = "#1F74B8"
Role = QPalette.ColorRole
# Each role's colour when light, and when dark.
COLOURS = {
    (Role.Window,): ("#F1F3F6", "#1E232A"),
    (Role.Base, Role.ToolTipBase, Role.Light): ("#FFFFFF", "#282F38"),
    (Role.Button, Role.AlternateBase): ("#F8F9FB", "#333B46"),
    (Role.Mid, Role.Dark): ("#CDD3DB", "#444E5B"),
    (Role.WindowText, Role.Text, Role.ButtonText, Role.ToolTipText): ("#1B2028", "#E6EAF0"),
    (Role.PlaceholderText,): ("#5F6977", "#9BA6B4"),
    (Role.Highlight, Role.Accent): (ACCENT, ACCENT),
    (Role.HighlightedText,): ("#FFFFFF", "#FFFFFF"),
    (Role.Link,): ("#1565A8", "#6DB8F2"),
}
DISABLED = ("#9AA2AD", "#707A87")
ICONS = Path(str(files("carpalknee_app.resources"))).as_posix()  # Fusion's own are black in either theme.
SHEET = f"""
QDockWidget {{ titlebar-close-icon: url("{ICONS}/close.svg"); titlebar-normal-icon: url("{ICONS}/float.svg"); }}
QFrame#step {{ background: palette(base); border: 1px solid palette(mid); border-radius: 6px; }}
QFrame#step[next="true"] {{ border-color: {ACCENT}; }}
QLabel#quiet {{ color: palette(placeholder-text); }}
*[primary="true"]:enabled {{
    background: {ACCENT}; color: white; border: 1px solid {ACCENT}; border-radius: 3px; padding: 3px 8px; }}
QPushButton[primary="true"]:enabled:hover, QPushButton[primary="true"]:focus {{ border-color: palette(text); }}
QToolBar {{ border: none; border-bottom: 1px solid palette(mid); spacing: 2px; padding: 0 6px; }}
QToolBar QToolButton {{ padding: 4px 12px; border: none; border-bottom: 2px solid transparent; }}
QToolBar QToolButton:hover, QToolBar QToolButton:focus {{ background: palette(base); }}
QToolBar QToolButton:checked {{ border-bottom-color: {ACCENT}; color: palette(link); }}
"""


def apply_theme(name: str) -> None:
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    dark = name == "Dark" or (name == "System" and application.styleHints().colorScheme() == Qt.ColorScheme.Dark)
    palette = QPalette(QColor(COLOURS[Role.Window,][dark]))
    for roles, colours in COLOURS.items():
        for role in roles:
            palette.setColor(role, QColor(colours[dark]))
    for role in (Role.WindowText, Role.Text, Role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, role, QColor(DISABLED[dark]))
    application.setStyleSheet("")
    application.setStyle("Fusion")
    application.setPalette(palette)
    application.setStyleSheet(SHEET)
